//! The body of the compiler wrappers. CMake, Meson and `mpicc` require a compiler to be one
//! executable.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// Executes `warpomp SUBCOMMAND ARGS..`, with the `warpomp` in this program's directory.
pub fn exec_subcommand(subcommand: &str) -> ExitCode {
    let warpomp = env::current_exe()
        .unwrap_or_default()
        .with_file_name("warpomp");
    let error = Command::new(&warpomp)
        .arg(subcommand)
        .args(env::args_os().skip(1))
        .exec();
    eprintln!("warpomp: error: cannot run {}: {error}", warpomp.display());
    ExitCode::FAILURE
}
