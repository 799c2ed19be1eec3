//! Gives a kernel a [noalias entry](warpomp_abi::noalias), which the host launches if it finds that the
//! kernel's pointers do not alias.
//!
//! The first step creates the entry as a call of the optimized kernel, and LLVM inlines that. The second
//! replaces the loads from descriptors and structs by parameters, and marks each pointer through which
//! the kernel only reads `noalias readonly`: LLVM then reuses and hoists its loads, and emits them as
//! `ld.global.nc`.

use crate::analysis::kernel::{ALL_THREADS_ATTRIBUTE, DISJOINT_PARAMETERS_ATTRIBUTE};
use crate::analysis::memory_effects::{Object, Synchronization, get_effects};
use crate::analysis::noalias_conditions::{find_conditions, find_fields};
use crate::analysis::pointers::get_base;
use crate::collections::Map;
use crate::entry_copies::{can_copy_entry, create_entry_copy, finish_entry_copies};
use crate::rewrite::create_exported_record;
use warpomp_abi::grid_loop::SPECIALIZED_ENTRY_SUFFIX;
use warpomp_abi::noalias::{Condition, Kind, NOALIAS_CONDITIONS_SUFFIX, NOALIAS_ENTRY_SUFFIX};
use warpomp_llvm::{AttributeSite, Builder, Function, Instruction, Module, Opcode, Value};

/// A copy of a larger kernel would cost too much build time.
const MAX_INSTRUCTION_COUNT: usize = 6000;

pub fn is_noalias_entry(function: Function) -> bool {
    function.attributes().has(DISJOINT_PARAMETERS_ATTRIBUTE)
}

pub fn create_noalias_entries(module: &Module) {
    for entry in module
        .definitions()
        .filter(|&entry| entry.attributes().has(ALL_THREADS_ATTRIBUTE))
    {
        let name = entry.name();
        // The host usually launches the specialized entry, which gets the copy.
        if module
            .get_function(&(name.clone() + SPECIALIZED_ENTRY_SUFFIX))
            .is_some()
            || !(name.ends_with(SPECIALIZED_ENTRY_SUFFIX) || can_copy_entry(entry))
            || entry.instructions().count() > MAX_INSTRUCTION_COUNT
        {
            continue;
        }
        let Some(conditions) = find_conditions(entry) else {
            continue;
        };
        let passed = conditions.iter().filter(|condition| condition.is_passed());
        let types = Vec::from_iter(passed.map(|condition| match condition.kind {
            Kind::Pointer { .. } => module.pointer_type(),
            _ => module.int_type(64),
        }));
        let copy = create_entry_copy(entry, NOALIAS_ENTRY_SUFFIX, &types);
        copy.attributes()
            .set_string(DISJOINT_PARAMETERS_ATTRIBUTE, "");
        let words = Vec::from_iter(conditions.into_iter().flat_map(Condition::encode));
        create_exported_record(module, &(name + NOALIAS_CONDITIONS_SUFFIX), &words);
    }
}

fn read_conditions(original: Function) -> Vec<Condition> {
    let record = original
        .module()
        .get_variable(&(original.name() + NOALIAS_CONDITIONS_SUFFIX));
    let record = record.and_then(|record| record.initializer());
    let words = (0..).map_while(|index| Some(record?.get_element(index)?.as_integer()? as u64));
    let words = Vec::from_iter(words);
    let conditions = words
        .as_chunks()
        .0
        .iter()
        .map(|&words| Condition::decode(words));
    conditions
        .collect::<Option<_>>()
        .expect("the first step has encoded the conditions")
}

pub fn assume_conditions(module: &Module) {
    for (original, entry) in finish_entry_copies(module) {
        let mut passed_indices = original.parameter_count()..;
        let (mut fields, mut last_pointer) = (Map::default(), None);
        for Condition {
            parameter,
            offset,
            kind,
        } in read_conditions(original)
        {
            let (int64, mut index) = (module.int_type(64), usize::from(parameter));
            let fields = fields
                .entry(index)
                .or_insert_with(|| find_fields(entry, index));
            let replacement = match kind {
                Kind::Parameter { .. } => None,
                Kind::Pointer { .. } | Kind::Value { .. } => {
                    index = passed_indices.next().expect("the range has no end");
                    last_pointer = entry.get_parameter(index);
                    last_pointer
                }
                Kind::Constant(value) => Some(int64.const_int(value)),
                Kind::Bias { .. } => {
                    last_pointer.into_iter().for_each(allow_out_of_bounds);
                    Some(int64.const_null())
                }
            };
            if let Some(value) = replacement {
                (fields.swap_remove(&offset).into_iter().flatten())
                    .for_each(|load| replace_load(load, value));
            }
            if let Kind::Parameter { is_written: false } | Kind::Pointer { is_written: false } =
                kind
            {
                let attributes = entry.get_attributes_at(AttributeSite::Parameter(index));
                attributes.add("noalias");
                attributes.add("readonly");
            }
        }
    }
}

/// Replaces `load` by the low bytes of the 64-bit `value`.
fn replace_load<'m>(load: Instruction<'m>, value: Value<'m>) {
    let (builder, module, ty) = (Builder::before(load), load.module(), load.ty());
    if ty == value.ty() {
        return load.replace_with(value);
    }
    let bits = match value.ty().is_pointer() {
        true => builder.cast(Opcode::PTR_TO_INT, value, module.int_type(64)),
        false => value,
    };
    let bits = builder.resize(bits, module.int_type(8 * ty.size() as u32));
    let conversion = if ty.is_pointer() {
        Opcode::INT_TO_PTR
    } else {
        Opcode::BITCAST
    };
    load.replace_with(builder.cast(conversion, bits, ty));
}

/// A biased `pointer` is outside its array.
fn allow_out_of_bounds(pointer: Value) {
    let instructions = pointer
        .get_parameter_owner()
        .into_iter()
        .flat_map(Function::instructions);
    instructions
        .filter(|&gep| gep.opcode() == Opcode::GEP && get_base(*gep) == pointer)
        .for_each(Instruction::clear_gep_flags);
}

/// Marks the written pointers `noalias` too, in each noalias entry whose threads do not communicate.
/// LLVM assumes that a barrier or a fence does not access such a pointer's memory.
pub fn mark_written_pointers(module: &Module) {
    for entry in module
        .definitions()
        .filter(|&entry| is_noalias_entry(entry))
    {
        let effects = Vec::from_iter(entry.instructions().map(get_effects));
        let is_unknown = |object: &Object| {
            matches!(
                object,
                Object::Field { .. } | Object::Loaded | Object::Unknown
            )
        };
        if effects.iter().any(|effects| {
            !(effects.synchronization - Synchronization::TRAP).is_empty()
                || effects.reads.iter().any(is_unknown)
        }) {
            continue;
        }
        for object in effects.into_iter().flat_map(|effects| effects.writes) {
            if let Object::Parameter(index) = object {
                entry
                    .get_attributes_at(AttributeSite::Parameter(index))
                    .add("noalias");
            }
        }
    }
}
