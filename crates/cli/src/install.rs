//! The set-up script and the CMake package, embedded so that the binary needs no checkout.

use std::env;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use anyhow::{Error, Result};
use warpomp_driver::cache::{self, Entry};
use warpomp_process::exec_command;

/// The parts of `scripts/setup.sh` that users of the command can need.
pub const PARTS: [&str; 14] = [
    "clang",
    "cuda",
    "cuda-12",
    "cublas",
    "flang",
    "llvm19",
    "llvm23",
    "libomptarget",
    "libllvm19",
    "libllvm20",
    "libllvm21",
    "libllvm22",
    "libllvm23",
    "baselines",
];

const SETUP_SCRIPT: &str = include_str!("../../../scripts/setup.sh");
const CMAKE_PACKAGE: &[u8] = include_bytes!("../../../cmake/warpompConfig.cmake");

/// Replaces this process with the set-up script. Returns only on failure.
pub fn exec_setup_script(parts: &[String]) -> Error {
    exec_command(
        Command::new("bash")
            .args(["-c", SETUP_SCRIPT, "setup"])
            .args(parts),
    )
}

/// Lays the package out as `make dist` does, around a link to this program.
pub fn print_cmake_dir() -> Result<()> {
    let entries = [
        ("bin/warpomp", Entry::Link(env::current_exe()?)),
        (
            "lib/cmake/warpomp/warpompConfig.cmake",
            Entry::File(CMAKE_PACKAGE),
        ),
    ];
    let dir = cache::unpack_entries("cmake", &entries)?.join("lib/cmake/warpomp");
    Ok(io::stdout().write_all(&[dir.as_os_str().as_bytes(), b"\n"].concat())?)
}
