//! The `omp.h` routines about threads, teams, levels and tasks.

use crate::fatal_error::fatal;
use crate::omp::icv::{self, RunSchedule};
use crate::omp::{device, environment, parallel, team};

#[unsafe(no_mangle)]
extern "C" fn omp_get_thread_num() -> u32 {
    team::get_thread_in_team().rank
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_num_threads() -> u32 {
    team::get_thread_in_team().count
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_max_threads() -> u32 {
    parallel::get_default_team_size()
}

#[unsafe(no_mangle)]
extern "C" fn omp_set_num_threads(threads: i32) {
    icv::set_num_threads(threads.max(1) as u32);
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_thread_limit() -> u32 {
    team::get_thread_limit()
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_team_num() -> u32 {
    team::get_team_in_league().rank
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_num_teams() -> u32 {
    team::get_team_in_league().count
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_level() -> u32 {
    team::get_nesting().level()
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_active_level() -> u32 {
    team::get_nesting().active_level()
}

#[unsafe(no_mangle)]
extern "C" fn omp_in_parallel() -> u32 {
    team::get_nesting().active_level()
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_ancestor_thread_num(level: u32) -> i32 {
    team::get_nesting()
        .get_ancestor(level)
        .map_or(-1, |member| member.rank as i32)
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_team_size(level: u32) -> i32 {
    team::get_nesting()
        .get_ancestor(level)
        .map_or(-1, |member| member.count as i32)
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_supported_active_levels() -> u32 {
    1
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_max_active_levels() -> u32 {
    icv::get_max_active_levels()
}

#[unsafe(no_mangle)]
extern "C" fn omp_set_max_active_levels(levels: i32) {
    if let Ok(levels) = u32::try_from(levels) {
        icv::set_max_active_levels(levels);
    }
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_nested() -> u32 {
    (icv::get_max_active_levels() > 1).into()
}

#[unsafe(no_mangle)]
extern "C" fn omp_set_nested(enable: i32) {
    if enable != 0 {
        icv::set_max_active_levels(omp_get_supported_active_levels());
    }
}

/// Team sizes are never adjusted, so `dyn-var` stays false, as the specification allows.
#[unsafe(no_mangle)]
extern "C" fn omp_get_dynamic() -> u32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn omp_set_dynamic(_enable: i32) {}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_get_schedule(kind: *mut u32, chunk: *mut u32) {
    let schedule = icv::get_run_schedule();
    // SAFETY: the program passes two variables.
    unsafe {
        kind.write(schedule.kind);
        chunk.write(schedule.chunk);
    }
}

#[unsafe(no_mangle)]
extern "C" fn omp_set_schedule(kind: u32, chunk: i32) {
    let chunk = match kind & !RunSchedule::MONOTONIC {
        RunSchedule::STATIC => chunk.max(0),
        RunSchedule::DYNAMIC | RunSchedule::GUIDED => chunk.max(1),
        RunSchedule::AUTO => 1,
        _ => fatal!(
            "omp_set_schedule: kind = %llu is not an omp_sched_t value",
            kind
        ),
    };
    icv::set_run_schedule(RunSchedule {
        kind,
        chunk: chunk as u32,
    });
}

#[unsafe(no_mangle)]
extern "C" fn omp_in_final() -> u32 {
    environment::is_final().into()
}

#[unsafe(no_mangle)]
extern "C" fn omp_in_explicit_task() -> u32 {
    environment::is_explicit().into()
}

#[unsafe(no_mangle)]
extern "C" fn omp_is_initial_device() -> u32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_num_devices() -> u32 {
    device::get_environment().num_devices
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_device_num() -> u32 {
    device::get_environment().device_num
}

#[unsafe(no_mangle)]
extern "C" fn __llvm_omp_indirect_call_lookup(function: *const u8) -> *const u8 {
    core::ptr::with_exposed_provenance(device::translate_function_address(function.addr()))
}
