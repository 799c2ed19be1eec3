//! `taskloop`: copies of one task, each over a part of the loop, run one after another.

use super::task::{TaskHandle, TaskRequest};
use crate::arithmetic::index::Count;
use warpomp_abi::layout::Task;

/// Initialises a copy of a task: constructs its private objects, and sets its last-iteration flag.
pub type TaskDupFn = unsafe extern "C" fn(copy: *mut Task, original: *mut Task, is_last: i32);

/// The `grainsize` or `num_tasks` clause.
#[derive(Clone, Copy)]
pub enum TaskloopSchedule {
    /// Tasks of at least this many iterations, and fewer than twice as many.
    Grainsize(u64),
    /// Tasks of exactly this many iterations, but for the last.
    StrictGrainsize(u64),
    /// This many tasks.
    NumTasks(u64),
}

impl TaskloopSchedule {
    /// Decodes the ABI's `sched` parameter and the value of the clause that it selects.
    #[inline(always)]
    pub fn decode(clause: i32, value: u64, is_strict: bool) -> Self {
        const GRAINSIZE: i32 = 1;
        const NUM_TASKS: i32 = 2;
        match (clause, is_strict) {
            (GRAINSIZE, false) => Self::Grainsize(value),
            (GRAINSIZE, true) => Self::StrictGrainsize(value),
            (NUM_TASKS, _) => Self::NumTasks(value),
            _ => Self::NumTasks(1),
        }
    }
}

/// The loop, whose inclusive bounds are fields of the original task.
pub struct Bounds {
    pub lower: *mut u64,
    pub upper: *mut u64,
    pub step: i64,
}

/// Runs the loop and frees `original`.
///
/// # Safety
/// The compiler generated `bounds` and `duplicate` for `original`.
#[inline(always)]
pub unsafe fn run_taskloop(
    original: TaskHandle,
    bounds: Bounds,
    schedule: TaskloopSchedule,
    duplicate: Option<TaskDupFn>,
) {
    let (properties, task_bytes) = (original.properties(), original.bytes());
    // SAFETY: the bounds are fields of the live task.
    let (mut lower, upper) = unsafe { (bounds.lower.read(), bounds.upper.read()) };
    let (step, length) = (bounds.step, upper.wrapping_sub(lower) as i64);
    let is_empty = if step < 0 { length > 0 } else { length < 0 };
    let mut remaining = if is_empty {
        0
    } else {
        length.unsigned_abs().div_or_self(step.unsigned_abs()) + 1
    };
    let mut tasks = match schedule {
        TaskloopSchedule::Grainsize(grainsize) | TaskloopSchedule::StrictGrainsize(grainsize) => {
            remaining.div_or_self(grainsize).max(1)
        }
        TaskloopSchedule::NumTasks(tasks) => tasks.max(1),
    };
    let request = TaskRequest {
        flags: properties.flags,
        task_bytes,
        shareds_bytes: 0,
        routine: properties.routine,
    };
    while remaining != 0 {
        let size = match schedule {
            TaskloopSchedule::StrictGrainsize(grainsize) => grainsize.max(1).min(remaining),
            _ => (remaining - 1).div_or_self(tasks) + 1,
        };
        (remaining, tasks) = (remaining - size, tasks.saturating_sub(1));
        let copy = request.allocate();
        let copy_properties = copy.properties();
        let get_copy_field = |field: *mut u64| {
            copy.0
                .cast::<u64>()
                .wrapping_byte_add(field.addr() - original.0.addr())
        };
        let next = lower.wrapping_add(size.wrapping_mul(step as u64));
        // SAFETY: both descriptors have `task_bytes`. The copy points to the original's shareds.
        unsafe {
            copy.0
                .cast::<u64>()
                .copy_from_nonoverlapping(original.0.cast(), task_bytes.div_ceil(8));
            get_copy_field(bounds.lower).write(lower);
            get_copy_field(bounds.upper).write(next.wrapping_sub(step as u64));
            if let Some(duplicate) = duplicate {
                duplicate(copy.0, original.0, i32::from(remaining == 0));
            }
        }
        copy.run(properties);
        copy.free(copy_properties);
        lower = next;
    }
    original.destroy_privates(properties);
    original.free(properties);
}
