//! Corrects the size in flang's atomic operations on complex numbers, which is that of a pointer.
//! Half of a `complex(8)` would be left out.

use crate::analysis::origin::is_from_flang;
use anyhow::Result;
use warpomp_llvm::{Function, Module, Opcode, Value};

pub fn fix_atomic_sizes(module: &Module) -> Result<()> {
    let entries = [
        "__atomic_load",
        "__atomic_store",
        "__atomic_exchange",
        "__atomic_compare_exchange",
    ];
    for call in entries
        .into_iter()
        .filter_map(|name| module.get_function(name))
        .flat_map(Function::call_sites)
    {
        if !is_from_flang(call.function()) {
            continue;
        }
        // The third operand is a temporary, which the program accesses as a whole.
        let accesses = call.operand(2).users().filter_map(Value::as_instruction);
        let mut types = accesses.filter_map(|access| match access.opcode() {
            Opcode::LOAD => Some(access.ty()),
            Opcode::STORE => Some(access.operand(0).ty()),
            _ => None,
        });
        if let Some(complex) = types.find(|ty| ty.is_aggregate()) {
            call.set_operand(0, module.const_int(64, complex.size()));
        }
    }
    Ok(())
}
