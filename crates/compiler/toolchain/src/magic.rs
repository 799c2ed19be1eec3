//! Identifies a file's format by its magic number.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Whether `file` is LLVM bitcode.
pub fn is_bitcode(file: &Path) -> io::Result<bool> {
    starts_with(file, b"BC\xc0\xde")
}

/// Whether `file` is an ELF file, such as a cubin.
pub fn is_elf(file: &Path) -> io::Result<bool> {
    starts_with(file, b"\x7fELF")
}

fn starts_with(file: &Path, magic: &[u8; 4]) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(file)?.take(4).read_to_end(&mut start)?;
    Ok(start == magic)
}
