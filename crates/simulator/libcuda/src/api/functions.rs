//! Kernels: their properties, their occupancy, and launching them.

use std::slice;

use warpomp_cubin::h100;
use warpomp_sim::Kernel;

use super::{OutPointer, write_optional_output, write_output};
use crate::arch;
use crate::driver::Driver;
use crate::handles::Handle;
use crate::launch::LaunchRequest;
use crate::module::FUNCTIONS;
use crate::status::{Error, Result, require};
use crate::stream::Stream;

/// The values of `CUfunction_attribute`.
pub mod attribute {
    pub const MAX_THREADS: u32 = 0;
    pub const SHARED_BYTES: u32 = 1;
    pub const CONSTANT_BYTES: u32 = 2;
    pub const LOCAL_BYTES: u32 = 3;
    pub const REGISTERS: u32 = 4;
    pub const PTX_VERSION: u32 = 5;
    pub const BINARY_VERSION: u32 = 6;
    pub const CACHE_MODE: u32 = 7;
    pub const MAX_DYNAMIC_SHARED_BYTES: u32 = 8;
    pub const SHARED_CARVEOUT: u32 = 9;
    pub const LAST: u32 = 15;
}

exports! {
    fn cuFuncGetAttribute(value: OutPointer<u32>, which: u32, function: Handle) {
        let function = FUNCTIONS.get(function)?;
        let resources = &function.resources;
        require(which <= attribute::LAST)?;
        write_output(value, match which {
            attribute::MAX_THREADS => function.max_threads(),
            attribute::SHARED_BYTES => resources.own_shared_bytes,
            attribute::LOCAL_BYTES => resources.stack_bytes.unwrap_or(function.frame_bytes),
            attribute::REGISTERS => resources.registers,
            attribute::PTX_VERSION | attribute::BINARY_VERSION => {
                Driver::get()?.arch.unwrap_or(arch::DEFAULT)
            }
            attribute::MAX_DYNAMIC_SHARED_BYTES => function.max_dynamic_shared_bytes(),
            // The rest concern constant banks, caches and clusters.
            _ => 0,
        })
    }

    fn cuFuncSetAttribute(function: Handle, which: u32, value: u32) {
        let function = FUNCTIONS.get(function)?;
        match which {
            attribute::MAX_DYNAMIC_SHARED_BYTES => function.set_max_dynamic_shared_bytes(value),
            // It is documented as a hint.
            attribute::SHARED_CARVEOUT => Ok(()),
            _ => Err(Error::InvalidValue),
        }
    }

    fn cuFuncGetParamInfo(function: Handle, index: usize, offset: OutPointer<usize>, bytes: OutPointer<usize>) {
        let function = FUNCTIONS.get(function)?;
        let param = function.kernel.params().get(index).ok_or(Error::InvalidValue)?;
        write_optional_output(bytes, param.bytes as usize);
        write_output(offset, param.offset as usize)
    }

    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: OutPointer<u32>, function: Handle, threads: i32, dynamic_shared: usize
    ) {
        require(threads > 0)?;
        write_output(blocks, get_blocks_per_sm(function, threads as u32, dynamic_shared)?)
    }

    fn cuOccupancyMaxPotentialBlockSize(
        grid: OutPointer<u32>, block: OutPointer<u32>, function: Handle,
        shared_for_block: Option<unsafe extern "C" fn(u32) -> usize>, dynamic_shared: usize,
        limit: u32
    ) {
        let largest = FUNCTIONS.get(function)?.max_threads();
        let largest = if limit == 0 { largest } else { largest.min(limit) };
        let mut best = (0, 0);
        for warps in (1..=largest.div_ceil(h100::WARP_SIZE)).rev() {
            let threads = largest.min(warps * h100::WARP_SIZE);
            // SAFETY: the API requires a function of this type.
            let shared = shared_for_block.map_or(dynamic_shared, |f| unsafe { f(threads) });
            let blocks = get_blocks_per_sm(function, threads, shared)?;
            if blocks * threads > best.0 * best.1 {
                best = (blocks, threads);
            }
        }
        write_output(grid, best.0 * h100::SM_COUNT)?;
        write_output(block, best.1)
    }

    fn cuLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32,
        block_z: u32, dynamic_shared_bytes: u32, stream: Handle, arguments: *const *const u8,
        extra: *const usize
    ) {
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        let config = LaunchConfig {
            grid, block, dynamic_shared_bytes, stream, attributes: std::ptr::null(), attribute_count: 0,
        };
        // SAFETY: the API requires each list to be null or well formed.
        unsafe { launch_kernel(&config, function, arguments, extra) }
    }

    fn cuLaunchKernelEx(
        config: Option<&LaunchConfig>, function: Handle, arguments: *const *const u8, extra: *const usize
    ) {
        // SAFETY: the API requires each list to be null or well formed.
        unsafe { launch_kernel(config.ok_or(Error::InvalidValue)?, function, arguments, extra) }
    }
}

