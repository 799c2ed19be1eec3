//! What a host file's `requires` directives ask of the device.

use object::{Object, ObjectSection};

use crate::{Result, parse_elf};

/// The flags of an offload entry whose data are requirements.
const REQUIREMENTS: u32 = 0x10;
const UNIFIED_SHARED_MEMORY: u32 = 0x8;

/// A section of offload entries, and where an entry's fields are, in 32-bit words.
struct EntryLayout {
    section: &'static str,
    entry_words: usize,
    flags: usize,
    data: usize,
}

const LLVM_19: EntryLayout = EntryLayout {
    section: "omp_offloading_entries",
    entry_words: 8,
    flags: 6,
    data: 7,
};

const LLVM_22: EntryLayout = EntryLayout {
    section: "llvm_offload_entries",
    entry_words: 14,
    flags: 3,
    data: 10,
};

/// LLVM 20 has the new entries in the old section. Read with the other's layout, neither has the flag
/// and a requirement in one entry.
const LLVM_20: EntryLayout = EntryLayout {
    section: LLVM_19.section,
    ..LLVM_22
};

/// Whether the kernels of a program or shared library may use any of the host's memory.
pub fn requires_unified_shared_memory(host_file: &[u8]) -> Result<bool> {
    let elf = parse_elf(host_file)?;
    for table in [LLVM_19, LLVM_20, LLVM_22] {
        let Some(section) = elf.section_by_name(table.section) else {
            continue;
        };
        let requires = |entry: &[[u8; 4]]| {
            u32::from_le_bytes(entry[table.flags]) == REQUIREMENTS
                && u32::from_le_bytes(entry[table.data]) & UNIFIED_SHARED_MEMORY != 0
        };
        let (words, _) = section.data()?.as_chunks();
        if words.chunks_exact(table.entry_words).any(requires) {
            return Ok(true);
        }
    }
    Ok(false)
}
