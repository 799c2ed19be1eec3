//! Explicit tasks, task loops and task reductions.

use super::parameters::{Gtid, Location, slice_from_count};
use crate::omp::deferred_tasks;
use crate::omp::task::{self, TaskHandle, TaskRequest};
use crate::omp::taskloop::{self, Bounds, TaskDupFn, TaskloopSchedule};
use warpomp_abi::flags::TaskFlags;
use warpomp_abi::layout::{Dependence, TaskRoutine};

#[unsafe(no_mangle)]
extern "C" fn __kmpc_omp_task_alloc(
    _: Location,
    _: Gtid,
    flags: TaskFlags,
    task_bytes: usize,
    shareds_bytes: usize,
    routine: TaskRoutine,
) -> TaskHandle {
    TaskRequest {
        flags,
        task_bytes,
        shareds_bytes,
        routine,
    }
    .allocate()
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_omp_task(_: Location, _: Gtid, task: TaskHandle) -> i32 {
    task.submit(&[]);
    0
}

/// No compiler passes a `noalias` dependence list.
#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_omp_task_with_deps(
    _: Location,
    _: Gtid,
    task: TaskHandle,
    count: i32,
    dependences: *const Dependence,
    _: i32,
    _: *const Dependence,
) -> i32 {
    // SAFETY: the compiler guarantees that `dependences` has `count` elements.
    task.submit(unsafe { slice_from_count(dependences, count) });
    0
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_omp_task_begin_if0(_: Location, _: Gtid, task: TaskHandle) {
    task.begin_undeferred();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_omp_task_complete_if0(_: Location, _: Gtid, task: TaskHandle) {
    task.end_undeferred();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_omp_taskwait(_: Location, _: Gtid) -> i32 {
    deferred_tasks::wait_for_children();
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_omp_wait_deps(
    _: Location,
    _: Gtid,
    count: i32,
    dependences: *const Dependence,
    _: i32,
    _: *const Dependence,
) {
    // SAFETY: the compiler guarantees that `dependences` has `count` elements.
    deferred_tasks::wait_for_predecessors(unsafe { slice_from_count(dependences, count) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_omp_taskwait_deps_51(
    _: Location,
    _: Gtid,
    count: i32,
    dependences: *const Dependence,
    _: i32,
    _: *const Dependence,
    nowait: i32,
) {
    // SAFETY: the compiler guarantees that `dependences` has `count` elements.
    let dependences = unsafe { slice_from_count(dependences, count) };
    if nowait == 0 {
        deferred_tasks::wait_for_predecessors(dependences);
    } else if deferred_tasks::has_pending_predecessor(dependences) {
        // The construct is equivalent to an empty task, on which later tasks can depend.
        deferred_tasks::add_task(core::ptr::null_mut(), |_| true, dependences);
    }
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_omp_taskyield(_: Location, _: Gtid, _part: i32) -> i32 {
    deferred_tasks::poll_tasks();
    0
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_taskgroup(_: Location, _: Gtid) {
    deferred_tasks::begin_taskgroup();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_end_taskgroup(_: Location, _: Gtid) {
    deferred_tasks::end_taskgroup();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_taskloop(
    location: Location,
    gtid: Gtid,
    task: TaskHandle,
    condition: i32,
    lower: *mut u64,
    upper: *mut u64,
    step: i64,
    nogroup: i32,
    clause: i32,
    value: u64,
    duplicate: Option<TaskDupFn>,
) {
    // SAFETY: the compiler's arguments satisfy the callee's contract.
    unsafe {
        __kmpc_taskloop_5(
            location, gtid, task, condition, lower, upper, step, nogroup, clause, value, 0,
            duplicate,
        );
    }
}

/// Compilers put a `taskgroup` around the call themselves.
#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_taskloop_5(
    _: Location,
    _: Gtid,
    task: TaskHandle,
    _condition: i32,
    lower: *mut u64,
    upper: *mut u64,
    step: i64,
    _nogroup: i32,
    clause: i32,
    value: u64,
    strict: i32,
    duplicate: Option<TaskDupFn>,
) {
    let schedule = TaskloopSchedule::decode(clause, value, strict != 0);
    // SAFETY: the compiler's arguments satisfy the callee's contract.
    unsafe { taskloop::run_taskloop(task, Bounds { lower, upper, step }, schedule, duplicate) }
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_task_allow_completion_event(
    _: Location,
    _: Gtid,
    task: TaskHandle,
) -> *mut u32 {
    task.init_event()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_fulfill_event(event: usize) {
    // SAFETY: the program passes the handle of a `detach` clause.
    unsafe { task::fulfill_event(core::ptr::with_exposed_provenance_mut(event)) }
}

/// Affinity is a hint, and a task runs in the thread that creates it.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_omp_reg_task_with_affinity(
    _: Location,
    _: Gtid,
    _: TaskHandle,
    _count: i32,
    _list: *const u8,
) -> i32 {
    0
}

// All tasks of a reduction run in one thread, one after another, so each uses the item itself.

#[unsafe(no_mangle)]
extern "C" fn __kmpc_taskred_init(_: Gtid, _count: i32, items: *mut u8) -> *mut u8 {
    items
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_taskred_modifier_init(
    _: Location,
    _: Gtid,
    _worksharing: i32,
    _count: i32,
    items: *mut u8,
) -> *mut u8 {
    items
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_task_reduction_get_th_data(
    _: Gtid,
    _group: *mut u8,
    item: *mut u8,
) -> *mut u8 {
    item
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_task_reduction_modifier_fini(_: Location, _: Gtid, _worksharing: i32) {
    deferred_tasks::wait_for_all();
}
