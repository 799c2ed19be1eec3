//! SPMDization: has all threads execute a generic kernel's sequential part, so that a parallel region
//! needs no state machine.
//!
//! The pass only decides. Globalization and guarding then make the kernel right in its new mode.

use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::entry_points::Entry;
use crate::analysis::kernel::{Execution, GUARDED_ATTRIBUTE, Kernel};
use crate::analysis::origin::is_optnone;
use crate::analysis::side_effects::needs_main_thread;
use crate::rewrite::set_kernel_field;
use warpomp_abi::flags::ExecMode;
use warpomp_abi::layout::ConfigurationField;
use warpomp_llvm::Module;

pub fn spmdize_kernels(module: &Module) {
    let graph = CallGraph::new(module);
    let forking = graph.find_entry_callers(module, &[Entry::Fork, Entry::ParallelSpmd]);
    let blockers = module
        .functions()
        .filter(|&function| needs_main_thread(function));
    let blocked = graph.find_callers(blockers, Edges::SameThread);
    // Code compiled with `-O0` runs as the compiler generated it.
    let unoptimized = graph.find_callers(
        module
            .definitions()
            .filter(|&function| is_optnone(function)),
        Edges::SameThread,
    );
    for kernel in Kernel::find_all(module) {
        let has_regions = forking.contains(&kernel.function);
        if kernel.get_execution() != Execution::Generic
            || kernel.get_min_worker_count().is_some()
            || unoptimized.contains(&kernel.function)
            || (has_regions && blocked.contains(&kernel.function))
        {
            continue;
        }
        set_kernel_field(
            kernel,
            ConfigurationField::ExecMode,
            ExecMode::GENERIC_SPMD.bits().into(),
        );
        if has_regions {
            kernel
                .function
                .attributes()
                .set_string(GUARDED_ATTRIBUTE, "");
        }
    }
}
