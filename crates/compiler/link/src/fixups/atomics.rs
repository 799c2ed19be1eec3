//! Gives the program's ordered atomics their ordering.
//!
//! LLVM's code generator drops the ordering of a read-modify-write, and LLVM 19's cannot compile an
//! ordered load, an ordered store or a fence. A relaxed access with a fence before it, if it releases,
//! and after it, if it acquires, orders at least as much. The compilers give every atomic the system
//! scope, so the fences order accesses for the host too.

use crate::rewrite::call_runtime;
use anyhow::Result;
use warpomp_llvm::{AtomicOrdering, Builder, Function, Module, Opcode};

pub fn insert_atomic_fences(module: &Module) -> Result<()> {
    let insert_fence =
        |builder| _ = call_runtime(&builder, "__warpomp_system_fence", module.void_type(), &[]);
    for instruction in module.definitions().flat_map(Function::instructions) {
        if instruction.opcode() == Opcode::FENCE {
            insert_fence(Builder::before(instruction));
            instruction.erase();
            continue;
        }
        let orderings = instruction.get_orderings();
        let includes = |half| {
            [
                half,
                AtomicOrdering::ACQUIRE_RELEASE,
                AtomicOrdering::SEQ_CST,
            ]
            .iter()
            .any(|ordering| orderings.contains(ordering))
        };
        if includes(AtomicOrdering::RELEASE) {
            insert_fence(Builder::before(instruction));
        }
        if includes(AtomicOrdering::ACQUIRE) {
            insert_fence(Builder::after(instruction));
        }
        if !orderings.is_empty() {
            instruction.set_ordering(AtomicOrdering::MONOTONIC);
        }
    }
    Ok(())
}
