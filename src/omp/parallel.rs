//! Forking and joining a parallel region.
//!
//! In an SPMD kernel every thread of the block calls [`fork`], and those in the team run the body.
//! In a generic kernel the main thread calls it, and [workers](super::worker) run the body. A
//! region inside an active one is serialized.

use super::environment::SavedEnvironment;
use super::worker::{self, WorkFn};
use super::{deferred_tasks, dispatch, icv, team};
use crate::collective::group::BarrierGroup;
use crate::collective::reduce;
use crate::fatal_error::fatal;
use crate::state::variable::get_warp_mask;
use ptx_sys::{barrier, register};

/// A `parallel` construct's clauses.
#[derive(Clone, Copy)]
pub struct Clauses {
    pub condition: bool,
    pub num_threads: Option<u32>,
    pub is_strict: bool,
}

/// What workers need to run the region.
#[derive(Clone, Copy)]
pub struct WorkDescriptor {
    /// Null if workers cannot run the region.
    pub work_fn: WorkFn,
    pub arguments: *const usize,
    pub count: usize,
}

/// The team size of a region with no clause.
#[inline(always)]
pub fn get_default_team_size() -> u32 {
    icv::get_num_threads().unwrap_or_else(team::get_thread_limit)
}

impl Clauses {
    #[inline(always)]
    fn compute_team_size(self, limit: u32) -> u32 {
        if !self.condition {
            return 1;
        }
        let limit = if icv::get_max_active_levels() == 0 {
            1
        } else {
            limit
        };
        let requested = self
            .num_threads
            .or_else(icv::get_num_threads)
            .unwrap_or(limit);
        if self.is_strict && requested > limit {
            fatal!(
                "__kmpc_parallel: num_threads(strict: %llu) exceeds the available threads (%llu); \
                 raise thread_limit",
                requested,
                limit,
            );
        }
        requested.min(limit)
    }
}

/// Runs a region, and returns when it is complete. `body` gets the thread's number.
/// `uses_loop_counters` may be false if it reaches no dynamic, guided, ordered or doacross loop.
///
/// # Safety
/// `work_descriptor` describes the same region as `body`.
#[inline(always)]
pub unsafe fn fork(
    clauses: Clauses,
    work_descriptor: WorkDescriptor,
    uses_loop_counters: bool,
    body: impl FnOnce(u32),
) {
    let outer = team::get_nesting();
    let is_outermost = outer.level() == 0;
    let is_collective = !team::has_serialized_regions() || (is_outermost && team::is_spmd());
    let can_use_workers = outer.can_use_workers() && !work_descriptor.work_fn.is_null();
    let limit = match (is_collective, can_use_workers) {
        (true, _) => register::get_block_size(),
        (false, true) => team::get_worker_count().max(1),
        (false, false) => 1,
    };
    let team_size = clauses.compute_team_size(limit);
    if !is_collective && can_use_workers && team_size > 1 {
        let WorkDescriptor {
            work_fn,
            arguments,
            count,
        } = work_descriptor;
        if uses_loop_counters {
            dispatch::reset_counters();
        }
        // SAFETY: the caller guarantees that `arguments` match `work_fn`, and only a main thread
        // gets here.
        return unsafe { worker::run_parallel_region(work_fn, team_size, arguments, count) };
    }

    let group = team::create_barrier_group(team_size);
    let mut rank = 0;
    if is_collective {
        if uses_loop_counters && register::get_thread_id() == 0 {
            dispatch::reset_counters();
        }
        // All threads ran the sequential part. Prevents the region from overwriting memory that a
        // slower thread has yet to read there, including the warp's level, and from using a loop
        // counter before it is reset.
        barrier::sync_block_aligned();
        team::enter_parallel_region(1, team_size).sync_lanes(get_warp_mask());
        rank = register::get_thread_id();
    } else {
        team::enter_serialized_region(outer);
    }
    // `body` has only this call site, so that inlining makes one copy of it.
    if !is_collective || group.is_block || rank < team_size {
        let saved_environment = SavedEnvironment::begin_implicit_task();
        body(rank);
        deferred_tasks::wait_for_all();
        saved_environment.restore();
        if is_collective {
            group.release_inactive_lanes();
            dispatch::reset_region_state();
        }
    } else {
        group.wait_as_inactive_lane();
    }
    if is_collective {
        // Prevents the sequential part, and the change of level, from racing with a thread that is
        // still in the region.
        barrier::sync_block_aligned();
        (team::exit_parallel_region() | reduce::reset_buffer_index()).sync_lanes(get_warp_mask());
    } else {
        team::exit_serialized_region(outer);
    }
}

/// Completes this thread's tasks, as a barrier must, and returns the barrier's participants.
#[inline(always)]
pub fn prepare_barrier() -> BarrierGroup {
    deferred_tasks::wait_for_all();
    team::get_barrier_group()
}
