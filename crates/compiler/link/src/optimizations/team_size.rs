//! Sizes the block of an SPMDized kernel to the `num_threads` clauses of its regions.
//!
//! Without a `thread_limit` clause the limit is the implementation's choice, and the compilers choose
//! 128. A region that asks for more threads would not get them, and one that asks for fewer would leave
//! warps idle. A `thread_limit` clause still applies, since the host gets it with each launch.

use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::entry_points::is_openmp_entry;
use crate::analysis::fork::Fork;
use crate::analysis::kernel::{Execution, Kernel, TEAM_SIZE_ATTRIBUTE};
use crate::analysis::pointers::locate_parameter;
use crate::collections::Set;
use crate::fixups::launch_bounds::LaunchBounds;
use crate::rewrite::set_kernel_field;
use warpomp_abi::flags::ExecMode;
use warpomp_abi::grid_loop::MAX_DEFAULT_BLOCK_SIZE;
use warpomp_abi::layout::ConfigurationField;
use warpomp_abi::limits::{DEFAULT_THREADS_PER_BLOCK, MAX_THREADS_PER_BLOCK};
use warpomp_llvm::{Function, Module, Opcode, Value};

pub fn fit_blocks_to_teams(module: &Module) {
    let (graph, launch_bounds) = (CallGraph::new(module), LaunchBounds::new(module));
    let queries = module
        .functions()
        .filter(|&function| reveals_thread_limit(function));
    let observing = graph.find_callers(queries, Edges::All);
    for kernel in Kernel::find_all(module) {
        if kernel.get_execution() != Execution::Guarded
            || kernel.get_exec_mode() != ExecMode::GENERIC_SPMD
            || kernel.get_field(ConfigurationField::MaxThreads) != DEFAULT_THREADS_PER_BLOCK.into()
            || observing.contains(&kernel.function)
        {
            continue;
        }
        let forks = kernel
            .find_sequential_part(&graph)
            .into_iter()
            .flat_map(Fork::find_in);
        let counts: Set<_> = forks.map(|fork| fork.clauses()[1]).collect();
        let get_constant = |count: &Value| count.as_integer().filter(|&count| count > 1);
        let entry = kernel.get_entry();
        if let Some(constants) = counts.iter().map(get_constant).collect::<Option<Vec<_>>>() {
            if let Some(largest) = constants.into_iter().max() {
                let block_size = largest.min(MAX_THREADS_PER_BLOCK.into());
                set_kernel_field(kernel, ConfigurationField::MinThreads, block_size);
                set_kernel_field(kernel, ConfigurationField::MaxThreads, block_size);
                launch_bounds.set_max_threads(entry, block_size);
            }
        } else if let [count] = Vec::from_iter(counts)[..]
            && let Some(index) = find_truncated_parameter(count, entry)
        {
            // Whatever the variable is, the kernel's registers must suit it. Each thread also repeats the
            // sequential part, so larger blocks are rarely faster.
            set_kernel_field(
                kernel,
                ConfigurationField::MaxThreads,
                MAX_DEFAULT_BLOCK_SIZE.into(),
            );
            launch_bounds.set_max_threads(entry, MAX_DEFAULT_BLOCK_SIZE.into());
            entry
                .attributes()
                .set_string(TEAM_SIZE_ATTRIBUTE, &index.to_string());
        }
    }
}

/// Whether the result of `function` may depend on the size of the block, outside a region.
fn reveals_thread_limit(function: Function) -> bool {
    const QUERIES: [&str; 5] = [
        "thread_limit",
        "max_threads",
        "num_procs",
        "threads_in_block",
        "ompx_",
    ];
    let name = function.name();
    name.starts_with("llvm.nvvm.read.ptx.sreg.ntid")
        || is_openmp_entry(function) && QUERIES.iter().any(|query| name.contains(query))
}

/// The index of the parameter of `entry` whose low 32 bits are `value`.
fn find_truncated_parameter(value: Value, entry: Function) -> Option<usize> {
    let mut source = value.match_opcode(Opcode::TRUNC)?.operand(0);
    // flang passes integers as pointers.
    if let Some(cast) = source.match_opcode(Opcode::PTR_TO_INT) {
        source = cast.operand(0);
    }
    let (function, index) = locate_parameter(source)?;
    (function == entry).then_some(index)
}
