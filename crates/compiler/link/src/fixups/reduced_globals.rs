//! Makes a construct that reduces a `declare target` variable update the thread's private copy.
//!
//! In a `declare target` function clang creates and combines the copies, but leaves the construct's
//! own statements on the variable itself.

use crate::analysis::cfg::find_reachable_blocks;
use crate::analysis::entry_points::{Entry, is_marker_intrinsic};
use crate::analysis::origin::is_from_flang;
use crate::analysis::pointers::{decompose_address, get_base};
use crate::analysis::reduction::Reduction;
use crate::analysis::variables::get_variable_size;
use crate::collections::{Map, Set};
use crate::diagnostic::{report_unrecognized, require_unoptimized};
use anyhow::{Result, bail};
use warpomp_llvm::{Builder, Instruction, Module, Opcode, Value};

const CONSTRUCT: &str = "a reduction of a `declare target` variable";

pub fn privatize_reduced_globals(module: &Module) -> Result<()> {
    let reductions = Reduction::find(module, Entry::ParallelReduce);
    for reduction in reductions.filter(|reduction| !is_from_flang(reduction.call.function())) {
        for (global, copy) in pair_globals_with_copies(reduction) {
            let uses = find_uses_in_construct(reduction, global, copy);
            if !uses.is_empty() {
                require_unoptimized(*reduction.call, CONSTRUCT)?;
            }
            for (user, index) in uses {
                let offset = decompose_address(user.operand(index)).1;
                let (Some(offset), true) = (offset, has_same_size(global, copy)) else {
                    bail!(report_unrecognized(user, CONSTRUCT));
                };
                // A `phi` may be the user, so the address is computed beside the copy.
                user.set_operand(index, Builder::after(copy).add_offset(*copy, offset as u64));
            }
        }
    }
    Ok(())
}

fn has_same_size(global: Value, copy: Instruction) -> bool {
    let global_size = global
        .as_variable()
        .map(|global| global.value_type().size());
    global_size == get_variable_size(*copy)
}

/// The code that combines each item names its original variable first, and its copy next.
fn pair_globals_with_copies(reduction: Reduction<'_>) -> Map<Value<'_>, Instruction<'_>> {
    let list = get_base(reduction.call.operand(reduction.size_index + 1));
    let stores = (reduction.call.preceding()).filter(|store| store.opcode() == Opcode::STORE);
    let mut copies: Set<_> = stores
        .filter(|store| get_base(store.operand(1)) == list)
        .filter_map(|store| get_base(store.operand(0)).as_instruction())
        .collect();
    let result_blocks = reduction.find_result_blocks();
    let blocks = reduction.call.function().blocks();
    let instructions = blocks
        .filter(|block| result_blocks.contains(block))
        .flat_map(|block| block.instructions());
    let (mut pairs, mut original) = (Map::default(), None);
    for base in instructions.flat_map(|user| user.operands()).map(get_base) {
        if base
            .as_variable()
            .is_some_and(|global| !global.is_read_only())
        {
            original = original.or(Some(base).filter(|global| !pairs.contains_key(global)));
        } else if let Some(copy) = base
            .as_instruction()
            .filter(|copy| copies.swap_remove(copy))
        {
            pairs.extend(original.take().map(|global| (global, copy)));
        }
    }
    pairs
}

/// The operands that are constant addresses in `global`, from the initialization of `copy` up to the
/// reduction.
fn find_uses_in_construct<'m>(
    reduction: Reduction<'m>,
    global: Value<'m>,
    copy: Instruction<'m>,
) -> Vec<(Instruction<'m>, usize)> {
    let is_access = |user: &Instruction| {
        user.operands().any(|operand| operand == *copy)
            && !user.as_call().is_some_and(is_marker_intrinsic)
    };
    let Some(initialization) = copy.function().instructions().find(is_access) else {
        return Vec::new();
    };
    let (start, end) = (initialization.block(), reduction.call.block());
    let blocks = find_reachable_blocks(start, |source, _| source == end);
    let outside: Set<_> = (initialization.preceding())
        .chain([initialization])
        .chain(reduction.call.following())
        .collect();
    let users = blocks.iter().flat_map(|block| block.instructions());
    let operands = users
        .filter(|user| !outside.contains(user))
        .flat_map(|user| (0..user.operand_count()).map(move |index| (user, index)));
    operands
        .filter(|&(user, index)| {
            user.operand(index).is_constant() && get_base(user.operand(index)) == global
        })
        .collect()
}
