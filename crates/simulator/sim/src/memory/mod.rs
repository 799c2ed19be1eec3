//! A device's global memory.
//!
//! Each allocation has its own address range, with a wide guard region on both sides, and a table
//! leads from an address to its allocation in one step. A freed range stays in the table, in
//! quarantine, so that a stale pointer is recognised.

pub(crate) mod address;
mod pageable;

pub use pageable::PageableMemory;

use crate::lanes::POISON;
use rustc_hash::FxHashMap;
use std::alloc::Layout;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};

const SLOT_BYTES: u64 = 1 << 20;
const SLOTS: usize = (address::DEVICE_BYTES / SLOT_BYTES) as usize;
const GUARD_BYTES: u64 = SLOT_BYTES / 4;
/// Freed slots are reused only after this many others have been freed.
const QUARANTINE_SLOTS: usize = 1 << 16;
/// Filling more than this with poison would commit pages that a program may never touch.
const MAX_POISON_BYTES: usize = 64 << 20;
/// When this much freed memory waits, running launches are paused to release it.
const RETIRED_BYTES: usize = 16 << 20;
/// What a `malloc` takes from the heap besides the rounded size.
const HEAP_OVERHEAD: u64 = 16;

/// An error in allocating or accessing device memory from the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryError {
    /// The device, or the host behind it, has too little left.
    OutOfMemory,
    /// The bytes do not lie within one allocation.
    InvalidAddress,
    /// The allocation has been freed.
    Freed,
}

impl std::fmt::Display for MemoryError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::OutOfMemory => "out of device memory",
            Self::InvalidAddress => "the range is not within one device allocation",
            Self::Freed => "the device allocation has been freed",
        })
    }
}

impl std::error::Error for MemoryError {}

/// A range of device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryRange {
    /// Where it starts.
    pub address: u64,
    /// Its size.
    pub bytes: u64,
}

/// The origin of an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Host,
    Heap,
    Variable,
    Constant,
    Mapped,
    /// A mapping of the host process, which is not registered with the device.
    Pageable,
    ReadOnlyPageable,
}

/// The address range and host memory of an allocation.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub start: u64,
    pub bytes: u64,
    /// Valid while the [`View`] that gave the region lives, unless `freed`.
    pub host: *mut u8,
    pub origin: Origin,
    pub freed: bool,
}

// SAFETY: the pointer is to plain bytes, which threads reach only as a device's memory.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

struct Entry {
    region: Region,
    freed: AtomicBool,
}

/// Host memory behind an allocation.
struct Backing(*mut u8, Layout);

// SAFETY: it owns its bytes.
unsafe impl Send for Backing {}

impl Backing {
    fn new(bytes: u64, poison: bool) -> Option<Self> {
        let layout =
            Layout::from_size_align(usize::try_from(bytes).ok()?.max(1).next_multiple_of(16), 16)
                .ok()?;
        // SAFETY: the size is not zero.
        let host = unsafe { std::alloc::alloc_zeroed(layout) };
        if host.is_null() {
            return None;
        }
        if poison {
            // SAFETY: within what was just allocated.
            unsafe { host.write_bytes(POISON as u8, layout.size().min(MAX_POISON_BYTES)) };
        }
        Some(Self(host, layout))
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        // SAFETY: allocated in `new` with this layout.
        unsafe { std::alloc::dealloc(self.0, self.1) }
    }
}

/// Freed memory and table entries to which a [`View`] may still point.
#[derive(Default)]
struct Retired {
    backings: Vec<Backing>,
    #[expect(clippy::vec_box, reason = "views hold the boxes' addresses")]
    entries: Vec<Box<Entry>>,
    bytes: usize,
}

#[derive(Default)]
pub(crate) struct AllocationTable {
    live: FxHashMap<u64, (Box<Entry>, Backing)>,
    quarantine: VecDeque<Box<Entry>>,
    quarantined_slots: usize,
    /// The first slots of unused ranges, by length.
    reusable: FxHashMap<usize, Vec<usize>>,
    next_slot: usize,
    retired: Retired,
    pub capacity: u64,
    pub allocated: u64,
    pub heap_capacity: u64,
    pub heap_allocated: u64,
    pub heap_used: bool,
}

