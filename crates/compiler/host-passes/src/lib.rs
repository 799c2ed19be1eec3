//! The passes that edit the host's IR. They see clang's before LLVM has optimized it, and flang's
//! after.

mod deferred_waits;
mod list_item;
mod strided_updates;

use anyhow::Result;
pub use deferred_waits::report::{KernelWait, list_kernel_waits};
use warpomp_llvm::Module;

struct Pass {
    /// Whether it is skipped at `-O0`.
    is_optimization: bool,
    /// Returns whether the module has changed.
    run: fn(&Module) -> Result<bool>,
}

/// All passes, in their order.
const PASSES: &[Pass] = &[
    Pass {
        is_optimization: false,
        run: strided_updates::fix_strided_updates,
    },
    Pass {
        is_optimization: true,
        run: |module| Ok(deferred_waits::defer_waits(module)),
    },
];

/// Edits the host's `module`, and returns whether it has changed.
pub fn run_passes(module: &Module, is_optimized: bool) -> Result<bool> {
    let mut enabled = PASSES
        .iter()
        .filter(|pass| is_optimized || !pass.is_optimization);
    enabled.try_fold(false, |is_changed, pass| {
        Ok((pass.run)(module)? || is_changed)
    })
}
