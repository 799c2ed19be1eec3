//! Device-wide one-time initialisation: the first thread initialises, while the others wait.

use super::spin::spin_until;
use ptx_sys::atomic::{Device, ScopedAtomic};

const UNINITIALISED: u32 = 0;
const INITIALISED: u32 = 1;
const IN_PROGRESS: u32 = 2;

/// Returns true in the one thread that must initialise and then call [`release_guard`]. In other
/// threads it returns false, after that call.
///
/// # Safety
/// `state` is a zero-initialised word of global memory that nothing else uses.
#[inline(always)]
pub unsafe fn acquire_guard(state: *mut u32) -> bool {
    // SAFETY: the caller guarantees that `state` is a guard word in global memory.
    unsafe {
        if Device::load_acquire(state) == INITIALISED {
            return false;
        }
        let is_first =
            Device::compare_swap_acquire(state, UNINITIALISED, IN_PROGRESS) == UNINITIALISED;
        spin_until(|| is_first || Device::load_acquire(state) == INITIALISED);
        is_first
    }
}

/// Marks the initialisation complete, which releases the waiting threads.
///
/// # Safety
/// [`acquire_guard`] returned true in this thread for `state`.
#[inline(always)]
pub unsafe fn release_guard(state: *mut u32) {
    // SAFETY: the caller guarantees that this thread holds the guard `state`.
    unsafe { Device::store_release(state, INITIALISED) }
}
