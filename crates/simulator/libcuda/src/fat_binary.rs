//! Fat binaries: the containers in which nvcc and clang's CUDA mode put cubins and PTX.
//!
//! NVIDIA does not document the format. The offsets are those that `fatbinary` 12 and 13 write.

use std::io::Read;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};
use ruzstd::decoding::StreamingDecoder;

pub const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
/// The magic number, a version, the size of the header and the size of the entries.
pub const HEADER_BYTES: usize = 16;
pub const KIND_PTX: usize = 1;
pub const KIND_CUBIN: usize = 2;

const MIN_ENTRY_HEADER_BYTES: usize = 64;
const FLAG_LZ4: usize = 0x2000;
const FLAG_ZSTD: usize = 0x8000;

/// One image of a fat binary.
pub struct Entry<'a> {
    pub kind: usize,
    /// 90 for sm_90 and for compute_90.
    pub arch: u32,
    header: &'a [u8],
    payload: &'a [u8],
}

/// The little-endian integer of `width` bytes at `offset`.
fn read_integer(bytes: &[u8], offset: usize, width: usize) -> Option<usize> {
    let digits = bytes.get(offset..offset + width)?.iter().rev();
    Some(digits.fold(0, |value, &digit| value << 8 | usize::from(digit)))
}

/// The length of the fat binary that begins with `header`.
pub fn read_length(header: &[u8]) -> Option<usize> {
    header.starts_with(&MAGIC).then_some(())?;
    read_integer(header, 8, 8)?.checked_add(HEADER_BYTES)
}

/// `None` if `binary` is malformed.
pub fn list_entries(binary: &[u8]) -> Option<Vec<Entry<'_>>> {
    let mut rest = binary.get(HEADER_BYTES..read_length(binary)?)?;
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let header_bytes =
            read_integer(rest, 4, 4).filter(|&bytes| bytes >= MIN_ENTRY_HEADER_BYTES)?;
        let (header, payload);
        (header, rest) = rest.split_at_checked(header_bytes)?;
        (payload, rest) = rest.split_at_checked(read_integer(header, 8, 8)?)?;
        entries.push(Entry {
            kind: read_integer(header, 0, 2)?,
            arch: read_integer(header, 28, 4)? as u32,
            header,
            payload,
        });
    }
    Some(entries)
}

impl Entry<'_> {
    /// The image. `None` if its compressed data is malformed.
    pub fn decompress(&self) -> Option<Vec<u8>> {
        let flags = read_integer(self.header, 40, 8)?;
        if flags & (FLAG_LZ4 | FLAG_ZSTD) == 0 {
            return Some(self.payload.to_vec());
        }
        let compressed = self.payload.get(..read_integer(self.header, 16, 4)?)?;
        if flags & FLAG_LZ4 != 0 {
            return lz4_flex::block::decompress(compressed, read_integer(self.header, 56, 4)?).ok();
        }
        let mut image = Vec::new();
        StreamingDecoder::new(compressed)
            .ok()?
            .read_to_end(&mut image)
            .ok()?;
        Some(image)
    }
}

/// The architecture of each cubin in the fat binaries of a program or library.
pub fn list_cubin_architectures(host_file: &[u8]) -> Option<Vec<u32>> {
    let elf = ElfFile64::<LittleEndian>::parse(host_file).ok()?;
    let mut rest = elf.section_by_name(".nv_fatbin")?.data().ok()?;
    let mut architectures = Vec::new();
    // The host linker pads between the fat binaries that it joins.
    while let Some(start) = rest.iter().position(|&byte| byte != 0) {
        let binary;
        (binary, rest) = rest[start..].split_at_checked(read_length(&rest[start..])?)?;
        let cubins = list_entries(binary)?
            .into_iter()
            .filter(|entry| entry.kind == KIND_CUBIN);
        architectures.extend(cubins.map(|entry| entry.arch));
    }
    Some(architectures)
}
