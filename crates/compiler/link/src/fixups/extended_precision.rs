//! Rejects arithmetic on reals wider than `double`, for which the code generator has no instructions
//! and no library. It runs after the optimizer, which folds most uses in the C++ library.

use crate::diagnostic::describe_location;
use anyhow::{Result, bail};
use warpomp_llvm::{Function, Instruction, Module, Opcode, TypeKind, Value};

pub fn is_extended(value: Value) -> bool {
    matches!(value.ty().kind(), TypeKind::X86_FP80 | TypeKind::FP128)
}

fn is_extended_arithmetic(instruction: Instruction) -> bool {
    let only_copies = match instruction.as_call() {
        Some(call) => !call.callee().is_some_and(Function::is_intrinsic),
        None => matches!(
            instruction.opcode(),
            Opcode::LOAD
                | Opcode::STORE
                | Opcode::PHI
                | Opcode::SELECT
                | Opcode::BITCAST
                | Opcode::RET
                | Opcode::EXTRACT_VALUE
                | Opcode::INSERT_VALUE
        ),
    };
    !only_copies && (is_extended(*instruction) || instruction.operands().any(is_extended))
}

pub fn reject_extended_precision(module: &Module) -> Result<()> {
    let mut instructions = module.definitions().flat_map(Function::instructions);
    if let Some(instruction) = instructions.find(|&instruction| is_extended_arithmetic(instruction))
    {
        bail!(
            "{} computes with `long double`, `real(10)` or `real(16)`, which a GPU does not support: \
             use `double`",
            describe_location(instruction)
        );
    }
    Ok(())
}
