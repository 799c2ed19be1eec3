//! Linked into programs that use libomptarget: raises the device's stack and heap limits when a
//! kernel needs it.
//!
//! The CUDA driver sizes the stack of a kernel whose call chains have a bound. One with recursion
//! or an indirect call, as most have at `-O0`, gets only the limit, which starts at 1 KiB. The
//! driver reserves the limit for every thread that the GPU can hold, so it is raised only for
//! images that have such a kernel.
//!
//! An image from the link step has no data-sharing pool, and libomptarget provides none, so its
//! chunks come from the heap.
//!
//! This is compiled to one object and linked without `core`, so no code here may panic.

#![no_std]

// By path, as this file is compiled without Cargo.
#[expect(
    dead_code,
    reason = "only the pool's size and the symbols' names are needed"
)]
#[path = "../../abi/src/kernel_properties.rs"]
mod kernel_properties;
mod stack_limit;

use core::ffi::{CStr, c_char, c_int, c_uint, c_void};
use core::{mem, ptr, slice};
use kernel_properties::{
    DATA_SHARING_CHUNK_BYTES, DATA_SHARING_POOL_SYMBOL, KERNEL_PROPERTIES_SUFFIX,
    MAX_DATA_SHARING_CHUNKS,
};
use stack_limit::compute_stack_limit;

/// The heap for all chunks, with a fifth more for the overhead of the driver's allocator.
const POOL_HEAP_BYTES: usize =
    (MAX_DATA_SHARING_CHUNKS * DATA_SHARING_CHUNK_BYTES) as usize / 5 * 6;

const CU_LIMIT_STACK_SIZE: c_int = 0;
const CU_LIMIT_MALLOC_HEAP_SIZE: c_int = 2;

/// The start of libomptarget's `__tgt_bin_desc`.
#[repr(C)]
pub struct BinaryDescriptor {
    count: c_int,
    first: *const DeviceImage,
}

/// libomptarget's `__tgt_device_image`.
#[repr(C)]
struct DeviceImage {
    start: *const u8,
    end: *const u8,
    entries: [*const c_void; 2],
}

unsafe extern "C" {
    fn __real___tgt_register_lib(images: *const BinaryDescriptor);
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn getenv(name: *const c_char) -> *const c_char;
}

/// Wraps `__tgt_register_lib`, through the linker's `--wrap`.
///
/// # Safety
/// `images` must be a descriptor that clang-linker-wrapper made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __wrap___tgt_register_lib(images: *const BinaryDescriptor) {
    // SAFETY: the caller guarantees that `images` and the images that it points to are valid.
    unsafe {
        // This also initialises each device that can run one of the images.
        __real___tgt_register_lib(images);
        let has_stack_size = !getenv(c"LIBOMPTARGET_STACK_SIZE".as_ptr()).is_null();
        let mut needs_pool = false;
        for image in slice::from_raw_parts((*images).first, (*images).count as usize) {
            let cubin =
                slice::from_raw_parts(image.start, image.end.offset_from_unsigned(image.start));
            if let Some(bytes) = compute_stack_limit(cubin).filter(|_| !has_stack_size) {
                raise_limit_on_active_devices(CU_LIMIT_STACK_SIZE, |limit| limit.max(bytes));
            }
            // Only the link step emits kernel properties.
            needs_pool |= contains_name(cubin, DATA_SHARING_POOL_SYMBOL)
                && contains_name(cubin, KERNEL_PROPERTIES_SUFFIX);
        }
        if needs_pool {
            raise_limit_on_active_devices(CU_LIMIT_MALLOC_HEAP_SIZE, |limit| {
                limit.saturating_add(POOL_HEAP_BYTES)
            });
        }
    }
}

#[inline(always)]
fn contains_name(cubin: &[u8], name: &str) -> bool {
    cubin
        .windows(name.len())
        .any(|bytes| bytes == name.as_bytes())
}

/// Calls the driver, since libomptarget reads `LIBOMPTARGET_STACK_SIZE` only when the first image
/// initialises the device. Returns at the first error, which leaves the driver's limit unchanged.
fn raise_limit_on_active_devices(kind: c_int, get_raised: impl Fn(usize) -> usize) -> Option<()> {
    type Context = *mut c_void;
    macro_rules! call {
        ($name:literal($($value:expr => $type:ty),*)) => {{
            let name: &CStr = $name;
            // SAFETY: libomptarget loads the driver into the global scope. The types are those of
            // cuda.h, and each pointer is to a live local.
            let code = unsafe {
                let address = dlsym(ptr::null_mut(), name.as_ptr());
                mem::transmute::<*mut c_void, Option<unsafe extern "C" fn($($type),*) -> c_int>>(address)?($($value),*)
            };
            (code == 0).then_some(())
        }};
    }
    let (mut count, mut previous) = (0, ptr::null_mut());
    call!(c"cuDeviceGetCount"(&mut count => *mut c_int))?;
    call!(c"cuCtxGetCurrent"(&mut previous => *mut Context))?;
    let raise = |ordinal| {
        let (mut device, mut flags, mut is_active) = (0, 0, 0);
        call!(c"cuDeviceGet"(&mut device => *mut c_int, ordinal => c_int))?;
        call!(c"cuDevicePrimaryCtxGetState"(device => c_int, &mut flags => *mut c_uint, &mut is_active => *mut c_int))?;
        if is_active == 0 {
            return None;
        }
        let (mut context, mut limit) = (ptr::null_mut(), 0);
        call!(c"cuDevicePrimaryCtxRetain"(&mut context => *mut Context, device => c_int))?;
        call!(c"cuDevicePrimaryCtxRelease_v2"(device => c_int))?;
        call!(c"cuCtxSetCurrent"(context => Context))?;
        call!(c"cuCtxGetLimit"(&mut limit => *mut usize, kind => c_int))?;
        call!(c"cuCtxSetLimit"(kind => c_int, get_raised(limit) => usize))
    };
    for ordinal in 0..count {
        raise(ordinal);
    }
    call!(c"cuCtxSetCurrent"(previous => Context))
}
