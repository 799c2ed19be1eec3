//! Moves the wait for a target region to where the program could notice it.
//!
//! An *observer* is an instruction through which a thread could learn that a kernel is unfinished,
//! or tell another thread that it has finished: an unknown call, or an atomic or volatile access.
//! A construct is *deferrable* if its thread can reach another construct without an observer. The
//! pass marks such constructs, and calls the runtime's wait where a path turns towards an observer.
//! Any construct continues its thread's deferred ones, and one without the mark finishes them.
//!
//! `effects` classifies instructions, `program` reduces the functions to those that matter,
//! `dataflow` decides where the waits go, and `rewrite` edits the module.

mod dataflow;
mod effects;
mod program;
pub mod report;
mod rewrite;

use warpomp_abi::deferred_waits::WAIT_SYMBOL;
use warpomp_llvm::Module;

/// Edits the host's `module`, and returns whether it has changed.
pub fn defer_waits(module: &Module) -> bool {
    // The analysis assumes that no construct is marked yet.
    if module.get_function(WAIT_SYMBOL).is_some() {
        return false;
    }
    let edits = dataflow::plan_edits(&program::collect_routines(module));
    let is_changed = !edits.deferrable_constructs.is_empty();
    if is_changed {
        rewrite::apply_edits(module, &edits);
    }
    is_changed
}
