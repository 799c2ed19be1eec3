//! The cached directories that our compiler flags point at.

use std::env;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use warpomp_process::{join_argument, quote_for_shell, run_checked};
use warpomp_toolchain::{Cuda, DEFAULT_LLVM, Llvm};

use crate::cache::{self, Entry};

const PTXAS_SCRIPT: &[u8] = include_bytes!("ptxas.sh");
const NVLINK_SCRIPT: &[u8] = include_bytes!("nvlink.sh");
const PARTIAL_LINK_SCRIPT: &[u8] = include_bytes!("partial_link.sh");
/// Stock LTO warns of a module that has another data layout than the compiler's.
const DATA_LAYOUT_OPTION_21: &str =
    "--data-layout=e-p6:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64";
const DEVICE_LINKER: &str = "clang-nvlink-wrapper";

/// The runtime's bitcode for this LLVM version. From 21 on, the archive that clang's device link
/// names is in the same directory.
pub fn unpack_runtime_bitcode(llvm: &Llvm) -> Result<PathBuf> {
    const NAME: &str = "libomptarget-nvptx.bc";
    // An LLVM cannot read the bitcode of a later one.
    let dir = if llvm.major < DEFAULT_LLVM {
        let archive = (llvm.major == 21).then_some("libompdevice.a");
        cache::get_or_create_dir(
            &format!("runtime-{}", llvm.major),
            warpomp_runtime::IR_FOR_LLVM_19,
            &Vec::from_iter([NAME].into_iter().chain(archive)),
            |dir| {
                let run_tool = |name, arguments: &[&str]| {
                    let mut tool = Command::new(llvm.find_tool(name)?);
                    run_checked(tool.current_dir(dir).args(arguments))
                };
                fs::write(dir.join("runtime.ll"), warpomp_runtime::IR_FOR_LLVM_19)?;
                let mut arguments = vec!["runtime.ll", "-o", NAME];
                arguments.extend((llvm.major == 21).then_some(DATA_LAYOUT_OPTION_21));
                run_tool("llvm-as", &arguments)?;
                archive.map_or(Ok(()), |archive| {
                    run_tool("llvm-ar", &["rcsD", archive, NAME])
                })
            },
        )?
    } else {
        let entries = [
            (NAME, Entry::File(warpomp_runtime::BITCODE)),
            ("libompdevice.a", Entry::File(warpomp_runtime::ARCHIVE)),
        ];
        cache::unpack_entries("runtime", &entries)?
    };
    Ok(dir.join(NAME))
}

/// An overlay of the toolkit for the compilers: with the header that they read its version from,
/// a `ptxas` that keeps the PTX in the image, and an `nvlink` that rejects a second runtime.
pub fn create_cuda_overlay(cuda: &Cuda) -> Result<PathBuf> {
    let (major, minor) = cuda.version;
    let header = format!("#define CUDA_VERSION {}\n", major * 1000 + minor * 10);
    let mut entries = vec![match cuda.root.join("include/cuda.h").is_file() {
        true => ("include", Entry::Link(cuda.root.join("include"))),
        false => ("include/cuda.h", Entry::File(header.as_bytes())),
    }];
    for name in ["nvvm", "lib", "lib64"] {
        entries.push((name, Entry::Link(cuda.root.join(name))));
    }
    entries.push(("bin/ptxas", wrap_cuda_tool(cuda, "ptxas", PTXAS_SCRIPT)?));
    if cuda.find_tool("nvlink").is_ok() {
        entries.push(("bin/nvlink", wrap_cuda_tool(cuda, "nvlink", NVLINK_SCRIPT)?));
    }
    for name in ["bin/nvcc", "bin/fatbinary", "bin/cuobjdump", "bin/nvdisasm"] {
        let tool = cuda.root.join(name);
        if tool.is_file() {
            entries.push((name, Entry::create_wrapper_script(&[tool.as_os_str()])?));
        }
    }
    cache::unpack_entries("cuda", &entries)
}

/// `script`, with the path of a CUDA tool in the variable of the same name.
fn wrap_cuda_tool(cuda: &Cuda, tool: &str, script: &[u8]) -> Result<Entry<'static>> {
    let prologue = join_argument(
        &format!("#!/bin/sh\n{tool}="),
        quote_for_shell(&[cuda.find_tool(tool)?])?,
    );
    Ok(Entry::Script([prologue.as_bytes(), b"\n", script].concat()))
}

/// A directory for `-B`, where clang finds a linker wrapper that leaves device code as it is.
pub fn create_partial_linker_dir() -> Result<PathBuf> {
    let script = Entry::Script(PARTIAL_LINK_SCRIPT.into());
    cache::unpack_entries("linker", &[("clang-linker-wrapper", script)])
}

/// A directory for `-B`, where clang finds this program under the name of its device linker.
pub fn create_device_linker_dir(llvm: &Llvm, cuda: &Cuda, cuda_overlay: &Path) -> Result<PathBuf> {
    let script = Entry::create_wrapper_script(&[
        env::current_exe()?.as_os_str(),
        "device-link".as_ref(),
        llvm.prefix.as_os_str(),
        cuda_overlay.as_os_str(),
        cuda.select_ptx_feature(llvm.major).as_ref(),
        "--".as_ref(),
    ])?;
    cache::unpack_entries("linker", &[(DEVICE_LINKER, script)])
}

/// A directory for `-B`, where clang finds its own device linker, wrapped to search `library_dir`
/// first. A `-L` is not enough: clang puts `LIBRARY_PATH` before it, and another runtime may be
/// there.
pub fn create_stock_device_linker_dir(llvm: &Llvm, library_dir: &Path) -> Result<PathBuf> {
    let script = Entry::create_wrapper_script(&[
        llvm.find_tool(DEVICE_LINKER)?.as_os_str(),
        &join_argument("-L", library_dir),
    ])?;
    cache::unpack_entries("linker", &[(DEVICE_LINKER, script)])
}
