//! Completes a `teams` reduction whose variable the threads of a combined loop update directly.
//!
//! flang gives each thread a copy of such a variable, but only thread 0's enters the reduction across
//! teams. That is right if the loop has its own `reduction` clause, and so never accesses the copy.
//! Otherwise the pass first reduces the copies within the team.

use crate::analysis::call_graph::CallGraph;
use crate::analysis::entry_points::Entry;
use crate::analysis::escape::EscapeAnalysis;
use crate::analysis::origin::is_from_flang;
use crate::analysis::pointers::get_base;
use crate::analysis::reduction::Reduction;
use crate::rewrite::call_runtime;
use anyhow::Result;
use warpomp_llvm::{Builder, Module, Opcode};

pub fn reduce_thread_copies(module: &Module) -> Result<()> {
    let graph = CallGraph::new(module);
    let loops = [Entry::DistributeForLoop, Entry::ScheduledLoop]
        .into_iter()
        .flat_map(|entry| entry.find_calls(module));
    let mut escape = EscapeAnalysis::new(&graph).with_remote_calls(loops.collect());
    let mut incomplete: Vec<_> = Reduction::find(module, Entry::TeamsReduce).collect();
    incomplete.retain(|reduction| {
        let (function, list) = (
            reduction.call.function(),
            reduction.call.operand(reduction.size_index + 1),
        );
        let stores = function
            .instructions()
            .filter(|store| store.opcode() == Opcode::STORE && get_base(store.operand(1)) == list);
        let mut items = stores.filter_map(|store| store.operand(0).match_opcode(Opcode::ALLOCA));
        is_from_flang(function) && items.any(|item| !escape.analyze(*item).remote.is_empty())
    });
    for Reduction { call, size_index } in incomplete {
        // The location, and the size, list and two callbacks that both entry points take.
        let arguments: Vec<_> = call
            .arguments()
            .take(1)
            .chain(call.arguments().skip(size_index).take(4))
            .collect();
        call_runtime(
            &Builder::before(*call),
            "__kmpc_nvptx_parallel_reduce_nowait_v2",
            call.ty(),
            &arguments,
        );
    }
    Ok(())
}
