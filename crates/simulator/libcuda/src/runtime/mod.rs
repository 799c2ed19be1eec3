//! The CUDA runtime API of CUDA 12 and 13, named and typed as in `cuda_runtime_api.h`.
//!
//! Each function calls the driver's entry points, so a CUDA program gets the same checks, launch
//! log and call log as an OpenMP one, and shares the primary context with it.

/// Exports functions that return a `cudaError_t`. A body returns an [`error::Result`], and may call
/// the driver through `driver!`. `name | alias` exports both names.
macro_rules! runtime_exports {
    ($(fn $name:ident $(| $alias:ident)* ($($params:tt)*) $body:block)*) => {
        $(runtime_exports!(@define $name $($alias)*, ($($params)*) $body);)*
    };
    (@define $($name:ident)+, $params:tt $body:block) => {$(
        /// # Safety
        /// The arguments are what the CUDA runtime API's documentation requires.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name $params -> u32 {
            crate::runtime::error::record_result(|| $body)
        }
    )+};
}

/// Calls a driver function in the calling thread's context, which is created if there is none.
macro_rules! driver {
    ($module:ident::$name:ident($($argument:expr),*)) => {{
        crate::runtime::context::ensure_context()?;
        // SAFETY: each pointer is to a local, or is an argument of the runtime function, whose
        // requirements are those of the driver function.
        crate::runtime::error::convert_driver_code(unsafe { crate::api::$module::$name($($argument),*) })
    }};
}

mod context;
mod copies;
mod devices;
mod error;
mod kernels;
mod memory;
mod properties;
mod registration;
mod streams;
mod unsupported;
