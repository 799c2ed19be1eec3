//! What the harness and the calibration share: a device, and export for a node without compilers.
//!
//! Each test starts itself again under `warpomp run`, which puts the GPU behind `libcuda.so` if
//! there is one, and the simulator if not.

mod gpu;

use std::path::PathBuf;
use std::{env, fs};

use anyhow::Result;

pub use gpu::{Buffer, Gpu, Module};

/// If `WARPOMP_EXPORT` names a directory, copies this executable there as `name`, and returns the
/// directory. The caller then adds its files, and runs nothing.
pub fn export_as(name: &str) -> Result<Option<PathBuf>> {
    let Some(directory) = warpomp_toolchain::get_env_path("WARPOMP_EXPORT") else {
        return Ok(None);
    };
    fs::create_dir_all(&directory)?;
    fs::copy(env::current_exe()?, directory.join(name))?;
    Ok(Some(directory))
}
