//! Accesses global memory through the pointers that a kernel loads from descriptors and structs.
//!
//! LLVM knows that only of a kernel's parameters, and otherwise uses generic addresses. The code
//! generator propagates the address space from a cast to global memory and back, which any other
//! pass of LLVM would fold.

use crate::analysis::address_spaces::find_kernels_with_global_pointers;
use crate::analysis::pointers::{GLOBAL_ADDRESS_SPACE, find_underlying_objects};
use crate::collections::Set;
use warpomp_llvm::{Builder, Instruction, Module, Opcode, Value};

pub fn cast_loaded_pointers(module: &Module) {
    let (generic, global) = (
        module.pointer_type(),
        module.pointer_type_in(GLOBAL_ADDRESS_SPACE),
    );
    for kernel in find_kernels_with_global_pointers(module) {
        let addresses = kernel.instructions().filter_map(Instruction::get_address);
        let loads: Set<_> = (addresses.flat_map(find_underlying_objects))
            .filter_map(|object| object.match_opcode(Opcode::LOAD))
            .filter(|load| load.ty() == generic)
            .collect();
        for load in loads {
            let users: Vec<_> = load.users().filter_map(Value::as_instruction).collect();
            let builder = Builder::after(load);
            let cast = builder.cast(Opcode::ADDRSPACE_CAST, *load, global);
            let pointer = builder.cast(Opcode::ADDRSPACE_CAST, cast, generic);
            for user in users {
                user.replace_operand(*load, pointer);
            }
        }
    }
}
