//! Corrects the scalars that flang 22 makes firstprivate on `target`.
//!
//! With the option that enables that clause, flang privatizes every implicitly referenced scalar
//! too, even a character variable. This restores the mappings that the other workarounds correct.

use anyhow::Result;

use super::context::Context;
use super::mappings::map_host_copy;
use crate::hlfir::types::{get_pointee, is_character, is_character_descriptor};
use crate::hlfir::{BY_VALUE, Builder, Group, Mapping, PrivateEntry, TO_BY_REFERENCE};
use crate::mlir::{Module, Op};

/// Gives `mapping` the flags that it has if its variable is not privatized.
fn make_mapping_implicit(module: &mut Module, mapping: Op) {
    if module.list_map_flags(mapping) == ["to"] {
        module.set_map_kind(
            mapping,
            if module.is_by_value(mapping) {
                BY_VALUE
            } else {
                TO_BY_REFERENCE
            },
        );
    }
}

fn fix_entry(
    module: &mut Module,
    target: Op,
    entry: &PrivateEntry,
    context: &Context,
) -> Result<()> {
    let (
        Some(variable),
        Some(Mapping {
            op: mapping,
            argument,
        }),
    ) = (
        module.find_firstprivate_variable(target, entry),
        entry.mapping,
    )
    else {
        return Ok(());
    };
    let declaration = module.find_declaration(entry.original);
    let is_optional = declaration.is_some_and(|op| module.has_fortran_attribute(op, "optional"));
    let ty = module.get_type(entry.original);

    if let Some(&data) = module.list_definitions(mapping, Group::Members).first() {
        if !is_character_descriptor(&ty) {
            return Ok(());
        }
        let is_explicit = context.sharing.is_explicit(module, target, &variable)?;
        // The actual argument may be a literal, which cannot be written back.
        if (is_explicit || !module.is_written(target, entry.argument, declaration))
            && module.list_map_flags(data) == ["to", "from"]
        {
            module.set_map_flags(data, &["to"]);
        }
        if !is_explicit {
            let value = Builder::at_start(module, target).load(argument);
            module.remove_private_entry(target, entry, value);
        }
    } else if is_character(get_pointee(&ty)) {
        make_mapping_implicit(module, mapping);
        match context.sharing.is_explicit(module, target, &variable)? {
            true => map_host_copy(module, mapping),
            false => module.remove_private_entry(target, entry, argument),
        }
    } else if module.is_by_value(mapping)
        && (is_optional || module.is_synchronised(target, entry.argument))
    {
        // A scalar that is passed by value is a private copy already.
        make_mapping_implicit(module, mapping);
        module.remove_private_entry(target, entry, argument);
    }
    Ok(())
}

pub fn fix_firstprivate_scalars(module: &mut Module, context: &Context) -> Result<()> {
    for target in module.find_all(&["omp.target"]) {
        for entry in module.list_private_entries(target) {
            fix_entry(module, target, &entry, context)?;
        }
    }
    Ok(())
}
