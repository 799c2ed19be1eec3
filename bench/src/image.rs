//! Reads the runtime and the resource usage from a program's device image.

use std::path::Path;

use anyhow::{Result, ensure};
use serde::Serialize;
use warpomp_process::capture_stdout;
use warpomp_testkit::Warpomp;

use crate::cases::Variant;

/// Every LLVM device runtime defines this.
const LLVM_RUNTIME_SYMBOL: &str = "__omp_rtl_device_environment";
/// Of the runtimes compared, only LLVM 19's defines this.
const LLVM_19_RUNTIME_SYMBOL: &str = "__omp_rtl_device_memory_pool";

/// The CUDA linker's resource usage for a program's largest kernel.
#[derive(Clone, Debug, Serialize)]
pub struct Resources {
    pub mode: String,
    pub shared_bytes: u64,
    pub stack_bytes: Option<u64>,
}

/// Fails unless the image holds the runtime of `variant`. CUDA's has none.
pub fn verify_runtime(
    warpomp: &Warpomp,
    program: &Path,
    variant: Variant,
) -> Result<Option<Resources>> {
    if variant == Variant::Cuda {
        return Ok(None);
    }
    let inspection = warpomp.inspect(program)?;
    let has_expected_runtime = if variant.is_ours() {
        inspection.require_warpomp_runtime().is_ok()
    } else {
        let ptx = capture_stdout(warpomp.create_command("inspect").arg("--ptx").arg(program))?;
        inspection.runtime == "other"
            && ptx.contains(LLVM_RUNTIME_SYMBOL)
            && ptx.contains(LLVM_19_RUNTIME_SYMBOL) == (variant == Variant::Llvm19)
    };
    ensure!(
        has_expected_runtime,
        "{} does not hold the runtime of \"{}\"; its image reports \"{}\"",
        program.display(),
        variant.title(),
        inspection.runtime
    );
    let largest = inspection
        .kernels
        .into_iter()
        .max_by_key(|kernel| kernel.registers);
    Ok(largest.map(|kernel| Resources {
        mode: kernel.mode,
        shared_bytes: kernel.shared_bytes,
        stack_bytes: kernel.stack_bytes,
    }))
}
