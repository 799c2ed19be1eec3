//! Kernel entry and exit, and the entry points that openmp-opt's generated code calls.

use super::parameters::{Gtid, Location};
use crate::omp::reduction::LaunchFields;
use crate::omp::worker::{self, WorkFn};
use crate::omp::{kernel, team};
use ptx_sys::warp::WARP_SIZE;
use ptx_sys::{barrier, register};
use warpomp_abi::layout::{KernelConfiguration, LaunchEnvironment};

/// The compiler's function that fetches a region's arguments and calls its body.
type Wrapper = unsafe extern "C" fn(level: u16, thread: u32);

/// The return value of `__kmpc_target_init`: -1 for a thread that runs the kernel's code.
#[inline(always)]
pub fn encode_init_result(runs_kernel: bool) -> i32 {
    if runs_kernel {
        -1
    } else {
        register::get_thread_id() as i32
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_target_init(
    kernel: *const KernelConfiguration,
    launch: *mut LaunchEnvironment,
) -> i32 {
    // SAFETY: `kernel` points to a constant. `work_fn` is a wrapper function unless openmp-opt has
    // replaced this state machine.
    encode_init_result(kernel::init(
        unsafe { &*kernel },
        LaunchFields::locate(launch.cast(), false),
        0,
        |work_fn| unsafe {
            core::mem::transmute::<WorkFn, Wrapper>(work_fn)(0, register::get_thread_id());
        },
    ))
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_target_deinit() {
    // openmp-opt adds its call of `__kmpc_kernel_parallel` after it has looked for loads of the
    // work descriptor. This call, which never executes, keeps the stores alive.
    if !team::is_spmd() && register::get_thread_id() < team::get_worker_count() {
        let mut work_fn = core::ptr::null();
        // SAFETY: the pointer is to a local.
        unsafe { __kmpc_kernel_parallel(&raw mut work_fn) };
        if !work_fn.is_null() {
            ptx_sys::driver::trap();
        }
    }
    kernel::deinit();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_kernel_parallel(work_fn: *mut WorkFn) -> bool {
    let (requested_fn, is_member) = worker::begin_region();
    // SAFETY: the caller guarantees that `work_fn` is writable.
    unsafe { work_fn.write(requested_fn) }
    is_member
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_kernel_end_parallel() {
    worker::end_region();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_barrier_simple_generic(_: Location, _: Gtid) {
    barrier::sync_block_divergent();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_barrier_simple_spmd(_: Location, _: Gtid) {
    barrier::sync_block_aligned();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_is_spmd_exec_mode() -> i8 {
    team::is_spmd().into()
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_get_hardware_thread_id_in_block() -> u32 {
    register::get_thread_id()
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_get_hardware_num_threads_in_block() -> u32 {
    register::get_block_size()
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_get_hardware_num_blocks() -> u32 {
    register::get_grid_size()
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_get_warp_size() -> u32 {
    WARP_SIZE
}
