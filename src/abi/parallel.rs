//! Parallel regions.

use super::arity;
use super::parameters::{Gtid, Location};
use crate::omp::parallel::{self, Clauses, WorkDescriptor};
use crate::omp::worker::{self, WorkFn};
use crate::omp::{environment, team};

/// Decodes the clause parameters of the fork entry points.
#[inline(always)]
pub fn decode_clauses(condition: i32, num_threads: i32, strict: i32) -> Clauses {
    let num_threads = (num_threads > 0).then_some(num_threads as u32);
    Clauses {
        condition: condition != 0,
        num_threads,
        is_strict: strict != 0,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_parallel_51(
    location: Location,
    gtid: Gtid,
    condition: i32,
    num_threads: i32,
    proc_bind: i32,
    body: *const (),
    work_fn: WorkFn,
    arguments: *const usize,
    count: usize,
) {
    // SAFETY: the compiler's arguments satisfy the callee's contract.
    unsafe {
        __kmpc_parallel_60(
            location,
            gtid,
            condition,
            num_threads,
            proc_bind,
            body,
            work_fn,
            arguments,
            count,
            0,
        )
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_parallel_60(
    _: Location,
    _: Gtid,
    condition: i32,
    num_threads: i32,
    _proc_bind: i32,
    body: *const (),
    work_fn: WorkFn,
    arguments: *const usize,
    count: usize,
    strict: i32,
) {
    // clang keeps an explicit task's variables in local memory, which workers cannot access. Only
    // the link step, which calls `__warpomp_fork` instead, globalizes them.
    let is_in_task = environment::get_task_depth() != 0;
    let work_fn = if is_in_task {
        core::ptr::null()
    } else {
        work_fn
    };
    let work_descriptor = WorkDescriptor {
        work_fn,
        arguments,
        count,
    };
    // SAFETY: the compiler passes a body and a wrapper that take these arguments.
    unsafe {
        parallel::fork(
            decode_clauses(condition, num_threads, strict),
            work_descriptor,
            true,
            |thread| {
                arity::call_outlined(body, &raw const thread, arguments, count);
            },
        );
    }
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_global_thread_num(_: Location) -> u32 {
    team::get_thread_in_team().rank
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_parallel_level(_: Location, _: Gtid) -> u16 {
    team::get_nesting().level() as u16
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_get_shared_variables(list: *mut *mut usize) {
    // SAFETY: the caller guarantees that `list` is writable.
    unsafe { list.write(worker::get_shared_arguments()) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_begin_sharing_variables(list: *mut *mut usize, count: usize) {
    // SAFETY: the caller guarantees that `list` is writable.
    unsafe { list.write(worker::begin_sharing(count)) }
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_end_sharing_variables() {
    worker::end_sharing(worker::get_shared_arguments());
}

/// The host has already chosen the grid.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_push_num_teams(_: Location, _: Gtid, _teams: i32, _thread_limit: i32) {}

/// A GPU's threads have no places to be bound to.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_push_proc_bind(_: Location, _: Gtid, _policy: i32) {}
