//! Corrects what flang 22 tells the host's runtime to map.

use anyhow::Result;

use crate::hlfir::types::{get_data_type, is_descriptor, split_extents};
use crate::hlfir::{BY_VALUE, Builder, Group, Mapping, TOFROM_BY_REFERENCE};
use crate::mlir::{Module, Op};

/// flang finds where a section starts from the extents of its dimensions, but gives a dimension
/// with one subscript the extent 1. So `a(:, j, k)` would denote other elements.
pub fn fix_section_extents(module: &mut Module) -> Result<()> {
    for mapping in module.find_all(&["omp.map.info"]) {
        // The last dimension's extent does not affect the offset.
        for bounds in module
            .list_definitions(mapping, Group::Bounds)
            .into_iter()
            .rev()
            .skip(1)
        {
            if let Some(extent) = module.get_operand(bounds, Group::Extent)
                && module.get_constant(extent) == Some(1)
                && let Some(stride) = module.get_operand(bounds, Group::Stride)
                && let Some(dimension) = module.find_definition(stride, "fir.box_dims")
            {
                let whole_extent = module[dimension].results[1];
                module.set_group(bounds, Group::Extent, &[whole_extent]);
            }
        }
    }
    Ok(())
}

/// flang drops the subscripts of a section that has a stride, and would copy the whole array.
pub fn reject_strided_updates(module: &mut Module) -> Result<()> {
    for update in module.find_all(&["omp.target_update"]) {
        let mappings = module.list_definitions(update, Group::Map);
        for &mapping in &mappings {
            // The bounds of an allocatable or a pointer are on the mapping of its data.
            let has_bounds = mappings.iter().any(|&other| {
                module.get_operand(other, Group::Bounds).is_some()
                    && module.get_mapped_address(other) == module.get_mapped_address(mapping)
            });
            if module.has_subscripts(mapping) && !has_bounds {
                let name = module[mapping].get_text("name");
                return Err(module.build_error(
                    update,
                    &format!("flang ignores the stride of the section `{name}` in `target update`"),
                    "update a contiguous section, or one element at a time in a loop",
                ));
            }
        }
    }
    Ok(())
}

/// The mappings of `construct` that move data, each with the item that it is for.
fn list_named_mappings(module: &Module, construct: Op) -> Vec<(String, Op)> {
    let find_data_mapping = |mapping: Op| {
        let name = Some(module[mapping].get_text("name")).filter(|name| !name.is_empty())?;
        let data = match module.list_definitions(mapping, Group::Members)[..] {
            [] => mapping,
            [data] if is_descriptor(module.get_mapped_type(mapping)) => data,
            // The members of a structure have mappings with names of their own.
            _ => return None,
        };
        Some((name.to_owned(), data))
    };
    module
        .list_definitions(construct, Group::Map)
        .into_iter()
        .filter_map(find_data_mapping)
        .collect()
}

/// Of an item in two clauses, such as `map(to: a) map(from: a)`, only the first would count.
pub fn merge_duplicate_mappings(module: &mut Module) -> Result<()> {
    for construct in module.find_all(&["omp.target", "omp.target_data"]) {
        let mappings = list_named_mappings(module, construct);
        for (name, mapping) in &mappings {
            for direction in ["to", "from"] {
                if mappings.iter().any(|(other_name, other)| {
                    other_name == name && module.has_map_flag(*other, direction)
                }) {
                    module.add_map_flag(*mapping, direction);
                }
            }
        }
    }
    Ok(())
}

/// Whether a construct in `target` reduces the variable `unique_name`.
fn is_reduced(module: &Module, target: Op, unique_name: &str) -> bool {
    module.iter_descendants(target).any(|construct| {
        (module.get_arguments(construct, Group::Reduction).iter())
            .filter_map(|&argument| module.find_argument_declaration(construct, argument))
            .any(|declaration| module.get_unique_name(declaration) == unique_name)
    })
}

