//! Removes flang's attributes from dummy arguments that other threads may access.
//!
//! flang declares that a procedure neither captures an argument's address nor reaches its memory in
//! another way. Neither holds once it forks or synchronizes: LLVM would move a load across the
//! barrier that it must follow. Removing the attributes only forbids optimizations.

use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::entry_points::find_openmp_entries;
use crate::analysis::origin::is_from_flang;
use anyhow::Result;
use warpomp_llvm::{AttributeSite, Module};

pub fn drop_noalias_nocapture(module: &Module) -> Result<()> {
    let synchronizing =
        find_openmp_entries(module).filter(|entry| !entry.name().starts_with("omp_get_"));
    let callers = CallGraph::new(module).find_callers(synchronizing, Edges::All);
    for function in callers
        .into_iter()
        .filter(|&function| is_from_flang(function))
    {
        for index in 0..function.parameter_count() {
            let attributes = function.get_attributes_at(AttributeSite::Parameter(index));
            attributes.remove("noalias");
            attributes.remove("captures");
        }
    }
    Ok(())
}
