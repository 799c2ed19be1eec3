//! The C++ support library. clang's headers define plain `new` and `delete`.

use crate::fatal_error::fatal;
use crate::omp::allocator::{self, Allocator};
use core::ffi::c_char;

#[unsafe(no_mangle)]
extern "C" fn __cxa_pure_virtual() -> ! {
    fatal!("__cxa_pure_virtual: a pure virtual function was called")
}

#[unsafe(no_mangle)]
extern "C" fn __cxa_deleted_virtual() -> ! {
    fatal!("__cxa_deleted_virtual: a deleted virtual function was called")
}

/// Only its address is used, as an argument of `__cxa_atexit`.
#[unsafe(no_mangle)]
static __dso_handle: u8 = 0;

/// No device code runs when the host exits, so the destructors of static objects never run.
#[unsafe(no_mangle)]
extern "C" fn __cxa_atexit(_destructor: *const (), _object: *mut u8, _image: *const u8) -> i32 {
    0
}

/// The operators for over-aligned types: `new`, `delete` and sized `delete`.
macro_rules! aligned_operators {
    ($new:ident $delete:ident $sized_delete:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $new(bytes: usize, alignment: usize) -> *mut u8 {
            // SAFETY: a predefined allocator is never destroyed.
            unsafe {
                allocator::allocate_or_abort(
                    c"operator new",
                    Allocator::DEFAULT_MEMORY,
                    bytes,
                    alignment,
                )
            }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $delete(object: *mut u8, _alignment: usize) {
            // SAFETY: the object came from the matching `new`.
            unsafe { allocator::free(object) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $sized_delete(object: *mut u8, _bytes: usize, alignment: usize) {
            // SAFETY: the program's arguments satisfy the callee's contract.
            unsafe { $delete(object, alignment) }
        }
    };
}
aligned_operators!(_ZnwmSt11align_val_t _ZdlPvSt11align_val_t _ZdlPvmSt11align_val_t);
aligned_operators!(_ZnamSt11align_val_t _ZdaPvSt11align_val_t _ZdaPvmSt11align_val_t);

/// libstdc++'s headers throw through these functions. The device has no exceptions, so each traps.
macro_rules! throw_functions {
    ($($name:ident($($parameter:ident: $conversion:literal)?): $exception:literal,)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($parameter: *const c_char)?) -> ! {
            fatal!(
                concat!("std::", $exception, " was thrown on the device" $(, $conversion)?)
                $(, $parameter)?
            )
        }
    )*};
}
throw_functions! {
    _ZSt17__throw_bad_allocv(): "bad_alloc",
    _ZSt28__throw_bad_array_new_lengthv(): "bad_array_new_length",
    _ZSt25__throw_bad_function_callv(): "bad_function_call",
    _ZSt20__throw_length_errorPKc(what: ": %s"): "length_error",
    _ZSt19__throw_logic_errorPKc(what: ": %s"): "logic_error",
    _ZSt20__throw_out_of_rangePKc(what: ": %s"): "out_of_range",
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _ZSt24__throw_out_of_range_fmtPKcz(_format: *const c_char, _: ...) -> ! {
    fatal!("std::out_of_range was thrown on the device")
}

/// A failed libstdc++ assertion.
#[unsafe(no_mangle)]
extern "C" fn _ZSt21__glibcxx_assert_failPKciS0_S0_(
    file: *const c_char,
    line: u32,
    function: *const c_char,
    condition: *const c_char,
) -> ! {
    // SAFETY: the library passes C strings.
    unsafe { super::libc::__assert_fail(condition, file, line, function) }
}
