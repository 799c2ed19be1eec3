//! Bindings of the CUDA driver. Each function is looked up in `libcuda.so.1` at its first call.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::{Error, Result};

pub const ERROR_OUT_OF_MEMORY: i32 = 2;
pub const ERROR_DEINITIALIZED: i32 = 4;
pub const ERROR_NOT_FOUND: i32 = 500;
pub const ERROR_NOT_READY: i32 = 600;

pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const EVENT_DISABLE_TIMING: c_uint = 2;
/// `PORTABLE | DEVICEMAP`, for allocation and for registration.
pub const HOST_MEMORY_FLAGS: c_uint = 3;
pub const MEM_ATTACH_GLOBAL: c_uint = 1;

#[derive(Clone, Copy)]
#[repr(C)]
pub enum DeviceAttribute {
    MaxSharedMemoryPerBlock = 8,
    MaxPitch = 11,
    MultiprocessorCount = 16,
    MaxThreadsPerMultiprocessor = 39,
    ComputeCapabilityMajor = 75,
    ComputeCapabilityMinor = 76,
    PageableMemoryAccess = 88,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub enum FunctionAttribute {
    MaxThreadsPerBlock = 0,
    SharedSizeBytes = 1,
    MaxDynamicSharedSizeBytes = 8,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub enum Limit {
    StackSize = 0,
    MallocHeapSize = 2,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub enum MemoryType {
    Host = 1,
    Device = 2,
}

/// The source or destination fields of `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct CopyOperand {
    position_and_level: [usize; 4],
    memory_type: MemoryType,
    host: usize,
    device: usize,
    array_and_reserved: [usize; 2],
    pitch: usize,
    height: usize,
}

impl CopyOperand {
    pub fn new(memory_type: MemoryType, address: usize, pitch: usize, height: usize) -> Self {
        let is_host = memory_type == MemoryType::Host;
        Self {
            position_and_level: [0; 4],
            memory_type,
            host: if is_host { address } else { 0 },
            device: if is_host { 0 } else { address },
            array_and_reserved: [0; 2],
            pitch,
            height,
        }
    }
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct Copy3d {
    pub source: CopyOperand,
    pub destination: CopyOperand,
    pub width_bytes: usize,
    pub height: usize,
    pub depth: usize,
}

const _: () = assert!(size_of::<Copy3d>() == 200);

macro_rules! define_handles {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name(pub usize);
    )*};
}
define_handles!(Context, Module, Function, Stream, Event);

static LIBRARY: LazyLock<Result<usize, String>> = LazyLock::new(|| {
    // SAFETY: the name is a C string, and `dlerror` returns one after a failure.
    unsafe {
        match libc::dlopen(
            c"libcuda.so.1".as_ptr(),
            libc::RTLD_LAZY | libc::RTLD_GLOBAL,
        ) as usize
        {
            0 => Err(CStr::from_ptr(libc::dlerror())
                .to_string_lossy()
                .into_owned()),
            library => Ok(library),
        }
    }
});

#[cold]
fn resolve_function(name: &str, cache: &AtomicUsize) -> Result<usize> {
    let library = *LIBRARY.as_ref().map_err(Error::new)?;
    // SAFETY: the library stays loaded, and the name is terminated.
    let address =
        unsafe { libc::dlsym(library as _, format!("{name}\0").as_ptr().cast()) } as usize;
    if address == 0 {
        return Err(Error::new(format_args!(
            "libcuda.so.1 does not define {name}"
        )));
    }
    cache.store(address, Relaxed);
    Ok(address)
}

#[cold]
fn describe_failure(name: &str, status: i32) -> Error {
    let mut text = std::ptr::null();
    let has_text = name != "cuGetErrorString" && cuGetErrorString(status, &mut text).is_ok();
    let text = if has_text {
        // SAFETY: the driver returns a static C string.
        unsafe { CStr::from_ptr(text) }
    } else {
        c"unknown error"
    };
    let text = text.to_string_lossy();
    Error::from_driver(
        format_args!("{text} (CUDA error {status} from {name})"),
        status,
    )
}

/// A function is safe if it takes only handles, which this crate gets from the driver, and
/// references. The others' contract is that of cuda.h.
macro_rules! bind {
    ($($($unsafety:ident)? ($name:ident $(, $parameter:ident: $type:ty)*);)*) => {$(
        #[allow(non_snake_case, clippy::too_many_arguments)]
        #[inline]
        pub $($unsafety)? fn $name($($parameter: $type),*) -> Result<()> {
            static ADDRESS: AtomicUsize = AtomicUsize::new(0);
            let address = match ADDRESS.load(Relaxed) {
                0 => resolve_function(stringify!($name), &ADDRESS)?,
                address => address,
            };
            // SAFETY: the types are those of cuda.h.
            let status = unsafe {
                std::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> c_int>(address)($($parameter),*)
            };
            match status {
                0 => Ok(()),
                // Not a failure, and frequent.
                ERROR_NOT_READY => Err(Error::from_driver("not ready", status)),
                _ => Err(describe_failure(stringify!($name), status)),
            }
        }
    )*};
}

bind! {
    (cuInit, flags: c_uint);
    (cuGetErrorString, status: c_int, text: &mut *const c_char);
    (cuDeviceGetCount, count: &mut c_int);
    (cuDeviceGet, device: &mut c_int, ordinal: c_int);
    (cuDeviceGetAttribute, value: &mut c_int, attribute: DeviceAttribute, device: c_int);
    unsafe (cuDeviceGetName, name: *mut u8, bytes: c_int, device: c_int);
    (cuDeviceGetUuid_v2, uuid: &mut [u8; 16], device: c_int);
    (cuDeviceTotalMem_v2, bytes: &mut usize, device: c_int);
    (cuDevicePrimaryCtxRetain, context: &mut Context, device: c_int);
    (cuCtxSetCurrent, context: Context);
    (cuCtxGetLimit, value: &mut usize, limit: Limit);
    (cuCtxSetLimit, limit: Limit, value: usize);
    unsafe (cuModuleLoadData, module: &mut Module, image: *const u8);
    unsafe (cuModuleGetFunction, function: &mut Function, module: Module, name: *const c_char);
    unsafe (cuModuleGetGlobal_v2, address: &mut usize, bytes: &mut usize, module: Module, name: *const c_char);
    (cuFuncGetAttribute, value: &mut c_int, attribute: FunctionAttribute, function: Function);
    (cuFuncSetAttribute, function: Function, attribute: FunctionAttribute, value: c_int);
    (cuOccupancyMaxActiveBlocksPerMultiprocessor, block_count: &mut c_int, function: Function,
        block_size: c_int, shared_bytes: usize);
    unsafe (cuLaunchKernel, function: Function, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint, shared_bytes: c_uint, stream: Stream,
        parameters: *const *const c_void, extra: *const usize);
    (cuMemGetInfo_v2, free_bytes: &mut usize, total_bytes: &mut usize);
    (cuMemAlloc_v2, address: &mut usize, bytes: usize);
    (cuMemAllocManaged, address: &mut usize, bytes: usize, flags: c_uint);
    (cuMemFree_v2, address: usize);
    (cuMemHostAlloc, address: &mut usize, bytes: usize, flags: c_uint);
    unsafe (cuMemFreeHost, address: usize);
    unsafe (cuMemHostRegister_v2, address: usize, bytes: usize, flags: c_uint);
    (cuMemHostUnregister, address: usize);
    unsafe (cuPointerGetAttribute, value: *mut c_void, attribute: c_int, address: usize);
    unsafe (cuMemcpyHtoDAsync_v2, destination: usize, source: usize, bytes: usize, stream: Stream);
    unsafe (cuMemcpyDtoHAsync_v2, destination: usize, source: usize, bytes: usize, stream: Stream);
    unsafe (cuMemcpyDtoDAsync_v2, destination: usize, source: usize, bytes: usize, stream: Stream);
    unsafe (cuMemcpyPeerAsync, destination: usize, destination_context: Context, source: usize,
        source_context: Context, bytes: usize, stream: Stream);
    unsafe (cuMemcpy3DAsync_v2, copy: &Copy3d, stream: Stream);
    unsafe (cuMemsetD8Async, destination: usize, value: u8, bytes: usize, stream: Stream);
    (cuStreamCreate, stream: &mut Stream, flags: c_uint);
    unsafe (cuStreamDestroy_v2, stream: Stream);
    (cuStreamQuery, stream: Stream);
    (cuStreamSynchronize, stream: Stream);
    (cuStreamWaitEvent, stream: Stream, event: Event, flags: c_uint);
    (cuEventCreate, event: &mut Event, flags: c_uint);
    (cuEventRecord, event: Event, stream: Stream);
    (cuEventQuery, event: Event);
    (cuEventSynchronize, event: Event);
}

/// Calls a function that returns its result through a reference.
pub fn get_output<T: Default>(call: impl FnOnce(&mut T) -> Result<()>) -> Result<T> {
    let mut output = T::default();
    call(&mut output).map(|()| output)
}

pub fn create_stream() -> Result<Stream> {
    get_output(|stream| cuStreamCreate(stream, STREAM_NON_BLOCKING))
}

pub fn create_event() -> Result<Event> {
    get_output(|event| cuEventCreate(event, EVENT_DISABLE_TIMING))
}

pub fn allocate_pinned(bytes: usize) -> Result<usize> {
    get_output(|address| cuMemHostAlloc(address, bytes, HOST_MEMORY_FLAGS))
}

const POINTER_MEMORY_TYPE: c_int = 2;
const POINTER_IS_MANAGED: c_int = 8;

/// `None` for pageable host memory. `attribute` must be one of the two above.
fn get_pointer_attribute(attribute: c_int, address: usize) -> Option<c_uint> {
    // SAFETY: both attributes fit in an unsigned integer.
    get_output(|value: &mut c_uint| unsafe {
        cuPointerGetAttribute(std::ptr::from_mut(value).cast(), attribute, address)
    })
    .ok()
}

/// False for pageable host memory.
pub fn is_known_to_driver(address: usize) -> bool {
    get_pointer_attribute(POINTER_MEMORY_TYPE, address).is_some_and(|memory_type| memory_type != 0)
}

/// Whether `address` is in memory that the host cannot access.
pub fn is_device_memory(address: usize) -> bool {
    get_pointer_attribute(POINTER_MEMORY_TYPE, address) == Some(MemoryType::Device as c_uint)
        && get_pointer_attribute(POINTER_IS_MANAGED, address) == Some(0)
}

/// # Safety
/// `parameters` must suit the kernel.
pub unsafe fn launch_kernel(
    function: Function,
    [grid, block]: [[u32; 3]; 2],
    shared_bytes: u32,
    stream: Stream,
    parameters: &[usize],
) -> Result<()> {
    const BUFFER_POINTER: usize = 1;
    const BUFFER_SIZE: usize = 2;
    const END: usize = 0;
    let bytes = size_of_val(parameters);
    let buffer = parameters.as_ptr() as usize;
    let extra = [
        BUFFER_POINTER,
        buffer,
        BUFFER_SIZE,
        &raw const bytes as usize,
        END,
    ];
    let extra = if parameters.is_empty() {
        std::ptr::null()
    } else {
        extra.as_ptr()
    };
    // SAFETY: the driver copies the parameters before it returns.
    unsafe {
        cuLaunchKernel(
            function,
            grid[0],
            grid[1],
            grid[2],
            block[0],
            block[1],
            block[2],
            shared_bytes,
            stream,
            std::ptr::null(),
            extra,
        )
    }
}
