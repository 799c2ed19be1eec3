//! The tests that run under each LLVM version.

pub mod counters;
pub mod diagnostics;
mod escape_analysis;
mod fixups;
pub mod inputs;
mod lowering;
mod optimizations;
pub mod whole_program;
