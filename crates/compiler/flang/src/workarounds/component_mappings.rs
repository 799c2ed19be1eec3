//! Maps all that a target region needs of a variable whose type has allocatable components.
//!
//! For an implicit mapping, flang 22 finds only the allocatable components that the region names
//! directly, and then maps nothing but these.

use anyhow::Result;

use crate::hlfir::types::{
    find_derived_type, format_reference, get_allocatable_data, get_pointee, get_type_name,
    has_allocatable, is_descriptor, list_components, reaches_type, split_array_type, split_extents,
};
use crate::hlfir::{Builder, Group, MapKind, Mapping, TOFROM_BY_REFERENCE};
use crate::mlir::{Attribute, Module, Op, Value};

const DESCRIPTOR: MapKind = MapKind {
    flags: &["always", "implicit", "to"],
    is_by_value: false,
};
const PARENT: MapKind = MapKind {
    flags: &["implicit"],
    is_by_value: false,
};
const MAPPER_END: &str = "omp.declare_mapper.info";
/// Marks a mapper of [`define_default_mappers`].
const PLACEHOLDER: &str = "warpomp.placeholder";
const IS_PARTIAL: &str = "partial_map";
const MEMBER_INDICES: &str = "members_index";

/// The bounds of all elements of an array with these `extents`.
fn create_whole_bounds(builder: &mut Builder, extents: &[Value]) -> Vec<Value> {
    let [zero, one] = [0, 1].map(|value| builder.create_index(value));
    let create_bounds = |&extent: &Value| {
        let upper = builder.apply("arith.subi", &[extent, one]);
        builder.create_bounds(&[
            (Group::Lower, &[zero]),
            (Group::Upper, &[upper]),
            (Group::Extent, &[extent]),
            (Group::Stride, &[one]),
        ])
    };
    extents.iter().map(create_bounds).collect()
}

/// The mappings of the component of type `ty` at `field`: its own, and that of its allocated data.
fn map_component(builder: &mut Builder, field: Value, ty: &str) -> (Op, Option<Op>) {
    let Some(data) = get_allocatable_data(ty) else {
        let (extents, element) = split_extents(ty);
        let extents: Vec<_> = extents
            .into_iter()
            .flatten()
            .map(|extent| builder.create_index(extent))
            .collect();
        let bounds = create_whole_bounds(builder, &extents);
        let mapping = builder.create_mapping(
            &[(Group::VarPtr, &[field]), (Group::Bounds, &bounds)],
            ty,
            TOFROM_BY_REFERENCE,
        );
        attach_mapper(builder, mapping, element);
        return (mapping, None);
    };
    let ((rank, element), descriptor) = (split_array_type(data), builder.load(field));
    let extents: Vec<_> = (0..rank)
        .map(|dimension| builder.get_dimension(descriptor, dimension)[1])
        .collect();
    let bounds = create_whole_bounds(builder, &extents);
    let base_address_field = [("field", Attribute::Integer(0, "i32".into()))];
    let base = builder.compute(
        "fir.box_offset",
        &[field],
        &format!("!fir.llvm_ptr<!fir.ref<{data}>>"),
        &base_address_field,
    );
    let groups = [
        (Group::VarPtr, &[field][..]),
        (Group::VarPtrPtr, &[base]),
        (Group::Bounds, &bounds),
    ];
    let data_mapping = builder.create_mapping(&groups, element, TOFROM_BY_REFERENCE);
    attach_mapper(builder, data_mapping, element);
    (
        builder.create_mapping(&[(Group::VarPtr, &[field])], ty, DESCRIPTOR),
        Some(data_mapping),
    )
}

/// Defines the body of `mapper`, which maps every component of the derived type `ty`.
fn define_mapper(module: &mut Module, mapper: Op, ty: &str) {
    let (mut builder, record) = Builder::in_new_region(module, mapper, 0, &[&format_reference(ty)]);
    let (mut members, mut paths, mut attachments) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (_, component)) in list_components(ty).into_iter().enumerate() {
        let field = builder.get_component(record[0], index, component);
        let (own, data) = map_component(&mut builder, field, component);
        if let Some(data) = data.filter(|_| builder.is_from_flang_23()) {
            let base = builder.get_group(data, Group::VarPtrPtr)[0];
            let (bounds, element) = (
                builder.get_group(data, Group::Bounds).to_vec(),
                builder.get_mapped_type(data).to_owned(),
            );
            attachments.push(builder.create_attachment(field, base, &bounds, &element));
        }
        let path = [index as i64, 0].map(|step| Attribute::Integer(step, "i64".into()));
        for (depth, mapping) in [own].into_iter().chain(data).enumerate() {
            members.push(builder[mapping].results[0]);
            paths.push(Attribute::Array(path[..=depth].to_vec()));
        }
    }
    let parent = builder.create_mapping(
        &[(Group::VarPtr, &record), (Group::Members, &members)],
        ty,
        PARENT,
    );
    builder[parent].set_attribute(MEMBER_INDICES, Attribute::Array(paths));
    builder[parent].set_attribute(IS_PARTIAL, Attribute::Bool(true));
    members.insert(0, builder[parent].results[0]);
    members.extend(attachments);
    match builder.is_from_flang_23() {
        true => builder.create_grouped(MAPPER_END, &[(Group::Map, &members)], &[], &[]),
        false => builder.create(MAPPER_END, &members, &[], &[]),
    };
}

