//! Makes a barrier that all threads reach at one instruction an aligned one, which LLVM and ptxas
//! can reason about.
//!
//! That holds in a region's own body, and in a function whose only call is in such code. It does not
//! hold in a routine with several call sites: threads may enter through different ones, and inlining
//! then gives each its own barrier. So the runtime's `__kmpc_barrier` is not aligned.

use crate::analysis::entry_points::Entry;
use crate::analysis::fork::Fork;
use crate::collections::Set;
use crate::rewrite::redirect_call;
use warpomp_llvm::Module;

pub fn align_region_barriers(module: &Module) {
    let mut functions: Set<_> = Fork::find_all(module).map(Fork::region).collect();
    let mut position = 0;
    while let Some(function) = functions.get_index(position) {
        for call in function.calls() {
            if Entry::Barrier.is_called_by(call) {
                redirect_call(call, "__warpomp_aligned_barrier", &[]);
            } else if let Some(callee) = call.callee().filter(|callee| !callee.is_declaration())
                && callee.get_single_user() == Some(call.into())
            {
                functions.insert(callee);
            }
        }
        position += 1;
    }
}
