//! An image that is loaded on a device: its variables, its environment and its constructors.

use std::ffi::{CStr, CString};
use std::slice;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol};
use warpomp_abi::layout::DeviceEnvironment;
use warpomp_cubin::Cubin;

use super::memory::Memory;
use super::pool::Pool;
use super::wait::wait_for_stream;
use crate::cuda::{self, Function, Module, Stream, get_output};
use crate::error::{Error, Result};
use crate::mapping::Table;
use crate::registry::{self, Binary, SymbolKind};
use crate::settings::SETTINGS;
use crate::source::Name;
use crate::stack_limit::compute_stack_limit;

/// What an image is told about its device.
#[derive(Clone, Copy)]
pub struct DeviceFacts {
    pub arch: u32,
    pub number: usize,
    pub device_count: usize,
    pub multiprocessor_count: u32,
    pub resident_warp_count: u32,
}

pub struct Image {
    bytes: &'static [u8],
    pub cubin: Cubin<'static>,
    module: Module,
    /// For the copies and kernels that set the image up.
    stream: Stream,
    pub pool: Option<Pool>,
}

impl Image {
    /// Adds the image's variables to `table`, and runs its constructors.
    pub fn load(
        binary: &Binary,
        facts: DeviceFacts,
        stream: Stream,
        table: &mut Table,
        memory: &mut Memory,
    ) -> Result<Self> {
        let (bytes, cubin) = binary.select_image(facts.arch)?;
        // SAFETY: the bytes are a whole cubin.
        let load =
            || get_output(|module| unsafe { cuda::cuModuleLoadData(module, bytes.as_ptr()) });
        let module = memory
            .retry_after_reclaiming(load)
            .map_err(|error| error.add_context("cannot load the device code"))?;
        let image = Self {
            bytes,
            cubin,
            module,
            stream,
            pool: None,
        };
        let indirect_table = image.bind_symbols(binary, table)?;
        image.write_environment(facts, indirect_table, memory)?;
        image.run_function_array("init", memory)?;
        Ok(image)
    }

    pub fn has_destructors(&self) -> bool {
        self.find_kernel("nvptx$device$fini").is_some()
    }

    pub fn run_destructors(&self, memory: &mut Memory) -> Result<()> {
        self.run_function_array("fini", memory)
    }

    fn find_kernel(&self, name: &str) -> Option<&warpomp_cubin::Kernel> {
        let kernels = self.cubin.kernels();
        let index = kernels.binary_search_by(|kernel| kernel.name.as_str().cmp(name));
        index.ok().map(|index| &kernels[index])
    }

    /// Returns the kernel `name`, and makes room for its stack.
    pub fn prepare_function(&self, name: &str, memory: &mut Memory) -> Result<Function> {
        let missing = || Error::new(format_args!("the device code has no kernel {name}"));
        if self
            .find_kernel(name)
            .ok_or_else(missing)?
            .stack_bytes
            .is_none()
        {
            memory.reserve_stack(compute_stack_limit(self.bytes).unwrap_or(0))?;
        }
        let name = create_c_string(name);
        memory.retry_after_reclaiming(|| {
            // SAFETY: the name is a C string.
            get_output(|function| unsafe {
                cuda::cuModuleGetFunction(function, self.module, name.as_ptr())
            })
        })
    }

    /// The initial value of a variable of 64-bit words. Empty if the image has none called `name`.
    pub fn read_words(&self, name: &str) -> Vec<u64> {
        let words = self.cubin.global(name).unwrap_or_default().as_chunks().0;
        words.iter().copied().map(u64::from_ne_bytes).collect()
    }

    /// The device address of a variable.
    pub fn find_global(&self, name: &str) -> Result<Option<usize>> {
        self.find_symbol(&create_c_string(name))
    }

    fn find_symbol(&self, name: &CStr) -> Result<Option<usize>> {
        // SAFETY: the name is a C string.
        match get_output(|address| unsafe {
            cuda::cuModuleGetGlobal_v2(address, &mut 0, self.module, name.as_ptr())
        }) {
            Err(error) if error.has_status(cuda::ERROR_NOT_FOUND) => Ok(None),
            result => result.map(Some),
        }
    }

    fn read_pointer(&self, address: usize) -> Result<usize> {
        let mut value = 0usize;
        // SAFETY: `value` outlives the wait.
        unsafe {
            cuda::cuMemcpyDtoHAsync_v2(
                &raw mut value as usize,
                address,
                size_of::<usize>(),
                self.stream,
            )?
        };
        wait_for_stream(self.stream).map(|()| value)
    }

    fn write<T>(&self, address: usize, values: &[T]) -> Result<()> {
        // SAFETY: `values` outlives the wait.
        unsafe {
            cuda::cuMemcpyHtoDAsync_v2(
                address,
                values.as_ptr() as usize,
                size_of_val(values),
                self.stream,
            )?
        };
        wait_for_stream(self.stream)
    }

