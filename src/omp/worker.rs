//! The generic-mode state machine: how the main thread dispatches regions to its workers.
//!
//! ```text
//! main thread                          workers
//! write the work descriptor
//! barrier ---------------------------- barrier
//!                                      read the descriptor; exit if it is null
//!                                      run the region, or wait as an inactive lane
//! barrier ---------------------------- barrier
//! ```
//! The first barrier prevents workers from reading a stale descriptor. The second joins the region,
//! and prevents the main thread from overwriting a descriptor that a worker has yet to read.
//! Neither is aligned: the main thread and the workers reach them at different instructions.

use super::{deferred_tasks, dispatch, icv, team};
use crate::collective::reduce;
use crate::state::stack;
use crate::state::variable::{feature_flags, get_lane_mask};
use ptx_sys::{barrier, register, shared};

/// Identifies a region: its wrapper function, or a region ID that replaces it.
pub type WorkFn = *const ();

/// Arguments that fit in shared memory; longer lists go on the data-sharing stack.
const MAX_INLINE_ARGUMENTS: usize = 24;

shared! {
    static WORK_FN: WorkFn;
    /// Zero if `WORK_FN` is null.
    static TEAM_SIZE: u32;
    /// The nesting level of the region. Stored only if some region's can exceed one.
    static LEVEL: u32;
    static ICVS: icv::Snapshot;
    static INLINE_ARGUMENTS: [usize; MAX_INLINE_ARGUMENTS];
    /// `INLINE_ARGUMENTS`, or a spilled list. Stored only if some region has one.
    static ARGUMENTS: *mut usize;
}
feature_flags! {
    static SPILLED_ARGUMENTS;
}

/// Gives the main thread a list of `count` arguments that workers can read.
#[inline(always)]
pub fn begin_sharing(count: usize) -> *mut usize {
    let mut list = INLINE_ARGUMENTS.element_ptr(0);
    if count > MAX_INLINE_ARGUMENTS {
        SPILLED_ARGUMENTS.mark_used();
        list = stack::push(count * size_of::<usize>()).cast();
    }
    if SPILLED_ARGUMENTS.may_be_used() {
        // SAFETY: workers wait at the first barrier.
        unsafe { ARGUMENTS.as_ptr().write(list) }
    }
    list
}

/// Ends the use of `list`, from [`begin_sharing`].
#[inline(always)]
pub fn end_sharing(list: *mut usize) {
    if SPILLED_ARGUMENTS.may_be_used() && list != INLINE_ARGUMENTS.element_ptr(0) {
        // SAFETY: the main thread has pushed nothing since.
        unsafe { stack::pop(list.cast()) }
    }
}

/// The arguments of the running region.
#[inline(always)]
pub fn get_shared_arguments() -> *mut usize {
    if !SPILLED_ARGUMENTS.may_be_used() {
        return INLINE_ARGUMENTS.element_ptr(0);
    }
    // SAFETY: the main thread wrote the pointer before the first barrier.
    unsafe { ARGUMENTS.as_ptr().read() }
}

/// Runs a region on `team_size` workers, and waits for them. The main thread calls it.
///
/// # Safety
/// `arguments` points at `count` arguments, those that `work_fn` expects.
#[inline(always)]
pub unsafe fn run_parallel_region(
    work_fn: WorkFn,
    team_size: u32,
    arguments: *const usize,
    count: usize,
) {
    let list = begin_sharing(count);
    // SAFETY: workers wait at the first barrier, and `list` has `count` slots.
    unsafe {
        for index in 0..count {
            list.add(index).write(arguments.add(index).read());
        }
        WORK_FN.as_ptr().write(work_fn);
        TEAM_SIZE.as_ptr().write(team_size);
        if team::has_nested_teams() {
            LEVEL.as_ptr().write(team::get_nesting().level() + 1);
        }
        if icv::may_be_modified() {
            ICVS.as_ptr().write(icv::Snapshot::capture());
        }
    }
    barrier::sync_block_divergent();
    barrier::sync_block_divergent();
    if count > MAX_INLINE_ARGUMENTS {
        end_sharing(list);
    }
}

/// Makes the workers exit. The main thread calls it.
#[inline(always)]
pub fn terminate_workers() {
    // SAFETY: workers wait at the first barrier.
    unsafe {
        WORK_FN.as_ptr().write(core::ptr::null());
        TEAM_SIZE.as_ptr().write(0);
    }
    // An exit would release that barrier too, but would not order the write before their reads.
    barrier::sync_block_divergent();
}

/// Reads the work descriptor after the first barrier. Returns the work function, null for
/// termination, and whether this worker is in the team. If so, it must run the function and call
/// [`end_region`].
#[inline(always)]
pub fn begin_region() -> (WorkFn, bool) {
    // SAFETY: the main thread wrote the descriptor before the first barrier, and now waits or has
    // exited.
    unsafe {
        let (work_fn, team_size) = (WORK_FN.as_ptr().read(), TEAM_SIZE.as_ptr().read());
        if register::get_thread_id() >= team_size {
            team::create_barrier_group(team_size).wait_as_inactive_lane();
            return (work_fn, false);
        }
        let level = match team::has_nested_teams() {
            true => LEVEL.as_ptr().read(),
            false => 1,
        };
        // Workers run no code between regions, so they never leave the level.
        (team::enter_parallel_region(level, team_size) | reduce::reset_buffer_index())
            .sync_lanes(get_lane_mask(team_size));
        if icv::may_be_modified() {
            ICVS.as_ptr().read().apply();
        }
        (work_fn, true)
    }
}

/// Ends this worker's part in a region.
#[inline(always)]
pub fn end_region() {
    deferred_tasks::wait_for_all();
    team::get_barrier_group().release_inactive_lanes();
    dispatch::reset_region_state();
    stack::release_chunk();
}

/// The workers' loop: runs regions until the main thread terminates it.
#[inline(always)]
pub fn run_state_machine(run: impl Fn(WorkFn)) {
    loop {
        barrier::sync_block_divergent();
        let (work_fn, is_member) = begin_region();
        if is_member {
            run(work_fn);
            end_region();
        } else if work_fn.is_null() {
            return;
        }
        barrier::sync_block_divergent();
    }
}
