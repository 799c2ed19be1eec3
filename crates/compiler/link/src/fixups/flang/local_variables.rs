//! Gives flang 23's variables the form that flang 22 gives them: each is on the stack, and
//! globalization later moves those that threads share.
//!
//! flang 23 globalizes variables by itself, also in tasks, where its allocations and releases do not
//! nest.

use crate::analysis::entry_points::Entry;
use crate::analysis::origin::is_from_flang;
use crate::analysis::variables::get_variable_size;
use crate::rewrite::create_entry_alloca;
use anyhow::Result;
use warpomp_abi::limits::DATA_SHARING_ALIGNMENT;
use warpomp_llvm::Module;

pub fn move_variables_to_stack(module: &Module) -> Result<()> {
    for allocation in Entry::AllocShared.find_calls(module) {
        let function = allocation.function();
        if is_from_flang(function)
            && let Some(byte_count) = get_variable_size(allocation.into())
        {
            let ty = module.bytes_type(byte_count);
            allocation.replace_with(create_entry_alloca(function, ty, DATA_SHARING_ALIGNMENT));
        }
    }
    // A release may get the address through a struct of captures, but always has the size.
    for free in Entry::FreeShared.find_calls(module) {
        if is_from_flang(free.function()) && free.operand(1).as_integer().is_some() {
            free.erase();
        }
    }
    Ok(())
}
