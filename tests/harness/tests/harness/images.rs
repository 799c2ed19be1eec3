//! Builds the kernels, with the runtime linked in as clang links it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use warpomp_testkit::{create_command, create_temp_dir, get_repository_root, run_command};
use warpomp_toolchain::{Cuda, DEFAULT_LLVM, Llvm};

/// The architecture of the cubins. The PTX is for the oldest one, so that any driver can compile it.
pub const CUBIN_ARCH: (i32, i32) = (9, 0);

/// Leaves `NAME.ptx` and `NAME.cubin` in `directory` for each source of kernels.
pub fn build_all(directory: &Path) -> Result<()> {
    fs::create_dir_all(directory)?;
    ["abi", "driver"]
        .iter()
        .try_for_each(|source| assemble(&compile(source, warpomp_runtime::BITCODE, directory)?))
}

/// Leaves `SOURCE.ptx` in `directory`, and returns its path.
pub fn compile(source: &str, runtime: &[u8], directory: &Path) -> Result<PathBuf> {
    let dir = create_temp_dir()?;
    let (bitcode, ptx) = (
        dir.path().join("runtime.bc"),
        directory.join(source).with_extension("ptx"),
    );
    fs::write(&bitcode, runtime)?;
    let mut clang = create_command(Llvm::find(DEFAULT_LLVM)?.find_tool("clang")?);
    clang
        .args([
            "--target=nvptx64-nvidia-cuda",
            "-march=sm_75",
            "--cuda-feature=+ptx80",
        ])
        .args([
            "-S",
            "-O2",
            "-gline-tables-only",
            "-Wall",
            "-Werror",
            "-fno-builtin",
        ])
        .arg(format!(
            "--cuda-path={}",
            Cuda::find(None, DEFAULT_LLVM)?.root.display()
        ))
        .args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang"])
        .arg(bitcode)
        .arg(get_repository_root().join(format!("tests/harness/kernels/{source}.c")));
    run_command(clang.arg("-o").arg(&ptx))?.require_success()?;
    Ok(ptx)
}

/// As for a program: through relocatable code, so that `nvlink` works out each kernel's stack.
fn assemble(ptx: &Path) -> Result<()> {
    let (cuda, dir) = (Cuda::find(None, DEFAULT_LLVM)?, create_temp_dir()?);
    let object = dir.path().join("kernels.o");
    let arch = format!("-arch=sm_{}{}", CUBIN_ARCH.0, CUBIN_ARCH.1);
    let mut ptxas = create_command(cuda.find_tool("ptxas")?);
    run_command(
        ptxas
            .args([&arch, "-c", "-lineinfo"])
            .arg(ptx)
            .arg("-o")
            .arg(&object),
    )?
    .require_success()?;
    let mut nvlink = create_command(cuda.find_tool("nvlink")?);
    nvlink
        .arg(&arch)
        .arg(&object)
        .arg("-o")
        .arg(ptx.with_extension("cubin"));
    run_command(&mut nvlink)?.require_success().map(drop)
}
