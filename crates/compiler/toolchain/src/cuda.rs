//! The parts of a CUDA toolkit that a build needs: `ptxas`, `nvlink` and libdevice.

use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use warpomp_process::capture_output;

use crate::{find_on_path, get_data_dir, get_env_path, get_install_prefix};

/// Where a toolkit keeps NVIDIA's maths library.
pub const LIBDEVICE: &str = "nvvm/libdevice/libdevice.10.bc";

/// A CUDA toolkit, complete or partial.
#[derive(Clone, Debug)]
pub struct Cuda {
    /// The directory above `bin` and `nvvm`.
    pub root: PathBuf,
    /// Major and minor version.
    pub version: (u32, u32),
}

impl Cuda {
    /// The toolkit at `explicit_root`. Without one, the first that is compatible with this LLVM
    /// version among `CUDA_HOME`, `CUDA_PATH`, `ptxas` on `PATH`, `/usr/local/cuda` and set-up's
    /// own.
    pub fn find(explicit_root: Option<&Path>, llvm_major: u32) -> Result<Self> {
        if let Some(root) = explicit_root {
            return Self::from_root(root, llvm_major);
        }
        let configured_roots: Vec<_> = ["CUDA_HOME", "CUDA_PATH"]
            .into_iter()
            .filter_map(get_env_path)
            .collect();
        let default_roots = find_on_path("ptxas").filter_map(get_install_prefix).chain([
            "/usr/local/cuda".into(),
            get_data_dir().join("cuda-13"),
            get_data_dir().join("cuda-12"),
        ]);
        let mut rejection_reasons = String::new();
        for root in configured_roots.iter().cloned().chain(default_roots) {
            match Self::from_root(&root, llvm_major) {
                Ok(cuda) => return Ok(cuda),
                Err(reason) if root.exists() || configured_roots.contains(&root) => {
                    rejection_reasons += &format!(" ({reason})");
                }
                Err(_) => {}
            }
        }
        let setup_part = if llvm_major == 19 { "llvm19" } else { "cuda" };
        anyhow::bail!(
            "found no usable CUDA tools{rejection_reasons}: set CUDA_HOME, or run `warpomp setup {setup_part}`"
        )
    }

    fn from_root(root: &Path, llvm_major: u32) -> Result<Self> {
        let name = root.display();
        for file in ["bin/ptxas", LIBDEVICE] {
            ensure!(root.join(file).is_file(), "{name} has no {file}");
        }
        let banner = capture_output(Command::new(root.join("bin/ptxas")).arg("--version"))?;
        let version @ (major, minor) = parse_release(&String::from_utf8_lossy(&banner.stdout))
            .with_context(|| format!("{name}/bin/ptxas --version prints no release number"))?;
        ensure!(
            major >= 12,
            "{name} is CUDA {major}.{minor}, and warpomp needs 12 or later"
        );
        ensure!(
            llvm_major != 19 || major == 12,
            "{name} is CUDA {major}.{minor}, whose images LLVM 19 cannot load"
        );
        Ok(Self {
            root: path::absolute(root)?,
            version,
        })
    }

    /// A program of this toolkit, such as `ptxas` or `nvlink`.
    pub fn find_tool(&self, name: &str) -> Result<PathBuf> {
        let tool = self.root.join("bin").join(name);
        ensure!(
            tool.is_file(),
            "{} is missing: set CUDA_HOME to a complete CUDA {} toolkit",
            tool.display(),
            self.version.0
        );
        Ok(tool)
    }

    /// NVIDIA's maths library, as bitcode.
    pub fn libdevice(&self) -> PathBuf {
        self.root.join(LIBDEVICE)
    }

    /// The newest PTX version that both this `ptxas` and that LLVM support, such as `+ptx85`.
    pub fn select_ptx_feature(&self, llvm_major: u32) -> String {
        let ptxas_version = match self.version {
            (12, minor @ 0..=5) => 80 + minor,
            (12, 6 | 7) => 85,
            (12, 8) => 87,
            _ => 88,
        };
        let llvm_version = match llvm_major {
            19 => 85,
            20 => 87,
            _ => 88,
        };
        format!("+ptx{}", ptxas_version.min(llvm_version))
    }
}

/// The version in a banner such as "Cuda compilation tools, release 12.9, V12.9.86".
fn parse_release(banner: &str) -> Option<(u32, u32)> {
    let (number, _) = banner.split_once("release ")?.1.split_once(',')?;
    let (major, minor) = number.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_release_from_a_banner() {
        let banner = "ptxas: NVIDIA (R)\nCuda compilation tools, release 12.9, V12.9.86\n";
        assert_eq!(parse_release(banner), Some((12, 9)));
        assert_eq!(parse_release("release notes, anyone?"), None);
    }

    #[test]
    fn ptx_version_is_supported_by_ptxas_and_llvm() {
        let select_feature = |version, llvm| {
            let root = PathBuf::new();
            Cuda { root, version }.select_ptx_feature(llvm)
        };
        assert_eq!(select_feature((12, 2), 22), "+ptx82");
        assert_eq!(select_feature((12, 9), 19), "+ptx85");
        assert_eq!(select_feature((13, 0), 22), "+ptx88");
    }
}
