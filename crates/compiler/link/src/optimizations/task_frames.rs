//! Puts a task's descriptor in the frame of the function that creates it.
//!
//! Without `detach` anywhere in the program, every task is complete before its construct returns, so
//! one variable for each construct is enough. LLVM can then see through the descriptor, and a small
//! task costs what a call does. A task that may start a region for workers keeps its descriptor on the
//! data-sharing stack, since its private variables are there.

use crate::analysis::call_graph::CallGraph;
use crate::analysis::entry_points::Entry;
use crate::analysis::kernel::find_main_thread_functions;
use crate::rewrite::{create_entry_alloca, redirect_call};
use warpomp_abi::limits::{TASK_ALIGNMENT, TASK_OVERHEAD_BYTES};
use warpomp_llvm::Module;

/// A larger descriptor is not worth a thread's stack.
const MAX_DESCRIPTOR_BYTES: i64 = 1024;

pub fn allocate_tasks_in_frames(module: &Module) {
    let allocations = Entry::TaskAlloc.find_calls(module);
    if allocations.is_empty() || !Entry::TaskDetach.find_calls(module).is_empty() {
        return;
    }
    let graph = CallGraph::new(module);
    let on_main_thread = find_main_thread_functions(module, &graph);
    let forking = graph.find_entry_callers(module, &[Entry::Fork]);
    for call in allocations {
        let [_, _, flags, task_size, shareds_size, routine] = Vec::from_iter(call.arguments())[..]
        else {
            continue;
        };
        let may_fork = routine
            .as_function()
            .is_none_or(|routine| forking.contains(&routine));
        let sizes = task_size.as_integer().zip(shareds_size.as_integer());
        if let Some(byte_count @ ..=MAX_DESCRIPTOR_BYTES) =
            sizes.map(|(task, shareds)| task + shareds)
            && !(may_fork && on_main_thread.contains(&call.function()))
        {
            let ty = module.bytes_type(byte_count as u64 + TASK_OVERHEAD_BYTES as u64);
            let memory = create_entry_alloca(call.function(), ty, TASK_ALIGNMENT as u32);
            redirect_call(
                call,
                "__warpomp_task_in_frame",
                &[memory, flags, task_size, shareds_size, routine],
            );
        }
    }
}
