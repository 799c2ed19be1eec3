//! Asks LLVM to unroll the small loop of a `parallel for` that only reduces.
//!
//! A thread's stride is the team size, which is not a constant, so the trip count takes a division,
//! and LLVM does not unroll such a loop by itself. Each load then waits for the one before. The hint
//! changes no result: the additions keep their order.

use crate::analysis::cfg::find_loops;
use crate::analysis::entry_points::Entry;
use crate::analysis::origin::is_optnone;
use crate::analysis::static_loop::StaticLoop;
use crate::collections::Set;
use warpomp_llvm::{Block, Function, Instruction, Module, Opcode};

const UNROLL_COUNT: u32 = 4;
/// Copies of a larger body would cost registers.
const MAX_BODY_INSTRUCTIONS: usize = 24;

pub fn unroll_reduction_loops(module: &Module) {
    let functions: Set<_> = [Entry::ParallelReduce, Entry::PublishValue]
        .into_iter()
        .flat_map(|entry| entry.find_calls(module))
        .map(|call| call.function())
        .collect();
    for body in functions.into_iter().filter_map(find_small_loop_body) {
        let [progress, count] = ["llvm.loop.mustprogress", "llvm.loop.unroll.count"]
            .map(|key| module.create_metadata_string(key));
        body.terminator().set_loop_properties(&[
            module.create_metadata_node(&[progress]),
            module.create_metadata_node(&[count, module.const_int(32, UNROLL_COUNT)]),
        ]);
    }
}

/// The body of the only loop in `function`, if that is one block which only loads and computes.
fn find_small_loop_body(function: Function<'_>) -> Option<Block<'_>> {
    let is_cyclic = StaticLoop::find_single(function, Entry::ForStaticInit)?.is_cyclic();
    let latches: Vec<_> = find_loops(function).into_values().flatten().collect();
    let [body] = latches[..] else { return None };
    let is_simple = |instruction: &Instruction| match instruction.as_call() {
        Some(call) => call.callee().is_some_and(Function::is_intrinsic),
        None if instruction.opcode() == Opcode::STORE => instruction
            .operand(1)
            .match_opcode(Opcode::ALLOCA)
            .is_some(),
        None => instruction.list_loop_properties().is_empty(),
    };
    let instructions: Vec<_> = body.instructions().collect();
    let indexes_memory = instructions
        .iter()
        .any(|instruction| instruction.opcode() == Opcode::GEP);
    let is_small =
        instructions.len() <= MAX_BODY_INSTRUCTIONS && instructions.iter().all(is_simple);
    (is_cyclic && !is_optnone(function) && indexes_memory && is_small).then_some(body)
}