impl AllocationTable {
    /// The usage counter for `origin`, its limit, and the bytes charged for an allocation of
    /// `bytes`.
    fn get_budget(&mut self, origin: Origin, bytes: u64) -> (&mut u64, u64, u64) {
        match origin {
            Origin::Heap => (
                &mut self.heap_allocated,
                self.heap_capacity,
                bytes.next_multiple_of(16) + HEAP_OVERHEAD,
            ),
            _ => (&mut self.allocated, self.capacity, bytes),
        }
    }
}

fn get_slot_count(bytes: u64) -> usize {
    (bytes + 2 * GUARD_BYTES)
        .div_ceil(SLOT_BYTES)
        .next_power_of_two() as usize
}

pub(crate) struct GlobalMemory {
    base: u64,
    table: Box<[AtomicPtr<Entry>]>,
    mapped: RwLock<BTreeMap<u64, Region>>,
    allocations: Mutex<AllocationTable>,
    /// Read-locked by each [`View`]. What is retired is dropped only under the write lock.
    view_lock: RwLock<()>,
    has_retired: AtomicBool,
}

impl GlobalMemory {
    pub fn new(ordinal: u32, capacity: u64, heap_capacity: u64) -> Self {
        Self {
            base: address::GLOBAL + u64::from(ordinal) * address::DEVICE_BYTES,
            // SAFETY: all zeros is a null pointer.
            table: unsafe { Box::new_zeroed_slice(SLOTS).assume_init() },
            mapped: RwLock::default(),
            allocations: Mutex::new(AllocationTable {
                capacity,
                heap_capacity,
                ..AllocationTable::default()
            }),
            view_lock: RwLock::default(),
            has_retired: AtomicBool::new(false),
        }
    }

    pub fn lock_allocations(&self) -> MutexGuard<'_, AllocationTable> {
        self.allocations
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// A thread must hold at most one view.
    pub fn view(&self) -> View<'_> {
        View {
            memory: self,
            _lock: self
                .view_lock
                .read()
                .unwrap_or_else(PoisonError::into_inner),
        }
    }

    pub fn allocate(&self, bytes: u64, origin: Origin) -> Result<u64, MemoryError> {
        let mut allocations = self.lock_allocations();
        allocations.heap_used |= origin == Origin::Heap;
        let (&mut used, limit, charged_bytes) =
            allocations.get_budget(origin, bytes.min(address::DEVICE_BYTES));
        if used + charged_bytes > limit || bytes >= address::DEVICE_BYTES {
            return Err(MemoryError::OutOfMemory);
        }
        let backing = Backing::new(bytes, matches!(origin, Origin::Host | Origin::Heap))
            .ok_or(MemoryError::OutOfMemory)?;
        let slots = get_slot_count(bytes);
        let first = match allocations.reusable.get_mut(&slots).and_then(Vec::pop) {
            Some(first) => first,
            None if allocations.next_slot + slots > SLOTS => return Err(MemoryError::OutOfMemory),
            None => {
                allocations.next_slot += slots;
                allocations.next_slot - slots
            }
        };
        *allocations.get_budget(origin, bytes).0 += charged_bytes;
        // `malloc` guarantees 16-byte alignment, so it gives no more.
        let start = self.base
            + first as u64 * SLOT_BYTES
            + GUARD_BYTES
            + if origin == Origin::Heap { 16 } else { 0 };
        let region = Region {
            start,
            bytes,
            host: backing.0,
            origin,
            freed: false,
        };
        let entry = Box::new(Entry {
            region,
            freed: AtomicBool::new(false),
        });
        let (entry, _) = allocations.live.entry(start).or_insert((entry, backing));
        self.set_table_slots(first, slots, std::ptr::from_ref::<Entry>(entry).cast_mut());
        Ok(start)
    }

    fn set_table_slots(&self, first: usize, slots: usize, entry: *mut Entry) {
        for slot in &self.table[first..first + slots] {
            slot.store(entry, Ordering::Release);
        }
    }

    /// Frees the allocation that starts at `start`, if `origin` made it.
    pub fn free(&self, start: u64, origin: Origin) -> Result<(), MemoryError> {
        let mut allocations = self.lock_allocations();
        let origin_matches = allocations
            .live
            .get(&start)
            .is_some_and(|(entry, _)| entry.region.origin == origin);
        let Some((entry, backing)) = origin_matches
            .then(|| allocations.live.remove(&start))
            .flatten()
        else {
            let was_freed = allocations
                .quarantine
                .iter()
                .any(|entry| entry.region.start == start);
            return Err(if was_freed {
                MemoryError::Freed
            } else {
                MemoryError::InvalidAddress
            });
        };
        entry.freed.store(true, Ordering::Release);
        let (used, _, charged_bytes) = allocations.get_budget(origin, entry.region.bytes);
        *used -= charged_bytes;
        allocations.retired.bytes += backing.1.size() + size_of::<Entry>();
        allocations.retired.backings.push(backing);
        allocations.quarantined_slots += get_slot_count(entry.region.bytes);
        allocations.quarantine.push_back(entry);
        while allocations.quarantined_slots > QUARANTINE_SLOTS
            && let Some(oldest) = allocations.quarantine.pop_front()
        {
            let first = ((oldest.region.start - self.base) / SLOT_BYTES) as usize;
            let slots = get_slot_count(oldest.region.bytes);
            self.set_table_slots(first, slots, std::ptr::null_mut());
            allocations.quarantined_slots -= slots;
            allocations.reusable.entry(slots).or_default().push(first);
            allocations.retired.entries.push(oldest);
        }
        self.has_retired.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Releases freed memory to the host. The calling thread must hold no view.
    pub fn release_freed(&self) {
        if !self.has_retired.load(Ordering::Relaxed) {
            return;
        }
        let urgent = self.lock_allocations().retired.bytes > RETIRED_BYTES;
        let exclusive = if urgent {
            self.view_lock.write().ok()
        } else {
            self.view_lock.try_write().ok()
        };
        if exclusive.is_some() {
            self.has_retired.store(false, Ordering::Relaxed);
            self.lock_allocations().retired = Retired::default();
        }
    }

    pub fn map(&self, host: *mut u8, bytes: u64) -> Result<(), MemoryError> {
        let start = host as u64;
        let mut mapped = self.mapped.write().unwrap_or_else(PoisonError::into_inner);
        let end = start
            .checked_add(bytes)
            .ok_or(MemoryError::InvalidAddress)?;
        if mapped
            .range(..end)
            .next_back()
            .is_some_and(|(_, below)| below.start + below.bytes > start)
        {
            return Err(MemoryError::InvalidAddress);
        }
        mapped.insert(
            start,
            Region {
                start,
                bytes,
                host,
                origin: Origin::Mapped,
                freed: false,
            },
        );
        Ok(())
    }

    /// Once this returns, no launch touches the memory. The calling thread must hold no view.
    pub fn unmap(&self, start: u64) -> Result<(), MemoryError> {
        let _exclusive = self.view_lock.write();
        let mut mapped = self.mapped.write().unwrap_or_else(PoisonError::into_inner);
        mapped
            .remove(&start)
            .map(drop)
            .ok_or(MemoryError::InvalidAddress)
    }
}

