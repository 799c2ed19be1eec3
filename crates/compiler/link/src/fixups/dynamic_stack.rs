//! Stack space whose size is not a constant, for the code generator of LLVM 19 and 20.
//!
//! clang allocates such space for the list of a `depend` clause with an iterator or an object. LLVM 19
//! can neither save nor restore the stack pointer, though PTX has an instruction for each, and both
//! versions write an alignment of 0 for any up to the stack's own 8 bytes.

use crate::analysis::entry_points::get_intrinsic_name;
use anyhow::Result;
use warpomp_llvm::{Function, Module, Opcode};

const MIN_ALIGNMENT: u32 = 16;

/// Runs after the optimizer, which understands only the intrinsics.
pub fn lower_dynamic_stack(module: &Module) -> Result<()> {
    for instruction in module.definitions().flat_map(Function::instructions) {
        if instruction.opcode() == Opcode::ALLOCA && instruction.operand(0).as_integer() != Some(1)
        {
            instruction.set_alignment(instruction.alignment().max(MIN_ALIGNMENT));
        }
        let Some(call) = instruction.as_call() else {
            continue;
        };
        let (template, constraints) = match get_intrinsic_name(call).as_deref() {
            Some("stacksave") => ("stacksave.u64 $0;", "=l,~{memory}"),
            Some("stackrestore") => ("stackrestore.u64 $0;", "l,~{memory}"),
            _ => continue,
        };
        call.set_called_value(call.signature().create_inline_asm(template, constraints));
    }
    Ok(())
}
