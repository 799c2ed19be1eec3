//! Replaces each atomic instruction of more than 8 bytes by plain accesses under a lock.
//!
//! PTX has none before sm_90. Later ones would not exclude the library calls that the compilers emit
//! for other accesses to the same variable, and those acquire this lock.

use super::stack_atomics::create_plain_access;
use crate::diagnostic::describe_location;
use crate::rewrite::call_runtime;
use anyhow::{Context, Result};
use warpomp_llvm::{
    AtomicOperation, Builder, Function, Instruction, Module, Opcode, Predicate, TypeKind, Value,
};

const MAX_NATIVE_BYTES: u64 = 8;

pub fn lock_wide_atomics(module: &Module) -> Result<()> {
    let instructions = module.definitions().flat_map(Function::instructions);
    for atomic in Vec::from_iter(instructions.filter(|&access| is_wide_atomic(access))) {
        let builder = Builder::before(atomic);
        let address = atomic.get_address().context("an atomic has no address")?;
        let generic = match address.ty() == module.pointer_type() {
            true => address,
            false => builder.cast(Opcode::ADDRSPACE_CAST, address, module.pointer_type()),
        };
        let call_entry = |name| _ = call_runtime(&builder, name, module.void_type(), &[generic]);
        call_entry("__warpomp_begin_wide_atomic");
        let result = match atomic.get_atomic_operation() {
            Some(operation) => {
                let old = builder.load(atomic.ty(), address);
                let new =
                    apply(&builder, operation, old, atomic.operand(1)).with_context(|| {
                        format!(
                            "the atomic update of {} bytes in {} is unsupported; use `critical`",
                            atomic.ty().size(),
                            describe_location(atomic)
                        )
                    })?;
                builder.store(new, address);
                old
            }
            None => create_plain_access(&builder, atomic, address),
        };
        call_entry("__warpomp_end_wide_atomic");
        if atomic.ty().kind() != TypeKind::VOID {
            atomic.replace_all_uses(result);
        }
        atomic.erase();
    }
    Ok(())
}

fn is_wide_atomic(access: Instruction) -> bool {
    access.is_atomic() && {
        let value = match access.opcode() {
            Opcode::LOAD => *access,
            Opcode::STORE => access.operand(0),
            _ => access.operand(1),
        };
        value.ty().size() > MAX_NATIVE_BYTES
    }
}

/// The value that `operation` stores.
fn apply<'m>(
    builder: &Builder<'m>,
    operation: AtomicOperation,
    old: Value<'m>,
    operand: Value<'m>,
) -> Option<Value<'m>> {
    let compute = |opcode| builder.binary(opcode, old, operand);
    let select = |predicate, if_greater, otherwise| {
        builder.select(
            builder.compare(predicate, old, operand),
            if_greater,
            otherwise,
        )
    };
    Some(match operation {
        AtomicOperation::XCHG => operand,
        AtomicOperation::ADD => compute(Opcode::ADD),
        AtomicOperation::SUB => compute(Opcode::SUB),
        AtomicOperation::AND => compute(Opcode::AND),
        AtomicOperation::OR => compute(Opcode::OR),
        AtomicOperation::XOR => compute(Opcode::XOR),
        AtomicOperation::FADD => compute(Opcode::FADD),
        AtomicOperation::NAND => {
            builder.binary(Opcode::SUB, old.ty().const_int(-1), compute(Opcode::AND))
        }
        AtomicOperation::MAX => select(Predicate::SGT, old, operand),
        AtomicOperation::MIN => select(Predicate::SGT, operand, old),
        AtomicOperation::UMAX => select(Predicate::UGT, old, operand),
        AtomicOperation::UMIN => select(Predicate::UGT, operand, old),
        _ => return None,
    })
}
