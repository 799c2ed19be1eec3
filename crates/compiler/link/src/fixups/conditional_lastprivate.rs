//! Gives `lastprivate(conditional:)` the value of the last iteration that assigned the variable.
//!
//! clang 22 tracks the assignments to a real or integer variable in two globals that it never clears.
//! So all teams share them, and each run of the loop sees the one before:
//!
//! ```text
//! critical { if (last_iteration <= i) { last_iteration = i; last_value = private; } }
//! ...
//! barrier; if (is_last) { private = last_value; original = private; }
//! ```
//! It tracks no assignment to a complex variable, and clang 19 none at all. In both cases the pass
//! gives each thread its own record, and has the runtime select the team's latest before that
//! barrier. If no iteration assigned the variable, the original keeps its value.

use crate::analysis::cfg::{find_blocks_dominated_by_edge, find_reachable_blocks};
use crate::analysis::entry_points::Entry;
use crate::analysis::pointers::{decompose_address, get_base, get_gep_offset, get_loaded_address};
use crate::collections::Map;
use crate::diagnostic::{report_unrecognized, require_unoptimized};
use crate::rewrite::{call_runtime, create_entry_alloca, find_body_start};
use anyhow::Result;
use std::mem::offset_of;
use warpomp_abi::layout::ConditionalLastprivate;
use warpomp_llvm::{
    Block, Builder, Call, Function, Global, Instruction, Linkage, Module, Opcode, Type, TypeKind,
    Value, Visibility,
};

const CONSTRUCT: &str = "`lastprivate(conditional:)`";
const ITERATION_OFFSET: u64 = offset_of!(ConditionalLastprivate, iteration) as u64;
const FLAG_OFFSET: u64 = offset_of!(ConditionalLastprivate, is_assigned) as u64;
const VALUE_OFFSET: u64 = offset_of!(ConditionalLastprivate, value) as u64;
const RECORD_BYTES: u64 = size_of::<ConditionalLastprivate>() as u64;

pub fn privatize_conditional_lastprivate(module: &Module) -> Result<()> {
    let mut updates = Map::default();
    for critical in Entry::Critical.find_calls(module) {
        let mut addresses = critical
            .following()
            .filter_map(|next| get_loaded_address(*next));
        if let Some(iteration) = addresses.find_map(as_compiler_variable) {
            require_unoptimized(*critical, CONSTRUCT)?;
            updates
                .entry((critical.function(), iteration))
                .or_insert(critical);
        }
    }
    for ((_, iteration), critical) in updates {
        let anchor = critical.block().terminator();
        replace_globals(critical, iteration)
            .ok_or_else(|| report_unrecognized(anchor, CONSTRUCT))?;
    }
    let instructions = module.definitions().flat_map(Function::instructions);
    for private in instructions.filter(|&address| is_private_copy(address)) {
        track_assignments(private).ok_or_else(|| report_unrecognized(private, CONSTRUCT))?;
    }
    Ok(())
}

/// `address` as a part of a variable that clang generated. A program's own variable of `common`
/// linkage is protected or hidden on the device.
fn as_compiler_variable(address: Value<'_>) -> Option<Global<'_>> {
    let variable = get_base(address).as_variable()?;
    (variable.linkage() == Linkage::COMMON && variable.visibility() == Visibility::DEFAULT)
        .then_some(variable)
}

/// Adds a cleared record for a value of type `ty` to the frame of `function`.
fn create_record<'m>(function: Function<'m>, ty: Type<'m>) -> Option<Value<'m>> {
    let words = ty
        .module()
        .int_type(64)
        .to_array(RECORD_BYTES / size_of::<u64>() as u64);
    let record = create_entry_alloca(function, words, align_of::<ConditionalLastprivate>() as u32);
    Builder::before(find_body_start(function)).store(words.const_null(), record);
    (VALUE_OFFSET + ty.size() <= RECORD_BYTES).then_some(record)
}

fn mark_assigned<'m>(builder: &Builder<'m>, record: Value<'m>) {
    builder.store(
        record.module().const_int(64, 1),
        builder.add_offset(record, FLAG_OFFSET),
    );
}

