//! Reductions within a team and across teams.
//!
//! Each team's first thread stores the team's value in a record of the launch's reduction buffer,
//! and increments a counter. The last team to do so reduces the records, with all its threads if it
//! can.

use super::team;
use crate::arithmetic::index::Count;
use crate::collective::group::BarrierGroup;
use crate::collective::reduce::{RecordTransferFn, ReduceList, WarpRecord, WarpRecords};
use crate::collective::spin::spin_until;
use crate::state::variable::{MAX_WARPS, PendingWarpSync, warp_vars};
use core::mem::{MaybeUninit, offset_of};
use ptx_sys::atomic::{Device, ScopedAtomic};
use ptx_sys::warp::{LaneMask, WARP_SIZE};
use ptx_sys::{barrier, register, shared};
use warpomp_abi::flags::ExecMode;
use warpomp_abi::layout::{LaunchEnvironment, LaunchEnvironment23};

warp_vars! {
    const COUNTERS: u64;
    const BUFFER: u64;
}

/// The fields of a launch environment, whose order depends on the LLVM version.
#[derive(Clone, Copy)]
pub struct LaunchFields {
    pub counters: *mut u64,
    pub buffer: *const *mut u8,
}

impl LaunchFields {
    #[inline(always)]
    pub fn locate(launch: *mut u8, has_llvm_23_abi: bool) -> Self {
        let (counters, buffer) = match has_llvm_23_abi {
            true => (
                offset_of!(LaunchEnvironment23, counters),
                offset_of!(LaunchEnvironment23, reduction_buffer),
            ),
            false => (
                offset_of!(LaunchEnvironment, counters),
                offset_of!(LaunchEnvironment, reduction_buffer),
            ),
        };
        Self {
            counters: launch.wrapping_add(counters).cast(),
            buffer: launch.wrapping_add(buffer).cast(),
        }
    }
}

shared! {
    /// For [`reduce_across_threads`]: a record of up to twice the size for each warp.
    static LEAGUE_WARP_RECORDS: [WarpRecord; 2 * MAX_WARPS];
}

/// Saves the launch environment. All lanes of a warp call it.
///
/// # Safety
/// If `has_records` is true, `launch` points into a launch environment.
#[inline(always)]
pub unsafe fn init(launch: LaunchFields, has_records: bool) -> PendingWarpSync {
    let mut buffer = 0;
    if has_records {
        // Loaded now, so that the kernel's own work hides the latency.
        // SAFETY: the caller guarantees that `launch` is valid.
        buffer = unsafe { *launch.buffer }.expose_provenance();
    }
    COUNTERS.set(launch.counters.expose_provenance() as u64) | BUFFER.set(buffer as u64)
}

/// The launch's counters. `__kmpc_target_init` cannot tell the LLVM version, so under it this is
/// the start of the launch environment.
#[inline(always)]
pub fn get_counters() -> *mut u64 {
    core::ptr::with_exposed_provenance_mut(COUNTERS.get() as usize)
}

/// The records that the host allocated; null in a kernel without a teams reduction.
#[inline(always)]
pub fn get_buffer() -> *mut u8 {
    core::ptr::with_exposed_provenance_mut(BUFFER.get() as usize)
}

/// Reduces the team's values. True for the thread whose list then holds the result.
/// `record_callbacks` store the list in a warp's record, and load it from one.
///
/// # Safety
/// All members call it, each with a list of its own.
#[inline(always)]
pub unsafe fn reduce_within_team(
    values: ReduceList,
    record_callbacks: Option<(RecordTransferFn, RecordTransferFn)>,
) -> bool {
    let group = team::get_barrier_group();
    if team::get_nesting().is_in_team() {
        // SAFETY: the caller guarantees that each member passes a private list.
        unsafe {
            match record_callbacks {
                Some((store, load)) => values.reduce_through_records(group, store, load),
                None => values.reduce(group, group.size, None),
            }
        }
        if group.size <= WARP_SIZE {
            // A single warp reduces with shuffles only, which do not order memory. Prevents thread
            // 0 from updating the original variable before a lane has read it, as an initialiser
            // may.
            LaneMask::first(group.size).sync();
        }
    }
    team::get_thread_in_team().rank == 0
}

/// The launch's records, and the compiler's callbacks for them.
#[derive(Clone, Copy)]
pub struct ReductionBuffer {
    pub counters: *mut u64,
    pub buffer: *mut u8,
    pub count: u32,
    /// An upper bound on the size of a list's largest item, times their number.
    pub list_bytes: usize,
    pub store: RecordTransferFn,
    pub load: RecordTransferFn,
    pub combine_from: RecordTransferFn,
}

