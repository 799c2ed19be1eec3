//! The driver API's error codes.

use std::ffi::CStr;

use warpomp_sim::MemoryError;

/// The result of a driver call.
pub type Result<T = ()> = std::result::Result<T, Error>;

macro_rules! errors {
    ($($variant:ident = $code:literal, $name:literal, $text:literal;)*) => {
        /// A `CUresult` other than success.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Error {
            $($variant = $code,)*
        }

        /// The name and the description of a `CUresult`.
        pub fn describe_error(code: u32) -> Result<(&'static CStr, &'static CStr)> {
            match code {
                0 => Ok((c"CUDA_SUCCESS", c"no error")),
                $($code => Ok(($name, $text)),)*
                _ => Err(Error::InvalidValue),
            }
        }
    };
}

errors! {
    InvalidValue = 1, c"CUDA_ERROR_INVALID_VALUE", c"invalid argument";
    OutOfMemory = 2, c"CUDA_ERROR_OUT_OF_MEMORY", c"out of memory";
    NotInitialized = 3, c"CUDA_ERROR_NOT_INITIALIZED", c"the driver is not initialized";
    NoDevice = 100, c"CUDA_ERROR_NO_DEVICE", c"there is no device";
    InvalidDevice = 101, c"CUDA_ERROR_INVALID_DEVICE", c"invalid device ordinal";
    InvalidImage = 200, c"CUDA_ERROR_INVALID_IMAGE", c"invalid device image";
    InvalidContext = 201, c"CUDA_ERROR_INVALID_CONTEXT", c"invalid device context";
    NoBinaryForGpu = 209, c"CUDA_ERROR_NO_BINARY_FOR_GPU", c"the image cannot run on this device";
    UnsupportedLimit = 215, c"CUDA_ERROR_UNSUPPORTED_LIMIT", c"unsupported limit";
    PeerAccessUnsupported = 217, c"CUDA_ERROR_PEER_ACCESS_UNSUPPORTED", c"no peer access";
    InvalidPtx = 218, c"CUDA_ERROR_INVALID_PTX", c"invalid PTX";
    FileNotFound = 301, c"CUDA_ERROR_FILE_NOT_FOUND", c"file not found";
    InvalidHandle = 400, c"CUDA_ERROR_INVALID_HANDLE", c"invalid resource handle";
    NotFound = 500, c"CUDA_ERROR_NOT_FOUND", c"named symbol not found";
    NotReady = 600, c"CUDA_ERROR_NOT_READY", c"device not ready";
    LaunchOutOfResources = 701, c"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", c"too few registers for this block";
    Assert = 710, c"CUDA_ERROR_ASSERT", c"device-side assertion failed";
    AlreadyRegistered = 712, c"CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED", c"host memory already registered";
    NotRegistered = 713, c"CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED", c"host memory not registered";
    LaunchFailed = 719, c"CUDA_ERROR_LAUNCH_FAILED", c"the kernel trapped";
    NotSupported = 801, c"CUDA_ERROR_NOT_SUPPORTED", c"the simulator does not support this";
}

impl From<MemoryError> for Error {
    fn from(error: MemoryError) -> Self {
        if error == MemoryError::OutOfMemory {
            Self::OutOfMemory
        } else {
            Self::InvalidValue
        }
    }
}

/// `CUDA_ERROR_INVALID_VALUE` unless `valid`.
pub fn require(valid: bool) -> Result {
    if valid {
        Ok(())
    } else {
        Err(Error::InvalidValue)
    }
}
