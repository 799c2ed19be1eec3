//! A GPU's properties, which need no context.

use std::ffi::{CStr, CString};
use std::sync::OnceLock;

use crate::cuda::{self, DeviceAttribute, get_output};
use crate::error::Result;

pub struct Gpu {
    /// The `CUdevice`.
    pub handle: i32,
    /// 90 for sm_90.
    pub arch: u32,
    uid: OnceLock<CString>,
}

impl Gpu {
    pub fn query(ordinal: i32) -> Result<Self> {
        let mut gpu = Self {
            handle: get_output(|handle| cuda::cuDeviceGet(handle, ordinal))?,
            arch: 0,
            uid: OnceLock::new(),
        };
        let major = gpu.get_attribute(DeviceAttribute::ComputeCapabilityMajor)?;
        gpu.arch = 10 * major + gpu.get_attribute(DeviceAttribute::ComputeCapabilityMinor)?;
        Ok(gpu)
    }

    pub fn get_attribute(&self, attribute: DeviceAttribute) -> Result<u32> {
        Ok(get_output(|value| cuda::cuDeviceGetAttribute(value, attribute, self.handle))? as u32)
    }

    pub fn get_memory_bytes(&self) -> Result<usize> {
        get_output(|bytes| cuda::cuDeviceTotalMem_v2(bytes, self.handle))
    }

    pub fn get_uid(&self) -> Result<&CStr> {
        let uuid = get_output(|uuid| cuda::cuDeviceGetUuid_v2(uuid, self.handle))?;
        let text = format!("CUDA-{:032x}", u128::from_be_bytes(uuid));
        Ok(self
            .uid
            .get_or_init(|| CString::new(text).expect("digits are not null")))
    }

    pub fn describe(&self) -> Result<String> {
        let mut name = [0; 256];
        // SAFETY: the buffer has this length, and one more byte that stays null.
        unsafe { cuda::cuDeviceGetName(name.as_mut_ptr(), 255, self.handle)? };
        Ok(format!(
            "{}, sm_{}, {} multiprocessors, {} bytes of memory, {}",
            CStr::from_bytes_until_nul(&name)
                .unwrap_or_default()
                .to_string_lossy(),
            self.arch,
            self.get_attribute(DeviceAttribute::MultiprocessorCount)?,
            self.get_memory_bytes()?,
            self.get_uid()?.to_string_lossy(),
        ))
    }
}
