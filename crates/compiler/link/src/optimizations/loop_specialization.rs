//! Gives a kernel with a grid-stride loop a second entry, which is what one would write in CUDA.
//!
//! The kernel's own entry must be right for any grid and any trip count. If the trip count depends
//! only on parameters, the host can check what usually holds, and launch a copy that assumes it:
//!
//! - the loop is reached, with the whole block as its team;
//! - the trip count fits in 31 bits;
//! - each divisor of the index does too, and comes with a multiplier;
//! - unless the copy keeps the loop, the grid has a thread for each iteration.
//!
//! Each thread runs the iterations that it would run in the kernel's own entry. The first step creates
//! the copy, and the second rewrites it. That step also records the shape of every such loop, from
//! which the host chooses the geometry.

use crate::analysis::grid_loop::{Division, GridLoop, Placeholder};
use crate::analysis::launch_expression::LaunchExpressions;
use crate::collections::Map;
use crate::entry_copies::{can_copy_entry, create_entry_copy, finish_entry_copies};
use crate::rewrite::{call_external, create_exported_record};
use warpomp_abi::grid_loop::{
    Divisor, GRID_LOOP_SUFFIX, LoopFlags, LoopParameters, MIN_BLOCK_WEIGHT, Operation, Operator,
    SPECIALIZED_ENTRY_SUFFIX,
};
use warpomp_llvm::{Builder, Function, Module, Opcode, Predicate, Value};

/// A copy of a larger kernel would cost more build time than its loop costs at run time.
const MAX_INSTRUCTION_COUNT: usize = 4000;
const LOOP_PARAMETER_COUNT: usize = size_of::<LoopParameters>() / size_of::<u32>();
const WORDS_PER_DIVISOR: usize = size_of::<Divisor>() / size_of::<u32>();

pub fn is_specialized_entry(function: Function) -> bool {
    function.name().ends_with(SPECIALIZED_ENTRY_SUFFIX)
}

pub fn create_specialized_entries(module: &Module) {
    for grid_loop in GridLoop::find_all(module) {
        let entry = grid_loop.entry();
        // With neither its loop nor a division removed, the copy would be no faster.
        let is_profitable =
            !should_keep_loop(&grid_loop) || !grid_loop.find_divisions().0.is_empty();
        if can_copy_entry(entry)
            && is_profitable
            && entry.instructions().count() <= MAX_INSTRUCTION_COUNT
            && encode_conditions(&grid_loop).is_some()
        {
            create_entry_copy(
                entry,
                SPECIALIZED_ENTRY_SUFFIX,
                &[module.int_type(32); LOOP_PARAMETER_COUNT],
            );
        }
    }
}

/// Whether a long loop runs faster with several iterations in each thread.
fn should_keep_loop(grid_loop: &GridLoop) -> bool {
    let (flags, iteration_weight) = grid_loop.estimate_shape();
    // For a light loop the host can use the kernel's own entry, unless that divides.
    let is_light = iteration_weight * grid_loop.get_block_size() < MIN_BLOCK_WEIGHT;
    flags.contains(LoopFlags::THREAD_OVERHEAD)
        || (is_light && !grid_loop.find_divisions().0.is_empty())
}

/// The operations from which the host learns whether it may launch the specialized entry, and with
/// which parameters. `None` if one of the conditions does not depend on the parameters alone.
fn encode_conditions(grid_loop: &GridLoop) -> Option<Vec<Operation>> {
    let mut expressions = LaunchExpressions::default();
    expressions.declare(Operator::TripCount, grid_loop.trip_count())?;
    for (placeholder, declaration) in [
        (Placeholder::Condition, Operator::Require),
        (Placeholder::ThreadCount, Operator::ThreadCount),
    ] {
        for call in placeholder.find_calls_in(grid_loop.entry()) {
            expressions.declare(declaration, call.operand(0))?;
        }
    }
    for (branch, expected) in grid_loop.find_preconditions() {
        expressions.require(branch.get_condition()?, expected)?;
    }
    for divisor in grid_loop.find_divisions().1 {
        expressions.declare(Operator::Divisor, divisor)?;
    }
    Some(expressions.operations)
}

pub fn specialize_entries(module: &Module) {
    let mut specializations = Map::default();
    for (original, entry) in finish_entry_copies(module) {
        // Without operations in the record, the host never launches the entry.
        if let Some(grid_loop) = GridLoop::find(entry)
            && let Some(operations) = encode_conditions(&grid_loop)
        {
            let keeps_loop = should_keep_loop(&grid_loop);
            specialize_entry(&grid_loop, keeps_loop);
            specializations.insert(original, (operations, keeps_loop));
        }
    }
    for grid_loop in GridLoop::find_all(module) {
        let (entry, (mut flags, iteration_weight)) =
            (grid_loop.entry(), grid_loop.estimate_shape());
        let (operations, keeps_loop) = specializations
            .swap_remove(&entry)
            .unwrap_or((Vec::new(), true));
        flags.set(LoopFlags::THREAD_PER_ITERATION, !keeps_loop);
        // In the order of the fields of the record.
        let mut words = vec![
            flags.bits(),
            iteration_weight,
            entry.parameter_count() as u64,
        ];
        words.extend(operations.into_iter().flat_map(Operation::encode));
        create_exported_record(module, &(entry.name() + GRID_LOOP_SUFFIX), &words);
    }
}

