//! Runs the host passes on a file's host bitcode, before the job that compiles it to an object.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use warpomp_llvm::{Library, Module};
use warpomp_process::{join_argument, run_checked};
use warpomp_toolchain::Llvm;

use crate::cache::{self, Entry};
use crate::flags::{BuildConfig, LinkMode};

#[path = "../../hook/src/trigger.rs"]
mod trigger;

const HOOK: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libwarpomp-hook.so"));

/// The flags that make clang call `warpomp host-passes`. They belong to the link step's mode.
pub fn get_hook_flags(config: &BuildConfig) -> Result<Vec<OsString>> {
    if !matches!(config.link_mode, LinkMode::LinkStep) {
        return Ok(Vec::new());
    }
    let hook = unpack_hook(&config.llvm)?.join(trigger::HOOK_NAME);
    Ok(vec![
        "--start-no-unused-arguments".into(),
        join_argument("-fplugin=", hook),
        "--end-no-unused-arguments".into(),
    ])
}

/// The directory of the hook and of its script.
fn unpack_hook(llvm: &Llvm) -> Result<PathBuf> {
    let script = Entry::create_wrapper_script(&[
        env::current_exe()?.as_os_str(),
        "host-passes".as_ref(),
        llvm.prefix.as_os_str(),
        "--".as_ref(),
    ])?;
    let entries = [
        (trigger::HOOK_NAME, Entry::File(HOOK)),
        (trigger::SCRIPT_NAME, script),
    ];
    cache::unpack_entries("hook", &entries)
}

/// Does for flang's `job` what the hook does for clang's.
pub fn prepare_flang_job(llvm: &Llvm, job: &[OsString]) -> Result<()> {
    match trigger::find_script_arguments(job) {
        Some(arguments) => {
            run_checked(Command::new(unpack_hook(llvm)?.join(trigger::SCRIPT_NAME)).args(arguments))
        }
        None => Ok(()),
    }
}

/// Edits the host's bitcode in `file`, and returns its module.
pub fn run_host_passes(llvm: &Llvm, file: &Path, is_optimized: bool) -> Result<Module> {
    let library = Library::load(&llvm.find_shared_library()?, &[])?;
    let edit_file = || {
        let module = Module::parse(library, &fs::read(file)?)?;
        if warpomp_host_passes::run_passes(&module, is_optimized)? {
            fs::write(file, module.to_bitcode())?;
        }
        anyhow::Ok(module)
    };
    edit_file().with_context(|| format!("cannot edit the host code in {}", file.display()))
}
