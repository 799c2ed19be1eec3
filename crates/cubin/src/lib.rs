//! Finds the device images in a host program and reads NVIDIA's cubin format.
//!
//! ```no_run
//! use warpomp_cubin::{Cubin, find_device_images};
//!
//! let program = std::fs::read("a.out")?;
//! for image in find_device_images(&program)? {
//!     for kernel in Cubin::parse(image.bytes)?.kernels() {
//!         println!("{} takes {} registers", kernel.name, kernel.registers);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attributes;
mod cubin;
mod occupancy;
mod offload;
mod ptx_unit;
mod requirements;
mod source_map;

pub use cubin::{Cubin, Kernel};
pub use occupancy::{Occupancy, OccupancyLimit, h100, max_block_threads};
pub use offload::{DeviceImage, ImageKind, find_device_images};
pub use ptx_unit::PtxUnit;
pub use requirements::requires_unified_shared_memory;
pub use source_map::{SourceLine, SourceMap};

/// Why a file could not be read. The caller adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The bytes do not begin as an ELF file does.
    #[error("not an ELF file")]
    NotElf,
    /// An ELF file for some other machine.
    #[error("not a CUDA image")]
    NotCubin,
    /// The ELF structure is inconsistent.
    #[error("truncated or malformed ELF file: {0}")]
    Elf(#[from] object::Error),
    /// A line table is inconsistent.
    #[error("malformed line table: {0}")]
    LineTable(#[from] gimli::Error),
    /// The named structure is truncated or has an out-of-range offset.
    #[error("truncated or malformed {0}")]
    Malformed(&'static str),
    /// The offload binary has this unsupported format version.
    #[error("offload binary of version {0}; only versions 1 and 2 (LLVM 19 to 23) are supported")]
    OffloadVersion(u32),
}

/// The result of reading a file.
pub type Result<T> = std::result::Result<T, Error>;

type Elf<'data> = object::read::elf::ElfFile64<'data, object::LittleEndian>;

fn parse_elf(bytes: &[u8]) -> Result<Elf<'_>> {
    if !bytes.starts_with(&object::elf::ELFMAG) {
        return Err(Error::NotElf);
    }
    Ok(Elf::parse(bytes)?)
}
