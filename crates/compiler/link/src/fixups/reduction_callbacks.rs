//! Fixes how a reduction's callbacks move an array or a struct.
//!
//! - clang fetches the last one or two bytes as a 32-bit word, and stores all of it, past the end of
//!   its temporary. The pass stores only what was loaded.
//! - It moves the item in 8-byte pieces, and claims that each is aligned. A struct of three floats in
//!   a 12-byte record is not, and the GPU faults. Claiming less is always legal.

use crate::analysis::entry_points::{Entry, is_mem_intrinsic};
use crate::analysis::origin::is_optimized;
use crate::analysis::reduction::Reduction;
use crate::collections::Set;
use crate::diagnostic::report_optimized;
use anyhow::{Result, ensure};
use warpomp_llvm::{AttributeSite, Builder, Function, Module, Opcode, Value};

pub fn fix_shuffle_store_width(module: &Module) -> Result<()> {
    let callbacks: Set<_> = Reduction::find_all(module)
        .filter_map(Reduction::get_shuffle)
        .collect();
    for shuffle in callbacks
        .into_iter()
        .flat_map(|callback| Entry::Shuffle32.find_calls_in(callback))
    {
        let Some(widening) = shuffle.operand(0).match_opcode(Opcode::SEXT) else {
            continue;
        };
        // The optimizer deletes the out-of-bounds store, and with it the last bytes of the result.
        ensure!(
            shuffle.users().next().is_some(),
            report_optimized(
                *shuffle,
                "the reduction of an array or struct whose size is not a multiple of 4"
            )
        );
        for store in shuffle
            .users()
            .filter_map(|user| user.match_opcode(Opcode::STORE))
        {
            store.set_operand(
                0,
                Builder::before(store).resize(shuffle.into(), widening.operand(0).ty()),
            );
            store.set_alignment(1);
        }
    }
    Ok(())
}

pub fn reduce_item_alignment(module: &Module) -> Result<()> {
    for reduction in Reduction::find_all(module) {
        let Some(shuffle) = reduction.get_shuffle() else {
            continue;
        };
        // The shuffle has a temporary for each item, unless optimization has removed it.
        let temporaries = shuffle
            .entry_block()
            .instructions()
            .filter_map(|alloca| alloca.get_allocated_type());
        let alignments = temporaries
            .filter(|ty| ty.is_aggregate())
            .map(|ty| ty.alignment());
        let least = if is_optimized(shuffle) {
            Some(1)
        } else {
            alignments.min()
        };
        for (callback, alignment) in reduction
            .get_record_callbacks()
            .chain([shuffle])
            .zip(least.into_iter().cycle())
        {
            limit_alignment(callback, alignment);
        }
    }
    Ok(())
}

fn limit_alignment(callback: Function, alignment: u32) {
    let is_piece = |value: Value| value.ty().int_width().is_some();
    for instruction in callback.instructions() {
        match (instruction.opcode(), instruction.as_call()) {
            (Opcode::LOAD, _) if is_piece(*instruction) => {}
            (Opcode::STORE, _) if is_piece(instruction.operand(0)) => {}
            (_, Some(call)) if is_mem_intrinsic(call) => {
                for attributes in
                    [0, 1].map(|index| call.get_attributes_at(AttributeSite::Parameter(index)))
                {
                    if attributes
                        .get("align")
                        .is_some_and(|claim| claim.to_integer() > alignment.into())
                    {
                        attributes.remove("align");
                        attributes.set_integer("align", alignment.into());
                    }
                }
                continue;
            }
            _ => continue,
        }
        instruction.set_alignment(instruction.alignment().min(alignment));
    }
}
