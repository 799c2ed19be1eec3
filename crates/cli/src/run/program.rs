//! Finds the program to run, and rejects one that could never reach a device.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};
use warpomp_cubin::find_device_images;
use warpomp_process::capture_output;
use warpomp_toolchain::find_on_path;

use crate::host_file;

/// The imports by which an interpreter or a launcher loads or starts other code.
const LOADER_FUNCTIONS: [&str; 5] = ["dlopen", "exec", "posix_spawn", "popen", "system"];

/// The command for `argv`: a program and its arguments.
pub fn build_command(argv: &[OsString]) -> Result<Command> {
    let (name, arguments) = argv.split_first().context("no program")?;
    let path = locate_program(name);
    let bytes = host_file::map_file(&path)?;
    if !bytes.starts_with(b"#!") {
        require_device_code(&path, &bytes)
            .with_context(|| format!("cannot run {}", path.display()))?;
    }
    let mut command = Command::new(path);
    command.arg0(name).args(arguments);
    Ok(command)
}

/// Searches `PATH` as a shell does, then the current directory.
fn locate_program(name: &OsString) -> PathBuf {
    if name.as_bytes().contains(&b'/') {
        return name.into();
    }
    let found = find_on_path(&name.to_string_lossy()).next();
    found.unwrap_or_else(|| Path::new(".").join(name))
}

/// A program built without offload would run its target regions on the host, silently.
fn require_device_code(path: &Path, bytes: &[u8]) -> Result<()> {
    if !uses_offload(bytes)? && !needs_offload_library(path) {
        ensure!(
            can_load_other_code(bytes)?,
            "it holds no device image, and loads none: build it with `warpomp cc`, `c++` or `fc`"
        );
        eprintln!(
            "warpomp: {} holds no device image: only code that it loads or starts can use the device",
            path.display()
        );
    }
    Ok(())
}

/// Whether the ELF file `bytes` has a device image or a host runtime.
fn uses_offload(bytes: &[u8]) -> Result<bool> {
    if !find_device_images(bytes)?.is_empty() {
        return Ok(true);
    }
    let elf = ElfFile64::<Endianness>::parse(bytes)?;
    Ok(elf.section_by_name(".nv_fatbin").is_some()
        || elf
            .dynamic_symbols()
            .any(|symbol| symbol.name() == Ok("__tgt_register_lib")))
}

fn can_load_other_code(bytes: &[u8]) -> Result<bool> {
    let elf = ElfFile64::<Endianness>::parse(bytes)?;
    let imports = elf.dynamic_symbols().filter(|symbol| symbol.is_undefined());
    let mut names = imports.filter_map(|symbol| symbol.name().ok());
    Ok(names.any(|name| {
        LOADER_FUNCTIONS
            .iter()
            .any(|loader| name.starts_with(loader))
    }))
}

/// A library that is not found might be one that has kernels; the loader will name it.
fn needs_offload_library(path: &Path) -> bool {
    let Ok(ldd_output) = capture_output(Command::new("ldd").arg("--").arg(path).env("LC_ALL", "C"))
    else {
        return true;
    };
    let libraries = String::from_utf8_lossy(&ldd_output.stdout);
    let mut library_paths = libraries
        .lines()
        .filter_map(|line| Some(Path::new(line.split_once(" => ")?.1.rsplit_once(" (")?.0)));
    let is_offload_library = |path| uses_offload(&host_file::map_file(path)?);
    libraries.contains("libcuda")
        || libraries.contains("not found")
        || library_paths.any(|path| is_offload_library(path).unwrap_or(true))
}