/// Adds an arrival to the launch's counters, whose high half counts those.
pub const ARRIVAL_INCREMENT: u64 = 1 << 32;
/// Their bits that count the teams that are done.
const COMPLETED_TEAMS_MASK: u64 = (1 << 31) - 1;
/// The largest `list_bytes` for which the runtime builds private lists.
const MAX_PRIVATE_LIST_BYTES: usize = 32;

/// Waits until the team that arrived at `index` may add its value to `record`. `observed` is the
/// value of the launch's `counters` that the team acquired.
///
/// With more teams than records, teams share them in order of arrival. So a team waits only for
/// ones that are running, in whatever order the GPU starts blocks.
///
/// # Safety
/// `counters` is valid.
#[inline(always)]
pub unsafe fn wait_for_record(counters: *mut u64, index: u32, record: u32, observed: u64) {
    let is_free = |counters: u64| (counters & COMPLETED_TEAMS_MASK) as u32 >= index - record;
    if !is_free(observed) {
        // SAFETY: the caller guarantees that `counters` is valid.
        spin_until(|| is_free(unsafe { Device::load_acquire(counters) }));
    }
}

impl ReductionBuffer {
    /// Adds the team's value to the records. True if all other teams have done so.
    #[inline(always)]
    unsafe fn contribute_team_value(self, list: *mut *mut u8) -> bool {
        let league = team::get_team_in_league();
        // SAFETY: the caller guarantees that the launch environment and `list` are valid. No two
        // teams use a record concurrently.
        unsafe {
            let (counters, mut record) = (self.counters, league.rank);
            if league.count > self.count {
                let observed = Device::add_acquire(counters, ARRIVAL_INCREMENT);
                let index = (observed / ARRIVAL_INCREMENT) as u32;
                record = index.rem_or_zero(self.count);
                if index >= self.count {
                    wait_for_record(counters, index, record, observed);
                    (self.combine_from)(self.buffer, record, list);
                }
            }
            (self.store)(self.buffer, record, list);
            let is_last = Device::add_acquire_release(counters, 1) as u32 == league.count - 1;
            if is_last {
                // The host reuses the environment without a copy. No other team reads it again.
                counters.write(0);
            }
            is_last
        }
    }

    /// The records that hold a value.
    #[inline(always)]
    fn used_record_count(self) -> u32 {
        self.count.min(team::get_team_in_league().count)
    }

    /// The records that a thread loads at once, which fill 16 registers.
    #[inline(always)]
    fn get_batch_size(self) -> u32 {
        match self.list_bytes {
            ..=8 => 8,
            9..=16 => 4,
            17..=48 => 2,
            _ => 1,
        }
    }

    /// Sets `list` to the reduction of every `stride`th record from `first`.
    #[inline(always)]
    unsafe fn reduce_records(self, list: *mut *mut u8, first: u32, stride: u32) {
        let has_records_from =
            |record: u32, count: u32| record + (count - 1) * stride < self.used_record_count();
        let mut next = first;
        // The loads of one batch overlap, and each takes registers.
        let load_batch = |next: &mut u32, batch: u32, is_first_batch: bool| {
            for index in 0..batch {
                let transfer = if is_first_batch && index == 0 {
                    self.load
                } else {
                    self.combine_from
                };
                // SAFETY: the caller guarantees that `list` matches the callbacks, and the record
                // is in use.
                unsafe { transfer(self.buffer, *next, list) }
                *next += stride;
            }
        };
        let batch = self.get_batch_size();
        // Each size is a constant, so that the callbacks are inlined with the runtime.
        if batch == 8 && has_records_from(next, 8) {
            load_batch(&mut next, 8, true);
        } else if batch >= 4 && has_records_from(next, 4) {
            load_batch(&mut next, 4, true);
        } else if batch >= 2 && has_records_from(next, 2) {
            load_batch(&mut next, 2, true);
        } else {
            load_batch(&mut next, 1, true);
        }
        while batch >= 4 && has_records_from(next, 4) {
            load_batch(&mut next, 4, false);
        }
        while batch == 2 && has_records_from(next, 2) {
            load_batch(&mut next, 2, false);
        }
        while has_records_from(next, 1) {
            load_batch(&mut next, 1, false);
        }
    }

    /// Reduces all records into thread 0. The first `threads` threads call it: the whole block, or
    /// part of a warp.
    #[inline(always)]
    unsafe fn reduce_with_threads(
        self,
        values: ReduceList,
        threads: u32,
        warp_records: Option<WarpRecords>,
    ) {
        let (thread, count) = (
            register::get_thread_id(),
            self.used_record_count().min(threads),
        );
        // SAFETY: the caller guarantees that each thread passes a private list.
        unsafe {
            if thread < count {
                self.reduce_records(values.list, thread, threads);
            }
            values.reduce(BarrierGroup::whole_block(), count, warp_records);
        }
    }

