//! GPU architectures: which to build for, and which are rejected.

use anyhow::{Context, Result, ensure};

use crate::gpu;

const DEFAULT_ARCH: &str = "sm_90";
const MIN_SM_VERSION: u32 = 75;

/// The `requested` architectures, else the local GPU's, else the default.
pub fn select_archs(requested: &[String]) -> Result<Vec<String>> {
    let mut archs = Vec::new();
    for arch in requested {
        archs.push(match arch.as_str() {
            "native" => {
                gpu::find_gpu()
                    .context("--offload-arch=native needs a GPU")?
                    .arch
            }
            _ => arch.clone(),
        });
    }
    if archs.is_empty() {
        archs.push(gpu::find_gpu().map_or(DEFAULT_ARCH.to_owned(), |gpu| gpu.arch));
    }
    archs
        .iter()
        .try_for_each(|arch| require_supported_arch(arch))?;
    Ok(archs)
}

/// Fails unless `arch`, such as `sm_90`, is one that the runtime supports.
pub fn require_supported_arch(arch: &str) -> Result<()> {
    let sm_version = arch
        .strip_prefix("sm_")
        .and_then(|rest| rest.trim_end_matches(['a', 'f']).parse::<u32>().ok());
    ensure!(
        sm_version.is_some_and(|sm_version| sm_version >= MIN_SM_VERSION),
        "the architecture {arch} is not supported: warpomp needs an NVIDIA GPU of sm_{MIN_SM_VERSION} or later"
    );
    Ok(())
}
