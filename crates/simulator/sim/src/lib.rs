//! Runs PTX on a CPU, a warp at a time, and reports races, hangs and invalid accesses.

mod alu;
mod check;
mod code;
mod device;
mod device_state;
mod diagnostic;
mod exec;
mod lanes;
mod launch;
mod load;
mod memory;
mod modifiers;
mod module;
mod observer;
mod program;
mod use_analysis;

pub use device::Device;
pub use diagnostic::{Diagnostic, DiagnosticKind, Location, ThreadSet};
pub use launch::{Counters, Launch, Progress};
pub use load::LoadError;
pub use memory::{MemoryError, MemoryRange, PageableMemory};
pub use module::{Kernel, Module};
pub use observer::{Access, AtomicKind, Class, Observer, Order, Scope, Step, WarpId};
pub use program::Param;
pub use warpomp_abi::limits::MAX_STACK_BYTES;

/// What `%nsmid` reads: an H100's count.
pub const MULTIPROCESSORS: u32 = 132;

/// How many devices can have address ranges of their own.
pub const MAX_DEVICES: u32 = 16;
