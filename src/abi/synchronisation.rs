//! Barriers, and the constructs that select one thread.

use super::parameters::{Gtid, Location};
use crate::fatal_error::print_and_trap;
use crate::omp::copyprivate::{self, CopyFn};
use crate::omp::{parallel, team};
use core::ffi::c_char;
use ptx_sys::atomic::Device;
use ptx_sys::driver;
use ptx_sys::warp::LaneMask;

/// The result of a cancellation point. `cancel-var` is false on the device, so nothing is
/// cancelled.
const NOT_CANCELLED: i32 = 0;

/// Not aligned: threads may reach it through different call sites.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_barrier(_: Location, _: Gtid) {
    parallel::prepare_barrier().sync_divergent();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_cancel_barrier(location: Location, gtid: Gtid) -> i32 {
    __kmpc_barrier(location, gtid);
    NOT_CANCELLED
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_cancel(_: Location, _: Gtid, _construct: i32) -> i32 {
    NOT_CANCELLED
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_cancellationpoint(_: Location, _: Gtid, _construct: i32) -> i32 {
    NOT_CANCELLED
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_flush(_: Location) {
    Device::fence();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_masked(_: Location, _: Gtid, filter: u32) -> i32 {
    (team::get_thread_in_team().rank == filter).into()
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_end_masked(_: Location, _: Gtid) {}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_master(location: Location, gtid: Gtid) -> i32 {
    __kmpc_masked(location, gtid, 0)
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_end_master(_: Location, _: Gtid) {}

/// Any thread may run a `single` region, and thread 0 needs no election.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_single(location: Location, gtid: Gtid) -> i32 {
    __kmpc_masked(location, gtid, 0)
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_end_single(_: Location, _: Gtid) {}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_copyprivate(
    _: Location,
    _: Gtid,
    list_bytes: usize,
    list: *mut *mut u8,
    copy_fn: CopyFn,
    is_source: i32,
) {
    // SAFETY: the compiler guarantees that `list` has `list_bytes`, and that `copy_fn` matches it.
    unsafe {
        let list = core::slice::from_raw_parts_mut(list, list_bytes / size_of::<usize>());
        copyprivate::broadcast(list, copy_fn, is_source != 0);
    }
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_warp_active_thread_mask() -> u64 {
    LaneMask::active().0.into()
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_syncwarp(mask: u64) {
    LaneMask(mask as u32).sync();
}

/// The `error` directive, `at(execution)`.
#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_error(_: Location, severity: i32, message: *const c_char) {
    const WARNING: i32 = 1;
    let message = if message.is_null() {
        c"no message".as_ptr()
    } else {
        message
    };
    if severity != WARNING {
        print_and_trap!("OpenMP error directive: %s", message);
    }
    // SAFETY: the format takes one string.
    unsafe {
        driver::vprintf(
            c"OpenMP warning directive: %s\n".as_ptr(),
            (&raw const message).cast(),
        )
    };
}
