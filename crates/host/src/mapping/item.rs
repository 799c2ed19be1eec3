//! A list item of a construct.

use std::fmt::{self, Display};
use std::ops::Range;

use crate::source::Name;

pub const POINTER_BYTES: usize = size_of::<usize>();

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MapType: u64 {
        const TO = 0x1;
        const FROM = 0x2;
        const ALWAYS = 0x4;
        const DELETE = 0x8;
        /// `base` is the address of a pointer, which is attached to the item.
        const POINTER_AND_OBJECT = 0x10;
        const PARAMETER = 0x20;
        /// `use_device_ptr` or `use_device_addr`.
        const RETURN_ADDRESS = 0x40;
        const PRIVATE = 0x80;
        /// `base` is the parameter's value.
        const LITERAL = 0x100;
        const IMPLICIT = 0x200;
        const CLOSE = 0x400;
        const PRESENT = 0x1000;
        const HOLD = 0x2000;
        /// Attaches the pointer or descriptor of `bytes` at `base` to the storage at `begin`.
        const ATTACH = 0x4000;
        /// `begin` is the address of `bytes` strided dimensions.
        const STRIDED = warpomp_abi::flags::STRIDED_MAP_TYPE;
        /// Those dimensions are LLVM 23's, whose lower bounds are in bytes. No compiler sets this bit.
        const BYTE_OFFSETS = 1 << 45;
        /// One more than the index of the enclosing structure's item.
        const MEMBER_OF = 0xffff << 48;

        /// The field at `base` of a lambda refers to the variable at `begin`.
        const LAMBDA_CAPTURE =
            Self::POINTER_AND_OBJECT.bits() | Self::LITERAL.bits() | Self::IMPLICIT.bits();
    }
}

impl MapType {
    pub fn get_parent_index(self) -> Option<usize> {
        ((self.bits() >> 48) as usize).checked_sub(1)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub base: usize,
    pub begin: usize,
    pub bytes: usize,
    pub kind: MapType,
    pub name: Name,
    /// The item's index in the compiler's arrays.
    pub argument_index: u32,
    /// The next item is a member of this one.
    pub has_members: bool,
    /// A mapper's components follow, and are mapped instead of this item.
    pub has_mapper: bool,
}

impl Item {
    pub fn range(&self) -> Range<usize> {
        self.begin..self.begin.saturating_add(self.bytes)
    }

    pub fn has(&self, flags: MapType) -> bool {
        self.kind.intersects(flags)
    }

    /// Whether the item has corresponding storage in the table.
    pub fn is_mapped(&self) -> bool {
        !self.has_mapper && !self.has(MapType::LITERAL | MapType::PRIVATE | MapType::ATTACH)
    }

    /// A member shares the reference count of its structure; a member's pointee has its own.
    pub fn is_counted(&self) -> bool {
        !self.has(MapType::MEMBER_OF) || self.has(MapType::POINTER_AND_OBJECT)
    }
}

impl Display for Item {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            name, bytes, begin, ..
        } = self;
        write!(formatter, "{name} ({bytes} bytes at {begin:#x})")
    }
}

pub fn intersect(first: &Range<usize>, second: &Range<usize>) -> Range<usize> {
    first.start.max(second.start)..first.end.min(second.end)
}
