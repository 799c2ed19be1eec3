//! Finds clang, LLVM's tools and the CUDA tools.
//!
//! The user's own installations come first, then what `scripts/setup.sh` left in [`get_data_dir`].
//! Each error says what is missing and the command that installs it.

mod cuda;
mod llvm;
pub mod magic;

use std::env;
use std::hash::Hash;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use cuda::{Cuda, LIBDEVICE};
pub use llvm::{
    DEFAULT_LLVM, HostOpenMp, LIBOMP, LIBOMPTARGET, Llvm, SUPPORTED_FLANG, SUPPORTED_LLVM,
    TESTED_LLVM,
};

/// Where set-up puts what it downloads: `${XDG_DATA_HOME:-~/.local/share}/warpomp`.
pub fn get_data_dir() -> PathBuf {
    let get_default = || env::home_dir().unwrap_or_default().join(".local/share");
    get_env_path("XDG_DATA_HOME")
        .unwrap_or_else(get_default)
        .join("warpomp")
}

/// The bitcode of LLVM's own device runtime, for comparisons.
pub fn find_baseline_runtime(llvm_major: u32, arch: &str) -> Result<PathBuf> {
    let name = match llvm_major {
        19 => format!("libomptarget-nvptx-{arch}.bc"),
        _ => "libomptarget-nvptx.bc".to_owned(),
    };
    let file = get_data_dir().join(format!("baselines/llvm-{llvm_major}/{name}"));
    ensure!(
        file.is_file(),
        "{} is missing: run `warpomp setup baselines`",
        file.display()
    );
    Ok(file)
}

/// The path in an environment variable, unless that is unset or empty.
pub fn get_env_path(variable: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// A value that differs for another file, and changes when `file` is upgraded: its path, size and
/// modification time.
pub fn get_file_version(file: &Path) -> Result<impl Hash + use<>> {
    let describe_error = || format!("cannot read {}", file.display());
    let metadata = file.metadata().with_context(describe_error)?;
    Ok((file.to_owned(), metadata.len(), metadata.modified()?))
}

/// Every file called `name` on `PATH`, in order.
pub fn find_on_path(name: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let path = env::var_os("PATH").unwrap_or_default();
    let candidates: Vec<_> = env::split_paths(&path).map(|dir| dir.join(name)).collect();
    candidates.into_iter().filter(|file| file.is_file())
}

/// The installation that holds `PREFIX/bin/tool`, through any symbolic links.
fn get_install_prefix(tool: PathBuf) -> Option<PathBuf> {
    Some(tool.canonicalize().ok()?.parent()?.parent()?.to_owned())
}
