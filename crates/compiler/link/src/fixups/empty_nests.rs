//! Gives a non-rectangular `collapse` nest no iteration if all its inner ranges are reversed.
//!
//! clang counts an inner loop's iterations from the extremes of its bounds, as an unsigned difference.
//! It tests only the outer loops for emptiness, so a negative difference wraps around.

use crate::analysis::entry_points::Entry;
use crate::analysis::origin::is_from_flang;
use crate::analysis::pointers::{find_stores_to, get_loaded_address};
use crate::collections::Set;
use anyhow::Result;
use std::iter::successors;
use warpomp_llvm::{Builder, Instruction, Module, Opcode, Predicate, Value};

const LOOP_ENTRIES: [Entry; 3] = [
    Entry::ForStaticInit,
    Entry::DistributeStaticInit,
    Entry::DispatchInit,
];

pub fn clamp_inner_ranges(module: &Module) -> Result<()> {
    let loops = LOOP_ENTRIES
        .iter()
        .flat_map(|entry| entry.find_calls(module));
    let mut functions: Set<_> = loops.map(|call| call.function()).collect();
    functions.retain(|&function| !is_from_flang(function));
    let differences: Vec<_> = (functions
        .iter()
        .flat_map(|function| function.instructions()))
    .filter(|instruction| instruction.opcode() == Opcode::SUB && is_divided(*instruction))
    .filter_map(|difference| {
        let is_less = difference.operands().find_map(find_order_of_extreme)?;
        Some((difference, is_less))
    })
    .collect();
    for (difference, is_less) in differences {
        let (minuend, subtrahend) = (difference.operand(0), difference.operand(1));
        let builder = Builder::before(difference);
        let is_reversed = builder.compare(is_less, minuend, subtrahend);
        difference.set_operand(0, builder.select(is_reversed, subtrahend, minuend));
    }
    Ok(())
}

/// Whether `difference` is only rounded up and divided, as a range is by its step.
fn is_divided(difference: Instruction) -> bool {
    let mut users = successors(Some(*difference), |value| value.get_single_user());
    let is_sum = |value: &Value| matches!(value.get_opcode(), Some(Opcode::ADD | Opcode::SUB));
    let quotient = users.find(|value| !is_sum(value));
    quotient.is_some_and(|quotient| quotient.get_opcode() == Some(Opcode::UDIV))
}

/// If `bound` is the extreme of a bound that depends on an outer counter, the `<` of its type. clang
/// keeps the comparison of two candidates in a variable, and chooses one at the same source location.
fn find_order_of_extreme(bound: Value) -> Option<Predicate> {
    let variable = get_loaded_address(bound)?.match_opcode(Opcode::ALLOCA)?;
    let mut stores = find_stores_to(*variable);
    let choice = stores.next()?.operand(0).match_opcode(Opcode::PHI)?;
    stores.next().is_none().then_some(())?;

    let candidate = get_loaded_address(choice.operand(0))?;
    let mut users = candidate.users().flat_map(|load| load.users());
    let comparison = users.find_map(|user| user.match_opcode(Opcode::ICMP))?;
    comparison.get_single_user()?.match_opcode(Opcode::ZEXT)?;
    (comparison.get_source_location() == choice.get_source_location()).then_some(())?;
    match comparison.get_predicate()? {
        Predicate::SLT | Predicate::SGT => Some(Predicate::SLT),
        _ => Some(Predicate::ULT),
    }
}
