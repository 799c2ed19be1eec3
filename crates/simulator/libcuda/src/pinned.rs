//! The pinned, managed and registered host memory, which is mapped into every device.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use warpomp_sim::Device;

use crate::handles::lock;
use crate::status::{Error, Result, require};

const HOST_ALIGNMENT: usize = 256;

/// How a range of host memory was made device-accessible, which determines the call that releases
/// it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Pinned,
    Managed,
    Registered,
}

/// The ranges of host memory that every device can access, by their start.
pub struct PinnedMemory(BTreeMap<u64, (usize, Origin)>);

pub fn lock_pinned_memory() -> MutexGuard<'static, PinnedMemory> {
    static PINNED: Mutex<PinnedMemory> = Mutex::new(PinnedMemory(BTreeMap::new()));
    lock(&PINNED)
}

fn get_host_layout(bytes: usize) -> Result<Layout> {
    Layout::from_size_align(bytes, HOST_ALIGNMENT).map_err(|_| Error::OutOfMemory)
}

impl PinnedMemory {
    pub fn allocate(
        &mut self,
        bytes: usize,
        origin: Origin,
        devices: impl Iterator<Item = Arc<Device>>,
    ) -> Result<u64> {
        require(bytes > 0)?;
        // SAFETY: the size is not zero.
        let start = unsafe { alloc::alloc(get_host_layout(bytes)?) };
        if start.is_null() {
            return Err(Error::OutOfMemory);
        }
        // SAFETY: only `remove` frees it.
        unsafe { self.add(start as u64, bytes, origin, devices) }?;
        Ok(start as u64)
    }

    /// # Safety
    /// The range stays valid until [`PinnedMemory::remove`].
    pub unsafe fn add(
        &mut self,
        start: u64,
        bytes: usize,
        origin: Origin,
        devices: impl Iterator<Item = Arc<Device>>,
    ) -> Result {
        let end = start.checked_add(bytes as u64).ok_or(Error::InvalidValue)?;
        if self
            .0
            .range(..end)
            .next_back()
            .is_some_and(|(at, (n, _))| at + *n as u64 > start)
        {
            return Err(Error::AlreadyRegistered);
        }
        for device in devices {
            // SAFETY: the caller guarantees that `bytes` bytes at `start` stay valid until
            // `remove`.
            unsafe { device.map_host(start as *mut u8, bytes as u64) }?;
        }
        self.0.insert(start, (bytes, origin));
        Ok(())
    }

    pub fn get_origin(&self, start: u64) -> Option<Origin> {
        self.0.get(&start).map(|&(_, origin)| origin)
    }

    pub fn remove(
        &mut self,
        start: u64,
        origin: Origin,
        devices: impl Iterator<Item = Arc<Device>>,
    ) -> Result {
        require(self.get_origin(start) == Some(origin))?;
        for device in devices {
            device.unmap_host(start)?;
        }
        if let Some((bytes, Origin::Pinned | Origin::Managed)) = self.0.remove(&start) {
            // SAFETY: `allocate` made it with this layout, and no device can access it any more.
            unsafe { alloc::dealloc(start as *mut u8, get_host_layout(bytes)?) };
        }
        Ok(())
    }

    /// Makes the ranges reachable from a device that has just started.
    pub fn map_all_into(&self, device: &Device) -> Result {
        self.0.iter().try_for_each(|(&start, &(bytes, _))| {
            // SAFETY: every range in the table is valid until it is unmapped everywhere.
            Ok(unsafe { device.map_host(start as *mut u8, bytes as u64) }?)
        })
    }

    /// The origin of the range that contains all `bytes` bytes at `start`.
    pub fn find_enclosing_origin(&self, start: u64, bytes: usize) -> Option<Origin> {
        let (&at, &(length, origin)) = self.0.range(..=start).next_back()?;
        is_in_bounds(start - at, bytes, length as u64).then_some(origin)
    }

    pub fn contains_range(&self, start: u64, bytes: usize) -> bool {
        self.find_enclosing_origin(start, bytes).is_some()
    }
}

pub fn is_in_bounds(offset: u64, bytes: usize, length: u64) -> bool {
    offset < length && bytes as u64 <= length - offset
}
