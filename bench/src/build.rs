//! Builds the programs, and caches them by a hash of their inputs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use warpomp_process::capture_stdout;
use warpomp_testkit::{TempDir, Warpomp, create_command};
use warpomp_toolchain::{Cuda, Llvm, find_baseline_runtime};

use crate::cases::{Case, Group, Language, Variant, get_kernels_dir};
use crate::digest;

/// The one set of flags, for every OpenMP variant.
pub const OPT_LEVEL_FLAG: &str = "-O3";

/// One variant of one case.
#[derive(Serialize, Deserialize)]
pub struct Program {
    pub variant: Variant,
    /// The executable's name in the programs directory, or the compiler's diagnostics.
    pub file: Result<String, String>,
}

/// Everything that a measurement needs about the builds. A bundle stores it as JSON.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The compilers' versions and the architecture, as a sentence.
    pub toolchain: String,
    pub cases: Vec<(Case, Vec<Program>)>,
}

pub struct Builder<'a> {
    pub warpomp: &'a Warpomp,
    pub arch: String,
    pub toolchain: String,
    pub cuda: Cuda,
    pub llvm: Llvm,
    warpomp_digest: u64,
    /// Whether baselines that another build of `warpomp` linked are reused.
    accept_stale: bool,
    /// What `warpomp flags --link-step=false` prints.
    plain_flags: Vec<String>,
    programs: &'a Path,
}

impl<'a> Builder<'a> {
    /// Without `arch`, builds for the one that `warpomp` chooses.
    pub fn new(
        warpomp: &'a Warpomp,
        arch: Option<&str>,
        programs: &'a Path,
        accept_stale: bool,
    ) -> Result<Self> {
        let flags = capture_stdout(warpomp.create_command("flags").arg("--link-step=false"))?;
        let (default_arch, plain_flags): (Vec<_>, Vec<_>) = flags
            .split_whitespace()
            .map(String::from)
            .partition(|flag| flag.starts_with("--offload-arch="));
        let default_arch = default_arch.first().and_then(|flag| flag.split('=').nth(1));
        let arch = arch
            .or(default_arch)
            .context("`warpomp flags` names no architecture")?;

        let mut toolchains = Vec::new();
        for major in [22, 19] {
            let clang = Llvm::find(major)?.find_tool("clang")?;
            let version = capture_stdout(create_command(clang).arg("-dumpversion"))?;
            let (cuda_major, cuda_minor) = Cuda::find(None, major)?.version;
            toolchains.push(format!(
                "LLVM {} with CUDA {cuda_major}.{cuda_minor}",
                version.trim()
            ));
        }
        fs::create_dir_all(programs)?;
        let cuda = Cuda::find(None, 22)?;
        fs::copy(find_cudart(&cuda)?, programs.join(get_cudart_name(&cuda)))?;
        Ok(Self {
            warpomp,
            arch: arch.into(),
            toolchain: format!("{}; `{OPT_LEVEL_FLAG}`, {arch}", toolchains.join(" and ")),
            cuda,
            llvm: Llvm::find(22)?,
            warpomp_digest: digest::hash_file(warpomp.path())?,
            accept_stale,
            plain_flags,
            programs,
        })
    }

    /// A compilation failure is recorded in the result, and is not an error.
    pub fn build(&self, case: &Case, variant: Variant) -> Result<Program> {
        let name = format!(
            "{}-{variant:?}-{:016x}",
            case.name,
            self.compute_cache_key(case, variant)?
        )
        .to_lowercase();
        let program = self.programs.join(&name);
        let mut file = Ok(name);
        if !program.exists() {
            // Built elsewhere and renamed, so that an interrupted build leaves nothing to reuse.
            let staging_dir = TempDir::new_in(self.programs)?;
            let built = staging_dir.path().join("program");
            match self.compile(case, variant, &built) {
                Ok(()) => fs::rename(built, program)?,
                Err(error) => file = Err(format!("{error:#}")),
            }
        }
        Ok(Program { variant, file })
    }

    fn compute_cache_key(&self, case: &Case, variant: Variant) -> Result<u64> {
        let sources = digest::hash_dir(
            case.get_source_path()
                .parent()
                .context("a source has a directory")?,
        )?;
        let headers = digest::hash_dir(&get_kernels_dir())?;
        // One CUDA version serves every language.
        let language = (variant != Variant::Cuda).then_some(case.language);
        let is_baseline = Variant::BASELINES.contains(&variant);
        let runtime = is_baseline
            .then(|| {
                digest::hash_file(&find_baseline_runtime(
                    variant.get_llvm_major(),
                    &self.arch,
                )?)
            })
            .transpose()?;
        let warpomp =
            (variant.is_ours() || is_baseline && !self.accept_stale).then_some(self.warpomp_digest);
        let builder_source = include_str!("build.rs");
        Ok(digest::hash_value((
            sources,
            headers,
            language,
            runtime,
            warpomp,
            &self.toolchain,
            builder_source,
        )))
    }

