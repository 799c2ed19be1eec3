//! Runs the parts of an untied task in one call.
//!
//! At each scheduling point clang has such a task store its next part, submit itself and return. On
//! a device it leaves the task's local variables in the frame that this ends. A task is free to stay
//! with its thread, so the pass branches straight to the next part:
//!
//! ```text
//! task.part = 2; submit(task); return     =>     task.part = 2; goto part 2
//! ```
//! In clang's IR no value but those of the entry block reaches from one part into another.
//!
//! clang also gives each such variable a field among the task's private objects, which nothing
//! constructs and the task's destructor destroys. The pass removes those calls.

use crate::analysis::entry_points::Entry;
use crate::analysis::origin::{is_from_flang, is_optimized};
use crate::analysis::pointers::{decompose_address, strip_spill};
use crate::collections::Set;
use crate::diagnostic::{report_optimized, report_unrecognized};
use anyhow::{Result, ensure};
use std::mem::offset_of;
use warpomp_abi::flags::TaskFlags;
use warpomp_abi::layout::Task;
use warpomp_llvm::{Builder, Call, Function, Module, Opcode, Value};

const CONSTRUCT: &str = "an `untied` task";
/// Operands of `__kmpc_omp_task_alloc`.
const FLAGS_OPERAND: usize = 2;
const ROUTINE_OPERAND: usize = 5;

/// Whether `flags` may lack the tied bit. A `final` clause is or-ed to a constant.
fn is_untied(flags: Value) -> bool {
    let is_tied = |part: Value| {
        part.as_integer()
            .is_some_and(|bits| bits as u32 & TaskFlags::TIED.bits() != 0)
    };
    match flags.get_opcode() {
        Some(Opcode::OR) => flags.operands().all(is_untied),
        Some(Opcode::SELECT) => flags.operands().skip(1).any(is_untied),
        _ => !is_tied(flags),
    }
}

pub fn join_untied_task_parts(module: &Module) -> Result<()> {
    for allocation in Entry::TaskAlloc.find_calls(module) {
        if is_from_flang(allocation.function()) || !is_untied(allocation.operand(FLAGS_OPERAND)) {
            continue;
        }
        let routine = allocation.operand(ROUTINE_OPERAND).as_function();
        let routine = routine.ok_or_else(|| report_unrecognized(*allocation, CONSTRUCT))?;
        ensure!(
            !is_optimized(routine),
            report_optimized(*allocation, CONSTRUCT)
        );
        join_parts(routine).ok_or_else(|| report_unrecognized(*allocation, CONSTRUCT))?;
        remove_unconstructed_destructions(allocation);
    }
    Ok(())
}

/// Rewrites the body that the task's `routine` calls.
fn join_parts(routine: Function) -> Option<()> {
    const DESCRIPTOR_PARAMETER: usize = 4;
    let body = routine
        .calls()
        .find_map(|call| call.callee().filter(|callee| !callee.is_declaration()))?;
    let descriptor = body.get_parameter(DESCRIPTOR_PARAMETER)?;
    for submission in Entry::Task.find_calls_in(body) {
        if strip_spill(submission.operand(2)) != descriptor {
            continue;
        }
        let part = submission
            .preceding()
            .find(|store| store.opcode() == Opcode::STORE)?
            .operand(0);
        let mut terminators = body.blocks().map(|block| block.terminator());
        let next_part = terminators
            .find(|switch| switch.opcode() == Opcode::SWITCH)?
            .find_case(part)?;
        // What follows the submission is no longer reachable.
        Builder::at_end(submission.split_head()).branch(next_part);
        submission.erase();
    }
    Some(())
}

/// The fields of the private objects that `function` takes the address of. They are members of the
/// second member of the `descriptor`.
fn find_private_fields<'m>(
    function: Function<'m>,
    descriptor: Value<'m>,
) -> impl Iterator<Item = Value<'m>> {
    let is_member = |gep: Value| gep.get_opcode() == Some(Opcode::GEP) && gep.operand_count() == 3;
    function
        .instructions()
        .map(Value::from)
        .filter(move |&field| {
            is_member(field) && {
                let privates = field.operand(0);
                is_member(privates)
                    && privates.operand(2).as_integer() == Some(1)
                    && strip_spill(privates.operand(0)) == descriptor
            }
        })
}

/// Leaves the task's destructor only the objects that the creator of the task constructs.
fn remove_unconstructed_destructions(allocation: Call) -> Option<()> {
    let (creator, task) = (allocation.function(), Value::from(allocation));
    let slot = (task, Some(offset_of!(Task, destructors) as i64));
    let mut stores = creator
        .instructions()
        .filter(|store| store.opcode() == Opcode::STORE);
    let destructor = stores
        .find(|store| decompose_address(store.operand(1)) == slot)?
        .operand(0)
        .as_function()?;
    let constructed: Set<_> = find_private_fields(creator, task)
        .map(|field| field.operand(2))
        .collect();
    let mut unconstructed: Set<_> = find_private_fields(destructor, destructor.get_parameter(1)?)
        .filter(|field| !constructed.contains(&field.operand(2)))
        .collect();
    // An array's elements are destroyed in a loop.
    let mut position = 0;
    while let Some(&address) = unconstructed.get_index(position) {
        for user in address.users() {
            match user.as_call() {
                Some(call) => call.erase(),
                None if user.ty().is_pointer() => _ = unconstructed.insert(user),
                None => {}
            }
        }
        position += 1;
    }
    Some(())
}