/// Redirects to a record the accesses, in the function of `critical`, to the globals that it guards.
fn replace_globals<'m>(critical: Call<'m>, iteration: Global<'m>) -> Option<()> {
    let (function, lock) = (critical.function(), critical.operand(2));
    let update = critical.block().successors().next()?;
    let mut updated = update
        .instructions()
        .filter_map(|store| as_compiler_variable(store.get_address()?));
    let value = updated.find(|&variable| variable != iteration)?;
    let record = create_record(function, value.value_type())?;
    let mut reads = Vec::new();
    for instruction in function.instructions() {
        if let Some(call) = instruction.as_call()
            && matches!(Entry::of(call), Some(Entry::Critical | Entry::EndCritical))
            && call.operand(2) == lock
        {
            call.erase();
        } else if let Some(address) = instruction
            .get_address()
            .filter(|address| [*iteration, *value].contains(address))
        {
            let builder = Builder::before(instruction);
            match (instruction.opcode(), address == *value) {
                (Opcode::STORE, false) => mark_assigned(&builder, record),
                (Opcode::LOAD, true) => reads.push(instruction),
                _ => {}
            }
            let offset = if address == *value {
                VALUE_OFFSET
            } else {
                ITERATION_OFFSET
            };
            instruction.replace_operand(address, builder.add_offset(record, offset));
        }
    }
    reads.into_iter().try_for_each(|read| {
        let private = get_base(
            read.following()
                .find(|store| store.opcode() == Opcode::STORE)?
                .operand(1),
        );
        let barrier = find_final_barrier(read.block());
        let is_assigned =
            select_last_value(&Builder::before(barrier.unwrap_or(read)), record, barrier);
        skip_copy_out_unless(read, private, is_assigned)
    })
}

/// Whether `address` is that of a conditional variable's private copy. clang pairs the copy with a
/// flag, clears the flag, and then computes one address for the whole loop and the copy-out. For a
/// program's own scalar member it computes an address in the block of each access.
fn is_private_copy(address: Instruction) -> bool {
    let Some(pair) = address.get_source_element_type() else {
        return false;
    };
    let [value, flag] = Vec::from_iter(pair.fields().take(3))[..] else {
        return false;
    };
    let is_scalar =
        value.is_literal_struct() || !(value.is_aggregate() || value.kind() == TypeKind::VECTOR);
    let (variable, offset) = decompose_address(*address);
    let clears_flag = |store: Instruction| {
        store.opcode() == Opcode::STORE
            && store.operand(0) == flag.const_null()
            && decompose_address(store.operand(1))
                == (variable, Some(pair.get_field_offset(1) as i64))
    };
    is_scalar
        && flag.int_width() == Some(8)
        && offset == Some(0)
        && variable.match_opcode(Opcode::ALLOCA).is_some()
        && address.previous().is_some_and(clears_flag)
        && find_accesses(address)
            .last()
            .is_some_and(|last| last.opcode() == Opcode::LOAD && last.block() != address.block())
}

