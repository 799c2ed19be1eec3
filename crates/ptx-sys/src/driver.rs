//! The system calls that the CUDA driver provides to every kernel.

use core::ffi::c_char;

unsafe extern "C" {
    /// Allocates 16-byte aligned memory from the device heap; null if the heap is exhausted.
    pub safe fn malloc(bytes: usize) -> *mut u8;
    /// Frees memory from [`malloc`].
    pub fn free(memory: *mut u8);
    /// Prints; `arguments` holds each value at its natural alignment.
    pub fn vprintf(format: *const c_char, arguments: *const u8) -> i32;
}

/// Ends the kernel with an error.
#[inline(always)]
pub fn trap() -> ! {
    core::intrinsics::abort()
}
