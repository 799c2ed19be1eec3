//! The program and its libraries, which say what kind of device they were built for.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use memmap2::Mmap;

/// The contents of each file that the process has loaded.
pub fn map_files() -> impl Iterator<Item = Mmap> {
    // SAFETY: the dynamic loader has each file mapped already, and relies on it not changing too.
    let map = |path| unsafe { Mmap::map(&File::open(path).ok()?) }.ok();
    list_paths().into_iter().filter_map(map)
}

fn list_paths() -> Vec<PathBuf> {
    unsafe extern "C" fn add(file: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and the list that it was given below.
        let (name, paths) = unsafe {
            (
                CStr::from_ptr((*file).dlpi_name),
                &mut *paths.cast::<Vec<PathBuf>>(),
            )
        };
        // The program itself has no name.
        let name = if name.is_empty() {
            c"/proc/self/exe"
        } else {
            name
        };
        paths.push(OsStr::from_bytes(name.to_bytes()).into());
        0
    }
    let mut paths: Vec<PathBuf> = Vec::new();
    // SAFETY: `add` expects this type of list, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut paths).cast()) };
    paths
}