/// The loads and stores of `private`, in the order of the function's blocks.
fn find_accesses(private: Instruction<'_>) -> Vec<Instruction<'_>> {
    let is_part = |address: Value| {
        address == *private || (get_gep_offset(address).is_some() && address.operand(0) == *private)
    };
    let accesses = private
        .function()
        .instructions()
        .filter(|access| access.is_simple_access());
    accesses
        .filter(|access| access.get_address().is_some_and(is_part))
        .collect()
}

/// Records each assignment to `private`, unless clang has. A thread runs its iterations in increasing
/// order, so after the loop its copy holds its latest assignment.
fn track_assignments(private: Instruction) -> Option<()> {
    let accesses = find_accesses(private);
    let copy_out = accesses.last()?.block();
    let first_read = *accesses.iter().find(|access| access.block() == copy_out)?;
    if first_read.opcode() == Opcode::STORE {
        return Some(());
    }
    // An assignment in a nested region would go unrecorded.
    if private
        .users()
        .filter_map(Value::as_call)
        .any(|call| Entry::Fork.is_called_by(call))
    {
        return None;
    }
    let ty = private.get_source_element_type()?.fields().next()?;
    let record = create_record(private.function(), ty)?;
    let barrier = find_final_barrier(copy_out);
    let (start, counter) = match barrier {
        Some(_) => find_loop_counter(private).map(|(start, counter)| (start, Some(counter)))?,
        None => (private, None),
    };
    // A store before the loop initializes a variable that is also `firstprivate`.
    let body = find_reachable_blocks(start.block(), |source, _| source == copy_out);
    for store in accesses
        .iter()
        .filter(|access| access.opcode() == Opcode::STORE)
    {
        if store.block() == start.block() || !body.contains(&store.block()) {
            continue;
        }
        let builder = Builder::before(*store);
        mark_assigned(&builder, record);
        if let Some(counter) = counter {
            let iteration = builder.load(counter.operand(0).ty(), counter.operand(1));
            builder.store(iteration, builder.add_offset(record, ITERATION_OFFSET));
        }
    }
    let builder = Builder::before(barrier.unwrap_or(first_read));
    let value = builder.add_offset(record, VALUE_OFFSET);
    builder.memcpy(value, *private, ty.size(), 1);
    let is_assigned = select_last_value(&builder, record, barrier);
    builder.memcpy(*private, value, ty.size(), 1);
    skip_copy_out_unless(first_read, get_base(*private), is_assigned)
}

/// The first call after `private` that returns a chunk of a loop, and the store that starts the
/// loop's counter at the chunk's lower bound.
fn find_loop_counter(private: Instruction<'_>) -> Option<(Instruction<'_>, Instruction<'_>)> {
    let later_blocks = find_reachable_blocks(private.block(), |_, _| false)
        .into_iter()
        .skip(1);
    let mut instructions = private
        .following()
        .chain(later_blocks.flat_map(Block::instructions));
    let (call, lower_bound) =
        instructions.find_map(|instruction| match Entry::of(instruction.as_call()?)? {
            Entry::ForStaticInit => Some((instruction, instruction.operand(4))),
            Entry::DispatchNext => Some((instruction, instruction.operand(3))),
            _ => None,
        })?;
    let loads = lower_bound
        .users()
        .filter_map(|user| user.match_opcode(Opcode::LOAD));
    let mut stores = loads.filter_map(|load| load.get_single_user()?.match_opcode(Opcode::STORE));
    Some((call, stores.next()?))
}

/// The barrier between the last-iteration test and the branch that leads to `copy_out`. A `simd` loop
/// has none.
fn find_final_barrier(copy_out: Block<'_>) -> Option<Instruction<'_>> {
    let mut barriers = Entry::Barrier
        .find_calls_in(copy_out.function())
        .into_iter()
        .map(|barrier| *barrier);
    barriers.rfind(|barrier| {
        let target = barrier
            .next()
            .and_then(Instruction::get_condition)
            .and(barrier.block().successors().next());
        target.is_some_and(|target| {
            find_blocks_dominated_by_edge(barrier.block(), target).contains(&copy_out)
        })
    })
}

/// Returns whether any thread assigned the variable. With a `barrier`, the whole team takes part.
fn select_last_value<'m>(
    builder: &Builder<'m>,
    record: Value<'m>,
    barrier: Option<Instruction<'m>>,
) -> Value<'m> {
    let boolean = record.module().int_type(1);
    call_runtime(
        builder,
        "__warpomp_select_last_value",
        boolean,
        &[record, boolean.const_int(barrier.is_some())],
    )
    .into()
}

/// Redirects the stores after `start` that copy the variable at `private` to its original, so that
/// they write the private copy itself unless `is_assigned`.
fn skip_copy_out_unless<'m>(
    start: Instruction<'m>,
    private: Value<'m>,
    is_assigned: Value<'m>,
) -> Option<()> {
    let mut is_copied = false;
    for store in start
        .following()
        .filter(|store| store.opcode() == Opcode::STORE)
    {
        let mut source = store.operand(0);
        while matches!(
            source.get_opcode(),
            Some(Opcode::TRUNC | Opcode::ZEXT | Opcode::ICMP)
        ) {
            source = source.operand(0);
        }
        let original = store.operand(1);
        if let Some(copy) = get_loaded_address(source).filter(|&copy| get_base(copy) == private)
            && get_base(original) != private
        {
            store.set_operand(
                1,
                Builder::before(store).select(is_assigned, original, copy),
            );
            is_copied = true;
        }
    }
    is_copied.then_some(())
}
