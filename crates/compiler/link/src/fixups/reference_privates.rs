//! Gives the private copy of a C++ reference or data member its size and its initial value.
//!
//! When clang globalizes such a copy, it allocates the size of the reference, not of the object. The
//! object's size is still evident from the way that the same function uses the allocation. If the
//! variable is a scalar that the region gets by value, clang also initializes the copy with the
//! address of that value.

use crate::analysis::entry_points::{Entry, is_mem_intrinsic};
use crate::analysis::fork::Fork;
use crate::analysis::pointers::{locate_parameter, strip_spill};
use crate::analysis::variables::find_frees;
use anyhow::Result;
use warpomp_llvm::{AttributeSite, Builder, Call, Module, Opcode, Value};

pub fn fix_reference_privates(module: &Module) -> Result<()> {
    let reference_size = module.pointer_type().size();
    for allocation in Entry::AllocShared.find_calls(module) {
        if allocation.operand(0).as_integer() != Some(reference_size as i64) {
            continue;
        }
        dereference_initializer(allocation);
        let addresses = find_aliases(allocation.into()).into_iter();
        let extents = addresses.flat_map(|address| {
            (address.users()).filter_map(move |user| get_accessed_size(user, address))
        });
        if let Some(byte_count) = extents.max().filter(|&size| size > reference_size) {
            let size = module.const_int(64, byte_count);
            allocation.set_operand(0, size);
            for free in find_frees(allocation) {
                free.set_operand(1, size);
            }
        }
    }
    Ok(())
}

/// If `allocation` is initialized with a reference to a stack variable, stores the variable's value
/// instead. An initializer that the program wrote is computed after the allocation, not before it.
fn dereference_initializer(allocation: Call) {
    let store = allocation
        .next()
        .and_then(|next| next.match_opcode(Opcode::STORE));
    let Some(store) = store.filter(|store| store.operand(1) == allocation.into()) else {
        return;
    };
    let reference = store.operand(0);
    if strip_spill(reference) != reference
        && let Some(variable) = strip_spill(reference).match_opcode(Opcode::ALLOCA)
        && let Some(ty) = variable.get_allocated_type()
    {
        let value = Builder::before(store).load(ty, *variable);
        store.set_operand(0, value);
    }
}

/// `address`, and its loads from the references that are bound to it.
fn find_aliases(address: Value<'_>) -> Vec<Value<'_>> {
    let stores = (address.users()).filter_map(|user| user.match_opcode(Opcode::STORE));
    let bindings = stores.filter(|store| store.operand(0) == address);
    let accesses = bindings.flat_map(|store| store.operand(1).users());
    let loads = accesses.filter(|&access| strip_spill(access) == address);
    loads.flat_map(find_aliases).chain([address]).collect()
}

/// The size of the object that `user` takes `address` to point to.
fn get_accessed_size(user: Value, address: Value) -> Option<u64> {
    if let Some(call) = user.as_call() {
        let index = call.arguments().position(|argument| argument == address)?;
        return get_argument_size(call, index);
    }
    match user.match_opcode(Opcode::LOAD) {
        Some(load) => Some(load.ty().size()),
        None => Some(user.get_source_element_type()?.size()),
    }
}

fn get_argument_size(call: Call, index: usize) -> Option<u64> {
    if is_mem_intrinsic(call) {
        return call.operand(2).as_integer()?.try_into().ok();
    }
    let attributes = match Entry::Fork.is_called_by(call) {
        true => {
            let (region, index) = locate_parameter(Fork { call }.get_receiver(index)?)?;
            region.get_attributes_at(AttributeSite::Parameter(index))
        }
        false => call.get_attributes_at(AttributeSite::Parameter(index)),
    };
    Some(attributes.get("dereferenceable")?.to_integer())
}
