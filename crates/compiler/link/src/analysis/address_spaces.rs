//! The kernels in which a pointer that is loaded from memory can only point to global memory.
//!
//! An address in shared memory or on a stack is valid only during the launch that computed it. So
//! memory holds none that a kernel may use, unless that kernel lets one escape.

use super::call_graph::{CallGraph, Edges};
use super::entry_points::{is_marker_intrinsic, is_mem_intrinsic};
use super::pointers::{
    CONSTANT_ADDRESS_SPACE, SHARED_ADDRESS_SPACE, is_kernel_entry, is_stack_object,
};
use crate::collections::Set;
use warpomp_llvm::{Function, Instruction, Linkage, Module, Opcode, Value};

pub fn find_kernels_with_global_pointers(module: &Module) -> Set<Function<'_>> {
    let mut escaping = Set::default();
    for variable in module.variables() {
        let space = variable.ty().address_space();
        if !matches!(space, Some(SHARED_ADDRESS_SPACE | CONSTANT_ADDRESS_SPACE)) {
            continue;
        }
        for user in find_escaping_users(*variable) {
            match user.as_instruction() {
                Some(instruction) if space == Some(SHARED_ADDRESS_SPACE) => {
                    escaping.insert(instruction.function());
                }
                None if is_in_used_list(user) => {}
                // An initializer, like a constant's address, outlasts a launch.
                _ => return Set::default(),
            }
        }
    }
    for function in module.definitions() {
        let mut values = (function.parameters()).chain(function.instructions().map(Value::from));
        if values.any(|value| is_stack_object(value) && !find_escaping_users(value).is_empty()) {
            escaping.insert(function);
        }
    }
    let excluded = CallGraph::new(module).find_callers(escaping, Edges::All);
    let kernels = module.definitions().filter(|&entry| is_kernel_entry(entry));
    kernels
        .filter(|kernel| !excluded.contains(kernel))
        .collect()
}

/// Whether `constant` only keeps its elements from being removed.
fn is_in_used_list(constant: Value) -> bool {
    let is_list = |user: Value| {
        user.as_variable()
            .is_some_and(|list| list.linkage() == Linkage::APPENDING)
    };
    constant.as_global().is_none() && constant.users().all(is_list)
}

/// The users that may put an address in `variable` into memory.
fn find_escaping_users(variable: Value<'_>) -> Vec<Value<'_>> {
    let (mut addresses, mut escaping) = (Set::from_iter([variable]), Vec::new());
    let mut position = 0;
    while let Some(&address) = addresses.get_index(position) {
        for user in address.users() {
            match user.get_opcode() {
                Some(
                    Opcode::GEP
                    | Opcode::ADDRSPACE_CAST
                    | Opcode::PHI
                    | Opcode::SELECT
                    | Opcode::FREEZE,
                ) => _ = addresses.insert(user),
                _ => match (user.as_instruction()).and_then(|user| find_receivers(user, address)) {
                    Some(receivers) => addresses.extend(receivers),
                    None => escaping.push(user),
                },
            }
        }
        position += 1;
    }
    escaping
}

/// The parameters that `user` passes `address` to. `None` if it may let `address` escape.
fn find_receivers<'m>(user: Instruction<'m>, address: Value<'m>) -> Option<Vec<Value<'m>>> {
    let indices = (0..user.operand_count()).filter(|&index| user.operand(index) == address);
    let Some(call) = user.as_call() else {
        let is_access = user.get_address() == Some(address) && indices.count() == 1;
        return (is_access || user.opcode() == Opcode::ICMP).then(Vec::new);
    };
    if is_marker_intrinsic(call) || is_mem_intrinsic(call) {
        return Some(Vec::new());
    }
    let callee = call.callee().filter(|callee| !callee.is_declaration())?;
    indices.map(|index| callee.get_parameter(index)).collect()
}
