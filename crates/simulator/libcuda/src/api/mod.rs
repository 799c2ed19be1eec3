//! The C entry points, named and typed as in `cuda.h`.

/// Exports functions that return a `CUresult`. A body returns a [`Result`](crate::status::Result).
///
/// `name | alias` exports both, for two versions of a function that take the same arguments.
macro_rules! exports {
    ($(fn $name:ident $(| $alias:ident)? ($($params:tt)*) $body:block)*) => {
        $(exports!(@define $name $($alias)?, ($($params)*) $body);)*
    };
    (@define $($name:ident)+, $params:tt $body:block) => {$(
        /// # Safety
        /// The arguments are what the CUDA driver API's documentation requires.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name $params -> u32 {
            crate::call_log::record_call(stringify!($name));
            crate::api::to_result_code(|| $body)
        }
    )+};
}

pub mod contexts;
pub mod copies;
pub mod devices;
pub mod functions;
pub mod memory;
pub mod modules;
pub mod pointers;
pub mod streams;
pub mod strided_copies;
pub mod virtual_memory;

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use crate::status::{Error, Result};

/// A pointer through which a function returns a value. It may be null.
pub type OutPointer<'a, T> = Option<&'a mut MaybeUninit<T>>;

fn to_result_code(call: impl FnOnce() -> Result) -> u32 {
    call().map_or_else(|error| error as u32, |()| 0)
}

/// Writes `value` to a required output pointer. A null `out` is `CUDA_ERROR_INVALID_VALUE`.
pub fn write_output<T>(out: OutPointer<T>, value: T) -> Result {
    out.ok_or(Error::InvalidValue)?.write(value);
    Ok(())
}

/// Writes `value` to `out`, unless `out` is null.
pub fn write_optional_output<T>(out: OutPointer<T>, value: T) {
    _ = write_output(out, value);
}

/// # Safety
/// `text` is null or a C string that outlives `'a`.
unsafe fn read_c_string<'a>(text: *const c_char) -> Result<&'a CStr> {
    // SAFETY: the caller guarantees that a non-null `text` is a C string that outlives `'a`.
    (!text.is_null())
        .then(|| unsafe { CStr::from_ptr(text) })
        .ok_or(Error::InvalidValue)
}
