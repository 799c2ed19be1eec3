//! Makes a strided `target update` copy the elements that its section names.
//!
//! clang describes such a section by a base address, and a lower bound, count and stride for each
//! dimension. That loses the offset of a member or a subscript, and the size of a row that a lower
//! bound counts. It also computes the first element's address, but overwrites it.

use anyhow::{Result, bail, ensure};
use indexmap::IndexSet;
use warpomp_abi::flags::STRIDED_MAP_TYPE;
use warpomp_llvm::{Builder, Call, Instruction, Module, Opcode, Value};

use crate::list_item::has_stride;

const UPDATE_ENTRIES: [&str; 2] = [
    "__tgt_target_data_update_mapper",
    "__tgt_target_data_update_nowait_mapper",
];
const TYPES_ARGUMENT: usize = 6;
const NAMES_ARGUMENT: usize = 7;

pub fn fix_strided_updates(module: &Module) -> Result<bool> {
    let entries = UPDATE_ENTRIES.iter();
    let entries = entries.filter_map(|name| module.get_function(name));
    let mut strided_items = IndexSet::new();
    for update in entries.flat_map(|entry| entry.call_sites()) {
        let types = list_elements(update.operand(TYPES_ARGUMENT));
        let names = list_elements(update.operand(NAMES_ARGUMENT));
        for (index, map_type) in types.into_iter().enumerate() {
            if map_type.as_integer().unwrap_or(0) as u64 & STRIDED_MAP_TYPE != 0 {
                strided_items.insert((update.operand(TYPES_ARGUMENT), index));
            } else if let Some(&name) = names.get(index) {
                reject_ignored_stride(update, name)?;
            }
        }
    }
    if strided_items.is_empty() {
        return Ok(false);
    }
    let instructions = (module.definitions()).flat_map(|function| function.instructions());
    let stores: Vec<_> = instructions.collect();
    let fixed_count = stores.into_iter().filter_map(pass_first_address).count();
    ensure!(
        fixed_count >= strided_items.len(),
        "cannot fix up a strided `target update`: the compiler generated IR that this version of \
         warpomp does not recognize. Update contiguous sections"
    );
    Ok(true)
}

/// The elements of the constant array that `address` points to.
fn list_elements(address: Value<'_>) -> Vec<Value<'_>> {
    let array = address.as_variable().and_then(|array| array.initializer());
    (0..).map_while(|index| array?.get_element(index)).collect()
}

fn read_fields(string: Value) -> Vec<String> {
    let characters = list_elements(string).into_iter();
    let bytes: Vec<_> = (characters.filter_map(|byte| Some(byte.as_integer()? as u8))).collect();
    let text = String::from_utf8_lossy(&bytes);
    text.split(';').map(str::to_owned).collect()
}

/// clang 22 treats a section as contiguous if its strides are not constants, and 19 in more
/// cases. Only the item's `name` for the runtime, which clang prints from its syntax tree, shows that.
fn reject_ignored_stride(update: Call, name: Value) -> Result<()> {
    let Some(item) = read_fields(name).into_iter().nth(1) else {
        return Ok(());
    };
    if has_stride(&item) {
        let location = update.get_source_location();
        let location = location.map(|(file, line)| format!(" at {file}:{line}"));
        bail!(
            "clang ignores the stride of `{item}` in the `target update`{}: update each element \
             in a loop, or use --llvm 23",
            location.unwrap_or_default()
        );
    }
    Ok(())
}

/// The array and the index of the element that `store` writes.
fn decompose_store(store: Instruction<'_>) -> Option<(Instruction<'_>, Value<'_>)> {
    let address = (store.match_opcode(Opcode::STORE)?.operand(1)).match_opcode(Opcode::GEP)?;
    let array = address.operand(0).match_opcode(Opcode::ALLOCA)?;
    Some((array, address.operands().last()?))
}

/// If `store` overwrites an item's first address with its dimensions, makes that address the base.
fn pass_first_address(store: Instruction) -> Option<()> {
    let slot = decompose_store(store)?;
    let dimensions = store.operand(0).match_opcode(Opcode::ALLOCA)?;
    let array_type = dimensions.get_allocated_type()?;
    let dimension_type = array_type.element_type()?;
    let word_type = dimension_type.fields().next()?;
    dimension_type.fields().eq([word_type; 3]).then_some(())?;

    let slot_users = slot.0.users().flat_map(|address| address.users());
    let first_store = (slot_users.filter_map(|user| user.as_instruction()))
        .find(|&other| other != store && decompose_store(other) == Some(slot))?;
    // clang stores each item's base just before its first address.
    let base_store = (first_store.preceding()).find(|other| other.opcode() == Opcode::STORE)?;
    let (bases, index) = decompose_store(base_store)?;
    (bases.get_allocated_type() == slot.0.get_allocated_type() && index == slot.1).then_some(())?;

    base_store.set_operand(0, first_store.operand(0));
    let builder = Builder::before(store);
    for offset in (0..array_type.size()).step_by(dimension_type.size() as usize) {
        let lower_bound = builder.add_offset(*dimensions, offset);
        builder.store(word_type.const_null(), lower_bound);
    }
    Some(())
}
