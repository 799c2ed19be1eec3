//! The context that runtime calls use: the thread's current one, else device 0's primary context.

use std::collections::BTreeSet;
use std::mem::MaybeUninit;
use std::sync::{Mutex, OnceLock};

use super::error::{Result, convert_driver_code};
use crate::api::{contexts, devices};
use crate::context::{CURRENT, Context};
use crate::driver::Gpu;
use crate::handles::{Handle, lock};

/// Initialises the driver, once.
pub fn initialize_driver() -> Result {
    static CODE: OnceLock<u32> = OnceLock::new();
    // SAFETY: it takes no pointer.
    convert_driver_code(*CODE.get_or_init(|| unsafe { devices::cuInit(0) }))
}

pub fn get_gpu(device: i32) -> Result<&'static Gpu> {
    initialize_driver()?;
    Ok(Gpu::get(device)?)
}

/// The device of the calling thread's context, or 0.
pub fn get_current_device() -> i32 {
    Context::get(CURRENT.get()).map_or(0, |context| context.gpu.ordinal as i32)
}

/// Retains the primary context of `device` for the rest of the process.
pub fn retain_primary_context(device: i32) -> Result<Handle> {
    static RETAINED_DEVICES: Mutex<BTreeSet<i32>> = Mutex::new(BTreeSet::new());
    let gpu = get_gpu(device)?;
    let mut retained_devices = lock(&RETAINED_DEVICES);
    if !retained_devices.contains(&device) {
        // SAFETY: the pointer is to a local.
        convert_driver_code(unsafe {
            contexts::cuDevicePrimaryCtxRetain(Some(&mut MaybeUninit::uninit()), device)
        })?;
        retained_devices.insert(device);
    }
    Ok(gpu.primary_handle)
}

/// Returns the calling thread's context, after giving it one if it has none.
pub fn ensure_context() -> Result<Handle> {
    if CURRENT.get() == 0 {
        CURRENT.set(retain_primary_context(0)?);
    }
    Ok(CURRENT.get())
}
