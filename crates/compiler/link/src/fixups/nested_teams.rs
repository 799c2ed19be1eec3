//! Gives a region inside an inactive region its team.
//!
//! Only a generic kernel's main thread can form one there, as its workers are still waiting. So a
//! kernel stays or becomes generic if one of its regions may both be inactive and reach a fork.
//!
//! If that region is the kernel's only one, clang's host code evaluates its clauses and asks for one
//! thread. The pass then records how many the kernel may use nevertheless.

use crate::analysis::call_graph::CallGraph;
use crate::analysis::entry_points::Entry;
use crate::analysis::fork::Fork;
use crate::analysis::kernel::{Kernel, MIN_WORKER_COUNT_ATTRIBUTE};
use crate::rewrite::set_kernel_field;
use anyhow::Result;
use warpomp_abi::flags::ExecMode;
use warpomp_abi::layout::ConfigurationField;
use warpomp_abi::limits::{MAX_THREADS_PER_BLOCK, WARP_SIZE};
use warpomp_llvm::Module;

pub fn enable_nested_teams(module: &Module) -> Result<()> {
    let graph = CallGraph::new(module);
    let forking = graph.find_entry_callers(module, &[Entry::Fork]);
    for kernel in Kernel::find_all(module) {
        let sequential_part = kernel.find_sequential_part(&graph);
        let main_thread_part = kernel.find_main_thread_part(&graph, &forking);
        let forks: Vec<_> = (sequential_part.intersection(&forking))
            .flat_map(|&function| Fork::find_in(function))
            .collect();
        if !forks
            .iter()
            .any(|fork| main_thread_part.contains(&fork.region()))
        {
            continue;
        }
        let mode = ExecMode::GENERIC.bits().into();
        set_kernel_field(kernel, ConfigurationField::ExecMode, mode);
        let thread_limit = match forks[..] {
            [fork] if fork.may_be_inactive() => get_thread_limit(kernel, fork),
            _ => None,
        };
        if let Some(limit) = thread_limit {
            if kernel.get_field(ConfigurationField::MaxThreads) > 0 {
                set_kernel_field(kernel, ConfigurationField::MaxThreads, limit.into());
            }
            // The host runtime launches this block where the program asks for one thread.
            let block_size = (limit + WARP_SIZE).min(MAX_THREADS_PER_BLOCK);
            set_kernel_field(kernel, ConfigurationField::MinThreads, block_size.into());
        }
        let worker_count = thread_limit.map_or(1, |limit| limit.min(WARP_SIZE));
        let attributes = kernel.function.attributes();
        attributes.set_string(MIN_WORKER_COUNT_ATTRIBUTE, &worker_count.to_string());
    }
    Ok(())
}

/// The threads that `kernel` may use while `fork` is inactive. `None` if the host's request may come
/// from a `thread_limit` clause alone.
fn get_thread_limit(kernel: Kernel, fork: Fork) -> Option<u32> {
    // clang stores a constant `num_threads` here, else a constant `thread_limit`, else zero if
    // either is variable, else the default. So the first and the third hide any `thread_limit`.
    let max_threads = kernel.get_field(ConfigurationField::MaxThreads);
    match (max_threads, fork.get_thread_count()) {
        (1, Some(1)) | (..=0, None) => Some(WARP_SIZE),
        (..=1, _) => None,
        _ => u32::try_from(max_threads).ok(),
    }
}
