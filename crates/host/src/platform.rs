//! The machine's GPUs, their OpenMP device numbers, and the fallback to the host.

use std::ffi::CStr;
use std::sync::{Once, OnceLock};

use crate::cuda::{self, get_output};
use crate::device::{Device, Gpu};
use crate::error::{Error, Result, abort_with, print_message};
use crate::libomp::{self, OffloadPolicy};
use crate::{loader, registry};

/// `omp_initial_device`.
const INITIAL_DEVICE: i64 = -1;

struct Platform {
    policy: OffloadPolicy,
    /// By device number. A device starts at its first use.
    devices: Vec<(Gpu, OnceLock<Device>)>,
    /// Why `devices` is empty, unless offloading is disabled.
    failure: Option<Error>,
}

static PLATFORM: OnceLock<Platform> = OnceLock::new();

fn get_platform() -> &'static Platform {
    PLATFORM.get().unwrap_or_else(|| {
        // Outside the initialiser, as libomp may ask for the device count while it starts.
        let policy = libomp::get_offload_policy();
        PLATFORM.get_or_init(|| {
            let (gpus, failure) = match (policy != OffloadPolicy::Disabled).then(list_gpus) {
                Some(Ok(gpus)) => (gpus, None),
                result => (Vec::new(), result.and_then(Result::err)),
            };
            let devices = gpus.into_iter().map(|gpu| (gpu, OnceLock::new())).collect();
            Platform {
                policy,
                devices,
                failure,
            }
        })
    })
}

fn list_gpus() -> Result<Vec<Gpu>> {
    cuda::cuInit(0)?;
    let ordinals = 0..get_output(cuda::cuDeviceGetCount)?;
    let mut gpus = ordinals.map(Gpu::query).collect::<Result<Vec<_>>>()?;
    let Some(first) = gpus.first() else {
        return Err(Error::new("the driver reports no GPU"));
    };
    // Skip a GPU that cannot run the program, such as the display's, if another can.
    if gpus.iter().any(|gpu| gpu.arch != first.arch)
        && let Some(binary) = registry::get_binary(0)
        && gpus.iter().any(|gpu| binary.select_image(gpu.arch).is_ok())
    {
        gpus.retain(|gpu| binary.select_image(gpu.arch).is_ok());
    }
    Ok(gpus)
}

/// This is also the host's device number.
pub fn get_device_count() -> usize {
    get_platform().devices.len()
}

/// `None` for the host.
pub fn get_gpu(number: i64) -> Result<Option<&'static Gpu>> {
    let devices = &get_platform().devices;
    match devices.get(number as usize) {
        Some((gpu, _)) => Ok(Some(gpu)),
        None if number == INITIAL_DEVICE || number == devices.len() as i64 => Ok(None),
        None => Err(Error::new(format_args!(
            "device number {number} is invalid; the device count is {}",
            devices.len()
        ))),
    }
}

pub fn find_device_by_uid(uid: &CStr) -> Option<usize> {
    let has_uid = |(gpu, _): &(Gpu, _)| gpu.get_uid().is_ok_and(|own| own == uid);
    get_platform().devices.iter().position(has_uid)
}

/// Starts the device if this is its first use. `None` for the host.
pub fn get_device(number: i64) -> Result<Option<&'static Device>> {
    let Some(gpu) = get_gpu(number)? else {
        return Ok(None);
    };
    loader::check_single_runtime()?;
    let (devices, number) = (&get_platform().devices, number as usize);
    Ok(Some(devices[number].1.get_or_init(|| {
        Device::start(gpu, number, devices.len()).unwrap_or_else(|error| {
            abort_with(error.add_context(format_args!("cannot start device {number}")))
        })
    })))
}

pub fn iter_started_devices() -> impl Iterator<Item = &'static Device> {
    let devices = PLATFORM
        .get()
        .into_iter()
        .flat_map(|platform| &platform.devices);
    devices.filter_map(|(_, device)| device.get())
}

/// The device on which a construct runs, where -1 selects the default. `None` for the host.
pub fn select_device(number: i64) -> Result<Option<&'static Device>> {
    let platform = get_platform();
    if let Some(failure) = &platform.failure {
        if platform.policy == OffloadPolicy::Mandatory {
            return Err(Error::new(format_args!(
                "OMP_TARGET_OFFLOAD is mandatory, but there is no device: {failure}"
            )));
        }
        static WARNING: Once = Once::new();
        WARNING.call_once(|| {
            print_message(format_args!(
                "target regions run on the host, as there is no device: {failure}"
            ));
        });
    }
    match number {
        _ if platform.devices.is_empty() => Ok(None),
        -1 => get_device(libomp::omp_get_default_device().into()),
        _ => get_device(number),
    }
}
