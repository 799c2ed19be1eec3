//! Queries NVIDIA's driver for the local GPU.

use std::ffi::{CStr, OsStr, c_char, c_int, c_uint};
use std::mem::{self, ManuallyDrop};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use libloading::Library;

const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;

/// The first visible GPU.
pub struct Gpu {
    /// The product name.
    pub name: String,
    /// Such as `sm_90`.
    pub arch: String,
    /// The driver's library.
    pub driver: PathBuf,
    /// The newest CUDA version that the driver supports.
    pub cuda_version: (u32, u32),
}

/// The local GPU, or why there is none.
pub fn find_gpu() -> Result<Gpu> {
    // The driver starts threads, which inherit this mask: none of them may receive a signal that
    // `warpomp run` has to forward.
    // SAFETY: system calls on signal sets that live on this frame.
    unsafe {
        let (mut all_signals, mut previous_mask) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all_signals);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all_signals, &mut previous_mask);
        let gpu = query_driver();
        libc::pthread_sigmask(libc::SIG_SETMASK, &previous_mask, &mut all_signals);
        gpu
    }
}

fn query_driver() -> Result<Gpu> {
    // SAFETY: the driver's initialisers are designed to run in any process. Its threads outlive
    // `cuInit`, so it is never unloaded.
    let library = unsafe { Library::new("libcuda.so.1") }.map(ManuallyDrop::new);
    let library = library
        .ok()
        .context("there is no NVIDIA driver (libcuda.so.1)")?;

    macro_rules! call {
        ($name:ident($($value:expr => $type:ty),*)) => {{
            // SAFETY: the types are those of cuda.h, and each pointer is to a live local.
            let code = unsafe {
                let name = stringify!($name).as_bytes();
                library.get::<unsafe extern "C" fn($($type),*) -> c_int>(name)?($($value),*)
            };
            ensure!(code == 0, "the NVIDIA driver finds no GPU ({} returned error {code})", stringify!($name));
        }};
    }
    let (mut device, mut major, mut minor, mut version) = (0, 0, 0, 0);
    let mut name = [0u8; 256];
    call!(cuInit(0 => c_uint));
    call!(cuDeviceGet(&mut device => *mut c_int, 0 => c_int));
    call!(cuDriverGetVersion(&mut version => *mut c_int));
    call!(cuDeviceGetName(name.as_mut_ptr().cast() => *mut c_char, 255 => c_int, device => c_int));
    for (value, attribute) in [
        (&mut major, COMPUTE_CAPABILITY_MAJOR),
        (&mut minor, COMPUTE_CAPABILITY_MINOR),
    ] {
        call!(cuDeviceGetAttribute(value => *mut c_int, attribute => c_int, device => c_int));
    }

    let name = CStr::from_bytes_until_nul(&name)?.to_string_lossy();
    // Under an outer `warpomp run` the simulated driver is what loads as libcuda.so.1.
    ensure!(!name.contains("simulat"), "libcuda.so.1 is the simulator's");
    Ok(Gpu {
        name: name.into_owned(),
        arch: format!("sm_{major}{minor}"),
        driver: get_library_path(&library)?,
        cuda_version: (version as u32 / 1000, version as u32 % 1000 / 10),
    })
}

fn get_library_path(driver: &Library) -> Result<PathBuf> {
    // SAFETY: the symbol is only used as an address; `dladdr` fills `info` when it returns
    // non-zero, with a name that lives as long as the library.
    let path = unsafe {
        let symbol = *driver.get::<*const libc::c_void>(b"cuInit")?;
        let mut info = mem::zeroed();
        ensure!(
            libc::dladdr(symbol, &mut info) != 0,
            "dladdr finds no file for the driver's cuInit"
        );
        CStr::from_ptr(info.dli_fname)
    };
    Ok(std::path::absolute(OsStr::from_bytes(path.to_bytes()))?)
}
