//! A build configuration, and the checks that an executable built with it must pass.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use warpomp_testkit::{
    Kernel, Language, TempDir, Warpomp, create_command, create_temp_dir, run_command,
};
use warpomp_toolchain::{DEFAULT_LLVM, SUPPORTED_FLANG};

use crate::program::Program;

/// The command that compiles and links.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkMode {
    /// `warpomp cc`, `c++` or `fc`.
    Llvm22,
    /// The same with `--llvm 19`.
    Llvm19,
    /// The same with `--llvm 20`.
    Llvm20,
    /// The same with `--llvm 21`.
    Llvm21,
    /// The same with `--llvm 23`.
    Llvm23,
    /// `clang-22 $(warpomp flags --link-step=false)`.
    BitcodeOnly,
}

impl LinkMode {
    /// The compiler's major version.
    pub fn get_llvm_major(self) -> u32 {
        match self {
            Self::Llvm19 => 19,
            Self::Llvm20 => 20,
            Self::Llvm21 => 21,
            Self::Llvm22 | Self::BitcodeOnly => 22,
            Self::Llvm23 => 23,
        }
    }
}

/// A compiler and its settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuildConfig {
    link_mode: LinkMode,
    optimization_level: u8,
    has_debug_info: bool,
    selects_libomptarget: bool,
    /// `None` leaves the choice to `warpomp`, which takes the local GPU's.
    architecture: Option<u32>,
}

/// An executable that contains the warpomp runtime. It is removed when dropped.
pub struct Executable {
    /// Its path.
    pub path: PathBuf,
    kernels: Vec<Kernel>,
    _directory: TempDir,
}

/// Later architectures only have to link.
const NEWEST_SIMULATED_ARCHITECTURE: u32 = 90;

impl BuildConfig {
    /// `link_mode` at `-O{optimization_level}`.
    pub const fn new(link_mode: LinkMode, optimization_level: u8) -> Self {
        Self {
            link_mode,
            optimization_level,
            has_debug_info: false,
            selects_libomptarget: false,
            architecture: None,
        }
    }

    /// The same with `-g`.
    pub const fn with_debug_info(mut self) -> Self {
        self.has_debug_info = true;
        self
    }

    /// The same with `--host-runtime llvm`.
    pub const fn with_libomptarget(mut self) -> Self {
        self.selects_libomptarget = true;
        self
    }

    /// The same for `sm_{architecture}`.
    pub const fn with_sm(mut self, architecture: u32) -> Self {
        self.architecture = Some(architecture);
        self
    }

    /// Whether it uses the link step of `warpomp`.
    pub fn has_link_step(self) -> bool {
        self.link_mode != LinkMode::BitcodeOnly
    }

    /// Whether it builds for the local GPU's architecture.
    pub fn is_for_local_gpu(self) -> bool {
        self.architecture.is_none()
    }

    /// Whether this configuration can build `program`.
    pub fn supports(self, program: &Program) -> bool {
        let uses_libomptarget = self.selects_libomptarget || !self.has_link_step();
        let (major, expectations) = (self.link_mode.get_llvm_major(), &program.expectations);
        let is_fortran = program.language == Language::Fortran;
        let is_excluded = (uses_libomptarget && expectations.excludes_libomptarget)
            || expectations.excluded_llvm_versions.contains(&major)
            || (is_fortran && !SUPPORTED_FLANG.contains(&major))
            || (!self.has_link_step() && (is_fortran || expectations.needs_link_step));
        !is_excluded
    }

