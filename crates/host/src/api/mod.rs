//! The C functions, which decode their arguments. Each has the contract that the OpenMP
//! specification, or the code that clang generates, gives it.

pub mod async_routines;
pub mod constructs;
pub mod device_routines;
pub mod interop;
pub mod items;
pub mod memory_routines;
pub mod pinning;
