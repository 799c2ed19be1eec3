//! What the host must check, and pass, for an optimized kernel's pointers not to alias.

use super::descriptors::{Fields, find_biases, find_unit_stride};
use super::memory_effects::{Object, Synchronization, get_effects};
use super::origin::is_from_flang;
use super::pointers::{decompose_address, locate_parameter};
use crate::collections::{Map, Set};
use warpomp_abi::noalias::{Condition, Kind};
use warpomp_llvm::{Function, Opcode, TypeKind};

/// A kernel's parameters have 4 KiB in all.
const MAX_PARAMETER_COUNT: usize = 400;

/// The conditions of a noalias entry for `entry`. `None` if it can have none, or would gain nothing.
pub fn find_conditions(entry: Function) -> Option<Vec<Condition>> {
    let objects = find_accessed_objects(entry)?;
    let is_written = |parameter| objects.get(&Object::Parameter(parameter)) == Some(&true);
    let (mut conditions, mut structs) = (Vec::new(), Set::default());
    for (&object, &is_stored_through) in &objects {
        match object {
            Object::Parameter(parameter) => conditions.push(Condition {
                parameter: u16::try_from(parameter).ok()?,
                offset: 0,
                kind: Kind::Parameter {
                    is_written: is_stored_through,
                },
            }),
            Object::Field { parameter, .. } if !is_written(parameter) => {
                _ = structs.insert(parameter)
            }
            // It may point into any mapping.
            Object::Field { .. } | Object::Loaded | Object::Unknown if is_stored_through => {
                return None;
            }
            _ => {}
        }
    }
    for parameter in structs {
        add_field_conditions(entry, parameter, &objects, &mut conditions)?;
    }
    let has_input = (conditions.iter())
        .any(|condition| condition.kind == Kind::Parameter { is_written: false });
    let passed_count = conditions
        .iter()
        .filter(|condition| condition.is_passed())
        .count();
    (has_input && entry.parameter_count() + passed_count <= MAX_PARAMETER_COUNT)
        .then_some(conditions)
}

/// Each object that `entry` accesses, with whether it writes it. `None` if the list may be incomplete,
/// or if another kernel or the host may change what `entry` reads while it runs.
fn find_accessed_objects(entry: Function) -> Option<Map<Object, bool>> {
    let (mut objects, mut flags) = (Map::<_, bool>::default(), Synchronization::empty());
    for effects in entry.instructions().map(get_effects) {
        let mut accessed = effects.reads.iter().chain(&effects.writes);
        // No other launch can synchronize with this one through these.
        let is_internal = accessed.all(|object| {
            matches!(
                object,
                Object::SharedVariable(_) | Object::LaunchEnvironment
            )
        });
        flags |= match is_internal {
            true => effects.synchronization - Synchronization::OBSERVES - Synchronization::VOLATILE,
            false => effects.synchronization,
        };
        for (list, is_written) in [(effects.reads, false), (effects.writes, true)] {
            for object in list {
                *objects.entry(object).or_default() |= is_written;
            }
        }
    }
    let may_acquire = flags.contains(Synchronization::OBSERVES | Synchronization::FENCE);
    (!may_acquire && !flags.intersects(Synchronization::VOLATILE | Synchronization::UNKNOWN))
        .then_some(objects)
}

/// The plain loads of a scalar at a constant offset from `entry`'s `parameter`, by offset.
pub fn find_fields(entry: Function<'_>, parameter: usize) -> Fields<'_> {
    let mut fields = Fields::default();
    for load in entry
        .instructions()
        .filter(|load| load.opcode() == Opcode::LOAD)
    {
        let ((base, offset), ty) = (decompose_address(load.operand(0)), load.ty());
        let is_scalar = matches!(
            ty.kind(),
            TypeKind::POINTER | TypeKind::FLOAT | TypeKind::DOUBLE
        ) || matches!(ty.int_width(), Some(8 | 16 | 32 | 64));
        if let Some(offset) = offset.and_then(|offset| u16::try_from(offset).ok())
            && is_scalar
            && load.is_simple_access()
            && locate_parameter(base) == Some((entry, parameter))
        {
            fields.entry(offset).or_default().push(load);
        }
    }
    fields.sort_keys();
    fields
}

/// Adds the conditions that replace the loads from the struct or descriptor that `parameter` points to.
fn add_field_conditions(
    entry: Function,
    parameter: usize,
    objects: &Map<Object, bool>,
    conditions: &mut Vec<Condition>,
) -> Option<()> {
    let fields = find_fields(entry, parameter);
    let mut kinds = Map::default();
    for (&object, &is_written) in objects {
        if let Object::Field {
            parameter: owner,
            offset,
        } = object
            && owner == parameter
        {
            let offset = u16::try_from(offset)
                .ok()
                .filter(|offset| fields.contains_key(offset))?;
            kinds.insert(offset, Kind::Pointer { is_written });
            if is_from_flang(entry) {
                // A bias follows the pointer to which it applies.
                kinds.extend(find_biases(&fields, offset));
                kinds.extend(find_unit_stride(&fields, offset));
            }
        }
    }
    for (&offset, loads) in &fields {
        let byte_count = loads.iter().map(|load| load.ty().size() as u8).max()?;
        kinds.entry(offset).or_insert(Kind::Value { byte_count });
    }
    let parameter = u16::try_from(parameter).ok()?;
    conditions.extend(kinds.into_iter().map(|(offset, kind)| Condition {
        parameter,
        offset,
        kind,
    }));
    Some(())
}