    /// Returns the compiler command for `language`, with this configuration's options.
    pub fn create_compiler_command(self, warpomp: &Warpomp, language: Language) -> Command {
        let mut compiler = if self.link_mode == LinkMode::BitcodeOnly {
            let clang = match language {
                Language::Cxx => "clang++-22",
                _ => "clang-22",
            };
            let mut shell = create_command("sh");
            shell.args([
                "-c",
                &format!(r#"exec {clang} $("$0" flags --link-step=false) "$@""#),
            ]);
            shell.arg(warpomp.path());
            shell
        } else {
            warpomp.create_command(language.subcommand())
        };
        let major = self.link_mode.get_llvm_major();
        if major != DEFAULT_LLVM {
            compiler.args(["--llvm", &major.to_string()]);
        }
        compiler.args(self.selects_libomptarget.then_some("--host-runtime=llvm"));
        compiler.arg(format!("-O{}", self.optimization_level));
        compiler.args(self.has_debug_info.then_some("-g"));
        compiler.args(
            self.architecture
                .map(|sm| format!("--offload-arch=sm_{sm}")),
        );
        compiler
    }

    /// Compiles and links `program`, and checks that the image contains the warpomp runtime.
    pub fn build(self, warpomp: &Warpomp, program: &Program) -> Result<Executable> {
        let directory = create_temp_dir()?;
        let executable = directory.path().join("program");
        let mut compiler = self.create_compiler_command(warpomp, program.language);
        compiler
            .args(&program.sources)
            .args(&program.expectations.flags);
        // Fortran's module files go to the working directory.
        compiler.arg("-o").arg(&executable).current_dir(&directory);
        run_command(&mut compiler)?.require_success()?;

        let report = warpomp.inspect(&executable)?;
        report.require_warpomp_runtime()?;
        ensure!(!report.kernels.is_empty(), "the image has no kernel");
        Ok(Executable {
            path: executable,
            kernels: report.kernels,
            _directory: directory,
        })
    }

    /// Builds `program` and runs it: on the GPU if there is one, then under the simulator's checks
    /// with each of `seeds`.
    pub fn test_program(self, warpomp: &Warpomp, program: &Program, seeds: &[u32]) -> Result<()> {
        let executable = self.build(warpomp, program)?;
        self.check_execution_modes(program, &executable.kernels)?;
        let options: &[&str] = match self.architecture {
            None => &[],
            // The local GPU need not be of this architecture.
            Some(..=NEWEST_SIMULATED_ARCHITECTURE) => &["--sim"],
            Some(_) => return Ok(()),
        };
        program.expect_success(warpomp, options, &executable.path)?;
        program.expect_failures(warpomp, options, &executable.path)?;
        for seed in seeds {
            let options = ["--sim", "--check", "--seed", &seed.to_string()];
            program.expect_success(warpomp, &options, &executable.path)?;
        }
        Ok(())
    }

    /// Checks the `spmdized` comment of `program`. It applies to the link step of LLVM 22 and 23 from `-O2` on:
    /// other pipelines inline less, and may leave a kernel generic.
    fn check_execution_modes(self, program: &Program, kernels: &[Kernel]) -> Result<()> {
        if let Some(expected) = program.expectations.min_spmdized_count
            && matches!(self.link_mode, LinkMode::Llvm22 | LinkMode::Llvm23)
            && self.optimization_level >= 2
        {
            let is_spmdized = |kernel: &&Kernel| kernel.mode == "generic-spmd";
            let actual = kernels.iter().filter(is_spmdized).count();
            let modes = kernels.iter().map(|kernel| (&kernel.name, &kernel.mode));
            ensure!(
                actual >= expected,
                "expected at least {expected} SPMDized kernels, found {actual}: {:#?}",
                BTreeMap::from_iter(modes)
            );
        }
        Ok(())
    }
}

impl fmt::Display for BuildConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let link_mode = match self.link_mode {
            LinkMode::BitcodeOnly => "alone".into(),
            _ => format!("llvm{}", self.link_mode.get_llvm_major()),
        };
        let debug = if self.has_debug_info { "-g" } else { "" };
        write!(f, "{link_mode}-O{}{debug}", self.optimization_level)?;
        if self.selects_libomptarget {
            write!(f, "-libomptarget")?;
        }
        self.architecture.map_or(Ok(()), |sm| write!(f, "-sm_{sm}"))
    }
}
