//! Makes the CUDA toolkit's headers and libraries available, as NVIDIA's compilers do.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use warpomp_process::join_argument;
use warpomp_toolchain::Cuda;

use crate::cache::{self, Entry};

/// In a conda environment `include` and `lib` hold every package's files, and the toolkit's are here.
const TARGET_DIR: &str = "targets/x86_64-linux";

/// The flag that makes clang search the toolkit's headers after all others.
pub fn get_include_flag(cuda: &Cuda) -> Option<OsString> {
    let dir = find_dir(cuda, &["include"])?;
    Some(join_argument("-idirafter", dir))
}

/// The linker flags for those of `libraries`, named as after `-l`, that the toolkit has. They follow
/// the user's arguments, so a directory that those name is searched first.
pub fn get_link_flags(cuda: &Cuda, libraries: &[String]) -> Result<Vec<OsString>> {
    let Some(dir) = find_dir(cuda, &["lib64", "lib"]) else {
        return Ok(Vec::new());
    };
    let mut file_names = Vec::new();
    for entry in fs::read_dir(&dir)? {
        file_names.extend(entry?.file_name().into_string());
    }
    file_names.sort();
    // NVIDIA's wheels have only versioned names such as libcudart.so.13, which `-l` does not find.
    let mut links = BTreeMap::new();
    for library in libraries {
        for link_name in [format!("lib{library}.so"), format!("lib{library}.a")] {
            if let Some(file_name) = file_names.iter().find(|name| name.starts_with(&link_name)) {
                links.insert(link_name, dir.join(file_name));
            }
        }
    }
    if links.is_empty() {
        return Ok(Vec::new());
    }
    let entries = Vec::from_iter(
        links
            .iter()
            .map(|(name, file)| (name.as_str(), Entry::Link(file.clone()))),
    );
    let link_dir = cache::unpack_entries("cuda-lib", &entries)?;
    Ok(vec![
        join_argument("-L", link_dir),
        "-Xlinker".into(),
        join_argument("-rpath=", dir),
    ])
}

/// The first of the toolkit's subdirectories `names` that exists. A toolkit that is installed in
/// `/usr` has its files where the compiler looks already.
fn find_dir(cuda: &Cuda, names: &[&str]) -> Option<PathBuf> {
    let roots = [cuda.root.join(TARGET_DIR), cuda.root.clone()];
    let mut dirs = roots
        .iter()
        .flat_map(|root| names.iter().map(|name| root.join(name)));
    dirs.find(|dir| dir.is_dir() && cuda.root != Path::new("/usr"))
}
