//! The errors with which a fixup fails the link.

use crate::analysis::origin::{get_source_file, is_optimized};
use anyhow::{Error, Result, anyhow, bail};
use warpomp_llvm::Instruction;

/// The function that holds `instruction`, and its source position as far as it is known.
pub fn describe_location(instruction: Instruction) -> String {
    let function = instruction.function();
    let position = match instruction.get_source_location() {
        Some((file, line)) => Some(format!("{file}:{line}")),
        None => get_source_file(function),
    };
    let position = position
        .map(|position| format!(" ({position})"))
        .unwrap_or_default();
    format!("`{}`{position}", function.name())
}

/// The error of a fixup that found `construct` at `instruction`, but not the IR that it rewrites.
pub fn report_unrecognized(instruction: Instruction, construct: &str) -> Error {
    anyhow!(
        "cannot fix up {construct} in {}: the compiler generated IR that this version of warpomp does not recognize",
        describe_location(instruction)
    )
}

/// The error for an object in which LLVM has already optimized `construct` at `instruction`.
pub fn report_optimized(instruction: Instruction, construct: &str) -> Error {
    anyhow!(
        "cannot fix up {construct} in {}: its object was optimized before the link. Compile it with \
         `warpomp cc`, `c++` or `fc`, or with `warpomp flags` without --link-step=false",
        describe_location(instruction)
    )
}

/// Fails if the function of `instruction`, which belongs to `construct`, is already optimized.
pub fn require_unoptimized(instruction: Instruction, construct: &str) -> Result<()> {
    if is_optimized(instruction.function()) {
        bail!(report_optimized(instruction, construct));
    }
    Ok(())
}
