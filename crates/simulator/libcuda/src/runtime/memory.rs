//! Allocation of device and host memory, and queries of a pointer.

use std::mem::MaybeUninit;

use super::context::{get_current_device, initialize_driver};
use super::copies::{Extent, PitchedPointer};
use super::error::{Error, Result};
use crate::api::pointers::find_host_origin;
use crate::api::{OutPointer, write_output};
use crate::driver::Driver;
use crate::handles::Handle;
use crate::pinned::Origin;

const PITCH_ALIGNMENT: usize = 512;

/// The fields that `cudaPointerAttributes` has in every version.
#[repr(C)]
pub struct PointerAttributes {
    memory_type: MemoryType,
    device: i32,
    device_pointer: u64,
    host_pointer: u64,
}

/// `cudaMemoryType`.
#[repr(u32)]
enum MemoryType {
    Unregistered,
    Host,
    Device,
    Managed,
}

runtime_exports! {
    fn cudaMalloc(address: OutPointer<u64>, bytes: u64) {
        allocate_device_memory(address, bytes)
    }

    fn cudaMallocPitch(address: OutPointer<u64>, pitch: OutPointer<usize>, width_bytes: usize, height: usize) {
        let pointer = allocate_pitched(Extent([width_bytes, height, 1]))?;
        write_output(pitch, pointer.pitch)?;
        Ok(write_output(address, pointer.address)?)
    }

    fn cudaMalloc3D(pointer: OutPointer<PitchedPointer>, extent: Extent) {
        Ok(write_output(pointer, allocate_pitched(extent)?)?)
    }

    fn cudaMallocAsync | cudaMallocAsync_ptsz(address: OutPointer<u64>, bytes: u64, stream: Handle) {
        driver!(memory::cuMemAllocAsync(address, bytes, stream))
    }

    fn cudaMallocManaged(address: OutPointer<u64>, bytes: usize, attachment: u32) {
        if bytes == 0 {
            return Ok(write_output(address, 0)?);
        }
        driver!(memory::cuMemAllocManaged(address, bytes, attachment))
    }

    // Every kind of pinned memory is mapped and portable, so `cudaHostAlloc`'s flags do not matter.
    fn cudaMallocHost | cudaHostAlloc(address: OutPointer<u64>, bytes: usize) {
        if bytes == 0 {
            return Ok(write_output(address, 0)?);
        }
        driver!(memory::cuMemAllocHost_v2(address, bytes))
    }

    fn cudaFree(address: u64) {
        driver!(memory::cuMemFree_v2(address))
    }

    fn cudaFreeAsync | cudaFreeAsync_ptsz(address: u64, stream: Handle) {
        driver!(memory::cuMemFreeAsync(address, stream))
    }

    fn cudaFreeHost(address: u64) {
        driver!(memory::cuMemFreeHost(address))
    }

    fn cudaHostRegister(address: u64, bytes: usize, flags: u32) {
        driver!(memory::cuMemHostRegister_v2(address, bytes, flags))
    }

    fn cudaHostUnregister(address: u64) {
        driver!(memory::cuMemHostUnregister(address))
    }

    fn cudaHostGetDevicePointer(on_device: OutPointer<u64>, address: u64, flags: u32) {
        driver!(memory::cuMemHostGetDevicePointer_v2(on_device, address, flags))
    }

    fn cudaMemGetInfo(free_bytes: OutPointer<u64>, total_bytes: OutPointer<u64>) {
        driver!(memory::cuMemGetInfo_v2(free_bytes, total_bytes))
    }

    fn cudaPointerGetAttributes(attributes: OutPointer<PointerAttributes>, address: u64) {
        /// `cudaInvalidDeviceId`.
        const NO_DEVICE: i32 = -2;
        initialize_driver()?;
        let (memory_type, device, device_pointer, host_pointer) = match find_host_origin(address) {
            Ok(None) => (MemoryType::Device, Driver::get()?.find_owner(address).map_or(NO_DEVICE, |ordinal| ordinal as i32), address, 0),
            Ok(Some(Origin::Managed)) => (MemoryType::Managed, get_current_device(), address, address),
            Ok(Some(_)) => (MemoryType::Host, get_current_device(), address, address),
            Err(_) => (MemoryType::Unregistered, NO_DEVICE, 0, address),
        };
        Ok(write_output(attributes, PointerAttributes { memory_type, device, device_pointer, host_pointer })?)
    }
}

fn allocate_device_memory(address: OutPointer<u64>, bytes: u64) -> Result {
    if bytes == 0 {
        return Ok(write_output(address, 0)?);
    }
    driver!(memory::cuMemAlloc_v2(address, bytes))
}

fn allocate_pitched(Extent([width_bytes, height, depth]): Extent) -> Result<PitchedPointer> {
    let pitch = width_bytes
        .checked_next_multiple_of(PITCH_ALIGNMENT)
        .ok_or(Error::INVALID_VALUE)?;
    let bytes = pitch
        .checked_mul(height)
        .and_then(|layer_bytes| layer_bytes.checked_mul(depth));
    let mut address = MaybeUninit::new(0);
    allocate_device_memory(
        Some(&mut address),
        bytes.ok_or(Error::INVALID_VALUE)? as u64,
    )?;
    // SAFETY: it was initialised when it was created.
    let address = unsafe { address.assume_init() };
    Ok(PitchedPointer {
        address,
        pitch,
        width_bytes,
        height,
    })
}
