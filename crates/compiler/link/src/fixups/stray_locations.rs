//! Removes the source locations from functions that have no debug information.
//!
//! clang 20 and 21 can give a reduction's callbacks locations in the function that has the reduction.
//! Once a callback is inlined into another function, that IR is invalid.

use anyhow::Result;
use warpomp_llvm::{Function, Instruction, Module};

pub fn remove_stray_locations(module: &Module) -> Result<()> {
    module
        .definitions()
        .filter(|function| !function.has_debug_info())
        .flat_map(Function::instructions)
        .for_each(Instruction::clear_source_location);
    Ok(())
}
