//! Lets a target region test whether an optional argument is `present`.
//!
//! flang 22 reads an absent one through its null address, or maps a descriptor that is not set.

use anyhow::Result;

use super::mappings::map_host_copy;
use crate::hlfir::types::{
    format_reference, get_pointee, has_descriptor, is_character_descriptor, is_descriptor,
};
use crate::hlfir::{Builder, Group};
use crate::mlir::{Module, Op, Value};

/// The address and element size with which every descriptor starts.
const DESCRIPTOR_PREFIX_TYPE: &str = "!fir.array<2xi64>";

fn is_optional(module: &Module, variable: Value) -> bool {
    module
        .find_declaration(variable)
        .is_some_and(|op| module.has_fortran_attribute(op, "optional"))
}

/// The copy of an optional argument's descriptor that `guard` sets if the argument is present, if a
/// construct maps it.
fn find_mapped_copy(module: &Module, guard: Op) -> Option<Value> {
    let test = module.find_definition(module[guard].operands[0], "fir.is_present")?;
    let (argument, store) = (
        module[test].operands[0],
        module.iter_children(guard).next()?,
    );
    let copy = module
        .get_destination(store)
        .filter(|_| module[store].operands[0] == argument && is_optional(module, argument))?;
    let users = module.list_users(module.get_parent(guard)?, copy);
    users
        .iter()
        .any(|&user| module[user].is("omp.map.info") || module[user].is("fir.box_offset"))
        .then_some(copy)
}

/// The descriptor that is mapped for an absent array gets an element size of zero, and a target
/// region treats such a descriptor as absent.
pub fn mark_absent_descriptors(module: &mut Module) -> Result<()> {
    for guard in module.find_all(&["fir.if"]) {
        if let Some(copy) = find_mapped_copy(module, guard) {
            let mut builder = Builder::before(module, guard);
            let prefix = builder.convert(copy, &format_reference(DESCRIPTOR_PREFIX_TYPE));
            let zero = builder.create_zero(DESCRIPTOR_PREFIX_TYPE);
            builder.store(zero, prefix);
        }
    }
    for declaration in module.find_all(&["hlfir.declare"]) {
        let mapped = module[declaration].operands[0];
        let ty = module.get_type(mapped);
        if module.has_fortran_attribute(declaration, "optional")
            && is_descriptor(&ty)
            && module
                .find_enclosing(declaration, &["omp.target"])
                .is_some()
        {
            let mut builder = Builder::before(module, declaration);
            // flang 23 takes the size from the descriptor's type, unless that does not tell it.
            let untyped = builder.convert(mapped, "!fir.box<none>");
            let element_size = builder.compute("fir.box_elesize", &[untyped], "i64", &[]);
            let is_present = builder.test_nonzero(element_size);
            let absent = builder.compute("fir.absent", &[], &ty, &[]);
            module[declaration].operands[0] = builder.select(is_present, mapped, absent);
        }
    }
    Ok(())
}

/// `lower` and `upper` if the argument is present, and otherwise the bounds of an empty dimension.
fn select_bounds(
    builder: &mut Builder,
    is_present: Value,
    lower: Value,
    upper: Value,
) -> [Value; 2] {
    [(lower, 0), (upper, -1)].map(|(bound, if_absent)| {
        let if_absent = builder.create_constant(if_absent, &builder.get_type(bound));
        builder.select(is_present, bound, if_absent)
    })
}

/// No bytes are mapped of any other absent argument, so that its address stays null.
pub fn map_zero_bytes_if_absent(module: &mut Module) -> Result<()> {
    for mapping in module.find_all(&["omp.map.info"]) {
        let address = module.get_mapped_address(mapping);
        let ty = get_pointee(&module[address].ty);
        if !is_optional(module, address)
            || has_descriptor(ty)
            || is_character_descriptor(ty)
            || module.get_operand(mapping, Group::Members).is_some()
        {
            continue;
        }
        if module.is_by_value(mapping) {
            map_host_copy(module, mapping);
        }
        let mut builder = Builder::before(module, mapping);
        let is_present = builder.compute("fir.is_present", &[address], "i1", &[]);
        let mut dimensions = Vec::new();
        for old in builder.list_definitions(mapping, Group::Bounds) {
            let [Some(lower), Some(upper)] =
                [Group::Lower, Group::Upper].map(|group| builder.get_operand(old, group))
            else {
                return Err(builder.build_error(
                    mapping,
                    "flang cannot map this optional argument if it is absent",
                    "give it explicit bounds in a `map` clause",
                ));
            };
            let [lower, upper] = select_bounds(&mut builder, is_present, lower, upper);
            dimensions.push(builder.copy_bounds(old, lower, upper));
        }
        if dimensions.is_empty() {
            let first = builder.create_index(0);
            let [lower, upper] = select_bounds(&mut builder, is_present, first, first);
            dimensions
                .push(builder.create_bounds(&[(Group::Lower, &[lower]), (Group::Upper, &[upper])]));
        }
        module.set_group(mapping, Group::Bounds, &dimensions);
    }
    Ok(())
}
