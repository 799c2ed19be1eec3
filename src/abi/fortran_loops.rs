//! flang's loops that have a schedule, and its task loops. Only the link step calls these.

use crate::fortran::loops::{self, LevelSchedule};
use crate::fortran::taskloop::{self, Shareds};
use crate::omp::task::TaskHandle;
use crate::omp::taskloop::{TaskDupFn, TaskloopSchedule};

macro_rules! scheduled_loop {
    ($name:ident, $count:ty) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            body: unsafe extern "C" fn(iteration: $count, argument: *mut u8),
            argument: *mut u8,
            trip_count: $count,
            schedule_type: u32,
            chunk: i64,
            team_schedule_type: u32,
            team_chunk: i64,
        ) {
            let (threads, teams) = (
                LevelSchedule::new(schedule_type, chunk),
                LevelSchedule::new(team_schedule_type, team_chunk),
            );
            // SAFETY: the compiler generated the body for this argument.
            loops::run_loop(trip_count, threads, teams, |iteration| unsafe {
                body(iteration, argument)
            });
        }
    };
}

scheduled_loop!(__warpomp_scheduled_loop_4, u32);
scheduled_loop!(__warpomp_scheduled_loop_8, u64);

#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_fortran_taskloop(
    task: TaskHandle,
    shareds: *mut Shareds,
    clause: i32,
    value: u64,
    run_copy: Option<TaskDupFn>,
) {
    let schedule = TaskloopSchedule::decode(clause, value, false);
    // SAFETY: the compiler's arguments satisfy the callee's contract.
    unsafe { taskloop::run_taskloop(task, shareds, schedule, run_copy) }
}
