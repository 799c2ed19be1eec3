//! Heap-to-stack: deglobalizes a variable whose every access escape analysis can see.
//!
//! clang globalizes each variable whose address is taken. Before forks are lowered, this pass may
//! also move one that a region captures: globalization moves back exactly those that the kernel's
//! mode requires. It runs again once the runtime is inlined, when a fork may have turned out to be
//! serialized.

use super::heap_to_shared::MAX_SHARED_BYTES;
use super::kernel_budget::KernelBudget;
use crate::analysis::call_graph::CallGraph;
use crate::analysis::entry_points::Entry;
use crate::analysis::escape::{Access, EscapeAnalysis};
use crate::analysis::kernel::find_main_thread_functions;
use crate::analysis::origin::is_optnone;
use crate::analysis::variables::{
    find_frees, find_stack_variables, get_frame_alignment, get_variable_size,
};
use crate::collections::Set;
use crate::rewrite::create_entry_alloca;
use warpomp_abi::limits::MAX_STACK_BYTES;
use warpomp_llvm::{Call, Function, Module};

/// After lowering it is unknown which threads run a function, and stack space is reserved for all.
const MAX_BYTES_AFTER_LOWERING: u64 = 1024;
/// A variable up to this size is not charged to its kernels, which leave a quarter of the stack for
/// such variables and for spills.
const MAX_UNCHARGED_BYTES: u64 = 1024;
const MAX_CHARGED_BYTES: u64 = MAX_STACK_BYTES as u64 / 4 * 3;

pub fn move_heap_to_stack(module: &Module) {
    deglobalize(module, MAX_CHARGED_BYTES);
}

pub fn move_heap_to_stack_after_lowering(module: &Module) {
    deglobalize(module, MAX_BYTES_AFTER_LOWERING);
}

fn deglobalize<'m>(module: &'m Module, max_bytes: u64) {
    let mut allocations = Entry::AllocShared.find_calls(module);
    allocations.retain(|call| !is_optnone(call.function()));
    if allocations.is_empty() {
        return;
    }
    let graph = CallGraph::new(module);
    let on_main_thread = find_main_thread_functions(module, &graph);
    let mut budget = KernelBudget::new(&graph, MAX_CHARGED_BYTES);
    let mut reserve = |function, variable| {
        let byte_count = get_variable_size(variable).unwrap_or_default();
        byte_count <= MAX_UNCHARGED_BYTES || budget.try_reserve(function, byte_count)
    };
    for function in module.definitions() {
        for variable in find_stack_variables(function) {
            reserve(function, variable);
        }
    }
    let mut changed = Set::<Function>::default();
    // The address of one variable may be stored in another, and becomes visible when that one moves.
    loop {
        let mut escape = EscapeAnalysis::new(&graph);
        let is_movable = |allocation: &mut Call<'m>| {
            let limit = match on_main_thread.contains(&allocation.function()) {
                true => max_bytes.min(MAX_SHARED_BYTES),
                false => max_bytes,
            };
            // PTX has no atomics on a thread's stack.
            let blockers = Access::CAPTURE | Access::ATOMIC | Access::COPYPRIVATE;
            get_variable_size((*allocation).into()).is_some_and(|byte_count| byte_count <= limit)
                && !find_frees(*allocation).is_empty()
                && !escape
                    .analyze((*allocation).into())
                    .all()
                    .intersects(blockers)
                && reserve(allocation.function(), (*allocation).into())
        };
        let movable: Vec<_> = allocations.extract_if(.., is_movable).collect();
        if movable.is_empty() {
            break;
        }
        for allocation in movable {
            changed.insert(allocation.function());
            find_frees(allocation)
                .into_iter()
                .for_each(|free| free.erase());
            let ty = module.bytes_type(get_variable_size(allocation.into()).unwrap_or_default());
            allocation.replace_with(create_entry_alloca(
                allocation.function(),
                ty,
                get_frame_alignment(allocation),
            ));
        }
    }
    changed
        .into_iter()
        .flat_map(Function::calls)
        .for_each(Call::clear_tail_marker);
}
