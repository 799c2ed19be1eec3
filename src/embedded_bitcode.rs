//! The runtime's bitcode, as the build script produced it.

/// Bitcode for LLVM 22 and later.
pub static BITCODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/warpomp.bc"));

/// `libompdevice.a`: an archive of [`BITCODE`], which clang 22's device link requires.
pub static ARCHIVE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libompdevice.a"));

/// The same runtime as textual IR that LLVM 19 to 21 can assemble.
pub static IR_FOR_LLVM_19: &str = include_str!(concat!(env!("OUT_DIR"), "/warpomp-19.ll"));
