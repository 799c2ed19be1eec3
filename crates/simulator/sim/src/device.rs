//! A device, as the host sees it.

use crate::device_state::{DeviceProgress, DeviceState};
use crate::memory::{GlobalMemory, MemoryError, MemoryRange, Origin, address};
use crate::{Counters, Diagnostic, Kernel, Launch, LoadError, MAX_DEVICES, Module};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

/// The size of the `malloc` heap unless it is set, as with NVIDIA's driver.
const DEFAULT_HEAP_BYTES: u64 = 8 << 20;

/// A simulated GPU. Launches made from several host threads overlap.
pub struct Device {
    state: DeviceState,
}

impl Device {
    /// A device with `capacity` bytes. `ordinal` picks its range of addresses.
    ///
    /// # Panics
    /// If `ordinal` is not below [`MAX_DEVICES`].
    pub fn new(ordinal: u32, capacity: u64) -> Self {
        assert!(
            ordinal < MAX_DEVICES,
            "device ordinal {ordinal} is not below {MAX_DEVICES}"
        );
        let state = DeviceState {
            memory: Arc::new(GlobalMemory::new(ordinal, capacity, DEFAULT_HEAP_BYTES)),
            progress: DeviceProgress::default(),
            launch_count: AtomicU64::new(0),
            objects: Default::default(),
        };
        Self { state }
    }

    /// Allocates memory that is aligned to 256 bytes and filled with a poison pattern.
    pub fn alloc(&self, bytes: u64) -> Result<u64, MemoryError> {
        let address = self.state.memory.allocate(bytes, Origin::Host)?;
        (self.state.lock_objects()).remove_from(address..address + bytes);
        Ok(address)
    }

    /// Frees what [`alloc`](Self::alloc) returned.
    pub fn free(&self, address: u64) -> Result<(), MemoryError> {
        self.state.memory.free(address, Origin::Host)?;
        self.discard_object(address, "");
        self.state.memory.release_freed();
        Ok(())
    }

    /// Lets kernels reach host memory at its own address, as with pinned or managed memory.
    ///
    /// # Safety
    /// The memory stays valid for reads and writes until [`unmap_host`](Self::unmap_host).
    pub unsafe fn map_host(&self, start: *mut u8, bytes: u64) -> Result<(), MemoryError> {
        self.state.memory.map(start, bytes)
    }

    /// Undoes [`map_host`](Self::map_host).
    pub fn unmap_host(&self, address: u64) -> Result<(), MemoryError> {
        self.state.memory.unmap(address)
    }

    /// Copies from the host to the device.
    pub fn write(&self, address: u64, data: &[u8]) -> Result<(), MemoryError> {
        self.fill(address, data, 1)
    }

    /// Copies from the device to the host.
    pub fn read(&self, address: u64, data: &mut [u8]) -> Result<(), MemoryError> {
        let view = self.state.memory.view();
        let from = view.get_host_address(address, data.len() as u64)?;
        // SAFETY: the view has checked the range and keeps it in place.
        unsafe { from.copy_to(data.as_mut_ptr(), data.len()) };
        (self.state.lock_objects()).record_host_read(address, data.len() as u64);
        Ok(())
    }

    /// Copies within the device.
    pub fn copy(&self, to: u64, from: u64, bytes: u64) -> Result<(), MemoryError> {
        let view = self.state.memory.view();
        let (target, source) = (
            view.get_host_address(to, bytes)?,
            view.get_host_address(from, bytes)?,
        );
        // SAFETY: the view has checked both ranges and keeps them in place.
        unsafe { source.copy_to(target, bytes as usize) };
        self.state.lock_objects().record_copy(to, from, bytes);
        self.state.progress.record_memory_change();
        Ok(())
    }

    /// Writes `pattern` `count` times.
    pub fn fill(&self, address: u64, pattern: &[u8], count: u64) -> Result<(), MemoryError> {
        self.state.fill(address, pattern, count)
    }

    /// The live allocation that holds `address`.
    pub fn find_allocation(&self, address: u64) -> Option<MemoryRange> {
        let region = self.state.memory.view().find_region(address)?;
        (!region.freed && address::is_within(address, region.start, region.bytes)).then_some(
            MemoryRange {
                address: region.start,
                bytes: region.bytes,
            },
        )
    }

    /// Declares that the allocation at `address` holds an object of `bytes` bytes there, or with
    /// zero `bytes` none. Diagnostics name it by `label`. Launches with `check` track which of its
    /// bytes are defined.
    pub fn declare_object(&self, address: u64, bytes: u64, is_initialized: bool, label: &str) {
        let Some(allocation) = self.find_allocation(address) else {
            return;
        };
        let (end, mut objects) = (
            allocation.address + allocation.bytes,
            self.state.lock_objects(),
        );
        objects.remove_from(allocation.address..end);
        if bytes > 0 {
            objects.declare(address, bytes.min(end - address), is_initialized, label);
        }
    }

    /// Reports that the original of an object's bytes at `address` has changed from `old` to `new`.
    /// A changed byte is stale if the object's differs, until that is written. A use of a stale byte
    /// gives the warning `message`.
    pub fn report_change(
        &self,
        address: u64,
        old: &[u8],
        new: &[u8],
        message: &str,
    ) -> Result<(), MemoryError> {
        let view = self.state.memory.view();
        let copy = view.get_host_address(address, new.len() as u64)?;
        // SAFETY: the view has checked the range and keeps it in place.
        let read_byte = |index: usize| unsafe { copy.add(index).read_volatile() };
        let changes = (old.iter().zip(new).enumerate())
            .map(|(index, (old, new))| (old != new).then(|| read_byte(index) != *new));
        (self.state.lock_objects()).mark_stale(address, changes, message);
        Ok(())
    }

    /// Ends the object at `address`. If nothing has read what a kernel last wrote to it, that gives
    /// the warning `message`, unless `message` is empty.
    pub fn discard_object(&self, address: u64, message: &str) {
        self.state.lock_objects().discard(address, message);
    }

    /// The warnings since the last call. Each has a new combination of kernel and message.
    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.state.lock_objects().warnings)
    }

    /// The bytes that allocations and modules' variables take.
    pub fn allocated_bytes(&self) -> u64 {
        self.state.memory.lock_allocations().allocated
    }

    /// Sets the size of the `malloc` heap. Fails once a kernel has called `malloc`.
    pub fn set_heap_bytes(&self, bytes: u64) -> bool {
        let mut allocations = self.state.memory.lock_allocations();
        if !allocations.heap_used {
            allocations.heap_capacity = bytes;
        }
        !allocations.heap_used
    }

    /// The bytes of that heap that are in use.
    pub fn heap_bytes_in_use(&self) -> u64 {
        self.state.memory.lock_allocations().heap_allocated
    }

    /// Links PTX texts into a module.
    ///
    /// `frame_bytes(unit, function)` is the stack that a call of the function really takes. If that
    /// returns `None`, the call is charged for its `.local` variables.
    pub fn load(
        &self,
        units: &[&str],
        frame_bytes: &dyn Fn(usize, &str) -> Option<u32>,
    ) -> Result<Module, LoadError> {
        crate::load::link(&self.state, units, frame_bytes).map(Module::new)
    }

    /// Runs a kernel to its end or its first diagnostic, on the calling thread and extra workers.
    ///
    /// # Panics
    /// If a block has no threads or more than 1,024, or `params` is shorter than the kernel's.
    pub fn launch(&self, kernel: &Kernel, launch: Launch<'_>) -> Result<Counters, Box<Diagnostic>> {
        crate::exec::run(&self.state, kernel, launch)
    }
}
