//! Fixes flang 23's reductions of a derived type, whose list items are the objects themselves.
//!
//! To take over another lane's value, the shuffle copies as many bytes as a pointer has.

use crate::analysis::origin::is_from_flang;
use crate::analysis::pointers::{decompose_address, get_loaded_address};
use crate::analysis::reduction::Reduction;
use anyhow::Result;
use warpomp_llvm::{Builder, Function, Instruction, Module, Opcode, Type, TypeKind, Value};

pub fn copy_whole_objects(module: &Module) -> Result<()> {
    let shuffles = Reduction::find_all(module).filter_map(Reduction::get_shuffle);
    for shuffle in shuffles.filter(|&shuffle| is_from_flang(shuffle)) {
        for store in find_stores(shuffle) {
            if let Some(source) = get_loaded_address(store.operand(0))
                && store.operand(0).ty().is_pointer()
                && let Some(slot) = get_loaded_address(source)
                && let Some(ty) = find_object_type(shuffle, slot)
            {
                Builder::before(store).memcpy(store.operand(1), source, ty.size(), 1);
                store.erase();
            }
        }
    }
    Ok(())
}

fn find_stores(function: Function<'_>) -> impl Iterator<Item = Instruction<'_>> {
    let instructions = function.instructions();
    instructions.filter(|store| store.opcode() == Opcode::STORE)
}

/// The derived type of the temporary whose address `shuffle` stores in the list's `slot`. The type of
/// a descriptor has no name.
fn find_object_type<'m>(shuffle: Function<'m>, slot: Value<'m>) -> Option<Type<'m>> {
    let store = find_stores(shuffle)
        .find(|store| decompose_address(store.operand(1)) == decompose_address(slot))?;
    let ty = store.operand(0).as_instruction()?.get_allocated_type()?;
    (ty.kind() == TypeKind::STRUCT && !ty.is_literal_struct()).then_some(ty)
}
