//! Diagnoses a `lastprivate` or `linear` scalar of a combined `target` construct that is not mapped.
//!
//! From OpenMP 5.0 on, such a clause implies `map(tofrom:)`. clang passes the value instead, so that
//! neither the kernel nor the host runtime has an address to copy the result to.

use crate::analysis::cfg::{find_loops, find_reachable_blocks};
use crate::analysis::entry_points::Entry;
use crate::analysis::kernel::Kernel;
use crate::analysis::origin::{get_openmp_version, is_from_flang};
use crate::analysis::pointers::{find_stores_to, get_loaded_address, strip_spill};
use crate::collections::Set;
use crate::diagnostic::describe_location;
use anyhow::{Result, bail, ensure};
use warpomp_llvm::{Function, Instruction, Module, Opcode, Value};

pub fn reject_lost_lastprivate(module: &Module) -> Result<()> {
    if get_openmp_version(module) < Some(50) {
        return Ok(());
    }
    let kernels = Kernel::find_all(module).into_iter();
    let directives: Set<_> = kernels
        .filter_map(|kernel| kernel.get_directive().get_source_location())
        .collect();
    let mut warnings = Set::default();
    for function in module
        .definitions()
        .filter(|&function| !is_from_flang(function))
    {
        let copies = find_copies_to_parameters(function);
        let member_copies = find_member_copies(function);
        if copies.is_empty() && member_copies.is_empty() {
            continue;
        }
        // The loop of a combined construct has the location of its `target` directive, and all of the
        // program's own statements are inside it.
        let mut latches = find_loops(function).into_values().flatten();
        if !latches.any(|latch| {
            let location = latch.terminator().get_source_location();
            location.is_some_and(|location| directives.contains(&location))
        }) {
            continue;
        }
        if let Some(copy) = member_copies.into_iter().find(|&copy| !is_in_loop(copy)) {
            bail!(
                "clang does not copy a `lastprivate` data member back from a combined `target` \
                 construct, in {}: use a local variable in a `map(tofrom:)` clause, and assign it \
                 to the member afterwards",
                describe_location(copy)
            );
        }
        for copy in copies.into_iter().filter(|&copy| !is_in_loop(copy)) {
            let message = format!(
                "clang does not copy a `lastprivate` or `linear` scalar back from a combined `target` \
                 construct, in {}: add it to a `map(tofrom:)` clause",
                describe_location(copy)
            );
            ensure!(has_other_purpose(copy), message);
            warnings.insert(message);
        }
    }
    for message in warnings {
        eprintln!("warpomp: warning: {message}, if the host reads it afterwards");
    }
    Ok(())
}

/// The stores that copy a variable of `function` to the spill slot of one of its parameters.
fn find_copies_to_parameters(function: Function<'_>) -> Vec<Instruction<'_>> {
    let stores = find_parameter_slots(function).flat_map(find_stores_to);
    stores
        .filter(|store| {
            let source = get_loaded_address(store.operand(0));
            source.is_some_and(|source| source.as_instruction().is_some())
        })
        .collect()
}

fn find_parameter_slots(function: Function<'_>) -> impl Iterator<Item = Value<'_>> {
    let spills = (function.parameters())
        .filter_map(|parameter| parameter.get_single_user()?.match_opcode(Opcode::STORE));
    spills.filter_map(|spill| Some(*spill.operand(1).match_opcode(Opcode::ALLOCA)?))
}

/// The stores that lose a data member's last value. clang reaches the member through a reference to
/// a parameter's slot. It copies the value there, or, under `distribute` alone, from the
/// globalized private copy to itself.
fn find_member_copies(function: Function<'_>) -> Vec<Instruction<'_>> {
    let slots: Set<_> = find_parameter_slots(function).collect();
    let is_reference = |value| strip_spill(value) != value && slots.contains(&strip_spill(value));
    let is_globalized = |address: Value| {
        (address.as_call()).is_some_and(|call| Entry::AllocShared.is_called_by(call))
    };
    let instructions = function.instructions();
    let stores = instructions.filter(|instruction| instruction.opcode() == Opcode::STORE);
    stores
        .filter(|store| {
            let (value, address) = (store.operand(0), store.operand(1));
            let destination = strip_spill(address);
            let is_self_copy = get_loaded_address(value).map(strip_spill) == Some(destination);
            is_reference(address)
                || (is_self_copy && address != destination && is_globalized(destination))
        })
        .collect()
}

/// Whether programs write the clause of `copy` without needing the final value: on a variable whose
/// initial value the loop reads, or on a loop counter, to which clang assigns after the loop.
fn has_other_purpose(copy: Instruction) -> bool {
    let mut accesses = copy.operand(1).users();
    let mut assignments = find_stores_to(copy.operand(0).operand(0));
    accesses.any(|access| access.match_opcode(Opcode::LOAD).is_some())
        || assignments.any(|assignment| !is_in_loop(assignment))
}

fn is_in_loop(instruction: Instruction) -> bool {
    let block = instruction.block();
    let mut successors = block.successors();
    successors.any(|successor| find_reachable_blocks(successor, |_, _| false).contains(&block))
}
