//! Accounts for a kind of memory that each kernel has a fixed amount of.

use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::pointers::is_kernel_entry;
use crate::collections::Map;
use warpomp_llvm::Function;

/// The bytes that each kernel uses, over all functions that it can reach.
pub struct KernelBudget<'a, 'm> {
    graph: &'a CallGraph<'m>,
    max_bytes: u64,
    used_bytes: Map<Function<'m>, u64>,
}

impl<'a, 'm> KernelBudget<'a, 'm> {
    pub fn new(graph: &'a CallGraph<'m>, max_bytes: u64) -> Self {
        Self {
            graph,
            max_bytes,
            used_bytes: Map::default(),
        }
    }

    /// Charges `byte_count` to each kernel that reaches `function`, unless that exceeds the budget
    /// of one. Returns whether it did.
    pub fn try_reserve(&mut self, function: Function<'m>, byte_count: u64) -> bool {
        let mut kernels = self.graph.find_callers([function], Edges::All);
        kernels.retain(|&caller| is_kernel_entry(caller));
        let has_space = kernels
            .iter()
            .all(|kernel| self.used_bytes.get(kernel).unwrap_or(&0) + byte_count <= self.max_bytes);
        if has_space {
            for kernel in kernels {
                *self.used_bytes.entry(kernel).or_default() += byte_count;
            }
        }
        has_space
    }
}
