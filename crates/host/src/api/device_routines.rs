//! The device information routines, and the debugging extensions.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr;

use crate::cuda::DeviceAttribute;
use crate::error::{OrAbort, Result};
use crate::{info, platform};

const INVALID_DEVICE: c_int = -2;
const HOST_UID: &CStr = c"HOST";

/// This is also the host's device number.
pub extern "C" fn get_device_count() -> c_int {
    platform::get_device_count() as c_int
}

pub extern "C" fn get_uid_from_device(device_number: c_int) -> *const c_char {
    match platform::get_gpu(device_number.into()) {
        Ok(Some(gpu)) => gpu.get_uid().or_abort().as_ptr(),
        Ok(None) => HOST_UID.as_ptr(),
        Err(_) => ptr::null(),
    }
}

pub unsafe extern "C" fn get_device_from_uid(uid: *const c_char) -> c_int {
    // SAFETY: the argument is null or a C string.
    match (!uid.is_null()).then(|| unsafe { CStr::from_ptr(uid) }) {
        Some(uid) if uid == HOST_UID => get_device_count(),
        uid => uid
            .and_then(platform::find_device_by_uid)
            .map_or(INVALID_DEVICE, |number| number as c_int),
    }
}

/// The `dyn_groupprivate` memory that every kernel can have. Only a contention group has any.
pub extern "C" fn get_groupprivate_limit(device_number: c_int, access_group: c_int) -> usize {
    const CONTENTION_GROUP: c_int = 0;
    match platform::get_gpu(device_number.into()).or_abort() {
        Some(gpu) if access_group == CONTENTION_GROUP => gpu
            .get_attribute(DeviceAttribute::MaxSharedMemoryPerBlock)
            .or_abort() as usize,
        _ => 0,
    }
}

/// The host has no dynamic shared memory.
pub extern "C" fn get_dynamic_shared_memory() -> usize {
    0
}

pub extern "C" fn set_info_flags(flags: u32) {
    info::set_flags(flags);
}

/// Prints through C's standard output, to keep the order of the program's own.
fn print_line(line: String) {
    // SAFETY: the argument is a C string.
    unsafe { libc::puts(CString::new(line).unwrap_or_default().as_ptr()) };
}

/// Returns whether `device_number` is a GPU.
pub extern "C" fn print_device_info(device_number: c_int) -> c_int {
    let print = || -> Result<bool> {
        let gpu = platform::get_gpu(device_number.into())?;
        let description = gpu.map_or(Ok("the host".into()), |gpu| gpu.describe())?;
        print_line(format!("device {device_number}: {description}"));
        Ok(gpu.is_some())
    };
    print().or_abort().into()
}

pub extern "C" fn dump_mapping_tables() {
    for device in platform::iter_started_devices() {
        print_line(format!("device {}: mapping table:", device.number()));
        let print = |entry| print_line(format!("  {entry}"));
        device
            .access_table(|table| {
                table
                    .iter_entries()
                    .map(ToString::to_string)
                    .for_each(print)
            })
            .or_abort();
    }
}
