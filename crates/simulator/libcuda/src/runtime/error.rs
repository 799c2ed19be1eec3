//! `cudaError_t`, and each thread's last error.

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use crate::status;

/// A `cudaError_t` other than success. An error that the driver has too has the driver's number.
#[derive(Clone, Copy)]
pub struct Error(u32);

pub type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub const INVALID_VALUE: Self = Self(1);
    pub const INVALID_CONFIGURATION: Self = Self(9);
    pub const INVALID_PITCH_VALUE: Self = Self(12);
    pub const INVALID_SYMBOL: Self = Self(13);
    pub const INVALID_MEMCPY_DIRECTION: Self = Self(21);
    pub const MISSING_CONFIGURATION: Self = Self(52);
    pub const INVALID_DEVICE_FUNCTION: Self = Self(98);
}

impl From<status::Error> for Error {
    fn from(error: status::Error) -> Self {
        Self(error as u32)
    }
}

thread_local! {
    static LAST_ERROR: Cell<u32> = const { Cell::new(0) };
}

pub fn convert_driver_code(code: u32) -> Result {
    if code == 0 { Ok(()) } else { Err(Error(code)) }
}

/// Runs `call`, keeps its error for `cudaGetLastError`, and returns its code.
pub fn record_result(call: impl FnOnce() -> Result) -> u32 {
    let Err(Error(code)) = call() else { return 0 };
    // It is the answer to a query, not a failure.
    if code != status::Error::NotReady as u32 {
        LAST_ERROR.set(code);
    }
    code
}

/// The name and the description of each code that a function can return.
fn describe_error(code: u32) -> (&'static CStr, &'static CStr) {
    match code {
        0 => (c"cudaSuccess", c"no error"),
        1 => (c"cudaErrorInvalidValue", c"invalid argument"),
        2 => (c"cudaErrorMemoryAllocation", c"out of memory"),
        3 => (c"cudaErrorInitializationError", c"initialization error"),
        9 => (
            c"cudaErrorInvalidConfiguration",
            c"invalid configuration argument",
        ),
        12 => (c"cudaErrorInvalidPitchValue", c"invalid pitch argument"),
        13 => (c"cudaErrorInvalidSymbol", c"invalid device symbol"),
        21 => (
            c"cudaErrorInvalidMemcpyDirection",
            c"invalid copy direction for memcpy",
        ),
        52 => (
            c"cudaErrorMissingConfiguration",
            c"the launch has no configuration",
        ),
        98 => (
            c"cudaErrorInvalidDeviceFunction",
            c"invalid device function",
        ),
        100 => (c"cudaErrorNoDevice", c"there is no device"),
        101 => (c"cudaErrorInvalidDevice", c"invalid device ordinal"),
        200 => (c"cudaErrorInvalidKernelImage", c"invalid device image"),
        201 => (c"cudaErrorDeviceUninitialized", c"invalid device context"),
        209 => (
            c"cudaErrorNoKernelImageForDevice",
            c"no image can run on this device",
        ),
        215 => (c"cudaErrorUnsupportedLimit", c"unsupported limit"),
        217 => (
            c"cudaErrorPeerAccessUnsupported",
            c"peer access is not supported",
        ),
        218 => (c"cudaErrorInvalidPtx", c"invalid PTX"),
        400 => (
            c"cudaErrorInvalidResourceHandle",
            c"invalid resource handle",
        ),
        500 => (c"cudaErrorSymbolNotFound", c"named symbol not found"),
        600 => (c"cudaErrorNotReady", c"device not ready"),
        701 => (
            c"cudaErrorLaunchOutOfResources",
            c"too many resources requested for launch",
        ),
        710 => (c"cudaErrorAssert", c"device-side assert triggered"),
        712 => (
            c"cudaErrorHostMemoryAlreadyRegistered",
            c"host memory already registered",
        ),
        713 => (
            c"cudaErrorHostMemoryNotRegistered",
            c"host memory not registered",
        ),
        719 => (c"cudaErrorLaunchFailure", c"unspecified launch failure"),
        _ => (c"unrecognized error code", c"unrecognized error code"),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cudaGetLastError() -> u32 {
    LAST_ERROR.take()
}

#[unsafe(no_mangle)]
pub extern "C" fn cudaPeekAtLastError() -> u32 {
    LAST_ERROR.get()
}

#[unsafe(no_mangle)]
pub extern "C" fn cudaGetErrorName(code: u32) -> *const c_char {
    describe_error(code).0.as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn cudaGetErrorString(code: u32) -> *const c_char {
    describe_error(code).1.as_ptr()
}