/// Rewrites the copy of the kernel on the assumptions that [`encode_conditions`] encodes.
fn specialize_entry(grid_loop: &GridLoop, keeps_loop: bool) {
    let (entry, module) = (grid_loop.entry(), grid_loop.test.module());
    let parameters: Vec<_> = entry.parameters().collect();
    let [trip_count, divisor_parameters @ ..] =
        &parameters[parameters.len() - LOOP_PARAMETER_COUNT..]
    else {
        unreachable!("a specialized entry has the loop's parameters");
    };
    for (branch, expected) in grid_loop.find_preconditions() {
        branch.set_operand(0, module.const_int(1, expected));
    }
    for (placeholder, default) in [(Placeholder::Condition, 1), (Placeholder::ThreadCount, -1)] {
        for call in placeholder.find_calls_in(entry) {
            call.replace_with(module.const_int(32, default));
        }
    }
    let (divisions, divisors) = grid_loop.find_divisions();
    for division in divisions {
        let position = divisors.get_index_of(&division.divisor);
        let words = position.map(|position| &divisor_parameters[position * WORDS_PER_DIVISOR..]);
        narrow_division(&division, words);
    }
    narrow_index(grid_loop, *trip_count, keeps_loop);
}

/// Computes `division` in 32 bits. `parameters` start with the words of its [`Divisor`], unless that
/// is a constant, which the code generator replaces by a multiplier itself.
fn narrow_division<'m>(division: &Division<'m>, parameters: Option<&[Value<'m>]>) {
    let (instruction, module) = (division.instruction, division.instruction.module());
    let (builder, int32) = (Builder::before(instruction), module.int_type(32));
    let dividend = builder.resize(instruction.operand(division.dividend_index), int32);
    let (divisor, quotient) = if let Some(&[divisor, multiplier, shift, ..]) = parameters {
        let doubled = builder.binary(Opcode::ADD, dividend, dividend);
        // An intrinsic, as LLVM would move the multiplier's extension out of a loop, and then
        // multiply in 64 bits.
        let high_word = call_external(
            &builder,
            "llvm.nvvm.mulhi.ui",
            int32,
            &[doubled, multiplier],
        );
        (
            divisor,
            builder.binary(Opcode::LSHR, high_word.into(), shift),
        )
    } else {
        let divisor = builder.resize(division.divisor, int32);
        (divisor, builder.binary(Opcode::UDIV, dividend, divisor))
    };
    let result = match division.is_remainder {
        true => builder.binary(
            Opcode::SUB,
            dividend,
            builder.binary(Opcode::MUL, quotient, divisor),
        ),
        false => quotient,
    };
    instruction.replace_with(builder.resize(result, instruction.ty()));
}

/// Replaces the loop's index and test by 32-bit ones. Without `keeps_loop`, the test fails after the
/// first iteration, and LLVM removes the loop.
fn narrow_index<'m>(grid_loop: &GridLoop<'m>, trip_count: Value<'m>, keeps_loop: bool) {
    let (index, module) = (grid_loop.index, grid_loop.test.module());
    let (int32, incoming) = (module.int_type(32), index.list_incoming());
    let prologue = Builder::before(grid_loop.entry().entry_block().terminator());
    let [thread, block_size, block, grid_size] =
        ["tid", "ntid", "ctaid", "nctaid"].map(|register| {
            let name = format!("llvm.nvvm.read.ptx.sreg.{register}.x");
            Value::from(call_external(&prologue, &name, int32, &[]))
        });
    let first = prologue.binary(
        Opcode::ADD,
        prologue.binary(Opcode::MUL, block, block_size),
        thread,
    );
    let stride = prologue.binary(Opcode::MUL, grid_size, block_size);

    let (phis, builder) = (Builder::before(index), Builder::before(*grid_loop.test));
    // The number of the thread's iteration if the loop stays, else whether it is the first.
    let state = phis.phi(if keeps_loop {
        int32
    } else {
        module.int_type(1)
    });
    for (_, predecessor) in incoming {
        let is_latch = grid_loop.latches.contains(&predecessor);
        let value = match (keeps_loop, is_latch) {
            (true, true) => {
                Builder::before(predecessor.terminator()).binary(Opcode::ADD, *state, stride)
            }
            (true, false) => first,
            (false, _) => module.const_int(1, !is_latch),
        };
        state.add_incoming(value, predecessor);
    }
    let narrow = if keeps_loop { *state } else { first };
    let mut has_iteration = builder.compare(Predicate::ULT, narrow, trip_count);
    if !keeps_loop {
        has_iteration = builder.binary(Opcode::AND, has_iteration, *state);
    }
    grid_loop.test.replace_with(has_iteration);
    let mut instructions = index.following();
    let header_start = instructions.find(|instruction| instruction.opcode() != Opcode::PHI);
    let builder = Builder::before(header_start.expect("a block has a terminator"));
    index.replace_with(builder.resize(narrow, index.ty()));
}
