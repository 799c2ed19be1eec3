//! Device IR, and linking it in the test's process.

use crate::scope::Scope;
use anyhow::{Context, Result};
use object::{Object, ObjectSection};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use warpomp_llvm::{Library, Module, TargetMachine};
use warpomp_testkit::{Warpomp, create_temp_dir, get_repository_root};
use warpomp_toolchain::{Cuda, LIBDEVICE, Llvm};

const ARCH: &str = "sm_90";
const PTX_FEATURE: &str = "+ptx80";
const MODULE_HEADER: &str = "target datalayout = \"e-i64:64-i128:128-v16:16-v32:32-n16:32:64\"\n\
                             target triple = \"nvptx64-nvidia-cuda\"\n";

/// The path of `file_name` in this crate's `sources` directory.
pub fn get_source_path(file_name: &str) -> PathBuf {
    get_repository_root()
        .join("tests/passes/sources")
        .join(file_name)
}

/// The process's libLLVM.
pub(crate) fn get_library(llvm_major: u32) -> Library {
    static LIBRARY: OnceLock<Library> = OnceLock::new();
    let load = || warpomp_link::load_llvm(&Llvm::find(llvm_major)?.find_shared_library()?);
    let library = *LIBRARY.get_or_init(|| load().unwrap());
    assert_eq!(library.get_major_version(), llvm_major);
    library
}

/// Parses `ir` and returns `query` of it. The result of linking it would lack its unused functions.
pub(crate) fn query_ir<T>(llvm_major: u32, ir: &[u8], query: impl FnOnce(&Module) -> T) -> T {
    let mut result = None;
    let mut module = Module::new(get_library(llvm_major));
    module
        .link(ir, |parsed| result = Some(query(parsed)))
        .unwrap();
    result.expect("`link` calls `prepare`")
}

/// One module of device code, as bitcode or textual IR.
pub struct Input {
    pub(crate) llvm_major: u32,
    ir: Vec<u8>,
}

impl Input {
    /// The device bitcode that `warpomp` compiles from `file_name` in `sources`, with `-O2`.
    pub fn compile(llvm_major: u32, file_name: &str) -> Self {
        let dir = create_temp_dir().unwrap();
        let object = dir.path().join("input.o");
        let flags = [
            "--llvm",
            &llvm_major.to_string(),
            "-O2",
            "-c",
            &format!("--offload-arch={ARCH}"),
        ];
        let warpomp = Warpomp::locate().unwrap();
        warpomp
            .compile(&[get_source_path(file_name)], &flags, &object)
            .unwrap();
        let ir = extract_device_bitcode(&fs::read(object).unwrap()).unwrap();
        Self { llvm_major, ir }
    }

    /// The module with the textual IR `definitions`, for the NVPTX target.
    pub fn from_text(llvm_major: u32, definitions: &str) -> Self {
        let ir = format!("{MODULE_HEADER}{definitions}").into_bytes();
        Self { llvm_major, ir }
    }

    /// A copy with only the scope of `root`, after `mutate` has edited that.
    pub fn mutate(&self, root: &str, mutate: impl FnOnce(&Scope)) -> Self {
        let ir = query_ir(self.llvm_major, &self.ir, |module| {
            let scope = Scope::new(module, root);
            let others = module
                .definitions()
                .filter(|function| !scope.functions.contains(function));
            others.for_each(|function| function.internalize());
            mutate(&scope);
            module.to_string().into_bytes()
        });
        Self { ir, ..*self }.run_passes("globaldce")
    }

    /// A copy after LLVM's passes `pipeline`.
    pub fn run_passes(&self, pipeline: &str) -> Self {
        let library = get_library(self.llvm_major);
        let mut module = Module::new(library);
        module.link(&self.ir, |_| {}).unwrap();
        let machine = TargetMachine::new(library, ARCH, PTX_FEATURE, 2).unwrap();
        machine.run_passes(&mut module, pipeline).unwrap();
        Self {
            ir: module.to_string().into_bytes(),
            ..*self
        }
    }

    /// Runs the link step with the verifier after each pass, and returns the PTX.
    pub fn link(&self, mut observe: impl FnMut(&str, &Module) -> Result<()>) -> Result<String> {
        let dir = create_temp_dir()?;
        let (input, runtime) = (dir.path().join("input"), dir.path().join("runtime.bc"));
        fs::write(&input, &self.ir)?;
        let job = warpomp_link::Job {
            llvm: get_library(self.llvm_major),
            inputs: &[input],
            runtime: &runtime,
            libdevice: &Cuda::find(None, self.llvm_major)?.root.join(LIBDEVICE),
            arch: ARCH,
            ptx_feature: PTX_FEATURE,
            opt_level: 2,
            disabled_optimizations: &[],
            verify_each: true,
        };
        warpomp_link::link(&job, |pass, module| {
            observe(pass, module)?;
            // Most tests stop before this pass, and so before anything reads the runtime.
            match pass {
                "lower-kernels" => write_runtime(self.llvm_major, &runtime),
                _ => Ok(()),
            }
        })
    }

    /// Asserts that the link fails with an error that contains each of `expected_messages`.
    #[track_caller]
    pub fn assert_link_fails_with(&self, expected_messages: &[&str]) {
        let Err(error) = self.link(|_, _| Ok(())) else {
            panic!("the link succeeded");
        };
        let error = format!("{error:#}");
        for expected in expected_messages {
            assert!(error.contains(expected), "no {expected:?} in {error:?}");
        }
    }
}

fn write_runtime(llvm_major: u32, file: &Path) -> Result<()> {
    if llvm_major != 19 {
        return Ok(fs::write(file, warpomp_runtime::BITCODE)?);
    }
    let source = file.with_extension("ll");
    fs::write(&source, warpomp_runtime::IR_FOR_LLVM_19)?;
    let mut llvm_as = Command::new(Llvm::find(llvm_major)?.find_tool("llvm-as")?);
    warpomp_process::run_checked(llvm_as.arg(source).arg("-o").arg(file))
}

/// The image of the first offload binary in `object`. The offsets are those of `Header` and `Entry`
/// in LLVM's `Object/OffloadBinary.h`.
fn extract_device_bitcode(object: &[u8]) -> Result<Vec<u8>> {
    const HEADER_ENTRY_OFFSET: usize = 16;
    const ENTRY_IMAGE_OFFSET: usize = 24;
    const ENTRY_IMAGE_SIZE: usize = 32;
    let file = object::File::parse(object)?;
    let section = file.section_by_name(".llvm.offloading");
    let binary = section.context("the object has no device code")?.data()?;
    let read_field = |offset: usize| -> Result<usize> {
        Ok(u64::from_le_bytes(binary[offset..][..8].try_into()?) as usize)
    };
    let entry = read_field(HEADER_ENTRY_OFFSET)?;
    let image = &binary[read_field(entry + ENTRY_IMAGE_OFFSET)?..];
    Ok(image[..read_field(entry + ENTRY_IMAGE_SIZE)?].to_vec())
}