    /// Copies `values` to memory that is never freed.
    fn create_array<T>(&self, values: &[T], memory: &mut Memory) -> Result<usize> {
        if values.is_empty() {
            return Ok(0);
        }
        let address = memory.allocate(size_of_val(values))?.address;
        self.write(address, values).map(|()| address)
    }

    /// Returns the host and device addresses of the indirect functions.
    fn bind_symbols(&self, binary: &Binary, table: &mut Table) -> Result<Vec<[usize; 2]>> {
        let mut indirect_table = Vec::new();
        for symbol in binary
            .symbols
            .iter()
            .filter(|symbol| symbol.kind != SymbolKind::Kernel)
        {
            // A variable that only the host has, or that the device link removed, is not mapped.
            let Some(address) = self.find_symbol(symbol.name)? else {
                continue;
            };
            let host = symbol.host_address;
            if symbol.kind == SymbolKind::Variable {
                if registry::requires_unified_memory() {
                    // The variable is then a pointer to the host's.
                    // SAFETY: the entry describes a static variable.
                    self.write(address, unsafe {
                        slice::from_raw_parts(host as *const u8, symbol.bytes)
                    })?;
                }
                table.add_global(
                    host..host + symbol.bytes,
                    address,
                    Name::from_static(symbol.name),
                );
                continue;
            }
            let device = self.read_pointer(address)?;
            let offsets = (0..symbol.bytes).step_by(size_of::<usize>());
            indirect_table.extend(offsets.map(|offset| [host + offset, device + offset]));
            if symbol.kind == SymbolKind::IndirectFunction {
                // A function pointer in a `target` construct is looked up like any other.
                table.add_global(host..host + 1, device, Name::from_static(symbol.name));
            }
        }
        indirect_table.sort_unstable();
        Ok(indirect_table)
    }

    fn write_environment(
        &self,
        facts: DeviceFacts,
        indirect_table: Vec<[usize; 2]>,
        memory: &mut Memory,
    ) -> Result<()> {
        let Some(address) = self.find_global("__omp_rtl_device_environment")? else {
            return Ok(());
        };
        let environment = DeviceEnvironment {
            debug_kind: 0,
            num_devices: facts.device_count as u32,
            device_num: facts.number as u32,
            dynamic_shared_bytes: SETTINGS.dynamic_shared_bytes,
            // The device's global timer counts nanoseconds.
            clock_hz: 1_000_000_000,
            indirect_table: self.create_array(&indirect_table, memory)? as *const _,
            indirect_count: indirect_table.len() as u64,
            hardware_parallelism: facts.resident_warp_count.into(),
        };
        self.write(address, &[environment])
    }

    /// Does the work of a linker for `.init_array` or `.fini_array`, which nvlink lacks: LLVM emits
    /// a variable for each element, and a kernel that calls them.
    fn run_function_array(&self, kind: &str, memory: &mut Memory) -> Result<()> {
        let kernel = format!("nvptx$device${kind}");
        if self.find_kernel(&kernel).is_none() {
            return Ok(());
        }
        let prefix = format!("__{kind}_array_object_");
        let file = ElfFile64::<LittleEndian>::parse(self.bytes).map_err(Error::new)?;
        let mut elements = Vec::new();
        for name in file.symbols().filter_map(|symbol| symbol.name().ok()) {
            if name.starts_with(&prefix)
                && let Some(Ok(priority)) = name.rsplit('_').next().map(str::parse::<u32>)
                && let Some(address) = self.find_global(name)?
            {
                elements.push((priority, self.read_pointer(address)?));
            }
        }
        elements.sort_by_key(|&(priority, _)| priority);
        let functions: Vec<_> = elements.into_iter().map(|(_, function)| function).collect();
        let start = self.create_array(&functions, memory)?;
        for (bound, value) in [
            ("start", start),
            ("end", start + size_of_val(&functions[..])),
        ] {
            if let Some(address) = self.find_global(&format!("__{kind}_array_{bound}"))? {
                self.write(address, &[value])?;
            }
        }
        memory.with_temporary_stack(|memory| {
            let function = self.prepare_function(&kernel, memory)?;
            // SAFETY: the kernel has no parameters.
            unsafe {
                cuda::launch_kernel(
                    function,
                    [[1; 3]; 2],
                    SETTINGS.dynamic_shared_bytes,
                    self.stream,
                    &[],
                )?
            };
            wait_for_stream(self.stream)
                .map_err(|error| error.add_context(format_args!("kernel {kernel}")))
        })
    }
}

fn create_c_string(name: &str) -> CString {
    CString::new(name).expect("a symbol's name has no null byte")
}
