//! Moves the runtime's state from shared memory into each thread's registers.
//!
//! A thread reads from one of the runtime's variables only what it wrote there itself. Before each
//! access the runtime calls `__warpomp_private_copy` for the thread's own copy, and uses shared memory
//! if that returns null. Where all such calls for a variable, in all that a kernel can run, are in the
//! kernel's own body, the pass replaces them by an `alloca`. LLVM then folds the level, the mode and
//! the team size like any other value, and the kernel pays for no feature but its own.

use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::pointers::is_kernel_entry;
use crate::collections::{Map, Set};
use crate::rewrite::create_entry_alloca;
use anyhow::Result;
use warpomp_llvm::{Call, Function, Module, Value};

/// Has no body, so that LLVM cannot fold its calls before the runtime is inlined.
const PLACEHOLDER: &str = "warpomp.private_copy";

fn find_placeholder_calls(module: &Module) -> impl Iterator<Item = Call<'_>> {
    module
        .get_function(PLACEHOLDER)
        .into_iter()
        .flat_map(Function::call_sites)
}

/// Redirects the calls of the runtime's own definition, which returns null.
pub fn declare_placeholders(module: &Module) -> Result<()> {
    let Some(definition) = module.get_function("__warpomp_private_copy") else {
        return Ok(());
    };
    let placeholder = module.add_function(PLACEHOLDER, definition.value_type());
    // `nomerge` keeps each call's arguments constant. `memory` with no bits is `memory(none)`.
    for attribute in [
        "memory",
        "nomerge",
        "nosync",
        "nounwind",
        "speculatable",
        "willreturn",
    ] {
        placeholder.attributes().add(attribute);
    }
    definition
        .call_sites()
        .for_each(|call| call.set_called_value(placeholder));
    Ok(())
}

pub fn promote_runtime_state(module: &Module) {
    let mut calls_by_function = Map::<_, Vec<_>>::default();
    for call in find_placeholder_calls(module) {
        calls_by_function
            .entry(call.function())
            .or_default()
            .push(call);
    }
    let graph = CallGraph::new(module);
    for (&kernel, calls) in calls_by_function
        .iter()
        .filter(|(function, _)| is_kernel_entry(**function))
    {
        let callees = graph.find_callees([kernel], Edges::All).into_iter().skip(1);
        let other_calls = callees
            .filter_map(|callee| calls_by_function.get(&callee))
            .flatten();
        let shared_keys: Set<Value> = other_calls.map(|call| call.operand(0)).collect();
        let mut copies = Map::default();
        for call in calls
            .iter()
            .filter(|call| !shared_keys.contains(&call.operand(0)))
        {
            let byte_count = call
                .operand(1)
                .as_integer()
                .expect("`nomerge` keeps the size a constant");
            let create_copy =
                || create_entry_alloca(kernel, module.bytes_type(byte_count as u64), 8);
            call.replace_with(*copies.entry(call.operand(0)).or_insert_with(create_copy));
        }
    }
}

/// Whether a kernel has state that is not private.
pub fn has_shared_state(module: &Module) -> bool {
    find_placeholder_calls(module).any(|call| is_kernel_entry(call.function()))
}

/// Leaves the remaining state in shared memory.
pub fn resolve_placeholders(module: &Module) -> Result<()> {
    find_placeholder_calls(module).for_each(|call| call.replace_with(call.ty().const_null()));
    Ok(())
}
