//! flang's `taskloop`. Its task cannot be copied, so a proxy task is split instead, and each copy
//! of the proxy runs the original task again.

use crate::omp::task::{TaskHandle, TaskRequest};
use crate::omp::taskloop::{self, Bounds, TaskDupFn, TaskloopSchedule};
use warpomp_abi::layout::Task;

/// The leading fields of the task's shareds.
#[repr(C)]
pub struct Shareds {
    lower: u64,
    upper: u64,
    step: i64,
    /// The task's private variables, which it frees. Only a task with a [`TaskDupFn`] has them.
    privates: *mut u8,
}

#[repr(C)]
struct Proxy {
    task: Task,
    lower: u64,
    upper: u64,
    /// The loop's last iteration is less than a step before this.
    end: u64,
    original: TaskHandle,
    run_copy: Option<TaskDupFn>,
}

unsafe extern "C" fn run_part(_: i32, proxy: *mut Task) -> i32 {
    // SAFETY: this is a copy of the proxy that `run_taskloop` initialised, and the original
    // outlives it.
    unsafe {
        let proxy = &*proxy.cast::<Proxy>();
        let task = proxy.original.0;
        let shareds = (*task).shareds.cast::<Shareds>();
        ((*shareds).lower, (*shareds).upper) = (proxy.lower, proxy.upper);
        let remaining = proxy.end.wrapping_sub(proxy.upper) as i64;
        match proxy.run_copy {
            // The last part consumes the private variables that the others copy.
            Some(run_copy) if remaining.unsigned_abs() >= (*shareds).step.unsigned_abs() => {
                let privates = (*shareds).privates;
                run_copy(task, task, 0);
                (*shareds).privates = privates;
            }
            _ => _ = ((*task).routine)(0, task),
        }
    }
    0
}

/// Runs the loop and frees `original`.
///
/// # Safety
/// flang generated `original` with these `shareds`, and the link step generated `run_copy` run it.
#[inline(always)]
pub unsafe fn run_taskloop(
    original: TaskHandle,
    shareds: *mut Shareds,
    schedule: TaskloopSchedule,
    run_copy: Option<TaskDupFn>,
) {
    let properties = original.properties();
    let request = TaskRequest {
        flags: properties.flags,
        task_bytes: size_of::<Proxy>(),
        shareds_bytes: 0,
        routine: run_part,
    };
    let handle = request.allocate();
    let proxy = handle.0.cast::<Proxy>();
    // SAFETY: `proxy` was allocated with its size, and the caller guarantees that `shareds` belongs
    // to `original`.
    unsafe {
        (*proxy).lower = (*shareds).lower;
        (*proxy).upper = (*shareds).upper;
        (*proxy).end = (*shareds).upper;
        (*proxy).original = original;
        (*proxy).run_copy = run_copy;
        let bounds = Bounds {
            lower: &raw mut (*proxy).lower,
            upper: &raw mut (*proxy).upper,
            step: (*shareds).step,
        };
        taskloop::run_taskloop(handle, bounds, schedule, None);
    }
    original.free(properties);
}
