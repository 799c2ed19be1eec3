//! Initializes the runtime's state where no `__kmpc_target_init` does: in `ompx_bare` kernels, and
//! in the constructors and destructors of global variables.
//!
//! Any of them may call a function whose variables are on the data-sharing stack. Every thread makes
//! the new call before anything else, so it cannot disturb what the program does.

use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::entry_points::find_openmp_entries;
use crate::analysis::kernel::find_bare_entries;
use crate::rewrite::{call_runtime, find_body_start};
use anyhow::Result;
use warpomp_llvm::{Builder, Module};

pub fn initialize_bare_kernels(module: &Module) -> Result<()> {
    let mut entries = find_bare_entries(module);
    if entries.is_empty() {
        return Ok(());
    }
    let stateful = find_openmp_entries(module).filter(|entry| !entry.name().starts_with("ompx_"));
    let callers = CallGraph::new(module).find_callers(stateful, Edges::All);
    entries.retain(|entry| callers.contains(entry));
    for entry in entries {
        let builder = Builder::before(find_body_start(entry));
        call_runtime(&builder, "__warpomp_bare_init", module.void_type(), &[]);
    }
    Ok(())
}
