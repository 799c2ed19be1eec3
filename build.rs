//! Compiles this crate for `nvptx64` and builds its bitcode, which the host build embeds.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use warpomp_process::capture_stdout;
use warpomp_toolchain::{DEFAULT_LLVM, Llvm, get_data_dir};

const DEVICE_TARGET: &str = "nvptx64-nvidia-cuda";

fn main() -> Result<()> {
    for input in ["src", "crates/abi", "crates/ptx-sys"] {
        println!("cargo::rerun-if-changed={input}");
    }
    if env::var("TARGET")? == DEVICE_TARGET {
        return Ok(());
    }
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is not set")?);
    let ir = compile_for_device(&out_dir)?;
    warpomp_bitcode::build_bitcode(&ir, &Llvm::find(DEFAULT_LLVM)?.bin_dir(), &out_dir)
}

/// The crate's IR before LLVM optimises it: only then can barriers still be marked `convergent`.
/// Under `cargo clippy` the inner cargo inherits the wrapper, and so lints the device code too.
fn compile_for_device(out_dir: &Path) -> Result<String> {
    // rustc's own jump threading could copy a barrier into two branches.
    let mut flags = vec!["-Zmir-enable-passes=-JumpThreading".to_owned()];
    flags.extend(find_private_sysroot()?.map(|sysroot| format!("--sysroot={}", sysroot.display())));
    let ir = out_dir.join("rustc.ll");
    capture_stdout(
        Command::new(env::var_os("CARGO").context("CARGO is not set")?)
            .args([
                "rustc",
                "--lib",
                "--profile",
                "device",
                "--target",
                DEVICE_TARGET,
                "--target-dir",
            ])
            .arg(out_dir.join("device"))
            .args(["--", "-Cno-prepopulate-passes", "-Zfewer-names=yes"])
            .arg(format!("--emit=llvm-ir={}", ir.display()))
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
            .env("CARGO_INCREMENTAL", "0")
            // `ptx-sys` names LLVM's intrinsics, which is unstable.
            .env("RUSTC_BOOTSTRAP", "1"),
    )?;
    Ok(fs::read_to_string(ir)?)
}

/// The sysroot in which set-up has compiled `core`, if the toolchain has none for the device.
fn find_private_sysroot() -> Result<Option<PathBuf>> {
    let rustc = env::var_os("RUSTC").context("RUSTC is not set")?;
    let query_rustc = |arguments: &[&str]| capture_stdout(Command::new(&rustc).args(arguments));
    if Path::new(query_rustc(&["--print", "target-libdir", "--target", DEVICE_TARGET])?.trim_end())
        .is_dir()
    {
        return Ok(None);
    }
    let version = query_rustc(&["--version"])?;
    let sysroot = get_data_dir()
        .join("rust-sysroot")
        .join(version.split(' ').nth(1).unwrap_or_default());
    ensure!(
        sysroot.is_dir(),
        "Rust has no `core` for the GPU: run `rustup target add {DEVICE_TARGET}`, or `scripts/setup.sh rust`"
    );
    Ok(Some(sysroot))
}
