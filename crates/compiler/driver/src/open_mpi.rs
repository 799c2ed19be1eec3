//! Makes the `mpif.h` of an Open MPI that gfortran built acceptable to flang.
//!
//! It declares `MPI_Sizeof` for `REAL128`. A flang without that kind takes it for the default one,
//! and then rejects the generic interface as ambiguous.

use std::fs;
use std::path::{self, PathBuf};

use anyhow::Result;

use crate::cache::{self, Entry};

const MAIN_HEADER: &str = "mpif.h";
const SIZEOF_HEADER: &str = "mpif-sizeof.h";

/// An include directory that must precede `include_dirs`, if their first `mpif.h` is Open MPI's.
pub fn create_header_overlay(include_dirs: &[PathBuf]) -> Result<Option<PathBuf>> {
    let dir = include_dirs
        .iter()
        .find(|dir| dir.join(MAIN_HEADER).is_file());
    let Some(dir) = dir.filter(|dir| dir.join(SIZEOF_HEADER).is_file()) else {
        return Ok(None);
    };
    let header = remove_real128_interfaces(&fs::read_to_string(dir.join(SIZEOF_HEADER))?);
    // flang looks for an included file beside the file that includes it first.
    let entries = [
        (
            MAIN_HEADER,
            Entry::Link(path::absolute(dir.join(MAIN_HEADER))?),
        ),
        (SIZEOF_HEADER, Entry::File(header.as_bytes())),
    ];
    cache::unpack_entries("open-mpi", &entries).map(Some)
}

fn remove_real128_interfaces(header: &str) -> String {
    let (mut kept, mut pending) = (String::new(), String::new());
    for line in header.split_inclusive('\n') {
        let statement = line.trim_start();
        if statement.starts_with("SUBROUTINE") {
            kept.extend(pending.drain(..));
        }
        pending += line;
        if statement.starts_with("END SUBROUTINE") && pending.contains("REAL128") {
            pending.clear();
        }
    }
    kept + &pending
}