    /// Like `reduce_with_threads` for the block, where all threads' lists name one shared variable. The items are
    /// unknown, but neither their number nor any one's size exceeds `list_bytes`.
    #[inline(always)]
    unsafe fn reduce_with_private_lists(self, values: ReduceList) {
        let mut items =
            MaybeUninit::<[[u128; MAX_PRIVATE_LIST_BYTES / 16]; MAX_PRIVATE_LIST_BYTES]>::uninit();
        let mut list = MaybeUninit::<[*mut u8; MAX_PRIVATE_LIST_BYTES]>::uninit();
        let (items, list) = (
            items.as_mut_ptr().cast::<u8>(),
            list.as_mut_ptr().cast::<*mut u8>(),
        );
        // SAFETY: both arrays have `MAX_PRIVATE_LIST_BYTES` elements. Thread 0 alone has read
        // record 0.
        unsafe {
            for index in 0..self.list_bytes {
                list.add(index)
                    .write(items.add(index * MAX_PRIVATE_LIST_BYTES));
            }
            let private_values = ReduceList { list, ..values };
            self.reduce_with_threads(private_values, register::get_block_size(), None);
            if register::get_thread_id() == 0 {
                (self.store)(self.buffer, 0, list);
                (self.load)(self.buffer, 0, values.list);
            }
        }
    }
}

/// Reduces all teams' values. True for the one thread whose list then holds the result.
///
/// # Safety
/// Every thread that runs the kernel's sequential part calls it, once, and the team's first has the
/// team's value.
#[inline(always)]
pub unsafe fn reduce_across_teams(values: ReduceList, records: ReductionBuffer) -> bool {
    let is_first = if team::is_spmd() {
        register::get_thread_id() == 0
    } else {
        team::get_thread_in_team().rank == 0
    };
    let league = team::get_team_in_league();
    if league.count == 1 {
        return is_first;
    }
    if team::may_need_barrier() {
        // A team without iterations starts no region. Prevents the last team from updating the
        // original variable before a thread of this one has read it, as an initialiser may.
        barrier::sync_block_aligned();
    }
    // SAFETY: the caller guarantees that `values` matches the callbacks of `records`.
    unsafe {
        let is_last = is_first && records.contribute_team_value(values.list);
        let shares_lists = team::get_exec_mode().contains(ExecMode::GENERIC);
        let has_block = team::is_spmd()
            && (team::get_nesting().level() == 0 || team::get_barrier_group().is_block);
        // The barrier makes the first thread's view of the records visible to the block. It also
        // counts the threads, as openmp-opt lets the others exit from a kernel that has no region.
        if has_block
            && (!shares_lists || records.list_bytes <= MAX_PRIVATE_LIST_BYTES)
            && barrier::sync_block_count(is_last || !is_first) == register::get_block_size()
        {
            if shares_lists {
                records.reduce_with_private_lists(values);
            } else {
                records.reduce_with_threads(values, register::get_block_size(), None);
            }
        } else if is_last && (shares_lists || !has_block) {
            records.reduce_records(values.list, 0, 1);
        }
        is_last
    }
}

/// Reduces the values of all threads of all teams. True for the one thread whose list then holds
/// the result.
///
/// # Safety
/// All threads of the block call it, once, each with a private list. A record of `records` is no
/// larger than two warp records.
#[inline(always)]
pub unsafe fn reduce_across_threads(values: ReduceList, records: ReductionBuffer) -> bool {
    let (thread, block) = (register::get_thread_id(), BarrierGroup::whole_block());
    let league = team::get_team_in_league();
    let create_warp_records = |syncs_block| {
        Some(WarpRecords {
            buffer: LEAGUE_WARP_RECORDS.element_ptr(0).cast(),
            store: records.store,
            load: records.load,
            syncs_block,
        })
    };
    let first_warp = LaneMask::first(block.size.min(WARP_SIZE));
    // SAFETY: the caller guarantees that `values` matches the callbacks of `records`. A barrier
    // separates the two uses of the warps' records.
    unsafe {
        // Its barrier also prevents the last team from updating the original variable before a
        // thread of this one has read it, as an initialiser may.
        values.reduce(block, block.size, create_warp_records(true));
        if league.count == 1 {
            return thread == 0;
        }
        let is_last = thread == 0 && records.contribute_team_value(values.list);
        let needs_block = records.used_record_count() > 2 * WARP_SIZE * records.get_batch_size();
        // Either barrier makes the first thread's view of the records visible to the others.
        let takes_part = if needs_block {
            barrier::sync_block_count(is_last) != 0
        } else {
            thread < WARP_SIZE && {
                first_warp.sync();
                first_warp.ballot(is_last).0 != 0
            }
        };
        if takes_part {
            let threads = match needs_block {
                true => block.size,
                false => block.size.min(WARP_SIZE),
            };
            records.reduce_with_threads(values, threads, create_warp_records(false));
        }
        is_last
    }
}
