//! The structures that clang and flang pass to the host runtime.

use std::ffi::{c_char, c_void};

/// The images of one program or shared library, and the symbols that they define.
#[repr(C)]
pub struct BinaryDescriptor {
    pub image_count: i32,
    pub images: *const DeviceImage,
    pub entries_begin: *const u8,
    pub entries_end: *const u8,
}

#[repr(C)]
pub struct DeviceImage {
    pub begin: *const u8,
    pub end: *const u8,
    entries: [*const u8; 2],
}

/// An offload entry from LLVM 20 on.
#[repr(C)]
pub struct OffloadEntry {
    pub reserved: u64,
    pub version: u16,
    pub language: u16,
    pub flags: u32,
    pub address: usize,
    pub name: *const c_char,
    pub bytes: usize,
    pub data: u64,
    auxiliary: usize,
}

/// An offload entry of LLVM 19.
#[repr(C)]
pub struct OffloadEntry19 {
    pub address: usize,
    pub name: *const c_char,
    pub bytes: usize,
    pub flags: u32,
    pub data: u32,
}

/// A user-defined mapper, which pushes components to `handle`.
pub type Mapper = unsafe extern "C" fn(
    handle: *mut c_void,
    base: usize,
    begin: usize,
    bytes: usize,
    map_type: u64,
    name: *const c_char,
);

/// The parallel arrays that describe a construct's list items. `names` and `mappers` may be null.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MapArrays {
    pub bases: *mut usize,
    pub begins: *const usize,
    pub sizes: *const usize,
    pub types: *const u64,
    pub names: *const *const c_char,
    pub mappers: *const Option<Mapper>,
}

#[repr(C)]
pub struct KernelArguments {
    pub version: u32,
    pub item_count: u32,
    pub arrays: MapArrays,
    pub trip_count: u64,
    flags: u64,
    pub teams: [u32; 3],
    pub threads: [u32; 3],
    pub dynamic_shared_bytes: u32,
}

/// One dimension of a strided `target update`, outermost first. The last describes one element.
#[repr(C)]
pub struct StridedDimension {
    pub lower_bound: usize,
    pub count: usize,
    pub stride_bytes: usize,
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::mem::offset_of;

    #[test]
    fn field_offsets_match_the_compilers() {
        assert_eq!(offset_of!(BinaryDescriptor, entries_end), 24);
        assert_eq!(size_of::<DeviceImage>(), 32);
        assert_eq!(offset_of!(OffloadEntry, data), 40);
        assert_eq!(size_of::<OffloadEntry>(), 56);
        assert_eq!(size_of::<OffloadEntry19>(), 32);
        assert_eq!(offset_of!(KernelArguments, trip_count), 56);
        assert_eq!(offset_of!(KernelArguments, teams), 72);
        assert_eq!(size_of::<KernelArguments>(), 104);
    }
}
