//! `allocate` and `deallocate`. The elements are plain heap memory, since flang's own code
//! allocates and frees simple arrays with `malloc` and `free`.

use super::assignment::copy_padded;
use super::descriptor::Descriptor;
use crate::fatal_error::fatal;
use core::ffi::CStr;
use ptx_sys::driver;

/// The failure of a statement.
pub struct Error {
    /// The value for `stat=`.
    stat: i32,
    /// The value for `errmsg=`.
    message: &'static CStr,
    /// The name and value of the parameter that caused the failure.
    parameter: (&'static CStr, usize),
}

// The values of flang's `ISO_Fortran_binding.h`.
const CFI_ERROR_BASE_ADDR_NULL: i32 = 11;
const CFI_ERROR_BASE_ADDR_NOT_NULL: i32 = 12;
const CFI_ERROR_MEM_ALLOCATION: i32 = 19;

/// Allocates the elements of `variable`, whose bounds are set.
#[inline(always)]
pub fn allocate(variable: Descriptor) -> Result<(), Error> {
    if variable.is_allocatable() && !variable.base().is_null() {
        return Err(Error {
            stat: CFI_ERROR_BASE_ADDR_NOT_NULL,
            message: c"allocate: the variable is already allocated",
            parameter: (c"base_addr", variable.base().addr()),
        });
    }
    let bytes = variable.set_contiguous_strides().max(1);
    variable.set_base(driver::malloc(bytes));
    if variable.base().is_null() {
        Err(Error {
            stat: CFI_ERROR_MEM_ALLOCATION,
            message: c"allocate: out of device heap; \
                       raise LIBOMPTARGET_HEAP_SIZE (in bytes; the default is 8 MiB)",
            parameter: (c"size", bytes),
        })
    } else {
        Ok(())
    }
}

#[inline(always)]
pub fn deallocate(variable: Descriptor) -> Result<(), Error> {
    if variable.base().is_null() {
        return Err(Error {
            stat: CFI_ERROR_BASE_ADDR_NULL,
            message: c"deallocate: the variable is not allocated",
            parameter: (c"base_addr", 0),
        });
    }
    variable.require_trivial(c"deallocate");
    // SAFETY: a program deallocates only what it allocated.
    unsafe { driver::free(variable.base()) }
    variable.set_base(core::ptr::null_mut());
    Ok(())
}

/// The value for `stat=`. Without that specifier (`has_stat` is false), a failure is fatal.
#[inline(always)]
pub fn resolve_stat(result: Result<(), Error>, has_stat: bool, message: Option<Descriptor>) -> i32 {
    let Err(error) = result else {
        return 0;
    };
    if !has_stat {
        let (name, value) = error.parameter;
        fatal!(
            "%s (%s = %llu)",
            error.message.as_ptr(),
            name.as_ptr(),
            value
        );
    }
    if let Some(message) = message {
        let text = error.message.to_bytes();
        // SAFETY: `message` describes a live string.
        unsafe {
            copy_padded(
                message.base(),
                message.element_bytes(),
                text.as_ptr(),
                text.len(),
            )
        }
    }
    error.stat
}
