//! Modules and their kernels. The simulator runs the PTX that a cubin embeds, within the
//! registers, shared memory and stack that the CUDA linker recorded for the machine code.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use warpomp_cubin::{Cubin, Occupancy, h100, max_block_threads};
use warpomp_sim::{Diagnostic, LoadError};

use crate::context::Context;
use crate::driver::Driver;
use crate::handles::{Handle, HandleTable, lock};
use crate::status::{Error, Result, require};
use crate::{arch, console, fat_binary};

pub static MODULES: HandleTable<Module> = HandleTable::new();
pub static FUNCTIONS: HandleTable<Function> = HandleTable::new();

/// Shared memory that a block may use without opting in.
pub const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
/// Shared memory that a block may use after `cuFuncSetAttribute`.
pub const OPT_IN_SHARED_BYTES: u32 = h100::SHARED_BYTES_PER_SM - h100::RESERVED_SHARED_BYTES;
/// PTX text has been through no register allocator. This register count never limits a launch.
const ASSUMED_REGISTERS: u32 = 32;
const MALFORMED_FAT_BINARY: warpomp_cubin::Error = warpomp_cubin::Error::Malformed("fat binary");

pub struct Module {
    pub context: Arc<Context>,
    pub code: warpomp_sim::Module,
    /// Kept for its line tables, which are read only when there is a diagnostic. Empty for PTX
    /// text.
    cubin: Vec<u8>,
    /// By kernel, with the size of the kernel's own frame.
    resources: HashMap<String, (warpomp_cubin::Kernel, u32)>,
    functions: Mutex<HashMap<String, Handle>>,
}

pub struct Function {
    pub module: Arc<Module>,
    pub kernel: warpomp_sim::Kernel,
    pub resources: warpomp_cubin::Kernel,
    pub frame_bytes: u32,
    max_dynamic_shared_bytes: AtomicU32,
}

/// An error code cannot say what is wrong with an image, so the reason is printed too.
fn reject_image(error: Error, reason: impl Display) -> Error {
    console::report(format!("cannot load a device image: {reason}"));
    error
}

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        reject_image(Self::InvalidPtx, error)
    }
}

impl From<warpomp_cubin::Error> for Error {
    fn from(error: warpomp_cubin::Error) -> Self {
        reject_image(Self::InvalidImage, error)
    }
}

impl Module {
    /// Loads a fat binary, a cubin or PTX text.
    pub fn load(context: Arc<Context>, image: &[u8]) -> Result<Self> {
        if image.starts_with(b"\x7fELF") {
            return Self::load_cubin(context, image, None);
        }
        if !image.starts_with(&fat_binary::MAGIC) {
            return Self::load_ptx(context, image);
        }
        let entries = fat_binary::list_entries(image).ok_or(MALFORMED_FAT_BINARY)?;
        let device = Driver::get()?.arch.unwrap_or(arch::DEFAULT);
        let extract_newest = |kind, can_run: fn(u32, u32) -> bool| {
            let candidates = entries
                .iter()
                .filter(|entry| entry.kind == kind && can_run(entry.arch, device));
            candidates
                .max_by_key(|entry| entry.arch)
                .map(|entry| entry.decompress().ok_or(MALFORMED_FAT_BINARY))
                .transpose()
        };
        let cubin = extract_newest(fat_binary::KIND_CUBIN, arch::is_compatible)?;
        let ptx = extract_newest(fat_binary::KIND_PTX, |image, device| image <= device)?;
        match (cubin, ptx) {
            (Some(cubin), ptx) => Self::load_cubin(context, &cubin, ptx.as_deref()),
            (None, Some(ptx)) => Self::load_ptx(context, &ptx),
            (None, None) => Err(reject_image(
                Error::NoBinaryForGpu,
                format!("the fat binary has no code for sm_{device}"),
            )),
        }
    }

    /// `separate_ptx` is run if the cubin embeds no PTX.
    fn load_cubin(
        context: Arc<Context>,
        image: &[u8],
        separate_ptx: Option<&[u8]>,
    ) -> Result<Self> {
        // The image may come from a library that was opened after `cuInit`.
        Driver::get()?.detect_unified_shared_memory();
        let cubin = Cubin::parse(image)?;
        let frame = |name: &str| cubin.frames().get(name).copied().unwrap_or(0);
        let resources = cubin.kernels().iter();
        let resources = resources.map(|k| (k.name.clone(), (k.clone(), frame(&k.name))));
        let units = extract_ptx(&cubin, separate_ptx)?;
        let units: Vec<&str> = units.iter().map(String::as_str).collect();
        Ok(Self {
            code: context.device.load(&units, &|_, name| Some(frame(name)))?,
            context,
            cubin: image.to_vec(),
            resources: resources.collect(),
            functions: Mutex::default(),
        })
    }

