//! Heap-to-shared: gives a globalized variable a fixed address in shared memory.
//!
//! That is legal if a team has at most one instance of it at a time: its function is not recursive,
//! and runs only in sequential parts that one thread executes, or that are guarded.

use super::kernel_budget::KernelBudget;
use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::entry_points::Entry;
use crate::analysis::fork::Fork;
use crate::analysis::kernel::{Execution, find_bare_entries, find_kernel_functions};
use crate::analysis::origin::is_optnone;
use crate::analysis::pointers::{SHARED_ADDRESS_SPACE, is_kernel_entry};
use crate::analysis::reduction::Reduction;
use crate::analysis::variables::{
    find_frees, find_using_functions, get_frame_alignment, get_variable_size,
};
use crate::collections::{Map, Set};
use crate::rewrite::create_shared_variable;
use warpomp_abi::limits::DATA_SHARING_ALIGNMENT;
use warpomp_llvm::{Call, Function, Module};

/// The prefix of the names of the variables that the pass creates.
pub const SHARED_VARIABLE_NAME: &str = "warpomp.shared";

/// The most bytes in one kernel. Of a block's 48 KiB, the runtime may need 17.
pub const MAX_SHARED_BYTES: u64 = 28 * 1024;
/// What a block can have without dynamic shared memory.
const MAX_STATIC_SHARED_BYTES: u64 = 48 * 1024;
pub const LARGE_TEAM_ARRAYS: &str = "large-team-arrays";

pub fn move_heap_to_shared(module: &Module) {
    let graph = CallGraph::new(module);
    let mut candidates = Vec::from_iter(find_candidates(module, &graph));
    candidates.sort_by_key(|&(_, byte_count)| byte_count);
    let mut budget = KernelBudget::new(&graph, MAX_SHARED_BYTES);
    for (allocation, byte_count) in candidates {
        if budget.try_reserve(allocation.function(), byte_count) {
            move_to_shared(allocation);
        }
    }
}

/// Moves all variables of a kernel that needs more than [`MAX_SHARED_BYTES`], if they fit in a block's
/// shared memory. The kernel then has no data-sharing stack, and most likely keeps the runtime's state
/// in registers. The link checks that with [`exceeds_shared_memory`].
pub fn move_large_arrays_to_shared(module: &Module) {
    let graph = CallGraph::new(module);
    let candidates = find_candidates(module, &graph);
    let mut allocations_by_kernel = Map::<_, Vec<_>>::default();
    let mut is_exclusive = Map::default();
    for allocation in Entry::AllocShared.find_calls(module) {
        let mut kernels = graph.find_callers([allocation.function()], Edges::All);
        kernels.retain(|&caller| is_kernel_entry(caller));
        is_exclusive.insert(allocation, kernels.len() == 1);
        for kernel in kernels {
            allocations_by_kernel
                .entry(kernel)
                .or_default()
                .push(allocation);
        }
    }
    for allocations in allocations_by_kernel.into_values() {
        let get_size = |allocation| {
            candidates
                .get(allocation)
                .filter(|_| is_exclusive[allocation])
        };
        let byte_count: Option<u64> = allocations.iter().map(get_size).sum();
        if byte_count
            .is_some_and(|bytes| (MAX_SHARED_BYTES + 1..=MAX_STATIC_SHARED_BYTES).contains(&bytes))
        {
            allocations.into_iter().for_each(move_to_shared);
        }
    }
}

/// Whether a kernel of the optimized `module` may use more static shared memory than a block has.
pub fn exceeds_shared_memory(module: &Module) -> bool {
    let graph = CallGraph::new(module);
    let mut variables: Vec<_> = (module.variables())
        .filter(|variable| variable.ty().address_space() == Some(SHARED_ADDRESS_SPACE))
        .collect();
    variables.retain(|variable| !variable.is_declaration());
    let alignments = variables.iter().map(|variable| variable.alignment());
    let alignment = alignments.fold(DATA_SHARING_ALIGNMENT, u32::max);
    let mut used_bytes = Map::<_, u64>::default();
    for variable in variables {
        // Whatever the order of the variables, this covers the padding after each.
        let byte_count = variable
            .value_type()
            .size()
            .next_multiple_of(alignment.into());
        for caller in graph.find_callers(find_using_functions(*variable), Edges::All) {
            *used_bytes.entry(caller).or_default() += byte_count;
        }
    }
    used_bytes
        .values()
        .any(|&byte_count| byte_count > MAX_STATIC_SHARED_BYTES)
}

/// The allocations that can move, each with its size and padding.
fn find_candidates<'m>(module: &'m Module, graph: &CallGraph<'m>) -> Map<Call<'m>, u64> {
    let mut allocations = Entry::AllocShared.find_calls(module);
    if !allocations.is_empty() {
        let excluded = find_reentrant_functions(module, graph);
        allocations.retain(|&call| {
            let function = call.function();
            !excluded.contains(&function) && !is_optnone(function) && !find_frees(call).is_empty()
        });
    }
    (allocations.into_iter())
        .filter_map(|call| {
            let padding = get_frame_alignment(call) - DATA_SHARING_ALIGNMENT;
            let size = get_variable_size(call.into())?;
            Some((
                call,
                size.next_multiple_of(DATA_SHARING_ALIGNMENT.into()) + u64::from(padding),
            ))
        })
        .collect()
}

fn move_to_shared(allocation: Call) {
    find_frees(allocation)
        .into_iter()
        .for_each(|free| free.erase());
    allocation.replace_with(create_shared_variable(
        allocation.module(),
        SHARED_VARIABLE_NAME,
        get_variable_size(allocation.into()).expect("a candidate has a constant size"),
        get_frame_alignment(allocation),
    ));
}

/// The functions that can be active several times at once in one team.
fn find_reentrant_functions<'m>(module: &'m Module, graph: &CallGraph<'m>) -> Set<Function<'m>> {
    let mut roots = find_kernel_functions(module, Execution::Spmd);
    roots.extend(find_bare_entries(module));
    roots.extend(Fork::find_all(module).map(Fork::region));
    for reduction in Reduction::find_all(module) {
        roots.extend(
            reduction
                .get_record_callbacks()
                .chain(reduction.get_shuffle()),
        );
    }
    let mut functions = graph.find_callees(roots, Edges::All);
    let sorted = graph.sort_bottom_up().into_iter();
    functions.extend(
        sorted
            .filter(|&(_, is_recursive)| is_recursive)
            .map(|(function, _)| function),
    );
    functions
}
