//! The device's side of the device memory routines.

use super::copy::{Copier, Endpoint};
use super::state::Device;
use super::wait::wait_for_stream;
use crate::cuda::{self, Stream, get_output};
use crate::error::Result;
use crate::info::log_info;
use crate::mapping::Block;
use crate::shape::Shape;
use crate::source::Location;
use crate::tools;

#[derive(Clone, Copy)]
pub enum MemoryKind {
    Device,
    Pinned,
    Managed,
}

impl Device {
    pub fn allocate(&'static self, kind: MemoryKind, bytes: usize) -> Result<usize> {
        let mut state = self.activate()?;
        match kind {
            MemoryKind::Device => {
                let block = state.memory.allocate(bytes)?;
                state.user_blocks.insert(block.address, block.bytes);
                tools::declare_allocation(block.address, bytes);
                Ok(block.address)
            }
            MemoryKind::Pinned => cuda::allocate_pinned(bytes),
            MemoryKind::Managed => state.memory.retry_after_reclaiming(|| {
                get_output(|address| {
                    cuda::cuMemAllocManaged(address, bytes, cuda::MEM_ATTACH_GLOBAL)
                })
            }),
        }
    }

    /// # Safety
    /// The memory must be unused.
    pub unsafe fn free(&'static self, kind: MemoryKind, address: usize) -> Result<()> {
        let mut state = self.activate()?;
        if let Some(bytes) = state.user_blocks.remove(&address) {
            state.memory.release_shared(Block { address, bytes });
            return Ok(());
        }
        // The driver's free waits for every kernel.
        drop(state);
        let result = match kind {
            // SAFETY: the caller guarantees that the memory is unused.
            MemoryKind::Pinned => unsafe { cuda::cuMemFreeHost(address) },
            MemoryKind::Device | MemoryKind::Managed => cuda::cuMemFree_v2(address),
        };
        result.map_err(|error| error.add_context(format_args!("cannot free {address:#x}")))
    }

    fn run_on_stream(&'static self, submit: impl FnOnce(Stream) -> Result<()>) -> Result<()> {
        let operation = self.begin_operation(
            &mut *self.activate()?,
            Location::default(),
            std::iter::empty(),
        )?;
        // Also after a failure, as part of a copy may be running.
        let result = submit(operation.stream).and(wait_for_stream(operation.stream));
        operation.complete();
        result
    }

    /// # Safety
    /// The range must be device memory.
    pub unsafe fn fill(&'static self, address: usize, value: u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller guarantees the range.
        self.run_on_stream(|stream| unsafe { cuda::cuMemsetD8Async(address, value, bytes, stream) })
    }
}

/// Each side is a device, or `None` for the host, and an address.
///
/// # Safety
/// Both addresses must be valid for `shape`.
pub unsafe fn copy_between_devices(
    sides @ [source, destination]: [(Option<&'static Device>, usize); 2],
    shape: &Shape,
) -> Result<()> {
    let [from, to] = sides.map(|(device, address)| Endpoint {
        address,
        context: device.map(|device| device.context),
    });
    // SAFETY: the caller guarantees the addresses, and the copy is complete on return.
    let copy = |copier: &Copier, stream| unsafe { copier.copy(from, to, shape, stream) };
    let Some(device) = source.0.or(destination.0) else {
        return copy(&Copier::new(0), Stream::default());
    };
    log_info!(
        Transfers,
        device.number(),
        "copying {} bytes from {:#x} to {:#x}",
        shape.count_bytes(),
        from.address,
        to.address
    );
    device.run_on_stream(|stream| {
        let time = tools::time_transfer(stream, || copy(&device.copier, stream))?;
        if source.0.is_none() || destination.0.is_none() {
            let is_to_host = destination.0.is_none();
            tools::log_routine_copy(device.number(), is_to_host, shape.count_bytes(), time);
        }
        Ok(())
    })
}
