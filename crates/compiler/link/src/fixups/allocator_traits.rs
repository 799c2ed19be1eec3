//! Rejects `uses_allocators` with traits, for which clang creates no allocator on the device.
//!
//! It passes the kernel the handle's host value and the array of traits, and never reads the array.
//! Nothing in the IR says which array belongs to which handle.

use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::entry_points::Entry;
use crate::analysis::escape::EscapeAnalysis;
use crate::analysis::kernel::Kernel;
use crate::analysis::origin::is_from_flang;
use crate::diagnostic::describe_location;
use anyhow::{Result, ensure};
use warpomp_llvm::{AttributeSite, Call, Function, Module};

/// The size of `omp_alloctrait_t`.
const TRAIT_BYTES: u64 = 16;

pub fn reject_allocator_traits(module: &Module) -> Result<()> {
    let mut allocations = Entry::Allocate.find_calls(module);
    allocations.retain(|&call| has_variable_handle(call));
    if allocations.is_empty() {
        return Ok(());
    }
    let graph = CallGraph::new(module);
    let callers = allocations.into_iter().map(|call| call.function());
    let allocating = graph.find_callers(callers, Edges::All);
    let creating = graph.find_callers(Entry::InitAllocator.find_functions(module), Edges::All);
    let mut escape = EscapeAnalysis::new(&graph);
    for kernel in Kernel::find_all(module) {
        let entry = kernel.get_entry();
        if is_from_flang(entry) || !allocating.contains(&entry) || creating.contains(&entry) {
            continue;
        }
        let has_handle = entry.parameters().any(|handle| !handle.ty().is_pointer());
        let has_traits = entry.parameters().enumerate().any(|(index, parameter)| {
            may_be_traits(entry, index) && escape.analyze(parameter).all().is_empty()
        });
        ensure!(
            !(has_handle && has_traits),
            "clang creates no allocator for `uses_allocators` with traits, in {}: drop the clause, \
             and call `omp_init_allocator` in the region",
            describe_location(*kernel.get_directive())
        );
    }
    Ok(())
}

/// Whether the allocator of `allocation`, its last argument, is not a predefined one for certain.
fn has_variable_handle(allocation: Call) -> bool {
    let handle = allocation.arguments().last();
    handle.is_some_and(|handle| !handle.is_constant())
}

fn may_be_traits(kernel: Function, index: usize) -> bool {
    let attributes = kernel.get_attributes_at(AttributeSite::Parameter(index));
    let byte_count = attributes.get("dereferenceable");
    byte_count.is_some_and(|byte_count| byte_count.to_integer().is_multiple_of(TRAIT_BYTES))
}
