//! Builds the libraries that the `warpomp` binary embeds, so that it needs no other file.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use warpomp_process::{join_argument, run_checked};

const HOST_RUNTIME_SYMBOLS: &str = "../compiler/driver/src/host_runtime_symbols.txt";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=../../Cargo.toml");
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is not set")?);
    let build_dir = build_packages(&out_dir, "host-runtime", &["warpomp-host"])?;
    let static_library = build_dir.join("libwarpomp_host.a");
    track_sources(&static_library)?;
    embed_file(
        "HOST_RUNTIME",
        &prelink_host_runtime(&static_library, &out_dir)?,
    );

    // This and WARPOMP_EMBEDDED_TIMER name prebuilt libraries, which saves most of the build.
    println!("cargo::rerun-if-env-changed=WARPOMP_EMBEDDED_SIMULATOR");
    if env::var_os("WARPOMP_EMBEDDED_SIMULATOR").is_some() {
        return Ok(());
    }
    let build_dir = build_packages(&out_dir, "release", &["warpomp-libcuda", "warpomp-timer"])?;
    for (variable_suffix, file_name) in [
        ("SIMULATOR", "libwarpomp_libcuda.so"),
        ("TIMER", "libwarpomp_timer.so"),
    ] {
        let library = build_dir.join(file_name);
        track_sources(&library)?;
        embed_file(variable_suffix, &library);
    }
    Ok(())
}

/// Stable Cargo cannot give one package another's C library, so a nested Cargo builds them. They
/// are always optimised, and every profile of the outer build shares them. Returns their directory.
fn build_packages(out_dir: &Path, profile: &str, packages: &[&str]) -> Result<PathBuf> {
    let target = env::var("TARGET")?;
    // OUT_DIR is TARGET_DIR/PROFILE/build/PACKAGE/out.
    let target_dir = out_dir
        .ancestors()
        .nth(4)
        .unwrap_or(out_dir)
        .join("embedded");
    run_checked(
        Command::new(env::var_os("CARGO").context("CARGO is not set")?)
            .args([
                "build",
                "--profile",
                profile,
                "--target",
                &target,
                "--target-dir",
            ])
            .arg(&target_dir)
            .args(packages.iter().flat_map(|package| ["--package", package]))
            // Under `cargo clippy` this would lint them twice, and invalidate every other build.
            .env_remove("RUSTC_WORKSPACE_WRAPPER"),
    )?;
    Ok(target_dir.join(target).join(profile))
}

fn embed_file(variable_suffix: &str, file: &Path) {
    println!(
        "cargo::rustc-env=WARPOMP_EMBEDDED_{variable_suffix}={}",
        file.display()
    );
}

/// Reruns this script when a source of `library` changes.
fn track_sources(library: &Path) -> Result<()> {
    let rule = fs::read_to_string(library.with_extension("d"))?;
    let (_, sources) = rule
        .split_once(": ")
        .context("Cargo's dependency file holds no Makefile rule")?;
    for source in sources.trim().replace("\\ ", "\0").split(' ') {
        println!("cargo::rerun-if-changed={}", source.replace('\0', " "));
    }
    Ok(())
}

/// Returns an archive of one object that defines only the host runtime's interface. Rust's
/// `static_library` also defines compiler builtins and math functions, which would replace the
/// program's, and symbols that collide with those of any other Rust library.
fn prelink_host_runtime(static_library: &Path, out_dir: &Path) -> Result<PathBuf> {
    println!("cargo::rerun-if-changed={HOST_RUNTIME_SYMBOLS}");
    let object = out_dir.join("warpomp-host.o");
    let archive = out_dir.join("libwarpomp-host.a");
    run_checked(
        Command::new("ld")
            .args(["--relocatable", "--force-group-allocation", "--strip-debug"])
            .arg("--undefined=__tgt_register_lib")
            .arg(static_library)
            .arg("-o")
            .arg(&object),
    )?;
    run_checked(
        Command::new("objcopy")
            .args([
                "--wildcard",
                "--remove-section=.llvmbc",
                "--remove-section=.llvmcmd",
            ])
            .arg(join_argument(
                "--keep-global-symbols=",
                HOST_RUNTIME_SYMBOLS,
            ))
            .arg(&object),
    )?;
    run_checked(Command::new("ar").arg("rcsD").arg(&archive).arg(&object))?;
    Ok(archive)
}
