//! The `warpomp` command: builds, runs and inspects OpenMP offload programs.

mod command_line;
mod compile;
mod doctor;
mod host_file;
mod host_runtime;
mod inspect;
mod install;
mod kernel_name;
mod optimization_report;
mod run;
mod style;

use std::process::ExitCode;

use anyhow::Result;
use warpomp_driver::Language;

use crate::command_line::Subcommand;
use crate::style::ERROR;

fn main() -> ExitCode {
    // SAFETY: no other thread exists yet. With the default action a closed pipe terminates the
    // command silently, as it does any other tool.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };

    run_subcommand(command_line::parse_subcommand()).unwrap_or_else(|error| {
        anstream::eprintln!("warpomp: {ERROR}error:{ERROR:#} {error:#}");
        ExitCode::FAILURE
    })
}

fn run_subcommand(subcommand: Subcommand) -> Result<ExitCode> {
    match subcommand {
        Subcommand::Cc(options) => return compile::run_compiler(Language::C, options),
        Subcommand::Cxx(options) => return compile::run_compiler(Language::Cxx, options),
        Subcommand::Fc(options) => return compile::run_compiler(Language::Fortran, options),
        Subcommand::Run(options) => return run::run_program(options),
        Subcommand::Doctor(llvm) => return Ok(doctor::check_installation(&llvm)),
        Subcommand::Setup { parts } => return Err(install::exec_setup_script(&parts)),
        Subcommand::CmakeDir => install::print_cmake_dir()?,
        Subcommand::Inspect(options) => inspect::inspect_program(options)?,
        Subcommand::Flags(options) => compile::print_flags(options)?,
        Subcommand::Completions { shell } => command_line::print_completions(shell),
        Subcommand::DeviceLink(options) => compile::link_device_image(options)?,
        Subcommand::HostPasses(options) => compile::run_host_passes(options)?,
    }
    Ok(ExitCode::SUCCESS)
}
