//! Memory-maps a user's program or library.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;

/// The bytes of `path`. Only the pages that are accessed are read: debug information is large.
pub fn map_file(path: &Path) -> Result<Mmap> {
    let try_map = || {
        // Opening a named pipe would wait for a writer.
        ensure!(path.metadata()?.is_file(), "it is not a file");
        // SAFETY: as for any tool that maps its input, the file must not change while it is mapped.
        Ok(unsafe { Mmap::map(&File::open(path)?) }?)
    };
    try_map().with_context(|| format!("cannot read {}", path.display()))
}

/// Whether the ELF file `program` leaves `symbol` to a shared library.
pub fn imports_symbol(program: &[u8], symbol: &str) -> bool {
    use object::Object;
    let imports = object::File::parse(program).and_then(|file| file.imports());
    imports.is_ok_and(|imports| {
        imports
            .iter()
            .any(|import| import.name() == symbol.as_bytes())
    })
}
