//! Where a pointer comes from.

use super::entry_points::Entry;
use crate::collections::Set;
use warpomp_llvm::{AttributeSite, Function, Instruction, Opcode, Type, TypeKind, Value};

/// The address space of global memory.
pub const GLOBAL_ADDRESS_SPACE: u32 = 1;
/// The address space of shared memory.
pub const SHARED_ADDRESS_SPACE: u32 = 3;
/// The address space of constant memory.
pub const CONSTANT_ADDRESS_SPACE: u32 = 4;
/// The address space of a thread's stack, which PTX calls local memory.
pub const STACK_ADDRESS_SPACE: u32 = 5;

/// The number of bytes that the `getelementptr` `gep` adds, if its indices are constants.
pub fn get_gep_offset(gep: Value) -> Option<i64> {
    let mut ty = gep.get_source_element_type()?;
    let mut indices = gep.operands().skip(1);
    let mut offset = indices
        .next()?
        .as_integer()?
        .checked_mul(ty.size() as i64)?;
    for index in indices {
        let index = index.as_integer()?;
        let bytes = if ty.kind() == TypeKind::STRUCT {
            let field_offset = ty.get_field_offset(index as u32);
            ty = ty.fields().nth(index as usize)?;
            field_offset as i64
        } else {
            ty = ty.element_type()?;
            index.checked_mul(ty.size() as i64)?
        };
        offset = offset.checked_add(bytes)?;
    }
    Some(offset)
}

/// The pointer from which `address` is computed by offsets and casts, and the offset if it is a
/// constant.
pub fn decompose_address(mut address: Value<'_>) -> (Value<'_>, Option<i64>) {
    let mut offset = Some(0_i64);
    loop {
        match address.get_opcode() {
            Some(Opcode::GEP) => {
                offset = offset.and_then(|sum| sum.checked_add(get_gep_offset(address)?));
            }
            Some(Opcode::ADDRSPACE_CAST) => {}
            _ => return (address, offset),
        }
        address = address.operand(0);
    }
}

/// The pointer from which `address` is computed by offsets and casts.
pub fn get_base(address: Value<'_>) -> Value<'_> {
    decompose_address(address).0
}

/// The address that `value` is loaded from, if it is a load.
pub fn get_loaded_address(value: Value<'_>) -> Option<Value<'_>> {
    Some(value.match_opcode(Opcode::LOAD)?.operand(0))
}

/// The stores whose address operand is `address`.
pub fn find_stores_to(address: Value<'_>) -> impl Iterator<Item = Instruction<'_>> {
    let stores = address
        .users()
        .filter_map(|user| user.match_opcode(Opcode::STORE));
    stores.filter(move |store| store.operand(1) == address)
}

/// `value`, or the spilled value if it is a load from a variable that has one store. Unoptimized
/// code reads each parameter so.
pub fn strip_spill(value: Value<'_>) -> Value<'_> {
    let slot = get_loaded_address(value).filter(|slot| slot.match_opcode(Opcode::ALLOCA).is_some());
    match Vec::from_iter(slot.into_iter().flat_map(find_stores_to))[..] {
        [store] => store.operand(0),
        _ => value,
    }
}

/// The value that flang passes to a loop's body, if `value` is the load of it there from the struct
/// of captures.
pub fn find_loop_capture(value: Value<'_>) -> Option<Value<'_>> {
    let (parameter, offset) = decompose_address(get_loaded_address(value)?);
    let (body, 1) = locate_parameter(parameter)? else {
        return None;
    };
    let call = body.get_single_user()?.as_call()?;
    let captures = call.operand(Entry::of(call)?.get_loop_body_index()? + 1);
    let field = (captures, Some(offset?));
    let stores = call.function().instructions().filter(|store| {
        store.opcode() == Opcode::STORE && decompose_address(store.operand(1)) == field
    });
    match Vec::from_iter(stores)[..] {
        [store] => Some(store.operand(0)),
        _ => None,
    }
}

/// The pointers from which `address` may be computed, also through `phi` and `select`.
pub fn find_underlying_objects(address: Value<'_>) -> Vec<Value<'_>> {
    let (mut pending, mut seen, mut objects) = (vec![address], Set::default(), Vec::new());
    while let Some(current) = pending.pop() {
        let base = get_base(current);
        match base.get_opcode() {
            _ if !seen.insert(base) => {}
            Some(Opcode::PHI | Opcode::FREEZE) => pending.extend(base.operands()),
            Some(Opcode::SELECT) => pending.extend(base.operands().skip(1)),
            _ => objects.push(base),
        }
    }
    objects
}

/// The function that has `parameter`, and the parameter's index.
pub fn locate_parameter(parameter: Value<'_>) -> Option<(Function<'_>, usize)> {
    let function = parameter.get_parameter_owner()?;
    let index = function.parameters().position(|other| other == parameter)?;
    Some((function, index))
}

/// The type of the copy that a `byval` parameter points to.
pub fn get_byval_type(parameter: Value<'_>) -> Option<Type<'_>> {
    let (function, index) = locate_parameter(parameter)?;
    let attributes = function.get_attributes_at(AttributeSite::Parameter(index));
    Some(attributes.get("byval")?.to_type())
}

/// Whether `object` is in its function's stack frame.
pub fn is_stack_object(object: Value) -> bool {
    object.match_opcode(Opcode::ALLOCA).is_some() || get_byval_type(object).is_some()
}

/// The calling convention of a kernel's entry.
pub const PTX_KERNEL: u32 = 71;

/// Whether `function` is the entry of a kernel.
pub fn is_kernel_entry(function: Function) -> bool {
    !function.is_declaration()
        && (function.calling_convention() == PTX_KERNEL || function.attributes().has("kernel"))
}

/// Whether an address is on the executing thread's stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locality {
    Private,
    Shared,
    Unknown,
}

/// The locality of `address`, given that only stack memory holds addresses of stack memory.
pub fn get_locality(address: Value) -> Locality {
    let mut objects = find_underlying_objects(address);
    if objects.iter().all(|&object| is_stack_object(object)) {
        return Locality::Private;
    }
    let mut seen = Set::default();
    while let Some(object) = objects.pop() {
        let is_shared = object.is_constant()
            || object
                .as_call()
                .is_some_and(|call| Entry::AllocShared.is_called_by(call))
            || (object.get_parameter_owner().is_some_and(is_kernel_entry)
                && !is_stack_object(object));
        match get_loaded_address(object) {
            _ if is_shared || !seen.insert(object) => {}
            Some(source) => objects.extend(find_underlying_objects(source)),
            None => return Locality::Unknown,
        }
    }
    Locality::Shared
}
