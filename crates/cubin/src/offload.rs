//! LLVM's offload binaries: the containers in which a host file carries device code.

use std::ffi::CStr;

use object::{LittleEndian as LE, Object, ObjectSection, Pod, ReadRef, U16, U32, U64};

use crate::{Error, Result, parse_elf};

const MAGIC: [u8; 4] = [0x10, 0xff, 0x10, 0xad];
const SECTION_PREFIX: &[u8] = b".llvm.offloading";
const MALFORMED: Error = Error::Malformed("offload binary");

/// One piece of device code in a host file.
#[derive(Clone, Copy, Debug)]
pub struct DeviceImage<'data> {
    /// What `bytes` holds.
    pub kind: ImageKind,
    /// The target triple, such as `nvptx64-nvidia-cuda`.
    pub triple: &'data str,
    /// The architecture, such as `sm_90`.
    pub arch: &'data str,
    /// The image itself.
    pub bytes: &'data [u8],
}

/// The form that a device image is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    /// Machine code for an NVIDIA GPU, for [`Cubin::parse`](crate::Cubin::parse).
    Cubin,
    /// LLVM bitcode that has not been through the device link, as in an object built for LTO.
    Bitcode,
    /// Anything else, such as code for another vendor's device.
    Other,
}

/// The device images of a program, shared library or object, in file order. There may be none.
pub fn find_device_images(host_file: &[u8]) -> Result<Vec<DeviceImage<'_>>> {
    let mut images = Vec::new();
    for section in parse_elf(host_file)?.sections() {
        if !section.name_bytes()?.starts_with(SECTION_PREFIX) {
            continue;
        }
        let mut rest = section.data()?;
        // The host linker pads between the binaries that it joins.
        while let Some(start) = rest.iter().position(|&byte| byte != 0) {
            let binary;
            (binary, rest) = split_binary(&rest[start..])?;
            images.extend(read_images(binary).ok_or(MALFORMED)?);
        }
    }
    Ok(images)
}

/// The start of a binary. All offsets count from here.
#[derive(Clone, Copy)]
#[repr(C)]
struct Header {
    magic: [u8; 4],
    version: U32<LE>,
    size: U64<LE>,
    entry_offset: U64<LE>,
    /// In version 1, the size of the only entry.
    entry_count: U64<LE>,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Entry {
    image_kind: U16<LE>,
    offload_kind: U16<LE>,
    flags: U32<LE>,
    properties_offset: U64<LE>,
    property_count: U64<LE>,
    image_offset: U64<LE>,
    image_size: U64<LE>,
}

// SAFETY: `repr(C)`, made of plain integers, and without padding.
unsafe impl Pod for Header {}
// SAFETY: as for `Header`.
unsafe impl Pod for Entry {}

/// Splits the first binary from those that follow it.
fn split_binary(bytes: &[u8]) -> Result<(&[u8], &[u8])> {
    let header: &Header = bytes.read_at(0).map_err(|()| MALFORMED)?;
    let size = header.size.get(LE) as usize;
    if header.magic != MAGIC || size < size_of::<Header>() {
        return Err(MALFORMED);
    }
    match header.version.get(LE) {
        1 | 2 => bytes.split_at_checked(size).ok_or(MALFORMED),
        version => Err(Error::OffloadVersion(version)),
    }
}

fn read_images(binary: &[u8]) -> Option<Vec<DeviceImage<'_>>> {
    let header: &Header = binary.read_at(0).ok()?;
    // A property has the offsets of its key and its value, and from version 2 on the value's size.
    let (entry_count, property_words) = match header.version.get(LE) {
        1 => (1, 2),
        _ => (header.entry_count.get(LE) as usize, 3),
    };
    let entries: &[Entry] = binary
        .read_slice_at(header.entry_offset.get(LE), entry_count)
        .ok()?;
    let read_entry = |entry| read_image(binary, entry, property_words);
    entries.iter().map(read_entry).collect()
}

fn read_image<'data>(
    binary: &'data [u8],
    entry: &Entry,
    property_words: usize,
) -> Option<DeviceImage<'data>> {
    let word_count = (entry.property_count.get(LE) as usize).checked_mul(property_words)?;
    let words: &[U64<LE>] = binary
        .read_slice_at(entry.properties_offset.get(LE), word_count)
        .ok()?;
    let at = |offset: U64<LE>| binary.get(offset.get(LE) as usize..);
    let property = |name: &CStr| {
        let is_named = |key| at(key).is_some_and(|key| key.starts_with(name.to_bytes_with_nul()));
        match words
            .chunks(property_words)
            .find(|property| is_named(property[0]))
        {
            Some(property) => CStr::from_bytes_until_nul(at(property[1])?)
                .ok()?
                .to_str()
                .ok(),
            None => Some(""),
        }
    };
    let triple = property(c"triple")?;
    let bytes = binary
        .read_bytes_at(entry.image_offset.get(LE), entry.image_size.get(LE))
        .ok()?;
    // The entry's own kind is taken from a file extension, so the image's magic number is more
    // reliable.
    let kind = if triple.starts_with("nvptx") && bytes.starts_with(&object::elf::ELFMAG) {
        ImageKind::Cubin
    } else if bytes.starts_with(b"BC\xc0\xde") {
        ImageKind::Bitcode
    } else {
        ImageKind::Other
    };
    Some(DeviceImage {
        kind,
        triple,
        arch: property(c"arch")?,
        bytes,
    })
}
