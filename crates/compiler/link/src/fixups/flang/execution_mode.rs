//! Makes a kernel generic that flang wrongly marks as SPMD or as SPMDized.
//!
//! flang does so if it finds one loop nest in the kernel, whatever sequential code is around that.
//! All threads would perform every side effect, and each would have its own copy of the team's
//! variables. Generic mode is always right, and SPMDization may then apply.

use crate::analysis::call_graph::CallGraph;
use crate::analysis::fork::Fork;
use crate::analysis::kernel::Kernel;
use crate::analysis::origin::is_from_flang;
use crate::analysis::side_effects::{Guard, SideEffects};
use crate::rewrite::set_kernel_field;
use anyhow::Result;
use warpomp_abi::flags::ExecMode;
use warpomp_abi::layout::ConfigurationField;
use warpomp_llvm::{Function, Module};

pub fn restore_generic_mode(module: &Module) -> Result<()> {
    let graph = CallGraph::new(module);
    let mut side_effects = SideEffects::new(module, &graph);
    for kernel in Kernel::find_all(module)
        .into_iter()
        .filter(|kernel| is_from_flang(kernel.function))
    {
        let functions = side_effects.find_replicated_functions([kernel.function]);
        // With a second fork, a region may read what another has written to the team's variables.
        let fork_count = functions
            .iter()
            .flat_map(|&function| Fork::find_in(function))
            .count();
        let mut instructions = functions.into_iter().flat_map(Function::instructions);
        if kernel.get_exec_mode().contains(ExecMode::GENERIC)
            || fork_count > 1
            || instructions.any(|instruction| side_effects.get_guard(instruction) != Guard::None)
        {
            set_kernel_field(
                kernel,
                ConfigurationField::ExecMode,
                ExecMode::GENERIC.bits().into(),
            );
        }
    }
    Ok(())
}