/// flang reduces the whole of an array, even if the clause names a section and only that is mapped.
/// This maps the rest too, and copies it in if it is copied out, so that it keeps the host's
/// values. flang accepts such a reduction only for an array of fixed shape.
pub fn map_whole_reduction_arrays(module: &mut Module) -> Result<()> {
    for target in module.find_all(&["omp.target"]) {
        for mapping in module.list_definitions(target, Group::Map) {
            let address = module.get_mapped_address(mapping);
            if module.has_subscripts(mapping)
                && module.get_operand(mapping, Group::Bounds).is_some()
                && !split_extents(get_data_type(&module[address].ty))
                    .0
                    .contains(&None)
                && let Some(declaration) = module.find_declaration(address)
                && is_reduced(module, target, module.get_unique_name(declaration))
            {
                if module.has_map_flag(mapping, "always") {
                    return Err(module.build_error(
                        target,
                        "flang reduces a whole array, of which `map(always)` names a section",
                        "copy the section with `target update`, or map the whole array",
                    ));
                }
                if module.has_map_flag(mapping, "from") {
                    module.add_map_flag(mapping, "to");
                }
                module.set_group(mapping, Group::Bounds, &[]);
            }
        }
    }
    Ok(())
}

/// The target region that flang generates for `do concurrent` takes a `reduce` variable by value,
/// so the result would be lost.
pub fn map_reduction_scalars_tofrom(module: &mut Module) -> Result<()> {
    for teams in module.find_all(&["omp.teams"]) {
        let Some(target) = module.find_enclosing(teams, &["omp.target"]) else {
            continue;
        };
        let declarations = module.list_definitions(teams, Group::Reduction);
        for Mapping { op, argument } in module.list_mappings(target, Group::Map) {
            // A separate `target` directive does make the variable firstprivate.
            if declarations
                .iter()
                .any(|&own| module[own].operands.first() == Some(&argument))
                && module.has_map_kind(op, BY_VALUE)
                && module.is_same_directive(teams, target)
            {
                module.set_map_kind(op, TOFROM_BY_REFERENCE);
            }
        }
    }
    Ok(())
}

/// Makes the `mapping` of a scalar one by reference, of a copy, as the device may hold the variable
/// itself. A null address stays null.
pub(super) fn map_host_copy(module: &mut Module, mapping: Op) {
    let (address, ty) = (
        module.get_mapped_address(mapping),
        module.get_mapped_type(mapping).to_owned(),
    );
    let mut builder = Builder::before(module, mapping);
    let copy = builder.allocate_on_stack(&ty);
    let is_present = builder.compute("fir.is_present", &[address], "i1", &[]);
    builder.create_if(is_present, |body| {
        let value = body.load(address);
        body.store(value, copy);
    });
    let selected = builder.select(is_present, copy, address);
    module.set_group(mapping, Group::VarPtr, &[selected]);
    if module.is_by_value(mapping) {
        module.set_by_value(mapping, false);
        module.add_map_flag(mapping, "to");
    }
}

/// A scalar that is passed by value is one variable for the whole region, but each thread of an
/// SPMD kernel would have its own. One that the threads update together is therefore mapped to
/// device memory.
pub fn map_synchronised_scalars_by_reference(module: &mut Module) -> Result<()> {
    for target in module.find_all(&["omp.target"]) {
        for Mapping { op, argument } in module.list_mappings(target, Group::Map) {
            if module.has_map_kind(op, BY_VALUE) && module.is_synchronised(target, argument) {
                map_host_copy(module, op);
            }
        }
    }
    Ok(())
}

/// The task of a deferred construct passes its mappers where the runtime expects the sizes. `nowait`
/// permits an undeferred construct too.
pub fn wait_for_mappers(module: &mut Module) -> Result<()> {
    for construct in module.find_all(&[
        "omp.target",
        "omp.target_enter_data",
        "omp.target_exit_data",
        "omp.target_update",
    ]) {
        let mappings = module.list_definitions(construct, Group::Map);
        if module[construct].get_attribute("nowait").is_some()
            && mappings
                .iter()
                .any(|&op| module[op].get_attribute("mapper_id").is_some())
        {
            module[construct].remove_attribute("nowait");
        }
    }
    Ok(())
}
