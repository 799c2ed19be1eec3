//! The affinity-format routines. `omp.h` renames them to `ompc_`, and Fortran adds an underscore.

use crate::bytes::{self, slice_from_raw};
use crate::omp::affinity;
use crate::printf_buffer::PrintfBuffer;
use crate::text::sink::Sink;
use core::ffi::c_char;

/// A caller's output buffer. `length` also counts the bytes that do not fit.
struct Buffer {
    start: *mut u8,
    size: usize,
    length: usize,
}

impl Sink for Buffer {
    #[inline(always)]
    fn put(&mut self, byte: u8) {
        if self.length < self.size {
            // SAFETY: the creator of the buffer guarantees that `start` has `size` writable bytes.
            unsafe { self.start.add(self.length).write(byte) }
        }
        self.length += 1;
    }
}

impl Buffer {
    /// Fills the `size` bytes at `start`, and ends the text with a NUL. Returns its full length.
    #[inline(always)]
    unsafe fn fill_for_c(start: *mut u8, size: usize, fill: impl FnOnce(&mut Self)) -> usize {
        let size = if start.is_null() { 0 } else { size };
        let mut buffer = Self {
            start,
            size,
            length: 0,
        };
        fill(&mut buffer);
        if size > 0 {
            // SAFETY: the caller guarantees that `start` has `size` writable bytes.
            unsafe { start.add(buffer.length.min(size - 1)).write(0) }
        }
        buffer.length
    }

    /// Like `fill_for_c`, but pads the text with blanks.
    #[inline(always)]
    unsafe fn fill_for_fortran(start: *mut u8, size: usize, fill: impl FnOnce(&mut Self)) -> usize {
        let mut buffer = Self {
            start,
            size,
            length: 0,
        };
        fill(&mut buffer);
        let length = buffer.length;
        buffer.repeat(b' ', size.saturating_sub(length));
        length
    }
}

#[inline(always)]
unsafe fn slice_from_c_format<'a>(format: *const c_char) -> &'a [u8] {
    let limit = if format.is_null() { 0 } else { usize::MAX };
    // SAFETY: the program passes a C string, or null.
    unsafe { bytes::slice_from_c_string(format, limit) }
}

#[inline(always)]
fn print_affinity(format: &[u8]) {
    let mut buffer = PrintfBuffer::new();
    affinity::format_affinity(format, &mut buffer);
    buffer.finish_line();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_set_affinity_format(format: *const c_char) {
    // SAFETY: the program's arguments satisfy the callee's contract.
    affinity::set_format(unsafe { slice_from_c_format(format) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_get_affinity_format(buffer: *mut u8, size: usize) -> usize {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { Buffer::fill_for_c(buffer, size, |text| text.write(affinity::get_format())) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_display_affinity(format: *const c_char) {
    // SAFETY: the program's arguments satisfy the callee's contract.
    print_affinity(unsafe { slice_from_c_format(format) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_capture_affinity(
    buffer: *mut u8,
    size: usize,
    format: *const c_char,
) -> usize {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe {
        Buffer::fill_for_c(buffer, size, |text| {
            affinity::format_affinity(slice_from_c_format(format), text)
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_set_affinity_format_(format: *const u8, length: usize) {
    // SAFETY: the program's arguments satisfy the callee's contract.
    affinity::set_format(unsafe { slice_from_raw(format, length) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_get_affinity_format_(buffer: *mut u8, size: usize) -> usize {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { Buffer::fill_for_fortran(buffer, size, |text| text.write(affinity::get_format())) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_display_affinity_(format: *const u8, length: usize) {
    // SAFETY: the program's arguments satisfy the callee's contract.
    print_affinity(unsafe { slice_from_raw(format, length) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_capture_affinity_(
    buffer: *mut u8,
    format: *const u8,
    size: usize,
    length: usize,
) -> usize {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe {
        Buffer::fill_for_fortran(buffer, size, |text| {
            affinity::format_affinity(slice_from_raw(format, length), text)
        })
    }
}
