//! The C library: output, ending a program, and the heap.

use crate::fatal_error::{fatal, print_and_trap};
use core::ffi::c_char;
use ptx_sys::driver;

/// clang 19 lowers `printf` to this.
#[unsafe(no_mangle)]
unsafe extern "C" fn __llvm_omp_vprintf(
    format: *const c_char,
    arguments: *const u8,
    _bytes: u32,
) -> i32 {
    // SAFETY: the compiler packed the arguments for this format.
    unsafe { driver::vprintf(format, arguments) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn __assert_fail(
    condition: *const c_char,
    file: *const c_char,
    line: u32,
    function: *const c_char,
) -> ! {
    print_and_trap!(
        "%s:%llu: %s: Assertion `%s' failed.",
        file,
        line,
        function,
        condition
    )
}

#[unsafe(no_mangle)]
pub extern "C" fn abort() -> ! {
    fatal!("abort was called on the device")
}

/// A kernel cannot exit the host process, so any `status` is a failure.
#[unsafe(no_mangle)]
pub extern "C" fn exit(status: i32) -> ! {
    fatal!("exit(%lld) was called on the device", status)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn puts(text: *const c_char) -> i32 {
    // SAFETY: the format takes one string.
    unsafe { driver::vprintf(c"%s\n".as_ptr(), (&raw const text).cast()) }
}

#[unsafe(no_mangle)]
extern "C" fn putchar(character: i32) -> i32 {
    // SAFETY: the format takes one integer.
    unsafe { driver::vprintf(c"%c".as_ptr(), (&raw const character).cast()) };
    character & 0xff
}

#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, element_size: usize) -> *mut u8 {
    let bytes = count.saturating_mul(element_size);
    let memory = driver::malloc(bytes);
    if !memory.is_null() {
        // SAFETY: `memory` is a new allocation of `bytes`.
        unsafe { memory.write_bytes(0, bytes) }
    }
    memory
}
