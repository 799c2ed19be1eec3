//! A thin layer over `cudarc`, for kernels whose parameters are all 64 bits wide.

use std::ffi::CString;
use std::sync::Arc;

use anyhow::{Context, Result};
use cudarc::driver::sys::{CUfunction, CUmodule, CUstream};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, DriverError, result};

/// A device, with its context current on this thread.
pub struct Gpu {
    /// Its primary context.
    pub context: Arc<CudaContext>,
    stream: Arc<CudaStream>,
}

/// Words in device memory.
pub struct Buffer(CudaSlice<u32>);

/// A loaded image. It lasts as long as its context.
pub struct Module(pub CUmodule);

impl Gpu {
    /// Opens a device.
    pub fn open(ordinal: usize) -> Result<Self> {
        let context = CudaContext::new(ordinal)?;
        Ok(Self {
            stream: context.default_stream(),
            context,
        })
    }

    /// Whether the simulated CUDA driver is behind it.
    pub fn is_simulated(&self) -> Result<bool> {
        Ok(self.context.name()?.contains("simulator"))
    }

    /// Loads a cubin, or PTX text.
    pub fn load(&self, image: &[u8]) -> Result<Module, DriverError> {
        let terminated = [image, b"\0"].concat();
        // SAFETY: the tests' cubins are whole, and text now ends in a NUL.
        unsafe { result::module::load_data(terminated.as_ptr().cast()) }.map(Module)
    }

    /// Allocates zeroed words.
    pub fn allocate_zeroed(&self, words: usize) -> Result<Buffer> {
        Ok(Buffer(self.stream.alloc_zeros(words)?))
    }

    /// Copies words to the device.
    pub fn upload(&self, words: &[u32]) -> Result<Buffer> {
        Ok(Buffer(self.stream.clone_htod(words)?))
    }

    /// Launches a kernel on the default stream, and waits for it.
    pub fn run(
        &self,
        module: &Module,
        kernel: &str,
        (blocks, threads): (u32, u32),
        arguments: &[u64],
    ) -> Result<()> {
        let function = module.get_kernel(kernel)?;
        Self::launch(
            function,
            [blocks, 1, 1],
            [threads, 1, 1],
            0,
            std::ptr::null_mut(),
            arguments,
        )
        .and_then(|()| self.context.synchronize())
        .with_context(|| format!("{kernel} on {blocks} blocks of {threads} threads"))
    }

    /// `cuLaunchKernel`.
    #[expect(
        clippy::not_unsafe_ptr_arg_deref,
        reason = "the driver checks its handles"
    )]
    pub fn launch(
        function: CUfunction,
        grid: [u32; 3],
        block: [u32; 3],
        shared_bytes: u32,
        stream: CUstream,
        arguments: &[u64],
    ) -> Result<(), DriverError> {
        let mut pointers: Vec<_> = arguments
            .iter()
            .map(|word| std::ptr::from_ref(word).cast_mut().cast())
            .collect();
        // SAFETY: the tests' kernels take 64-bit parameters, and write only to device buffers.
        unsafe {
            result::launch_kernel(
                function,
                grid.into(),
                block.into(),
                shared_bytes,
                stream,
                &mut pointers,
            )
        }
    }
}

impl Buffer {
    /// Its device address.
    pub fn address(&self) -> u64 {
        self.0.device_ptr(self.0.stream()).0
    }

    /// Its contents, once the default stream is idle.
    pub fn read(&self) -> Result<Vec<u32>> {
        Ok(self.0.stream().clone_dtoh(&self.0)?)
    }
}

impl Module {
    /// A kernel of the image.
    pub fn get_kernel(&self, name: &str) -> Result<CUfunction> {
        // SAFETY: the module is loaded.
        let function = unsafe { result::module::get_function(self.0, CString::new(name)?) };
        function.with_context(|| format!("kernel {name}"))
    }
}
