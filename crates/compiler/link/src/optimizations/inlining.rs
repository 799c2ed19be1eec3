//! Marks the program's functions that call the runtime for inlining.
//!
//! State can be [private](super::private_state) only where the kernel itself makes every access.
//! LLVM's inliner would see these functions with the runtime's branches still in them, and decline.
//! The pass respects `noinline`, leaves recursion alone, and bounds what it copies.

use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::entry_points::{Entry, find_openmp_entries};
use crate::analysis::pointers::is_kernel_entry;
use crate::collections::Map;
use warpomp_llvm::Module;

/// The most instructions that the additional copies of one function may add up to.
const MAX_COPIED_INSTRUCTIONS: usize = 4000;
/// What a call that is not inlined here is estimated to grow into.
const INSTRUCTIONS_PER_CALL: usize = 20;

pub fn inline_runtime_callers(module: &Module) {
    let graph = CallGraph::new(module);
    let callers = graph.find_callers(find_openmp_entries(module), Edges::All);
    let mut inlined_sizes = Map::default();
    for (function, is_recursive) in graph.sort_bottom_up() {
        let is_excluded = function.is_declaration()
            || is_kernel_entry(function)
            || function.attributes().has("noinline");
        if is_recursive || is_excluded || !callers.contains(&function) {
            continue;
        }
        let callee_sizes = function.calls().map(|call| {
            call.callee()
                .and_then(|callee| inlined_sizes.get(&callee).copied())
                .unwrap_or(INSTRUCTIONS_PER_CALL)
        });
        let size = callee_sizes.fold(function.instructions().count(), usize::saturating_add);
        let copy_count = function.call_sites().count().saturating_sub(1);
        if size.saturating_mul(copy_count) <= MAX_COPIED_INSTRUCTIONS {
            inlined_sizes.insert(function, size);
            function.attributes().add("alwaysinline");
        }
    }
}

/// Lets LLVM inline the entry points of the data-sharing stack, which the runtime keeps as calls so
/// that heap-to-stack can find them.
pub fn allow_inlining_of_stack_entries(module: &Module) {
    for entry in [Entry::AllocShared, Entry::FreeShared] {
        entry
            .find_functions(module)
            .for_each(|function| function.attributes().remove("noinline"));
    }
}
