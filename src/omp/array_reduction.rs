//! Reductions of arrays across all threads of all teams, with the elements divided among threads.
//!
//! The link step chooses where a team accumulates each array: in one copy in shared memory that is
//! updated atomically, in a few that get [ordered updates](crate::collective::ordered_update), or in
//! a copy for each thread. A team adds an atomic copy to the original array directly. It reduces the
//! other copies into its record, and the teams combine their records in a
//! [tree](crate::arithmetic::reduction_tree), where the last team to reach a node does its work.

use super::reduction::{ARRIVAL_INCREMENT, get_counters, wait_for_record};
use super::team::get_team_in_league;
use crate::arithmetic::index::Count;
use crate::arithmetic::reduction_tree::{FAN_IN, Node};
use crate::collective::element::ElementType;
use crate::collective::spin::spin_until;
use ptx_sys::atomic::{Device, ScopedAtomic};
use ptx_sys::optimiser::{prevent_hoisting, prevent_unrolling};
use ptx_sys::warp::WARP_SIZE;
use ptx_sys::{barrier, register, shared};
use warpomp_abi::reduction::RECORD_COUNTER_BYTES;

/// In the launch's counters: the first team to arrive has cleared the counters of the tree.
const TREE_IS_READY: u64 = 1 << 31;
/// The elements that the warps of a team exchange between two barriers.
const TILE_ELEMENTS: u32 = 8;
/// Up to this length the registers for a load from each child at once would lower the occupancy,
/// and save little.
const MAX_SHORT_LENGTH: u32 = 1024;

shared! {
    /// The index of the team's contribution.
    static TEAM_INDEX: u32;
    /// One tile for each warp.
    static WARP_TILES: [u64; (TILE_ELEMENTS * WARP_SIZE) as usize];
}

/// Runs `$body` for the indices below `$count` that are this thread's.
macro_rules! for_each_own_index {
    ($index:ident in $count:expr => $body:block) => {
        let mut $index = register::get_thread_id();
        while $index < $count {
            $body
            $index += register::get_block_size();
            prevent_unrolling();
        }
    };
}

/// Atomically combines `value` into `element`.
pub type AtomicUpdateFn = unsafe extern "C" fn(element: *mut u8, value: u64);

/// The type of an array, or of a scalar as an array of one element.
#[derive(Clone, Copy)]
pub struct ArrayType {
    pub element: ElementType,
    pub length: u32,
}

impl ArrayType {
    /// Sets each element of `array` to `identity`.
    ///
    /// # Safety
    /// All threads of the block call it, and execute a barrier before they access `array`.
    #[inline(always)]
    pub unsafe fn fill(self, array: *mut u8, identity: u64) {
        for_each_own_index!(index in self.length => {
            // SAFETY: the index is in range, and no other thread has it.
            unsafe { self.element.write(array, index, identity) }
        });
    }

    /// Combines into `original` the elements of `copy` that differ from `identity`.
    ///
    /// # Safety
    /// All threads of the block call it, after a barrier that follows the updates of `copy`.
    #[inline(always)]
    pub unsafe fn flush(
        self,
        copy: *mut u8,
        original: *mut u8,
        identity: u64,
        update: AtomicUpdateFn,
    ) {
        for_each_own_index!(index in self.length => {
            // SAFETY: the index is in range for both arrays.
            unsafe {
                let value = self.element.read(copy, index);
                if value != identity {
                    update(self.element.get_address(original, index), value);
                }
            }
        });
    }

    /// Stores `value` as element `index` of `record`, or combines it with what another team stored.
    #[inline(always)]
    unsafe fn contribute(self, record: *mut u8, is_first: bool, index: u32, value: u64) {
        // SAFETY: the caller guarantees that this thread alone accesses the element.
        unsafe {
            match is_first {
                true => self.element.write(record, index, value),
                false => self.element.update(record, index, value),
            }
        }
    }

    /// Reduces `copy_count` consecutive arrays at `copies` into `record`.
    ///
    /// # Safety
    /// All threads of the block call it, in the `store` callback of [`reduce_across_teams`].
    #[inline(always)]
    pub unsafe fn store_shared_copies(
        self,
        copies: *mut u8,
        copy_count: u32,
        record: *mut u8,
        is_first: bool,
    ) {
        for_each_own_index!(index in self.length => {
            // SAFETY: the index is in range, and no other thread has it.
            unsafe {
                let mut value = self.element.read(copies, index);
                for copy in 1..copy_count {
                    let other = self.element.read(copies, copy * self.length + index);
                    value = (self.element.combine)(value, other);
                }
                self.contribute(record, is_first, index, value);
            }
        });
    }

