//! Loads all of a reduction's original variables, and their fields, before it stores any.
//!
//! One thread ends a reduction across teams by updating each in turn. For all that LLVM knows they
//! alias, so every load waits for the store before it. But the items of a reduction are different
//! variables, and the block that updates them does nothing else.

use crate::analysis::entry_points::Entry;
use crate::analysis::pointers::{decompose_address, get_base};
use crate::analysis::reduction::Reduction;
use std::ops::Range;
use warpomp_llvm::{Block, Builder, Instruction, Module, Opcode, Value};

pub fn hoist_reduction_loads(module: &Module) {
    for reduction in Reduction::find(module, Entry::TeamsReduce) {
        if let Some((_, block)) = reduction.find_result_edge() {
            hoist_loads(block);
        }
    }
}

/// The parameter and the range of bytes from it that `access` loads or stores, if those are known.
fn locate_access(access: Instruction<'_>) -> Option<(Value<'_>, Range<i64>)> {
    let (base, offset) = decompose_address(access.get_address()?);
    let ty = match access.opcode() {
        Opcode::STORE => access.operand(0).ty(),
        _ => access.ty(),
    };
    base.get_parameter_owner()?;
    let range = offset?..offset?.checked_add(ty.size() as i64)?;
    access.is_simple_access().then_some((base, range))
}

fn hoist_loads(block: Block) {
    let mut written: Vec<(Value, Range<i64>)> = Vec::new();
    // The first instruction that does not move.
    let mut position = None;
    for instruction in block.instructions() {
        let is_opaque_call = instruction
            .as_call()
            .is_some_and(|call| !call.callee().is_some_and(|callee| callee.is_intrinsic()));
        if is_opaque_call || instruction.opcode() == Opcode::PHI {
            break;
        }
        match (instruction.opcode(), locate_access(instruction)) {
            (Opcode::LOAD, Some((base, range))) => {
                let is_written = written.iter().any(|(other_base, other)| {
                    *other_base == base && other.start < range.end && range.start < other.end
                });
                if let Some(position) = position.filter(|_| !is_written) {
                    let address = Builder::before(position).add_offset(base, range.start as u64);
                    instruction.set_operand(0, address);
                    instruction.move_before(position);
                }
                continue;
            }
            (Opcode::STORE, Some(location)) => written.push(location),
            (Opcode::GEP, _) => {}
            // Anything else that gets the address may write through it.
            _ => written.extend(
                (instruction.operands()).map(|operand| (get_base(operand), i64::MIN..i64::MAX)),
            ),
        }
        position.get_or_insert(instruction);
    }
}
