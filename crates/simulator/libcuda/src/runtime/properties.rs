//! `cudaDeviceProp`. CUDA 13 removed some of its fields, and renamed the function that fills it.

use std::mem::MaybeUninit;

use self::Field::{Int, IntUntil12, PageableMemoryAccess, Size, Zeros, ZerosUntil12};
use super::context::get_gpu;
use super::error::{Error, Result};
use crate::api::devices::{NAME, get_attribute};
use crate::driver::Driver;

/// A field and the `CUdevice_attribute` that it holds, or a count of `int`s that are zero.
enum Field {
    Int(u32),
    IntUntil12(u32),
    Size(u32),
    Zeros(usize),
    ZerosUntil12(usize),
    PageableMemoryAccess,
}

const UUID_OFFSET: usize = 256;
const TOTAL_GLOBAL_MEM_OFFSET: usize = 288;

/// The fields after `totalGlobalMem`. Each comment names the first of its line.
#[rustfmt::skip]
const FIELDS: &[Field] = &[
    Size(8), Int(12), Int(10), Size(11),                                  // sharedMemPerBlock
    Int(1), Int(2), Int(3), Int(4), Int(5), Int(6), Int(7),               // maxThreadsPerBlock
    IntUntil12(13), Size(9), Int(75), Int(76), Size(14), Size(51),        // clockRate
    IntUntil12(15), Int(16), IntUntil12(17), Int(18), Int(19),            // deviceOverlap
    IntUntil12(20), Zeros(39), ZerosUntil12(1), Size(30),                 // computeMode
    Int(31), Int(32), Int(33), Int(34), Int(50), Int(35),                 // concurrentKernels
    Int(40), Int(41), IntUntil12(36), Int(37), Int(38), Int(108),         // asyncEngineCount
    Int(39), Int(78), Int(79), Int(80), Size(81), Int(82),                // maxThreadsPerMultiProcessor
    Int(83), Int(84), Int(85), Int(86), IntUntil12(87),                   // managedMemory
    PageableMemoryAccess, Int(89), Int(90), Int(91), Int(95),             // pageableMemoryAccess
    IntUntil12(96), Size(97), Int(100), Int(101), Int(106), Int(109),     // cooperativeMultiDeviceLaunch
    Size(111), Int(99),                                                   // reservedSharedMemPerBlock
];

runtime_exports! {
    fn cudaGetDeviceProperties(properties: Option<&mut MaybeUninit<[u8; 1008]>>, device: i32) {
        properties.ok_or(Error::INVALID_VALUE)?.write(encode_properties(device, false)?);
        Ok(())
    }

    fn cudaGetDeviceProperties_v2(properties: Option<&mut MaybeUninit<[u8; 1032]>>, device: i32) {
        properties.ok_or(Error::INVALID_VALUE)?.write(encode_properties(device, true)?);
        Ok(())
    }
}

fn encode_properties<const BYTES: usize>(device: i32, is_cuda_12: bool) -> Result<[u8; BYTES]> {
    let gpu = get_gpu(device)?;
    let mut bytes = NAME.to_vec();
    bytes.resize(UUID_OFFSET, 0);
    bytes.extend(gpu.get_uuid());
    bytes.resize(TOTAL_GLOBAL_MEM_OFFSET, 0);
    bytes.extend(gpu.memory_bytes.to_le_bytes());
    for field in FIELDS {
        match *field {
            IntUntil12(_) | ZerosUntil12(_) if !is_cuda_12 => {}
            Int(which) | IntUntil12(which) => {
                bytes.extend(get_attribute(gpu, which)?.to_le_bytes())
            }
            Zeros(count) | ZerosUntil12(count) => bytes.resize(bytes.len() + 4 * count, 0),
            Size(which) => {
                bytes.resize(bytes.len().next_multiple_of(8), 0);
                bytes.extend(u64::from(get_attribute(gpu, which)?).to_le_bytes());
            }
            // Querying the attribute would enable it, and hide the host pointers of most programs.
            PageableMemoryAccess => {
                bytes.extend(u32::from(Driver::get()?.can_access_pageable_memory()).to_le_bytes());
            }
        }
    }
    Ok(std::array::from_fn(|index| {
        bytes.get(index).copied().unwrap_or(0)
    }))
}
