//! Translates a host pointer to a `declare target indirect` function before it is called.
//!
//! clang exports each such function's device address, and the host builds a table from them. Before
//! LLVM 23 it never generates the look-up in that table.

use crate::rewrite::call_runtime;
use anyhow::Result;
use warpomp_llvm::{Builder, Function, Global, Module};

/// Whether `variable` is an offload entry, by its reserved prefix, that holds a function's address.
fn is_indirect_entry(variable: Global) -> bool {
    variable
        .initializer()
        .is_some_and(|address| address.as_function().is_some())
        && variable.name().starts_with("__omp_offloading_")
}

pub fn translate_indirect_calls(module: &Module) -> Result<()> {
    if !module.variables().any(is_indirect_entry) {
        return Ok(());
    }
    for call in module
        .definitions()
        .flat_map(Function::calls)
        .filter(|call| call.is_indirect())
    {
        let (builder, pointer) = (Builder::before(*call), call.called_value());
        call.set_called_value(call_runtime(
            &builder,
            "__llvm_omp_indirect_call_lookup",
            pointer.ty(),
            &[pointer],
        ));
    }
    Ok(())
}
