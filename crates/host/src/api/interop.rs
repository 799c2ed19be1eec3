//! The `interop` construct and its routines. Its tasks are undeferred, also with `nowait`.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;

use warpomp_abi::layout::{Dependence, Ident};

use crate::cuda::{self, Stream};
use crate::device::{Device, wait_for_stream};
use crate::error::{OrAbort, Result};
use crate::source::Location;
use crate::{libomp, platform};

const FOREIGN_RUNTIME_CUDA: usize = 1;
const VENDOR_NVIDIA: usize = 11;

/// `omp_interop_rc_t`.
const NO_VALUE: c_int = 1;
const SUCCESS: c_int = 0;
const EMPTY: c_int = -1;
const OUT_OF_RANGE: c_int = -2;
pub const TYPE_INTEGER: c_int = -3;
pub const TYPE_POINTER: c_int = -4;
pub const TYPE_STRING: c_int = -5;

/// An `omp_interop_t` is null or points to this. Each has a stream, as clang passes only `target`
/// for `init(target, targetsync: ...)`.
pub struct Interop {
    device: &'static Device,
    stream: Stream,
}

/// Runs `action` after the construct's predecessors.
unsafe fn run_construct(
    ident: *const Ident,
    thread: i32,
    count: i32,
    dependences: *const Dependence,
    action: impl FnOnce() -> Result<()>,
) {
    // SAFETY: the arguments are the compiler's.
    let location = unsafe {
        libomp::__kmpc_omp_wait_deps(ident, thread, count, dependences, 0, ptr::null());
        Location::new(ident)
    };
    action()
        .map_err(|error| error.add_context(format_args!("interop at {location}")))
        .or_abort();
}

impl Interop {
    fn create(device: &'static Device) -> Result<Box<Self>> {
        device.make_current()?;
        Ok(Box::new(Self {
            device,
            stream: cuda::create_stream()?,
        }))
    }

    fn wait(&self) -> Result<()> {
        self.device.make_current()?;
        wait_for_stream(self.stream)
    }
}

pub unsafe extern "C" fn initialize_interop(
    location: *const Ident,
    thread: i32,
    variable: *mut Option<Box<Interop>>,
    _interop_type: i32,
    device_number: i32,
    count: i32,
    dependences: *const Dependence,
) {
    // SAFETY: the arguments are the compiler's. The variable may be uninitialised.
    unsafe {
        run_construct(location, thread, count, dependences, || {
            let device = platform::select_device(device_number.into())?;
            variable.write(device.map(Interop::create).transpose()?);
            Ok(())
        });
    }
}

pub unsafe extern "C" fn use_interop(
    location: *const Ident,
    thread: i32,
    variable: &Option<Box<Interop>>,
    _device_number: i32,
    count: i32,
    dependences: *const Dependence,
) {
    // SAFETY: the arguments are the compiler's.
    unsafe {
        run_construct(location, thread, count, dependences, || {
            variable.as_deref().map_or(Ok(()), Interop::wait)
        })
    }
}

pub unsafe extern "C" fn destroy_interop(
    location: *const Ident,
    thread: i32,
    variable: &mut Option<Box<Interop>>,
    _device_number: i32,
    count: i32,
    dependences: *const Dependence,
) {
    // SAFETY: the arguments are the compiler's, and the program no longer uses the stream.
    unsafe {
        run_construct(location, thread, count, dependences, || {
            let Some(interop) = variable.take() else {
                return Ok(());
            };
            interop.wait()?;
            cuda::cuStreamDestroy_v2(interop.stream)
        });
    }
}

/// A property of CUDA's foreign runtime.
struct Property {
    name: &'static CStr,
    c_type: &'static CStr,
    /// What a routine for another type reports.
    kind: c_int,
    get_value: fn(&Interop) -> usize,
}

fn find_property(id: c_int) -> Option<Property> {
    let (name, c_type, kind, get_value): (_, _, _, fn(&Interop) -> usize) = match id {
        -1 => (c"fr_id", c"omp_interop_fr_t", TYPE_INTEGER, |_| {
            FOREIGN_RUNTIME_CUDA
        }),
        -2 => (c"fr_name", c"const char *", TYPE_STRING, |_| {
            c"cuda".as_ptr() as usize
        }),
        -3 => (c"vendor", c"int", TYPE_INTEGER, |_| VENDOR_NVIDIA),
        -4 => (c"vendor_name", c"const char *", TYPE_STRING, |_| {
            c"nvidia".as_ptr() as usize
        }),
        -5 => (c"device_num", c"int", TYPE_INTEGER, |interop| {
            interop.device.number()
        }),
        -6 => (c"platform", c"N/A", NO_VALUE, |_| 0),
        -7 => (c"device", c"int", TYPE_INTEGER, |interop| {
            interop.device.gpu.handle as usize
        }),
        -8 => (c"device_context", c"CUcontext", TYPE_POINTER, |interop| {
            interop.device.context.0
        }),
        -9 => (c"targetsync", c"cudaStream_t", TYPE_POINTER, |interop| {
            interop.stream.0
        }),
        _ => return None,
    };
    Some(Property {
        name,
        c_type,
        kind,
        get_value,
    })
}

/// `KIND` is the type that the routine returns.
pub extern "C" fn get_value<const KIND: c_int>(
    interop: Option<&Interop>,
    id: c_int,
    status: Option<&mut c_int>,
) -> usize {
    let (code, value) = match (interop, find_property(id)) {
        (_, None) => (OUT_OF_RANGE, 0),
        (None, _) => (EMPTY, 0),
        (Some(interop), Some(property)) if property.kind == KIND => {
            (SUCCESS, (property.get_value)(interop))
        }
        (_, Some(property)) => (property.kind, 0),
    };
    if let Some(status) = status {
        *status = code;
    }
    value
}

pub extern "C" fn get_name(_interop: Option<&Interop>, id: c_int) -> *const c_char {
    find_property(id).map_or(ptr::null(), |property| property.name.as_ptr())
}

pub extern "C" fn get_type_description(interop: Option<&Interop>, id: c_int) -> *const c_char {
    interop
        .and(find_property(id))
        .map_or(ptr::null(), |property| property.c_type.as_ptr())
}

pub extern "C" fn get_status_description(
    _interop: Option<&Interop>,
    status: c_int,
) -> *const c_char {
    match status {
        NO_VALUE => c"the property has no value",
        SUCCESS => c"success",
        EMPTY => c"the object is omp_interop_none",
        OUT_OF_RANGE => c"the property ID is out of range",
        TYPE_INTEGER => c"the property is an integer",
        TYPE_POINTER => c"the property is a pointer",
        TYPE_STRING => c"the property is a string",
        _ => c"unknown error",
    }
    .as_ptr()
}