    fn compile(&self, case: &Case, variant: Variant, program: &Path) -> Result<()> {
        let problem = program.with_file_name("problem.o");
        let mut link = match variant {
            Variant::Cuda => self.prepare_cuda_command(case, &program.with_file_name("cuda.o"))?,
            _ => self.create_openmp_command(case, variant)?,
        };
        if case.group == Group::Construct {
            link.arg(format!("-DCONSTRUCT_{}", case.name));
        } else {
            let mut host = create_command(self.llvm.find_tool("clang")?);
            if variant == Variant::Cuda {
                host.args(["-DCUDA_VERSION_OF_KERNEL", "-I"])
                    .arg(self.cuda.root.join("include"));
            }
            host.args(["-O2", "-c"])
                .arg(case.get_source_path().with_file_name("problem.c"));
            capture_stdout(host.arg("-o").arg(&problem))?;
            link.arg(&problem);
        }
        capture_stdout(link.args(["-lm", "-o"]).arg(program)).map(drop)
    }

    /// The compiler with its flags and the OpenMP source.
    fn create_openmp_command(&self, case: &Case, variant: Variant) -> Result<Command> {
        let (subcommand, clang) = match case.language {
            Language::C => ("cc", "clang"),
            Language::Cxx => ("c++", "clang++"),
            Language::Fortran => ("fc", "flang"),
        };
        let mut compiler;
        if variant == Variant::Plain {
            compiler = create_command(self.llvm.find_tool(clang)?);
            compiler.args(&self.plain_flags);
        } else {
            compiler = self.warpomp.create_command(subcommand);
            compiler.args(["--llvm", &variant.get_llvm_major().to_string()]);
            if !variant.is_ours() {
                compiler
                    .arg("--runtime")
                    .arg(find_baseline_runtime(variant.get_llvm_major(), &self.arch)?);
            }
        }
        compiler.arg(format!("--offload-arch={}", self.arch));
        compiler.arg(OPT_LEVEL_FLAG).arg(case.get_source_path());
        Ok(compiler)
    }

    /// Compiles `cuda.cu` to `object`, and returns the command that links it.
    fn prepare_cuda_command(&self, case: &Case, object: &Path) -> Result<Command> {
        let clang = self.llvm.find_tool("clang++")?;
        let mut nvcc = create_command(self.cuda.find_tool("nvcc")?);
        nvcc.arg("-ccbin")
            .arg(&clang)
            .arg("-allow-unsupported-compiler");
        nvcc.args([OPT_LEVEL_FLAG, "-c", "-arch", &self.arch]);
        nvcc.arg(case.get_source_path().with_file_name("cuda.cu"));
        capture_stdout(nvcc.arg("-o").arg(object))?;

        // NVIDIA's runtime lies beside the programs. `warpomp run --sim` puts its own ahead of a
        // DT_RUNPATH.
        let mut link = create_command(clang);
        link.arg(object).arg(find_cudart(&self.cuda)?);
        link.arg("-Wl,--enable-new-dtags,-rpath,$ORIGIN");
        Ok(link)
    }
}

const CUDART_PREFIX: &str = "libcudart.so.";

fn get_cudart_name(cuda: &Cuda) -> String {
    format!("{CUDART_PREFIX}{}", cuda.version.0)
}

/// A toolkit has it in `lib64`, and NVIDIA's wheels in `lib`.
fn find_cudart(cuda: &Cuda) -> Result<PathBuf> {
    let name = get_cudart_name(cuda);
    let candidates = ["lib64", "lib"].map(|dir| cuda.root.join(dir).join(&name));
    let found = candidates.into_iter().find(|path| path.exists());
    found.with_context(|| format!("{} has no {name}", cuda.root.display()))
}

impl Manifest {
    const FILE: &str = "manifest.json";

    pub fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(Self::FILE);
        let json = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(serde_json::from_slice(&json)?)
    }

    /// Copies the programs, the CUDA runtime, this manifest and the running harness into `dir`.
    pub fn export(&self, programs: &Path, dir: &Path) -> Result<()> {
        fs::create_dir_all(dir)?;
        let built = self.cases.iter().flat_map(|(_, programs)| programs);
        for file in built.flat_map(|program| &program.file) {
            fs::copy(programs.join(file), dir.join(file))?;
        }
        for entry in fs::read_dir(programs)? {
            let name = entry?.file_name();
            if name.to_string_lossy().starts_with(CUDART_PREFIX) {
                fs::copy(programs.join(&name), dir.join(&name))?;
            }
        }
        fs::copy(std::env::current_exe()?, dir.join("compare"))?;
        Ok(fs::write(dir.join(Self::FILE), serde_json::to_vec(self)?)?)
    }
}