/// Gives `mapping` a mapper for its elements of type `ty`, if they have allocatables.
fn attach_mapper(module: &mut Module, mapping: Op, ty: &str) {
    let Some(type_name) = get_type_name(ty).filter(|_| has_allocatable(ty)) else {
        return;
    };
    let symbol = format!("warpomp.mapper.{type_name}");
    if module.find_symbol("omp.declare_mapper", &symbol).is_none() {
        let mapper = Builder::before(module, mapping).create_symbol(
            "omp.declare_mapper",
            &symbol,
            &[("type", Attribute::Opaque(ty.into()))],
        );
        define_mapper(module, mapper, ty);
    }
    module[mapping].set_attribute("mapper_id", Attribute::Symbol(symbol));
}

/// Whether `target` may use an allocatable in a variable of the derived type `ty` that flang has
/// not mapped: in a procedure, or through a designator. If `has_members`, flang maps those of `ty`
/// itself.
fn uses_unmapped_allocatable(module: &Module, target: Op, ty: &str, has_members: bool) -> bool {
    let name = get_type_name(ty).unwrap_or_default();
    let is_use = |op: Op| {
        let mut operand_types = module[op]
            .operands
            .iter()
            .map(|&operand| &*module[operand].ty);
        match module[op].is("hlfir.designate") {
            true => {
                !has_members
                    && module.has_fortran_attribute(op, "allocatable")
                    && operand_types
                        .next()
                        .and_then(find_derived_type)
                        .and_then(get_type_name)
                        == Some(name)
            }
            false => module.is_procedure_call(op) && operand_types.any(|ty| reaches_type(ty, name)),
        }
    };
    module.iter_descendants(target).any(is_use)
        || list_components(ty).iter().any(|(_, component)| {
            has_allocatable(component)
                && find_derived_type(component).is_some_and(|inner| {
                    has_allocatable(inner)
                        && uses_unmapped_allocatable(module, target, inner, false)
                })
        })
}

/// Whether `target` uses nothing of `object` but the allocatables that are members of `mapping`.
/// `path` holds the indices of the components that lead to `object` from the mapped variable.
fn uses_only_members(
    module: &Module,
    target: Op,
    mapping: Op,
    object: Value,
    path: &[Attribute],
) -> bool {
    let ty = get_pointee(&module[object].ty);
    if let Some(data) = get_allocatable_data(ty) {
        return !has_allocatable(data)
            && module[mapping]
                .get_array(MEMBER_INDICES)
                .contains(&Attribute::Array(path.to_vec()));
    }
    module.list_users(target, object).into_iter().all(|user| {
        let mut path = path.to_vec();
        if !module[user].is("hlfir.declare") {
            let component = module[user].get_text("component");
            let Some(index) = list_components(ty)
                .iter()
                .position(|(name, _)| *name == component)
            else {
                return false;
            };
            path.push(Attribute::Integer(index as i64, "i64".into()));
            // Only a structure or an allocatable has members.
            if !has_allocatable(list_components(ty)[index].1) {
                return false;
            }
        }
        (module[user].results.iter())
            .all(|&result| uses_only_members(module, target, mapping, result, &path))
    })
}

