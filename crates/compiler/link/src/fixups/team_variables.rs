//! Gives the threads of an SPMD kernel one copy of the variables that they share.
//!
//! Every thread runs the `target` and `teams` constructs around the region, and makes its own copy
//! of their private variables. So no thread sees what another writes there. The pass makes such a
//! kernel a guarded one, whose written variables are then globalized. The host still launches it as
//! SPMD.

use crate::analysis::call_graph::CallGraph;
use crate::analysis::entry_points::Entry;
use crate::analysis::escape::{Access, EscapeAnalysis, Usage};
use crate::analysis::kernel::{Execution, GUARDED_ATTRIBUTE, find_kernel_functions};
use crate::analysis::origin::is_from_flang;
use crate::analysis::reduction::Reduction;
use crate::analysis::side_effects::SideEffects;
use crate::analysis::variables::find_stack_variables;
use anyhow::Result;
use warpomp_llvm::{Function, Module, Value};

pub fn share_team_variables(module: &Module) -> Result<()> {
    let graph = CallGraph::new(module);
    let side_effects = SideEffects::new(module, &graph);
    let reductions = Reduction::find(module, Entry::ParallelReduce);
    let result_blocks = reductions.flat_map(Reduction::find_result_blocks).collect();
    let mut escape = EscapeAnalysis::new(&graph).with_reduction_blocks(result_blocks);
    for kernel in find_kernel_functions(module, Execution::Spmd) {
        let mut variables = side_effects
            .find_replicated_functions([kernel])
            .into_iter()
            .flat_map(|function| {
                let globalized = Entry::AllocShared
                    .find_calls_in(function)
                    .into_iter()
                    .map(Value::from);
                globalized.chain(find_stack_variables(function))
            });
        if variables.any(|variable| needs_single_copy(kernel, escape.analyze(variable))) {
            kernel.attributes().set_string(GUARDED_ATTRIBUTE, "");
        }
    }
    Ok(())
}

fn needs_single_copy(kernel: Function, usage: Usage) -> bool {
    if is_from_flang(kernel) {
        // Its SPMD kernels are loops, in which a plain write to a team's variable would be a race.
        return usage.remote.contains(Access::ATOMIC);
    }
    // Thread 0 adds a reduction's result to its own copy, which is the one that the team's
    // reduction reads. That suffices unless the region reads the variable too.
    usage.remote.intersects(Access::WRITE | Access::ATOMIC)
        || usage.remote.contains(Access::REDUCE | Access::READ)
        || (usage.remote.contains(Access::FORK) && usage.all().contains(Access::CAPTURE))
}
