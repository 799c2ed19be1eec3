//! Local and global variables.

use super::entry_points::Entry;
use super::pointers::{get_byval_type, is_stack_object};
use warpomp_abi::limits::DATA_SHARING_ALIGNMENT;
use warpomp_llvm::{AttributeSite, Call, Function, Value};

/// The `byval` parameters and `alloca` instructions of `function`.
pub fn find_stack_variables(function: Function<'_>) -> Vec<Value<'_>> {
    let values = function
        .parameters()
        .chain(function.instructions().map(Value::from));
    values.filter(|&value| is_stack_object(value)).collect()
}

/// The size in bytes of a stack variable or of a `__kmpc_alloc_shared` call, if it is a constant.
pub fn get_variable_size(variable: Value) -> Option<u64> {
    if let Some(ty) = get_byval_type(variable) {
        return Some(ty.size());
    }
    let count = u64::try_from(variable.operand(0).as_integer()?).ok()?;
    let element = variable.as_instruction()?.get_allocated_type();
    count.checked_mul(element.map_or(1, |ty| ty.size()))
}

/// The `__kmpc_free_shared` calls of `allocation`, if they get its result directly.
pub fn find_frees(allocation: Call<'_>) -> Vec<Call<'_>> {
    let calls = allocation.users().filter_map(Value::as_call);
    calls
        .filter(|&call| Entry::FreeShared.is_called_by(call))
        .collect()
}

/// The alignment that the `__kmpc_alloc_shared` call `allocation` must provide.
pub fn get_frame_alignment(allocation: Call) -> u32 {
    let attribute = allocation
        .get_attributes_at(AttributeSite::Return)
        .get("align");
    DATA_SHARING_ALIGNMENT.max(attribute.map_or(1, |alignment| alignment.to_integer() as u32))
}

/// The functions that use `constant`, directly or in a constant expression.
pub fn find_using_functions(constant: Value<'_>) -> Vec<Function<'_>> {
    let users = constant.users();
    users
        .flat_map(|user| match user.as_instruction() {
            Some(instruction) => vec![instruction.function()],
            None => find_using_functions(user),
        })
        .collect()
}
