//! Initialisation, error names and device properties.

use std::ffi::c_char;
use std::sync::Once;

use warpomp_cubin::h100;

use super::strided_copies::MAX_PITCH;
use super::{OutPointer, write_optional_output, write_output};
use crate::driver::{Driver, Gpu};
use crate::launch::{MAX_BLOCK, MAX_GRID};
use crate::module::{DEFAULT_SHARED_BYTES, OPT_IN_SHARED_BYTES};
use crate::status::{Error, Result, describe_error, require};
use crate::{arch, console};

pub const DRIVER_VERSION: i32 = 13_000;
pub const NAME: &[u8] = b"warpomp simulator";

exports! {
    fn cuInit(flags: u32) {
        require(flags == 0)?;
        Driver::init()
    }

    fn cuDriverGetVersion(version: OutPointer<i32>) {
        write_output(version, DRIVER_VERSION)
    }

    // NVIDIA's runtime library calls this first, and then needs undocumented tables of the driver.
    fn cuGetProcAddress | cuGetProcAddress_v2() {
        static REPORT: Once = Once::new();
        REPORT.call_once(|| console::report(
            "the simulator does not support cuGetProcAddress, which NVIDIA's CUDA runtime needs: \
             link with `nvcc -cudart shared` or `-lcudart`, not with libcudart_static.a or a DT_RPATH to libcudart"
        ));
        Err(Error::NotFound)
    }

    fn cuGetErrorName(code: u32, name: OutPointer<*const c_char>) {
        let known = describe_error(code);
        write_output(name, known.map_or(std::ptr::null(), |(name, _)| name.as_ptr()))?;
        known.map(drop)
    }

    fn cuGetErrorString(code: u32, text: OutPointer<*const c_char>) {
        let known = describe_error(code);
        write_output(text, known.map_or(std::ptr::null(), |(_, text)| text.as_ptr()))?;
        known.map(drop)
    }

    fn cuDeviceGetCount(count: OutPointer<i32>) {
        write_output(count, Driver::get()?.gpus.len() as i32)
    }

    fn cuDeviceGet(device: OutPointer<i32>, ordinal: i32) {
        write_output(device, Gpu::get(ordinal)?.ordinal as i32)
    }

    fn cuDeviceGetName(name: *mut u8, capacity: i32, device: i32) {
        Gpu::get(device)?;
        require(!name.is_null() && capacity > 0)?;
        let text = [&NAME[..NAME.len().min(capacity as usize - 1)], b"\0"].concat();
        // SAFETY: the caller's buffer holds `capacity` bytes, and `text` is no longer.
        unsafe { name.copy_from_nonoverlapping(text.as_ptr(), text.len()) };
        Ok(())
    }

    fn cuDeviceGetUuid | cuDeviceGetUuid_v2(uuid: OutPointer<[u8; 16]>, device: i32) {
        write_output(uuid, Gpu::get(device)?.get_uuid())
    }

    fn cuDeviceTotalMem_v2(bytes: OutPointer<u64>, device: i32) {
        write_output(bytes, Gpu::get(device)?.memory_bytes)
    }

    fn cuDeviceGetAttribute(value: OutPointer<u32>, which: u32, device: i32) {
        write_output(value, get_attribute(Gpu::get(device)?, which)?)
    }

    fn cuDeviceComputeCapability(major: OutPointer<u32>, minor: OutPointer<u32>, device: i32) {
        Gpu::get(device)?;
        write_output(major, get_architecture()? / 10)?;
        write_output(minor, get_architecture()? % 10)
    }

    fn cuDeviceCanAccessPeer(can_access: OutPointer<i32>, device: i32, peer: i32) {
        // Copies between devices work, but a kernel reaches only its own device's memory.
        write_optional_output(can_access, 0);
        Gpu::get(device).and(Gpu::get(peer)).map(drop)
    }
}

fn get_architecture() -> Result<u32> {
    Ok(Driver::get()?.arch.unwrap_or(arch::DEFAULT))
}

/// The value of a `CUdevice_attribute`. Whatever architecture it reports, a device has the
/// capacity of an H100.
pub fn get_attribute(gpu: &Gpu, which: u32) -> Result<u32> {
    const LAST_KNOWN: u32 = 147;
    require((1..=LAST_KNOWN).contains(&which))?;
    Ok(match which {
        1 => h100::THREADS_PER_BLOCK,
        2..=4 => MAX_BLOCK[which as usize - 2],
        5..=7 => MAX_GRID[which as usize - 5],
        8 => DEFAULT_SHARED_BYTES,
        9 => 64 << 10, // constant memory
        10 => h100::WARP_SIZE,
        11 => MAX_PITCH as u32,
        12 | 82 => h100::REGISTERS_PER_SM,
        13 => 1_980_000, // clock, in kHz
        14 => 512,       // texture alignment, which programs use for pitches
        16 => h100::SM_COUNT,
        33 => gpu.ordinal, // PCI bus
        36 => 2_619_000,   // memory clock, in kHz
        37 => 5120,        // memory bus, in bits
        38 => 50 << 20,    // L2 cache
        39 => h100::WARPS_PER_SM * h100::WARP_SIZE,
        75 => get_architecture()? / 10,
        76 => get_architecture()? % 10,
        81 => h100::SHARED_BYTES_PER_SM,
        // Pageable memory access. A caller that asks may then rely on the answer.
        88 => {
            Driver::get()?.enable_pageable_memory_access();
            1
        }
        97 => OPT_IN_SHARED_BYTES,
        106 => h100::BLOCKS_PER_SM,
        111 => h100::RESERVED_SHARED_BYTES,
        // Copy overlap, mapped host memory, concurrent kernels, a copy engine, unified addresses,
        // managed memory and concurrent access to it, and registered host memory.
        15 | 19 | 31 | 40 | 41 | 83 | 89 | 91 | 99 => 1,
        // The rest are features that the simulator lacks, such as textures and memory pools.
        _ => 0,
    })
}
