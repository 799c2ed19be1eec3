//! The records of a cubin's `.nv.info*` sections, as `cuobjdump -elf` lists them.

use crate::{Error, Result};

/// The block shape that `.maxntid` allows: x, y, z.
pub const MAX_THREADS: u8 = 0x05;
/// The block shape that `.reqntid` demands: x, y, z.
pub const REQUIRED_THREADS: u8 = 0x10;
/// A symbol's index, and the stack bytes of its own frame.
pub const FRAME_SIZE: u8 = 0x11;
/// A kernel's symbol index, and the stack bytes of its deepest call chain.
pub const MIN_STACK_SIZE: u8 = 0x12;
/// A symbol's index, and its registers per thread.
pub const REGISTER_COUNT: u8 = 0x2f;

/// The format of a record whose last two header bytes give the length of a payload.
/// In the other formats they are the value, and nothing follows.
const SIZED: u8 = 4;
const MALFORMED: Error = Error::Malformed("function attributes");

/// One record.
pub struct Attribute<'data> {
    /// The attribute's code, such as [`REGISTER_COUNT`].
    pub kind: u8,
    payload: &'data [u8],
}

impl Attribute<'_> {
    /// The first `N` words of the payload.
    pub fn words<const N: usize>(&self) -> Result<[u32; N]> {
        let words = self
            .payload
            .as_chunks()
            .0
            .first_chunk::<N>()
            .ok_or(MALFORMED)?;
        Ok(words.map(u32::from_le_bytes))
    }
}

/// Splits a section into its records.
pub fn parse(mut section: &[u8]) -> Result<Vec<Attribute<'_>>> {
    let mut attributes = Vec::new();
    while !section.is_empty() {
        let (&[format, kind, low, high], rest) = section.split_first_chunk().ok_or(MALFORMED)?;
        let length = if format == SIZED {
            u16::from_le_bytes([low, high])
        } else {
            0
        };
        let payload;
        (payload, section) = rest.split_at_checked(length.into()).ok_or(MALFORMED)?;
        attributes.push(Attribute { kind, payload });
    }
    Ok(attributes)
}
