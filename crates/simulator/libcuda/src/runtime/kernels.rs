//! Launches, and queries of a kernel. A kernel is named by the address of its host stub.

use std::cell::RefCell;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;

use super::error::{Error, Result};
use super::registration::find_symbol;
use super::unsupported::exit_as_unsupported;
use crate::api::functions::attribute;
use crate::api::{OutPointer, write_output};
use crate::handles::Handle;
use crate::launch::is_valid_geometry;
use crate::module::MODULES;

/// `dim3`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Dim3([u32; 3]);

/// What `<<<...>>>` holds. It is also the start of `cudaLaunchConfig_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Configuration {
    grid: Dim3,
    block: Dim3,
    dynamic_shared_bytes: usize,
    stream: Handle,
}

/// `cudaLaunchConfig_t`.
#[repr(C)]
pub struct ExtendedConfiguration {
    configuration: Configuration,
    _attributes: usize,
    attribute_count: u32,
}

/// The fields that `cudaFuncAttributes` has in every version.
#[repr(C)]
pub struct KernelAttributes {
    sizes: [usize; 3],
    integers: [u32; 7],
}

thread_local! {
    /// A stack, because a launch's arguments may call a function that launches. It has no
    /// destructor, so that an exit handler can launch.
    static CONFIGURATIONS: ManuallyDrop<RefCell<Vec<Configuration>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

runtime_exports! {
    fn __cudaPushCallConfiguration(grid: Dim3, block: Dim3, dynamic_shared_bytes: usize, stream: Handle) {
        let configuration = Configuration { grid, block, dynamic_shared_bytes, stream };
        CONFIGURATIONS.with(|stack| stack.borrow_mut().push(configuration));
        Ok(())
    }

    fn __cudaPopCallConfiguration(
        grid: OutPointer<Dim3>, block: OutPointer<Dim3>, dynamic_shared_bytes: OutPointer<usize>,
        stream: OutPointer<Handle>
    ) {
        let top = CONFIGURATIONS.with(|stack| stack.borrow_mut().pop()).ok_or(Error::MISSING_CONFIGURATION)?;
        write_output(grid, top.grid)?;
        write_output(block, top.block)?;
        write_output(dynamic_shared_bytes, top.dynamic_shared_bytes)?;
        Ok(write_output(stream, top.stream)?)
    }

    // A `cudaKernel_t` is the stub's address too.
    fn __cudaGetKernel | cudaGetKernel(kernel: OutPointer<usize>, stub: usize) {
        Ok(write_output(kernel, stub)?)
    }

    fn cudaGetFuncBySymbol(function: OutPointer<Handle>, stub: usize) {
        Ok(write_output(function, find_function(stub)?)?)
    }

    fn cudaLaunchKernel | cudaLaunchKernel_ptsz | __cudaLaunchKernel | __cudaLaunchKernel_ptsz(
        stub: usize, grid: Dim3, block: Dim3, arguments: *const *const u8,
        dynamic_shared_bytes: usize, stream: Handle
    ) {
        // SAFETY: the API requires a pointer to each of the kernel's arguments.
        unsafe { launch_kernel(stub, Configuration { grid, block, dynamic_shared_bytes, stream }, arguments) }
    }

    fn cudaLaunchKernelExC | cudaLaunchKernelExC_ptsz(
        extended: Option<&ExtendedConfiguration>, stub: usize, arguments: *const *const u8
    ) {
        let extended = extended.ok_or(Error::INVALID_VALUE)?;
        if extended.attribute_count != 0 {
            exit_as_unsupported("launch attributes in cudaLaunchKernelEx");
        }
        // SAFETY: the API requires a pointer to each of the kernel's arguments.
        unsafe { launch_kernel(stub, extended.configuration, arguments) }
    }

    fn cudaFuncGetAttributes(attributes: OutPointer<KernelAttributes>, stub: usize) {
        use attribute::*;
        let function = find_function(stub)?;
        let mut result = KernelAttributes { sizes: [0; 3], integers: [0; 7] };
        for (size, which) in result.sizes.iter_mut().zip([SHARED_BYTES, CONSTANT_BYTES, LOCAL_BYTES]) {
            *size = get_function_attribute(function, which)? as usize;
        }
        let integers = [
            MAX_THREADS, REGISTERS, PTX_VERSION, BINARY_VERSION, CACHE_MODE,
            MAX_DYNAMIC_SHARED_BYTES, SHARED_CARVEOUT,
        ];
        for (integer, which) in result.integers.iter_mut().zip(integers) {
            *integer = get_function_attribute(function, which)?;
        }
        Ok(write_output(attributes, result)?)
    }

    fn cudaFuncSetAttribute(stub: usize, which: u32, value: u32) {
        let function = find_function(stub)?;
        driver!(functions::cuFuncSetAttribute(function, which, value))
    }

    // The flags concern caching, which does not change the simulator's occupancy.
    fn cudaOccupancyMaxActiveBlocksPerMultiprocessor | cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        block_count: OutPointer<u32>, stub: usize, thread_count: i32, dynamic_shared_bytes: usize
    ) {
        let function = find_function(stub)?;
        driver!(functions::cuOccupancyMaxActiveBlocksPerMultiprocessor(block_count, function, thread_count, dynamic_shared_bytes))
    }
}

fn find_function(stub: usize) -> Result<Handle> {
    let (module, name) = find_symbol(stub)?.ok_or(Error::INVALID_DEVICE_FUNCTION)?;
    let function = MODULES.get(module)?.get_function(&name.to_string_lossy());
    function.map_err(|_| Error::INVALID_DEVICE_FUNCTION)
}

fn get_function_attribute(function: Handle, which: u32) -> Result<u32> {
    let mut value = MaybeUninit::new(0);
    driver!(functions::cuFuncGetAttribute(
        Some(&mut value),
        which,
        function
    ))?;
    // SAFETY: it was initialised when it was created.
    Ok(unsafe { value.assume_init() })
}

/// # Safety
/// `arguments` holds a pointer to a value for each of the kernel's parameters.
unsafe fn launch_kernel(
    stub: usize,
    configuration: Configuration,
    arguments: *const *const u8,
) -> Result {
    let Configuration {
        grid: Dim3(grid),
        block: Dim3(block),
        dynamic_shared_bytes,
        stream,
    } = configuration;
    let function = find_function(stub)?;
    if !is_valid_geometry(grid, block) {
        return Err(Error::INVALID_CONFIGURATION);
    }
    let shared_bytes = u32::try_from(dynamic_shared_bytes).map_err(|_| Error::INVALID_VALUE)?;
    driver!(functions::cuLaunchKernel(
        function,
        grid[0],
        grid[1],
        grid[2],
        block[0],
        block[1],
        block[2],
        shared_bytes,
        stream,
        arguments,
        ptr::null()
    ))
}
