//! The device images that the program and its libraries have registered.

use std::ffi::CStr;
use std::slice;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use warpomp_cubin::Cubin;

use crate::error::{Error, Result};
use crate::layout::{BinaryDescriptor, OffloadEntry, OffloadEntry19};

const LANGUAGE_OPENMP: u16 = 1;
const FLAG_INDIRECT: u32 = 0x8;
const FLAG_REQUIREMENTS: u32 = 0x10;
const FLAG_INDIRECT_VTABLE: u32 = 0x20;
const REQUIRES_UNIFIED_SHARED_MEMORY: u64 = 0x8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SymbolKind {
    Kernel,
    Variable,
    /// The device symbol holds the function's device address.
    IndirectFunction,
    /// The device symbol holds the table's device address.
    IndirectVtable,
}

pub struct Symbol {
    pub kind: SymbolKind,
    pub name: &'static CStr,
    pub host_address: usize,
    pub bytes: usize,
}

/// A program or shared library. It has one image for each architecture.
pub struct Binary {
    images: Vec<&'static [u8]>,
    pub symbols: Vec<Symbol>,
}

static BINARIES: Mutex<Vec<&'static Binary>> = Mutex::new(Vec::new());
static BINARY_COUNT: AtomicUsize = AtomicUsize::new(0);
static IS_UNIFIED: AtomicBool = AtomicBool::new(false);

/// Whether any binary has `requires unified_shared_memory`.
pub fn requires_unified_memory() -> bool {
    IS_UNIFIED.load(Relaxed)
}

/// The binary that was registered at `index`.
#[inline]
pub fn get_binary(index: usize) -> Option<&'static Binary> {
    (index < BINARY_COUNT.load(Acquire)).then(|| BINARIES.lock().unwrap()[index])
}

/// # Safety
/// `descriptor` must be from clang-linker-wrapper, in an object that is never unloaded.
pub unsafe fn register_binary(descriptor: &'static BinaryDescriptor) -> &'static Binary {
    // SAFETY: the caller guarantees that the descriptor's arrays are valid.
    let binary = unsafe {
        let images = match descriptor.image_count {
            0 => &[],
            count => slice::from_raw_parts(descriptor.images, count as usize),
        };
        let images = images.iter().map(|image| get_slice(image.begin, image.end));
        Binary {
            images: images.collect(),
            symbols: read_symbols(descriptor.entries_begin, descriptor.entries_end),
        }
    };
    let mut binaries = BINARIES.lock().unwrap();
    let binary = Box::leak(Box::new(binary));
    binaries.push(binary);
    BINARY_COUNT.store(binaries.len(), Release);
    binary
}

/// The symbol of the kernel of the region that the host address `region` identifies.
pub fn find_kernel_symbol(region: usize) -> Option<&'static str> {
    let mut symbols = (0..)
        .map_while(get_binary)
        .flat_map(|binary| &binary.symbols);
    let symbol = symbols.find(|symbol| symbol.host_address == region)?;
    symbol.name.to_str().ok()
}

/// # Safety
/// The range must be empty, or a static array of `T`.
unsafe fn get_slice<T>(begin: *const u8, end: *const u8) -> &'static [T] {
    match (end as usize - begin as usize) / size_of::<T>() {
        0 => &[],
        // SAFETY: the caller guarantees the array.
        count => unsafe { slice::from_raw_parts(begin.cast(), count) },
    }
}

/// # Safety
/// The range must be a section of offload entries.
unsafe fn read_symbols(begin: *const u8, end: *const u8) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    let mut add_entry = |host_address, name, bytes, flags, data: u64| {
        if flags & FLAG_REQUIREMENTS != 0 {
            IS_UNIFIED.fetch_or(data & REQUIRES_UNIFIED_SHARED_MEMORY != 0, Relaxed);
        } else if host_address != 0 {
            let kind = match bytes {
                0 => SymbolKind::Kernel,
                _ if flags & FLAG_INDIRECT_VTABLE != 0 => SymbolKind::IndirectVtable,
                _ if flags & FLAG_INDIRECT != 0 => SymbolKind::IndirectFunction,
                _ => SymbolKind::Variable,
            };
            symbols.push(Symbol {
                kind,
                // SAFETY: an entry's name is a static C string.
                name: unsafe { CStr::from_ptr(name) },
                host_address,
                bytes,
            });
        }
    };
    // SAFETY: the caller guarantees the range. Both layouts are plain data.
    let (entries, entries_19) = unsafe {
        (
            get_slice::<OffloadEntry>(begin, end),
            get_slice::<OffloadEntry19>(begin, end),
        )
    };
    // LLVM 19 has an address in `reserved`, and the name's address in the next fields.
    let is_current =
        |entry: &OffloadEntry| entry.reserved == 0 && entry.version == 1 && entry.language <= 8;
    if entries.first().is_some_and(is_current) {
        for entry in entries
            .iter()
            .filter(|entry| entry.language == LANGUAGE_OPENMP)
        {
            add_entry(
                entry.address,
                entry.name,
                entry.bytes,
                entry.flags,
                entry.data,
            );
        }
    } else {
        for entry in entries_19 {
            add_entry(
                entry.address,
                entry.name,
                entry.bytes,
                entry.flags,
                entry.data.into(),
            );
        }
    }
    symbols
}

impl Binary {
    /// The best image for a GPU of architecture `arch`, which is 90 for sm_90.
    pub fn select_image(&self, arch: u32) -> Result<(&'static [u8], Cubin<'static>)> {
        let parse = |&bytes| Some((bytes, Cubin::parse(bytes).ok()?));
        let cubins: Vec<_> = self.images.iter().filter_map(parse).collect();
        let built_for: Vec<_> = cubins
            .iter()
            .map(|(_, cubin)| format!("sm_{}", cubin.arch()))
            .collect();
        let compatible = cubins
            .into_iter()
            .filter(|(_, cubin)| cubin.arch() / 10 == arch / 10 && cubin.arch() <= arch);
        compatible
            .max_by_key(|(_, cubin)| cubin.arch())
            .ok_or_else(|| {
                let built_for = if built_for.is_empty() {
                    "no NVIDIA GPU".into()
                } else {
                    built_for.join(", ")
                };
                Error::new(format_args!(
                    "the device code was built for {built_for}, but the GPU is sm_{arch}; \
                 rebuild with --offload-arch=sm_{arch}"
                ))
            })
    }
}
