//! The block size that a kernel promises to ptxas, which limits its registers to match.
//!
//! ptxas compiles a called function without regard to its callers, and then rejects a kernel whose
//! limit that function exceeds. Without the promise such a kernel links, and the host launches as
//! many threads as its registers allow, which a `thread_limit` permits.

use crate::analysis::pointers::is_kernel_entry;
use crate::collections::Map;
use anyhow::Result;
use warpomp_llvm::{Function, Module, Value};

/// Up to this many threads, each can have the most registers that any function takes.
const MAX_UNCONSTRAINED_THREADS: i64 = 256;
const ATTRIBUTE: &str = "nvvm.maxntid";

/// The kernels' launch bounds: attributes from LLVM 21 on, and annotations before.
pub struct LaunchBounds<'m> {
    annotations: Map<Function<'m>, Value<'m>>,
}

impl<'m> LaunchBounds<'m> {
    pub fn new(module: &'m Module) -> Self {
        let annotations = module
            .get_named_metadata("nvvm.annotations")
            .into_iter()
            .filter_map(|node| {
                let [Some(kernel), Some(key), _] = node.get_metadata_elements()[..] else {
                    return None;
                };
                (key.as_metadata_string()? == "maxntidx").then_some((kernel.as_function()?, node))
            });
        Self {
            annotations: annotations.collect(),
        }
    }

    fn get_max_threads(&self, kernel: Function<'m>) -> Option<i64> {
        match self.annotations.get(&kernel) {
            Some(node) => node.get_metadata_elements()[2]?.as_integer(),
            None => kernel.attributes().get(ATTRIBUTE)?.to_text().parse().ok(),
        }
    }

    /// Changes the bound of `kernel`, if it has one.
    pub fn set_max_threads(&self, kernel: Function<'m>, thread_count: i64) {
        if let Some(node) = self.annotations.get(&kernel) {
            node.set_metadata_element(2, kernel.module().const_int(32, thread_count));
        } else if kernel.attributes().has(ATTRIBUTE) {
            kernel
                .attributes()
                .set_string(ATTRIBUTE, &thread_count.to_string());
        }
    }

    fn remove(&self, kernel: Function<'m>) {
        kernel.attributes().remove(ATTRIBUTE);
        if let Some(node) = self.annotations.get(&kernel) {
            node.set_metadata_element(0, kernel.module().create_metadata_node(&[]));
        }
    }
}

pub fn drop_launch_bounds(module: &Module) -> Result<()> {
    let bounds = LaunchBounds::new(module);
    for kernel in module
        .functions()
        .filter(|&function| is_kernel_entry(function))
    {
        let makes_call = || {
            kernel.calls().any(|call| {
                call.is_indirect() || call.callee().is_some_and(|callee| !callee.is_declaration())
            })
        };
        if bounds.get_max_threads(kernel) > Some(MAX_UNCONSTRAINED_THREADS) && makes_call() {
            bounds.remove(kernel);
        }
    }
    Ok(())
}
