//! The `omp.h` routines for the device: timing, places and device ICVs.

use crate::omp::{device, timer};
use core::ffi::c_char;
use ptx_sys::atomic::RelaxedAtomic;
use ptx_sys::memory::Cell;

const INVALID_DEVICE: i32 = -2;

/// `nteams-var` and `teams-thread-limit-var`. Only the host creates teams, so they have no effect.
static MAX_TEAMS: Cell<u32> = Cell::zeroed();
static TEAMS_THREAD_LIMIT: Cell<u32> = Cell::zeroed();

#[inline(always)]
fn load_icv(icv: &'static Cell<u32>) -> u32 {
    // SAFETY: the word is a static, and all accesses to it are atomic.
    unsafe { u32::load_relaxed(icv.as_ptr()) }
}

#[inline(always)]
fn store_icv(icv: &'static Cell<u32>, value: i32) {
    // SAFETY: as in `load_icv`.
    unsafe { u32::store_relaxed(icv.as_ptr(), value.max(1) as u32) }
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_max_teams() -> u32 {
    load_icv(&MAX_TEAMS)
}

#[unsafe(no_mangle)]
extern "C" fn omp_set_num_teams(teams: i32) {
    store_icv(&MAX_TEAMS, teams);
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_teams_thread_limit() -> u32 {
    load_icv(&TEAMS_THREAD_LIMIT)
}

#[unsafe(no_mangle)]
extern "C" fn omp_set_teams_thread_limit(threads: i32) {
    store_icv(&TEAMS_THREAD_LIMIT, threads);
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_wtime() -> f64 {
    timer::get_seconds()
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_wtick() -> f64 {
    timer::SECONDS_PER_TICK
}

/// The maximum number of resident warps.
#[unsafe(no_mangle)]
extern "C" fn omp_get_num_procs() -> u32 {
    device::get_environment().hardware_parallelism.max(1) as u32
}

/// The host's number follows those of the devices.
#[unsafe(no_mangle)]
extern "C" fn omp_get_initial_device() -> u32 {
    device::get_environment().num_devices
}

/// A `target` construct inside a target region runs on the current device.
#[unsafe(no_mangle)]
extern "C" fn omp_get_default_device() -> u32 {
    device::get_environment().device_num
}

#[unsafe(no_mangle)]
extern "C" fn omp_set_default_device(_device: i32) {}

/// Device UIDs are available only on the host.
#[unsafe(no_mangle)]
extern "C" fn omp_get_uid_from_device(_device: i32) -> *const c_char {
    core::ptr::null()
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_device_from_uid(_identifier: *const c_char) -> i32 {
    INVALID_DEVICE
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_cancellation() -> u32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_max_task_priority() -> u32 {
    0
}

// A GPU has no places, so no thread is bound to one and every list of them is empty.

#[unsafe(no_mangle)]
extern "C" fn omp_get_proc_bind() -> u32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_num_places() -> u32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_place_num() -> i32 {
    -1
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_place_num_procs(_place: i32) -> u32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_place_proc_ids(_place: i32, _list: *mut i32) {}

#[unsafe(no_mangle)]
extern "C" fn omp_get_partition_num_places() -> u32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_partition_place_nums(_list: *mut i32) {}
