//! The optimization report: what the link step did to each target region.
//!
//! It observes the module between passes and changes nothing, so a report does not affect the image.

mod constructs;
mod mode;
mod remark;
mod variables;

use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::kernel::Kernel;
use crate::analysis::origin::get_source_file;
use crate::collections::Map;
use constructs::ReductionSite;
pub use remark::{Remark, SourceLocation};
use variables::VariableNames;
use warpomp_llvm::Module;

/// After this pass both compilers' loops and reductions are calls of the runtime, and no
/// optimization has replaced one.
const CONSTRUCTS_PASS: &str = "team-variables";
/// After this pass each kernel has its mode, and each variable its storage.
const STORAGE_PASS: &str = "guards";
/// After this pass the program's calls of the runtime are final.
const LAST_PASS: &str = "lower-kernels";

/// What the link step did to one target region.
#[derive(Default)]
pub struct RegionReport {
    /// The source file of its directive.
    pub file: Option<String>,
    /// Why the kernel has its execution mode.
    pub mode_reason: String,
    /// Its parallel regions, loops, reductions and globalized variables.
    pub remarks: Vec<Remark>,
    /// The reductions that are still as the compiler generated them.
    reductions: Vec<ReductionSite>,
}

/// Collects a [`RegionReport`] for each kernel that has a kernel environment.
#[derive(Default)]
pub struct Report {
    /// By the symbol of the kernel.
    regions: Map<String, RegionReport>,
    variable_names: VariableNames,
    is_complete: bool,
}

impl Report {
    /// Takes the arguments of the observer of [`crate::link`].
    pub fn observe_pass(&mut self, pass_name: &str, module: &Module) {
        // The link starts again if the team arrays of a kernel have not fitted in shared memory.
        if pass_name == "merge" {
            *self = Self::default();
        }
        if self.is_complete {
            return;
        }
        self.variable_names.record_names(module);
        let reduction_rewrite = constructs::describe_reduction_pass(pass_name);
        self.is_complete = pass_name == LAST_PASS;
        if self.is_complete {
            for region in self.regions.values_mut() {
                let remaining = region.reductions.drain(..);
                region
                    .remarks
                    .extend(remaining.map(|site| site.to_remark(None)));
            }
        }
        if ![CONSTRUCTS_PASS, STORAGE_PASS].contains(&pass_name) && reduction_rewrite.is_none() {
            return;
        }
        let graph = CallGraph::new(module);
        for kernel in Kernel::find_all(module) {
            let functions = graph.find_callees([kernel.function], Edges::All);
            let region = self.regions.entry(kernel.get_entry().name()).or_default();
            match pass_name {
                CONSTRUCTS_PASS => {
                    let location = (kernel.get_directive().get_source_location())
                        .or_else(|| constructs::find_first_location(kernel.function));
                    region.file = location
                        .map(|(file, _)| file)
                        .or(get_source_file(kernel.function));
                    region.remarks = constructs::describe_constructs(&functions);
                    region.reductions = constructs::find_reductions(&functions);
                }
                STORAGE_PASS => {
                    region.mode_reason = mode::explain_mode(kernel, &graph, module);
                    region
                        .remarks
                        .extend(self.variable_names.describe_globalized(module, &functions));
                }
                _ => {
                    let remaining = constructs::find_reductions(&functions);
                    let rewritten = region
                        .reductions
                        .extract_if(.., |site| !remaining.contains(site));
                    region
                        .remarks
                        .extend(rewritten.map(|site| site.to_remark(reduction_rewrite)));
                }
            }
        }
    }

    /// The report for the kernel whose symbol is `kernel_name`.
    pub fn get_region(&self, kernel_name: &str) -> Option<&RegionReport> {
        self.regions.get(kernel_name)
    }
}