    /// Reduces all threads' own arrays `copy` into `record`.
    ///
    /// # Safety
    /// All threads of the block call it, in the `store` callback of [`reduce_across_teams`].
    #[inline(always)]
    pub unsafe fn store_thread_copies(self, copy: *mut u8, record: *mut u8, is_first: bool) {
        let (thread, threads) = (register::get_thread_id(), register::get_block_size());
        let (element, tiles) = (self.element, WARP_TILES.element_ptr(0).cast::<u8>());
        let mut start = 0;
        while start < self.length {
            let tile_length = TILE_ELEMENTS.min(self.length - start);
            // SAFETY: all indices are in range, and only its lane 0 writes a warp's tile.
            unsafe {
                for offset in 0..tile_length {
                    let value = element.reduce_in_warp(element.read(copy, start + offset), threads);
                    if thread.is_multiple_of(WARP_SIZE) {
                        element.write(tiles, thread / WARP_SIZE * TILE_ELEMENTS + offset, value);
                    }
                }
                // Prevents a thread from reading a tile before it is written.
                barrier::sync_block_aligned();
                for_each_own_index!(offset in tile_length => {
                    let mut value = element.read(tiles, offset);
                    for warp in 1..threads.div_ceil(WARP_SIZE) {
                        let other = element.read(tiles, warp * TILE_ELEMENTS + offset);
                        value = (element.combine)(value, other);
                        prevent_unrolling();
                    }
                    self.contribute(record, is_first, prevent_hoisting(start + offset), value);
                });
            }
            // Prevents a warp from overwriting its tile before that is read.
            barrier::sync_block_aligned();
            start += TILE_ELEMENTS;
        }
    }

    /// Reduces the `child_count` arrays that are `stride_bytes` apart from `first` into the first,
    /// or into `original` if `is_root` is true.
    ///
    /// # Safety
    /// All threads of the block call it, in the `combine` callback of [`reduce_across_teams`].
    #[inline(always)]
    pub unsafe fn combine_records(
        self,
        first: *mut u8,
        stride_bytes: usize,
        child_count: u32,
        original: *mut u8,
        is_root: bool,
    ) {
        for_each_own_index!(index in self.length => {
            // Otherwise the address of each child occupies registers throughout the loop.
            let (index, child_count) = (prevent_hoisting(index), prevent_hoisting(child_count));
            // SAFETY: the index is in range, and no other thread has it.
            unsafe {
                let mut address = self.element.get_address(first, index);
                let mut value = self.element.read(address, 0);
                // Without a branch between them, the loads of a batch overlap.
                let mut combine_batch = |children: core::ops::Range<u32>| {
                    for child in children {
                        let is_child = child < child_count;
                        address = address.wrapping_add(if is_child { stride_bytes } else { 0 });
                        let combined = (self.element.combine)(value, self.element.read(address, 0));
                        value = core::hint::select_unpredictable(is_child, combined, value);
                    }
                };
                combine_batch(1..FAN_IN / 2);
                if self.length > MAX_SHORT_LENGTH || child_count > FAN_IN / 2 {
                    combine_batch(FAN_IN / 2..FAN_IN);
                }
                match is_root {
                    true => self.element.update(original, index, value),
                    false => self.element.write(first, index, value),
                }
            }
        });
    }
}

/// Calls the `store_*_copies` function of each array, on its part of `record`.
pub type StoreFn = unsafe extern "C" fn(context: *mut u8, record: *mut u8, is_first: bool);
/// Calls [`ArrayType::combine_records`] for each array, on its part of the records.
pub type CombineRecordsFn = unsafe extern "C" fn(
    context: *mut u8,
    first: *mut u8,
    stride_bytes: usize,
    child_count: u32,
    is_root: bool,
);

/// The launch's records, and after those in use a counter for each.
#[derive(Clone, Copy)]
pub struct ArrayRecords {
    pub buffer: *mut u8,
    pub count: u32,
    pub record_bytes: usize,
}