/// `CUlaunchConfig`.
#[repr(C)]
pub struct LaunchConfig {
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_shared_bytes: u32,
    stream: Handle,
    attributes: *const LaunchAttribute,
    attribute_count: u32,
}

/// `CUlaunchAttribute`.
#[repr(C, align(8))]
struct LaunchAttribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

/// # Safety
/// `arguments`, `extra` and the attributes of `config` are null or well formed.
unsafe fn launch_kernel(
    config: &LaunchConfig,
    function: Handle,
    arguments: *const *const u8,
    extra: *const usize,
) -> Result {
    const COOPERATIVE: u32 = 2;
    let stream = Stream::get(config.stream)?;
    let function = FUNCTIONS.get(function)?;
    require(config.attribute_count == 0 || !config.attributes.is_null())?;
    // SAFETY: the caller guarantees the lists.
    let params = unsafe {
        // The only supported attribute states that the launch is not cooperative.
        let mut attributes =
            (0..config.attribute_count as usize).map(|index| &*config.attributes.add(index));
        if attributes.any(|attribute| attribute.id != COOPERATIVE || attribute.value[0] != 0) {
            return Err(Error::NotSupported);
        }
        match (arguments.is_null(), extra.is_null()) {
            (false, true) => pack_arguments(&function.kernel, arguments)?,
            (true, false) => read_extra_arguments(&function.kernel, extra)?,
            (true, true) if function.kernel.params().is_empty() => Vec::new(),
            _ => return Err(Error::InvalidValue),
        }
    };
    let LaunchConfig {
        grid,
        block,
        dynamic_shared_bytes,
        ..
    } = *config;
    LaunchRequest {
        function,
        grid,
        block,
        dynamic_shared_bytes,
        params,
    }
    .submit(&stream)
}

fn get_blocks_per_sm(function: Handle, threads: u32, dynamic_shared: usize) -> Result<u32> {
    let function = FUNCTIONS.get(function)?;
    let can_launch = threads <= function.max_threads()
        && dynamic_shared <= function.max_dynamic_shared_bytes() as usize;
    Ok(if can_launch {
        function
            .occupancy(threads, dynamic_shared as u32)
            .blocks_per_sm
    } else {
        0
    })
}

/// # Safety
/// `arguments` holds a pointer to a value for each of the kernel's parameters.
unsafe fn pack_arguments(kernel: &Kernel, arguments: *const *const u8) -> Result<Vec<u8>> {
    let mut buffer = vec![0; kernel.param_bytes() as usize];
    // SAFETY: the caller guarantees that `arguments` has one valid pointer for each parameter.
    let arguments = unsafe { slice::from_raw_parts(arguments, kernel.params().len()) };
    for (param, &argument) in kernel.params().iter().zip(arguments) {
        require(!argument.is_null())?;
        // SAFETY: the caller guarantees that `arguments` has one valid pointer for each parameter.
        let value = unsafe { slice::from_raw_parts(argument, param.bytes as usize) };
        buffer[param.offset as usize..][..value.len()].copy_from_slice(value);
    }
    Ok(buffer)
}

/// # Safety
/// `extra` is a list of `CU_LAUNCH_PARAM_*` keys and their values, with its end marker.
unsafe fn read_extra_arguments(kernel: &Kernel, mut extra: *const usize) -> Result<Vec<u8>> {
    const END: usize = 0;
    const BUFFER: usize = 1;
    const BUFFER_SIZE: usize = 2;
    let (mut buffer, mut bytes) = (std::ptr::null::<u8>(), 0);
    // SAFETY: the caller guarantees that `extra` is terminated, and that the buffer and size that
    // it names are valid.
    unsafe {
        while *extra != END {
            let value = *extra.add(1);
            match *extra {
                BUFFER => buffer = value as *const u8,
                BUFFER_SIZE if value != 0 => bytes = *(value as *const usize),
                _ => return Err(Error::InvalidValue),
            }
            extra = extra.add(2);
        }
        let needed = kernel.param_bytes() as usize;
        if needed == 0 {
            return Ok(Vec::new());
        }
        require(!buffer.is_null() && bytes >= needed)?;
        Ok(slice::from_raw_parts(buffer, needed).to_vec())
    }
}
