//! Builds the host library that the driver links into programs, and the hook that clang loads.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use warpomp_process::run_checked;

const HOST_STACK_SOURCE: &str = "../../host-stack/src/lib.rs";

fn main() -> Result<()> {
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is not set")?);
    build_host_stack(&out_dir)?;
    build_hook(&out_dir)
}

fn create_rustc_command() -> Result<Command> {
    let mut rustc = Command::new(env::var_os("RUSTC").context("RUSTC is not set")?);
    rustc.args(["--edition=2024", "-O", "-Cpanic=abort"]);
    rustc.args(["--target", &env::var("TARGET")?]);
    Ok(rustc)
}

fn build_hook(out_dir: &Path) -> Result<()> {
    println!("cargo::rerun-if-changed=../hook/src");
    run_checked(
        create_rustc_command()?
            .args([
                "--crate-type=cdylib",
                "--crate-name=warpomp_hook",
                "-Cstrip=symbols",
            ])
            .args(["../hook/src/lib.rs", "-o"])
            .arg(out_dir.join("libwarpomp-hook.so")),
    )
}

/// The archive holds one object, with no code from Rust's standard library.
fn build_host_stack(out_dir: &Path) -> Result<()> {
    println!("cargo::rerun-if-changed={HOST_STACK_SOURCE}");
    println!("cargo::rerun-if-changed=../../abi/src/kernel_properties.rs");
    println!("cargo::rerun-if-changed=../../host-stack/src/stack_limit.rs");
    let object = out_dir.join("warpomp-stack.o");
    let archive = out_dir.join("libwarpomp-stack.a");
    run_checked(
        create_rustc_command()?
            .args(["--crate-type=rlib", "--emit=obj"])
            .args(["--crate-name=warpomp_host_stack", HOST_STACK_SOURCE, "-o"])
            .arg(&object),
    )?;
    run_checked(Command::new("ar").arg("rcsD").arg(&archive).arg(&object))
}