impl ArrayRecords {
    /// The records that hold a value. LLVM 23's host runtime allocates no others.
    #[inline(always)]
    fn used_count(self) -> u32 {
        self.count.min(get_team_in_league().count)
    }

    #[inline(always)]
    fn get_record(self, index: u32) -> *mut u8 {
        self.buffer.wrapping_add(index as usize * self.record_bytes)
    }

    #[inline(always)]
    fn get_counter(self, index: u32) -> *mut u32 {
        let offset = index as usize * RECORD_COUNTER_BYTES as usize;
        self.get_record(self.used_count())
            .wrapping_add(offset)
            .cast()
    }

    /// Returns the index of this team's contribution, once its record is free and the counters of
    /// the tree are clear. All threads of the block call it.
    #[inline(always)]
    unsafe fn begin_contribution(self) -> u32 {
        let (league, launch_counters) = (get_team_in_league(), get_counters());
        let is_first_thread = register::get_thread_id() == 0;
        // SAFETY: the caller guarantees that the launch environment and the buffer are valid. No
        // other team accesses the tree's counters before `TREE_IS_READY` is set.
        unsafe {
            let mut is_first_arrival = false;
            if is_first_thread {
                let observed = Device::add_acquire(launch_counters, ARRIVAL_INCREMENT);
                let arrival = (observed / ARRIVAL_INCREMENT) as u32;
                is_first_arrival = arrival == 0;
                if !is_first_arrival && observed & TREE_IS_READY == 0 {
                    spin_until(|| Device::load_acquire(launch_counters) & TREE_IS_READY != 0);
                }
                let index = match league.count > self.count {
                    true => arrival,
                    false => league.rank,
                };
                wait_for_record(
                    launch_counters,
                    index,
                    index.rem_or_zero(self.count),
                    observed,
                );
                TEAM_INDEX.as_ptr().write(index);
            }
            // Prevents a thread from reading the index, the record or a shared copy too early.
            if barrier::sync_block_count(is_first_arrival) != 0 {
                for_each_own_index!(index in self.used_count() => { self.get_counter(index).write(0) });
                // Prevents another team from incrementing a counter before it is cleared.
                barrier::sync_block_aligned();
                if is_first_thread {
                    Device::add_acquire_release(launch_counters, TREE_IS_READY);
                }
            }
            TEAM_INDEX.as_ptr().read()
        }
    }
}

/// Reduces the arrays of all teams into the original ones. The callbacks get `context`.
///
/// # Safety
/// All threads of the block call it, once, at the same instruction.
#[inline(always)]
pub unsafe fn reduce_across_teams(
    records: ArrayRecords,
    context: *mut u8,
    store: StoreFn,
    combine: CombineRecordsFn,
) {
    let league = get_team_in_league();
    let is_first_thread = register::get_thread_id() == 0;
    let used_count = records.used_count();
    // SAFETY: the link step generated the callbacks for these records. One team at a time accesses
    // a record, and the counters order those accesses.
    unsafe {
        let index = records.begin_contribution();
        let record = index.rem_or_zero(records.count);
        store(context, records.get_record(record), index < records.count);
        if league.count > records.count {
            // Prevents the next team from using the record before this one has written it.
            barrier::sync_block_aligned();
            if is_first_thread {
                Device::add_acquire_release(get_counters(), 1);
            }
            if league.count - index > records.count {
                return;
            }
        }
        let mut node = Node::find_above(record, used_count);
        loop {
            // Prevents any team from reading this one's record before it is written.
            barrier::sync_block_aligned();
            if node.child_count > 1 {
                let counter = records.get_counter(node.get_counter_index());
                let is_last = is_first_thread
                    && Device::add_acquire_release(counter, 1) == node.child_count - 1;
                // Makes the first thread's view of the other records visible to the block.
                if barrier::sync_block_count(is_last) == 0 {
                    return;
                }
            }
            if node.child_count > 1 || node.is_root {
                let first = records.get_record(node.first_record);
                let stride_bytes = node.stride as usize * records.record_bytes;
                combine(context, first, stride_bytes, node.child_count, node.is_root);
            }
            if node.is_root {
                break;
            }
            node = node.find_parent(used_count);
        }
        if is_first_thread {
            // The host reuses the environment without a copy. No other team reads it again.
            get_counters().write(0);
        }
    }
}
