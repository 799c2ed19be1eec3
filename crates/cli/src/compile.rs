//! The options of `warpomp cc`, `c++`, `fc`, `flags` and `device-link`. The work is
//! `warpomp_driver`'s.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use warpomp_driver::{AdaptedArguments, Language, LinkMode, REPORT_VARIABLE};
use warpomp_link::report::Report;
use warpomp_process::quote_for_shell;
use warpomp_toolchain::Llvm;

use crate::host_runtime::HostRuntimeOption;
use crate::optimization_report::{print_host_report, print_report};

#[derive(clap::Args)]
pub struct LlvmOption {
    /// The compiler: a version from 19 to 23, or the directory that holds its bin/clang. The default
    /// is 22 if it is installed, else the newest that is
    #[arg(long, value_name = "VERSION|DIR", env = "WARPOMP_LLVM")]
    llvm: Option<PathBuf>,
}

impl LlvmOption {
    pub fn find(&self) -> Result<Llvm> {
        let Some(value) = &self.llvm else {
            return Llvm::find_default();
        };
        match value.to_string_lossy().parse() {
            Ok(major) => Llvm::find(major),
            Err(_) => Llvm::from_prefix(value),
        }
    }
}

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Options {
    #[command(flatten)]
    llvm: LlvmOption,
    #[command(flatten)]
    host_runtime: HostRuntimeOption,
    /// Link this device runtime's bitcode instead, by stock LTO
    #[arg(long, value_name = "FILE")]
    runtime: Option<PathBuf>,
    /// The compiler's own arguments. The architecture is --offload-arch=sm_NN, else the local
    /// GPU's, else sm_90. --cuda-path=DIR chooses a CUDA toolkit. --report prints what the link step
    /// did to each target region
    #[arg(value_name = "ARGS")]
    arguments: Vec<OsString>,
}

pub fn run_compiler(language: Language, options: Options) -> Result<ExitCode> {
    let llvm = options.llvm.find()?;
    let link_mode = match &options.runtime {
        Some(file) => LinkMode::with_external_runtime(file)?,
        None => LinkMode::LinkStep,
    };
    let host_runtime = options.host_runtime.select_runtime(&link_mode);
    let AdaptedArguments {
        arguments,
        requests_report,
    } = warpomp_driver::adapt_arguments(language, &llvm, &options.arguments)?;
    if requests_report {
        ensure!(
            options.runtime.is_none(),
            "--report describes the link step, which --runtime replaces"
        );
        // SAFETY: no other thread exists yet.
        unsafe { env::set_var(REPORT_VARIABLE, "1") };
    }
    warpomp_driver::run_compiler(language, llvm, link_mode, host_runtime, &arguments)
}

#[derive(clap::Args)]
pub struct FlagsOptions {
    #[command(flatten)]
    llvm: LlvmOption,
    #[command(flatten)]
    host_runtime: HostRuntimeOption,
    /// The GPU architectures [default: the local GPU's, else sm_90]
    #[arg(long, value_name = "ARCH", value_delimiter = ',')]
    offload_arch: Vec<String>,
    /// The CUDA toolkit [default: found through CUDA_HOME or PATH]
    #[arg(long, value_name = "DIR")]
    cuda_path: Option<PathBuf>,
    /// With `false`, link the bitcode alone by stock LTO, which keeps some of LLVM's
    /// miscompilations
    #[arg(long, value_name = "BOOL", action = clap::ArgAction::Set, require_equals = true)]
    #[arg(num_args = 0..=1, default_value_t = true, default_missing_value = "true")]
    link_step: bool,
}

pub fn print_flags(options: FlagsOptions) -> Result<()> {
    let link_mode = match options.link_step {
        true => LinkMode::LinkStep,
        false => LinkMode::Standalone,
    };
    let llvm = options.llvm.find()?;
    let host_runtime = options.host_runtime.select_runtime(&link_mode);
    let flags = warpomp_driver::get_clang_flags(
        llvm,
        link_mode,
        host_runtime,
        options.offload_arch,
        options.cuda_path,
    )?;
    let mut line = quote_for_shell(&flags)?;
    line.push("\n");
    Ok(io::stdout().write_all(line.as_bytes())?)
}

/// The command line that the driver's device linker script passes.
#[derive(clap::Args)]
pub struct DeviceLinkOptions {
    llvm_prefix: PathBuf,
    cuda_overlay: PathBuf,
    ptx_feature: String,
    /// As for clang-nvlink-wrapper
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

pub fn link_device_image(options: DeviceLinkOptions) -> Result<()> {
    let mut report = is_report_requested().then(Report::default);
    let image = warpomp_driver::link_device_image(
        &options.llvm_prefix,
        &options.cuda_overlay,
        &options.ptx_feature,
        &options.arguments,
        report.as_mut(),
    )?;
    report.map_or(Ok(()), |report| print_report(&report, &image))
}

/// The command line that the driver's script for the host passes has.
#[derive(clap::Args)]
pub struct HostPassOptions {
    llvm_prefix: PathBuf,
    bitcode: PathBuf,
    #[arg(action = clap::ArgAction::Set)]
    is_optimized: bool,
}

pub fn run_host_passes(options: HostPassOptions) -> Result<()> {
    let llvm = Llvm::from_prefix(&options.llvm_prefix)?;
    let module = warpomp_driver::run_host_passes(&llvm, &options.bitcode, options.is_optimized)?;
    if is_report_requested() {
        let kernel_waits = warpomp_host_passes::list_kernel_waits(&module);
        print_host_report(&kernel_waits, options.is_optimized);
    }
    Ok(())
}

fn is_report_requested() -> bool {
    env::var_os(REPORT_VARIABLE).is_some_and(|value| value == "1")
}