    fn load_ptx(context: Arc<Context>, image: &[u8]) -> Result<Self> {
        Ok(Self {
            code: context.device.load(&[decode_ptx(image)?], &|_, _| None)?,
            context,
            cubin: Vec::new(),
            resources: HashMap::new(),
            functions: Mutex::default(),
        })
    }

    /// The handle of a kernel, which is the same each time.
    pub fn get_function(self: &Arc<Self>, name: &str) -> Result<Handle> {
        let mut functions = lock(&self.functions);
        if let Some(&handle) = functions.get(name) {
            return Ok(handle);
        }
        let kernel = self.code.find_kernel(name).ok_or(Error::NotFound)?;
        let (resources, frame_bytes) = self
            .resources
            .get(name)
            .cloned()
            .unwrap_or_else(|| (resources_from_ptx(&kernel), 0));
        let dynamic_shared = DEFAULT_SHARED_BYTES.saturating_sub(resources.own_shared_bytes);
        let handle = FUNCTIONS.insert(Function {
            module: self.clone(),
            kernel,
            resources,
            frame_bytes,
            max_dynamic_shared_bytes: dynamic_shared.into(),
        });
        functions.insert(name.to_owned(), handle);
        Ok(handle)
    }

    /// A diagnostic's report, with source lines where the image has them.
    pub fn format_diagnostic(&self, diagnostic: &Diagnostic) -> String {
        let lines = Cubin::parse(&self.cubin).and_then(|cubin| cubin.read_source_map());
        let lines = lines.unwrap_or_default();
        diagnostic.format_report(&|at| lines.locate(at.unit, at.line).map(ToString::to_string))
    }
}

fn decode_ptx(image: &[u8]) -> Result<&str> {
    let text = str::from_utf8(image)
        .map_err(|_| reject_image(Error::InvalidImage, "it is neither a cubin nor PTX"))?;
    Ok(text.trim_end_matches('\0'))
}

fn extract_ptx(cubin: &Cubin, separate_ptx: Option<&[u8]>) -> Result<Vec<String>> {
    let image = cubin.arch();
    if let Some(device) = Driver::get()?.arch
        && !arch::is_compatible(image, device)
    {
        let reason = format!("it is for sm_{image}, and the device is sm_{device}");
        return Err(reject_image(Error::NoBinaryForGpu, reason));
    }
    let units = cubin.read_ptx()?;
    if units.is_empty() {
        if let Some(ptx) = separate_ptx {
            return Ok(vec![decode_ptx(ptx)?.to_owned()]);
        }
        let reason = "it holds no PTX for the simulator to run; build with `warpomp cc`, with \
                      `warpomp flags`, or with `-lineinfo` for ptxas or nvcc";
        return Err(reject_image(Error::NoBinaryForGpu, reason));
    }
    Ok(units.into_iter().map(|unit| unit.text).collect())
}

fn resources_from_ptx(kernel: &warpomp_sim::Kernel) -> warpomp_cubin::Kernel {
    warpomp_cubin::Kernel {
        name: kernel.name().to_owned(),
        registers: ASSUMED_REGISTERS,
        shared_bytes: kernel.shared_bytes(),
        own_shared_bytes: kernel.shared_bytes(),
        stack_bytes: Some(0),
        max_threads: kernel.max_threads(),
    }
}

impl Function {
    /// The largest block that can be launched.
    pub fn max_threads(&self) -> u32 {
        let declared = self.resources.max_threads.unwrap_or(u32::MAX);
        max_block_threads(self.resources.registers).min(declared)
    }

    pub fn max_dynamic_shared_bytes(&self) -> u32 {
        self.max_dynamic_shared_bytes.load(Ordering::Relaxed)
    }

    pub fn set_max_dynamic_shared_bytes(&self, bytes: u32) -> Result {
        require(bytes.saturating_add(self.resources.own_shared_bytes) <= OPT_IN_SHARED_BYTES)?;
        self.max_dynamic_shared_bytes
            .store(bytes, Ordering::Relaxed);
        Ok(())
    }

    pub fn occupancy(&self, threads: u32, dynamic_shared_bytes: u32) -> Occupancy {
        let shared = self
            .resources
            .own_shared_bytes
            .saturating_add(dynamic_shared_bytes);
        Occupancy::on_h100(self.resources.registers, shared, threads)
    }
}
