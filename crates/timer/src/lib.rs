//! A layer over NVIDIA's driver that times each kernel launch.
//!
//! `warpomp run` installs it as `libcuda.so`. It defines two functions; a look-up of any other goes
//! on to the library that it depends on, which is the real driver. Each launch is bracketed by two
//! events and is waited for, so kernels do not overlap while they are timed.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};
use std::time::SystemTime;
use std::{mem, ptr};

use warpomp_protocol::{LaunchRecord, Settings, launch_log};

type Handle = *mut c_void;

const CUDA_ERROR_NOT_FOUND: c_int = 500;
const CU_FUNC_ATTRIBUTE_NUM_REGS: c_int = 4;

static KERNEL_NAMES: Mutex<BTreeMap<usize, String>> = Mutex::new(BTreeMap::new());
static LAUNCH_LOG: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| Settings::from_env().ok()?.launch_log);

/// Calls the real driver, and returns from the caller with any error.
macro_rules! driver {
    ($name:literal($($value:expr => $type:ty),*)) => {{
        // Looked up once: a search between an event and the launch would count as the kernel's time.
        static ADDRESS: LazyLock<usize> = LazyLock::new(|| find_driver_symbol($name));
        // SAFETY: the types are those of cuda.h. Each pointer is to a live local, or is the
        // caller's own argument to the same function.
        let code = unsafe {
            mem::transmute::<usize, Option<unsafe extern "C" fn($($type),*) -> c_int>>(*ADDRESS)
                .map_or(CUDA_ERROR_NOT_FOUND, |function| function($($value),*))
        };
        if code != 0 {
            return code;
        }
    }};
}

/// 0 if the driver has no such function.
fn find_driver_symbol(name: &CStr) -> usize {
    // SAFETY: the library is loaded already, as this one depends on it.
    unsafe {
        let driver = libc::dlopen(c"libwarpomp-driver.so".as_ptr(), libc::RTLD_LAZY);
        libc::dlsym(driver, name.as_ptr()).expose_provenance()
    }
}

/// Also records the kernel's name.
///
/// # Safety
/// As for the driver's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleGetFunction(
    kernel: *mut Handle,
    module: Handle,
    name: *const c_char,
) -> c_int {
    driver!(c"cuModuleGetFunction"(kernel => *mut Handle, module => Handle, name => *const c_char));
    // SAFETY: the driver has just read the name and written the handle.
    let (kernel, name) = unsafe { (*kernel, CStr::from_ptr(name)) };
    let mut names = KERNEL_NAMES.lock().expect("no holder panics");
    names.insert(kernel.addr(), name.to_string_lossy().into_owned());
    0
}

/// Also waits for the kernel, and adds its time to the launch log.
///
/// # Safety
/// As for the driver's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernel(
    kernel: Handle,
    grid_x: c_uint,
    grid_y: c_uint,
    grid_z: c_uint,
    block_x: c_uint,
    block_y: c_uint,
    block_z: c_uint,
    shared_bytes: c_uint,
    stream: Handle,
    parameters: Handle,
    extra: Handle,
) -> c_int {
    let launched = SystemTime::now();
    let (mut device, mut registers, mut milliseconds) = (0, 0, 0f32);
    let (mut start, mut end) = (ptr::null_mut(), ptr::null_mut());
    driver!(c"cuCtxGetDevice"(&mut device => *mut c_int));
    driver!(c"cuFuncGetAttribute"(&mut registers => *mut c_int, CU_FUNC_ATTRIBUTE_NUM_REGS => c_int, kernel => Handle));
    for event in [&mut start, &mut end] {
        driver!(c"cuEventCreate"(event => *mut Handle, 0 => c_uint));
    }
    driver!(c"cuEventRecord"(start => Handle, stream => Handle));
    driver!(c"cuLaunchKernel"(
        kernel => Handle,
        grid_x => c_uint, grid_y => c_uint, grid_z => c_uint,
        block_x => c_uint, block_y => c_uint, block_z => c_uint,
        shared_bytes => c_uint, stream => Handle, parameters => Handle, extra => Handle
    ));
    driver!(c"cuEventRecord"(end => Handle, stream => Handle));
    driver!(c"cuEventSynchronize"(end => Handle));
    driver!(c"cuEventElapsedTime"(&mut milliseconds => *mut f32, start => Handle, end => Handle));
    for event in [start, end] {
        driver!(c"cuEventDestroy_v2"(event => Handle));
    }

    let name = KERNEL_NAMES
        .lock()
        .expect("no holder panics")
        .get(&kernel.addr())
        .cloned();
    let record = LaunchRecord {
        kernel: name.unwrap_or_else(|| format!("{kernel:p}")),
        device: device as u32,
        grid: [grid_x, grid_y, grid_z].map(u64::from).iter().product(),
        block: block_x * block_y * block_z,
        registers: registers as u32,
        nanoseconds: Some((f64::from(milliseconds) * 1e6).round() as u64),
        modelled: None,
    };
    if let Some(path) = &*LAUNCH_LOG
        && let Err(error) = launch_log::append_record(path, launched, &record)
    {
        eprintln!("warpomp: cannot write {}: {error}", path.display());
    }
    0
}