/// Keeps the host memory behind every allocation in place, even if it is freed meanwhile.
pub(crate) struct View<'a> {
    pub memory: &'a GlobalMemory,
    _lock: RwLockReadGuard<'a, ()>,
}

impl View<'_> {
    /// The allocation at or near `address`.
    #[inline]
    pub fn find_region(&self, address: u64) -> Option<Region> {
        let slot = address.wrapping_sub(self.memory.base) / SLOT_BYTES;
        let Some(slot) = self.memory.table.get(slot as usize) else {
            return self.find_mapped_region(address);
        };
        // SAFETY: an entry leaves the table before it is retired, and outlives every view from then.
        let entry = unsafe { slot.load(Ordering::Acquire).as_ref() }?;
        Some(Region {
            freed: entry.freed.load(Ordering::Acquire),
            ..entry.region
        })
    }

    fn find_mapped_region(&self, address: u64) -> Option<Region> {
        let mapped = self
            .memory
            .mapped
            .read()
            .unwrap_or_else(PoisonError::into_inner);
        let (_, region) = mapped.range(..=address).next_back()?;
        address::is_within(address, region.start, region.bytes).then_some(*region)
    }

    /// The host's address of `bytes` bytes at `address`.
    pub fn get_host_address(&self, address: u64, bytes: u64) -> Result<*mut u8, MemoryError> {
        let region = self
            .find_region(address)
            .ok_or(MemoryError::InvalidAddress)?;
        let offset = address.wrapping_sub(region.start);
        if offset > region.bytes || bytes > region.bytes - offset {
            Err(MemoryError::InvalidAddress)
        } else if region.freed {
            Err(MemoryError::Freed)
        } else {
            Ok(region.host.wrapping_add(offset as usize))
        }
    }
}
