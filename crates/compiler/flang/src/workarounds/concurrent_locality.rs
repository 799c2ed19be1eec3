//! Rewrites what flang 22 aborts on when it converts `do concurrent` to a target region.
//!
//! These edits apply to the HLFIR before that conversion.

use anyhow::Result;

use crate::hlfir::{Builder, Group};
use crate::mlir::{Attribute, Module};

const LOOP: &str = "fir.do_concurrent.loop";
const LOCALITY: &str = "locality_specifier_type";

/// Turns each `local_init` scalar into a `local` one that every iteration assigns first.
pub fn expand_local_init(module: &mut Module) -> Result<()> {
    for localizer in module.find_all(&["fir.local"]) {
        if !module[localizer].has_keyword(LOCALITY, "local_init") {
            continue;
        }
        let symbol = Attribute::Symbol(module[localizer].get_text("sym_name").to_owned());
        let is_scalar = matches!(&module[localizer].regions[..], [init, _, dealloc] if init.is_empty() && dealloc.is_empty());
        for header in module.find_all(&[LOOP]) {
            let Some(index) = module[header]
                .get_array("local_syms")
                .iter()
                .position(|own| *own == symbol)
            else {
                continue;
            };
            if !is_scalar {
                return Err(module.build_error(
                    header,
                    "flang cannot offload `do concurrent` with this `local_init` variable",
                    "declare a variable in a `block` in the loop, and assign it there",
                ));
            }
            let original = module.get_group(header, Group::Private)[index];
            let argument = module.get_arguments(header, Group::Private)[index];
            let mut builder = Builder::at_start(module, header);
            let initial_value = builder.load(original);
            builder.store(initial_value, argument);
        }
        if is_scalar {
            module[localizer].regions[1].clear();
            let local = Attribute::Opaque(format!("#fir<{LOCALITY}{{type = local}}>"));
            module[localizer].set_attribute(LOCALITY, local);
        }
    }
    Ok(())
}

/// The conversion cannot map an assumed-shape array that has explicit lower bounds. This declares it
/// again without them, and applies them inside the loop.
pub fn move_lower_bounds_into_loops(module: &mut Module) -> Result<()> {
    for header in module.find_all(&[LOOP]) {
        let (Some(construct), None) = (
            module.get_parent(header),
            module.find_enclosing(header, &[LOOP]),
        ) else {
            continue;
        };
        for declaration in module.list_preceding(construct) {
            let shape = module.get_operand(declaration, Group::Shape);
            let Some(shift) = shape.and_then(|shape| module.find_definition(shape, "fir.shift"))
            else {
                continue;
            };
            let (original, shift) = (module[declaration].clone(), module[shift].clone());
            let users: Vec<_> = original
                .results
                .iter()
                .flat_map(|&result| module.list_users(header, result))
                .collect();
            if users.is_empty() {
                continue;
            }
            if module
                .get_operand(declaration, Group::TypeParameters)
                .is_some()
            {
                return Err(module.build_error(
                    header,
                    "flang cannot offload `do concurrent` with this assumed-shape array, which has lower bounds",
                    "give the array an explicit shape",
                ));
            }
            let attributes: Vec<_> = (["uniq_name", "fortran_attrs"].into_iter())
                .filter_map(|name| Some((name, original.get_attribute(name)?.clone())))
                .collect();
            let base = Builder::before(module, construct).declare_variable(
                original.results[1],
                None,
                &attributes,
            );
            let mut builder = Builder::at_start(module, header);
            let shift = builder.compute(
                "fir.shift",
                &shift.operands,
                &builder.get_type(shift.results[0]),
                &[],
            );
            let shifted = builder.declare_variable(base[0], Some(shift), &attributes);
            for (old, new) in original.results.into_iter().zip(shifted) {
                module.replace_operand(&users, old, new);
            }
        }
    }
    Ok(())
}
