//! One job of flang's driver, and the variants that are derived from it.

use std::ffi::{OsStr, OsString};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use warpomp_process::{build_command, capture_stdout};

/// A program and its arguments.
pub type Job = Vec<OsString>;

/// HLFIR is parsed from the generic form. Kernels are named after their source locations, so it must
/// have these.
pub const PRINT_OPTIONS: [&str; 2] = ["-mlir-print-op-generic", "-mlir-print-debuginfo"];
/// The same for flang's front end.
pub const PRINT_FLAGS: [&str; 4] = ["-mmlir", PRINT_OPTIONS[0], "-mmlir", PRINT_OPTIONS[1]];

/// The argument at `offset` after `option`.
pub fn get_option_value_mut<'a>(
    job: &'a mut Job,
    option: &str,
    offset: usize,
) -> Result<&'a mut OsString> {
    let index = job.iter().position(|argument| argument == option);
    index
        .and_then(|index| job.get_mut(index + offset))
        .with_context(|| format!("flang's job has no {option}"))
}

/// Whether `job` runs at `-O2` or `-O3`.
pub fn is_fully_optimized(job: &Job) -> bool {
    let level = (job.iter()).rfind(|argument| argument.as_encoded_bytes().starts_with(b"-O"));
    level.is_some_and(|level| level == "-O2" || level == "-O3")
}

pub fn with_input(job: &Job, language: &str, input: impl AsRef<OsStr>) -> Result<Job> {
    let mut job = job.clone();
    *get_option_value_mut(&mut job, "-x", 1)? = language.into();
    *get_option_value_mut(&mut job, "-x", 2)? = input.as_ref().into();
    Ok(job)
}

/// `job` with the front-end `action`, which prints to standard output.
fn build_action_command(job: &Job, action: &str) -> Result<Command> {
    let mut job = job.clone();
    job.retain(|argument| argument != "-emit-llvm" && argument != "-emit-llvm-bc");
    *get_option_value_mut(&mut job, "-o", 1)? = "-".into();
    let mut command = build_command(&job);
    command.arg(action).stdin(Stdio::inherit());
    Ok(command)
}

/// The part of `job` that prints HLFIR.
pub fn build_hlfir_command(job: &Job) -> Result<Command> {
    let mut command = build_action_command(job, "-emit-hlfir")?;
    command.args(PRINT_FLAGS);
    Ok(command)
}

/// What the front-end `action`, such as `-fdebug-dump-symbols`, prints for the source of `job`.
pub fn capture_dump(job: &Job, action: &str) -> Result<String> {
    capture_stdout(&mut build_action_command(job, action)?)
}

pub fn emit_hlfir(job: &Job) -> Result<String> {
    capture_stdout(&mut build_hlfir_command(job)?)
}