fn fix_mapping(
    module: &mut Module,
    target: Op,
    Mapping {
        op: mapping,
        argument,
    }: Mapping,
) {
    let ty = split_array_type(module.get_mapped_type(mapping))
        .1
        .to_owned();
    let members = module.list_definitions(mapping, Group::Members);
    // No Fortran designator has a period.
    let is_implicit = |&member: &Op| {
        let name = module[member].get_text("name");
        name.is_empty() || name.ends_with(".implicit_map")
    };
    if get_type_name(&ty).is_none()
        || !has_allocatable(&ty)
        || module[mapping].get_attribute("mapper_id").is_some()
        || !members.iter().all(is_implicit)
// The device may hold only these members, to which nothing can be added.
|| (!members.is_empty() && uses_only_members(module, target, mapping, argument, &[]))
    {
        return;
    }
    if module[mapping].get_attribute(IS_PARTIAL) == Some(&Attribute::Bool(true)) {
        module[mapping].set_attribute(IS_PARTIAL, Attribute::Bool(false));
    }
    if module.has_map_kind(mapping, TOFROM_BY_REFERENCE)
        && uses_unmapped_allocatable(module, target, &ty, !members.is_empty())
    {
        // Members are not arguments of the kernel.
        for member in members {
            let address = module.get_mapped_address(member);
            for other in module.list_definitions(target, Group::Map) {
                if other == member
                    || (module.is_attachment(other) && module.get_mapped_address(other) == address)
                {
                    module.remove_mapping(target, other);
                }
            }
        }
        module.set_group(mapping, Group::Members, &[]);
        module[mapping].remove_attribute(MEMBER_INDICES);
        attach_mapper(module, mapping, &ty);
    }
}

pub fn map_used_components(module: &mut Module) -> Result<()> {
    for mapper in module.find_all(&["omp.declare_mapper"]) {
        if module[mapper].get_attribute(PLACEHOLDER).is_some() {
            let ty = module[mapper].get_text("type").to_owned();
            define_mapper(module, mapper, &ty);
        }
    }
    for target in module.find_all(&["omp.target"]) {
        for mapping in module.list_mappings(target, Group::Map) {
            // A member that its parent's mapper has replaced is no longer an entry.
            if module[target]
                .operands
                .contains(&module[mapping.op].results[0])
                && !module.is_attachment(mapping.op)
            {
                fix_mapping(module, target, mapping);
            }
        }
    }
    Ok(())
}

/// flang 23 aborts when `do concurrent` needs the default mapper of a type that has a component of a
/// derived type. It uses one that exists, so this defines one that maps the object alone, and
/// [`map_used_components`] completes it after the conversion.
pub fn define_default_mappers(module: &mut Module) -> Result<()> {
    for header in module.find_all(&["fir.do_concurrent.loop"]) {
        let operands = module
            .iter_descendants(header)
            .flat_map(|op| &module[op].operands);
        let types = operands.filter_map(|&operand| find_derived_type(&module[operand].ty));
        for ty in Vec::from_iter(types.map(str::to_owned)) {
            let symbol = format!(
                "{}_omp_default_mapper",
                get_type_name(&ty).unwrap_or_default()
            );
            let is_nested = (list_components(&ty).iter())
                .any(|(_, component)| find_derived_type(component).is_some());
            if is_nested
                && has_allocatable(&ty)
                && module.find_symbol("omp.declare_mapper", &symbol).is_none()
            {
                let attributes = [("type", Attribute::Opaque(ty.clone()))];
                let mapper = Builder::before(module, header).create_symbol(
                    "omp.declare_mapper",
                    &symbol,
                    &attributes,
                );
                module[mapper]
                    .attributes
                    .push((PLACEHOLDER.into(), Attribute::Unit));
                let (mut builder, record) =
                    Builder::in_new_region(module, mapper, 0, &[&format_reference(&ty)]);
                let mapping =
                    builder.create_mapping(&[(Group::VarPtr, &record)], &ty, TOFROM_BY_REFERENCE);
                let mappings = builder[mapping].results.clone();
                builder.create_grouped(MAPPER_END, &[(Group::Map, &mappings)], &[], &[]);
            }
        }
    }
    Ok(())
}

/// In `target enter data` and `target exit data`, flang 23 maps a variable's allocatable components
/// only if an earlier construct of the file has needed the default mapper of its type.
pub fn map_directive_components(module: &mut Module) -> Result<()> {
    for directive in module.find_all(&["omp.target_enter_data", "omp.target_exit_data"]) {
        for mapping in module.list_definitions(directive, Group::Map) {
            let name = module[mapping].get_text("name");
            if name.is_empty() || name.contains('%') || module.is_attachment(mapping) {
                continue;
            }
            let data = match module.list_definitions(mapping, Group::Members)[..] {
                [] => mapping,
                [data] if is_descriptor(module.get_mapped_type(mapping)) => data,
                _ => continue,
            };
            if module[data].get_attribute("mapper_id").is_none() {
                let ty = split_array_type(module.get_mapped_type(data)).1.to_owned();
                attach_mapper(module, data, &ty);
            }
        }
    }
    Ok(())
}
