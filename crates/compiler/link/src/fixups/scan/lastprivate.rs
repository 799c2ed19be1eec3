//! `lastprivate` and `linear` beside a scan.
//!
//! Each of the two loops has private copies of its own, and assigns them to the original variables.
//! So the second overwrites what the input phase has assigned, and starts where the first one ended.

use crate::analysis::cfg::{find_blocks_dominated_by_edge, find_reachable_blocks};
use crate::analysis::entry_points::{is_marker_intrinsic, is_mem_intrinsic};
use crate::analysis::pointers::get_base;
use crate::analysis::variables::find_stack_variables;
use crate::collections::Set;
use crate::diagnostic::{describe_location, report_unrecognized};
use crate::rewrite::erase_lifetime_markers;
use anyhow::{Result, ensure};
use warpomp_llvm::{Block, Call, Instruction, Opcode, Value};

/// The operand of a static loop's initialization that receives the last-iteration flag.
const IS_LAST_OPERAND: usize = 3;

/// Makes the second loop use each copy that only the first one assigns. One thread runs the last
/// iteration of both.
pub fn join_private_copies<'m>((first, second): (Call<'m>, Call<'m>)) -> Result<()> {
    let function = first.function();
    let reachable = find_reachable_blocks(function.entry_block(), |_, _| false);
    let final_blocks = find_final_blocks(second);
    let is_final = |instruction: Instruction<'m>| final_blocks.contains(&instruction.block());
    // clang allocates the same variables for both loops, in the same order.
    let variables = find_stack_variables(function);
    let [first_start, second_start] = [first, second].map(|init| {
        let mut candidates = variables.iter();
        candidates.position(|&variable| variable == init.operand(IS_LAST_OPERAND))
    });
    let (first_start, second_start) = (first_start.zip(second_start))
        .ok_or_else(|| report_unrecognized(*first, "the schedule of a scan"))?;
    let pairs = variables[first_start..second_start]
        .iter()
        .zip(&variables[second_start..]);
    for (&first_copy, &second_copy) in pairs.skip(1) {
        let accesses = find_accesses(second_copy);
        let is_copied_out = accesses.iter().any(|&access| is_final(access));
        let is_assigned = |copy: Value<'m>| {
            find_accesses(copy)
                .into_iter()
                .any(|access| reachable.contains(&access.block()) && may_write(access, copy))
        };
        // A loop variable gets its final value there, so only its second copy matters.
        let is_recomputed =
            (accesses.iter()).any(|&access| is_final(access) && access.opcode() == Opcode::STORE);
        if !is_copied_out || is_recomputed || !is_assigned(first_copy) {
            continue;
        }
        ensure!(
            !is_assigned(second_copy),
            "cannot fix up `reduction(inscan)` in {}: clang gives a wrong value to a `linear` \
             variable, and to a `lastprivate` one that both phases assign. Compute it from the \
             loop's index, or assign a shared variable in the last iteration",
            describe_location(*first)
        );
        erase_lifetime_markers(first_copy);
        erase_lifetime_markers(second_copy);
        second_copy.replace_all_uses(first_copy);
    }
    Ok(())
}

/// The blocks that only the thread with the last iteration of the loop at `init` executes.
fn find_final_blocks(init: Call<'_>) -> Set<Block<'_>> {
    let flags = init.operand(IS_LAST_OPERAND).users();
    let branches = flags.filter_map(|flag| {
        let test = flag.match_opcode(Opcode::LOAD)?.get_single_user()?;
        let block = test.get_single_user()?.match_opcode(Opcode::BR)?.block();
        Some(find_blocks_dominated_by_edge(
            block,
            block.successors().next()?,
        ))
    });
    branches.flatten().collect()
}

/// The instructions that use `address`, or an address derived from it.
fn find_accesses(address: Value<'_>) -> Vec<Instruction<'_>> {
    let users = address.users().filter_map(Value::as_instruction);
    users
        .filter(|user| !user.as_call().is_some_and(is_marker_intrinsic))
        .flat_map(|user| match user.opcode() {
            Opcode::GEP => find_accesses(*user),
            _ => vec![user],
        })
        .collect()
}

fn may_write<'m>(access: Instruction<'m>, variable: Value<'m>) -> bool {
    match access.as_call() {
        Some(call) if is_mem_intrinsic(call) => get_base(call.operand(0)) == variable,
        _ => access.opcode() != Opcode::LOAD,
    }
}
