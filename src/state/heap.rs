//! The driver's device heap.

use crate::fatal_error::fatal;
use core::ffi::CStr;
use ptx_sys::driver;

/// Allocates `bytes` on the heap. A failure is fatal, and its message names `entry_point`.
#[inline(always)]
pub fn allocate_on_heap(entry_point: &CStr, bytes: usize) -> *mut u8 {
    let memory = driver::malloc(bytes);
    if memory.is_null() {
        report_exhausted_heap(entry_point, bytes);
    }
    memory
}

/// Ends the kernel, as `entry_point` could not allocate `bytes`.
#[inline(always)]
pub fn report_exhausted_heap(entry_point: &CStr, bytes: usize) -> ! {
    fatal!(
        "%s: out of device heap for size = %llu; \
         raise LIBOMPTARGET_HEAP_SIZE (in bytes; the default is 8 MiB)",
        entry_point.as_ptr(),
        bytes,
    )
}
