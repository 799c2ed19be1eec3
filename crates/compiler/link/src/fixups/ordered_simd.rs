//! Orders the iterations of a loop whose `ordered` construct has the `simd` clause.
//!
//! clang calls the runtime for such a construct not even if it has the `threads` clause too, and the
//! IR does not show which part of the iteration it was. Running whole iterations in order is one of
//! the executions that the specification allows.

use crate::analysis::call_graph::CallGraph;
use crate::analysis::cfg::find_blocks_dominated_by_edge;
use crate::analysis::entry_points::Entry;
use crate::analysis::origin::{is_from_flang, is_optimized};
use crate::collections::Set;
use crate::diagnostic::{report_optimized, report_unrecognized};
use crate::rewrite::call_runtime;
use anyhow::{Result, ensure};
use warpomp_llvm::{Block, Builder, Call, Function, Module};

const CONSTRUCT: &str = "an `ordered` loop";

pub fn order_simd_iterations(module: &Module) -> Result<()> {
    // Only an ordered loop calls this, at the end of each iteration.
    let mut iteration_ends = Entry::DispatchFini.find_calls(module);
    iteration_ends.retain(|end| !is_from_flang(end.function()));
    if iteration_ends.is_empty() {
        return Ok(());
    }
    let graph = CallGraph::new(module);
    let mut ordering = graph.find_entry_callers(module, &[Entry::Ordered]);
    ordering.extend(Entry::Ordered.find_functions(module));
    for end in iteration_ends {
        if is_optimized(end.function()) {
            ensure!(
                ordering.contains(&end.function()),
                report_optimized(*end, CONSTRUCT)
            );
            continue;
        }
        let (header, body) =
            find_body_edge(end).ok_or_else(|| report_unrecognized(*end, CONSTRUCT))?;
        let blocks = find_blocks_dominated_by_edge(header, body);
        // A `simd` loop may hold no other `ordered` construct, whatever its callees can reach.
        let properties = end.block().terminator().list_loop_properties();
        let is_simd = properties
            .iter()
            .any(|name| name == "llvm.loop.vectorize.enable");
        if is_simd || !calls_any(&blocks, &ordering, &graph) {
            let no_arguments = [module.pointer_type().const_null(), module.const_int(32, 0)];
            let builder = Builder::before(body.first_instruction());
            call_runtime(
                &builder,
                "__kmpc_ordered",
                module.void_type(),
                &no_arguments,
            );
            let builder = Builder::before(*end);
            call_runtime(
                &builder,
                "__kmpc_end_ordered",
                module.void_type(),
                &no_arguments,
            );
        }
    }
    Ok(())
}

/// The edge from the loop's header to the start of the iteration that `end` ends.
fn find_body_edge(end: Call<'_>) -> Option<(Block<'_>, Block<'_>)> {
    let header = end.block().successors().next()?;
    header.terminator().get_condition()?;
    let body = header.successors().next()?;
    (body.predecessors().count() == 1).then_some((header, body))
}

fn calls_any<'m>(
    blocks: &Set<Block<'m>>,
    functions: &Set<Function<'m>>,
    graph: &CallGraph<'m>,
) -> bool {
    let instructions = blocks.iter().flat_map(|block| block.instructions());
    let mut targets = instructions
        .filter_map(|instruction| instruction.as_call())
        .flat_map(|call| graph.find_targets(call));
    targets.any(|target| functions.contains(&target))
}
