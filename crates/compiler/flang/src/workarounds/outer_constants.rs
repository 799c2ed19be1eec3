//! Repeats in a target region the constants that flang lets it use from outside.
//!
//! These edits apply to the HLFIR before flang verifies that the region is isolated.

use anyhow::Result;

use crate::hlfir::{Builder, get_source_name};
use crate::mlir::{Module, Op, Value};

/// The operations that declare a named constant.
const DECLARING_OPERATIONS: [&str; 5] = [
    "arith.constant",
    "fir.address_of",
    "fir.shape",
    "fir.shape_shift",
    "hlfir.declare",
];

/// Whether the module has the value of the global variable that `op` refers to, if any.
fn has_definition(module: &Module, op: Op) -> bool {
    !module[op].is("fir.address_of")
        || module
            .find_symbol("fir.global", module[op].get_text("symbol"))
            .is_some_and(|global| {
                module[global].get_attribute("initVal").is_some()
                    || module.iter_children(global).next().is_some()
            })
}

/// Computes `value` again, if it is a constant that this module defines.
fn copy_constant(builder: &mut Builder, value: Value) -> Option<Value> {
    let definition = builder[value].definition.filter(|&op| {
        DECLARING_OPERATIONS.contains(&builder[op].name.as_str()) && has_definition(builder, op)
    })?;
    let original = builder[definition].clone();
    let operands: Vec<_> = original
        .operands
        .iter()
        .map(|&operand| copy_constant(builder, operand))
        .collect::<Option<_>>()?;
    let types: Vec<_> = original
        .results
        .iter()
        .map(|&result| builder.get_type(result))
        .collect();
    let copy = builder.create_copy(
        &original,
        &operands,
        &types.iter().map(|ty| &**ty).collect::<Vec<_>>(),
    );
    Some(
        builder[copy].results[original
            .results
            .iter()
            .position(|&result| result == value)?],
    )
}

/// flang neither maps nor declares a `parameter` array that a region indexes with a variable.
pub fn declare_parameter_arrays(module: &mut Module) -> Result<()> {
    for target in module.find_all(&["omp.target"]) {
        for user in module.iter_descendants(target).collect::<Vec<_>>() {
            for operand in module[user].operands.clone() {
                let Some(declaration) = module.find_declaration(operand).filter(|&op| {
                    module.has_fortran_attribute(op, "parameter") && !module.is_inside(op, target)
                }) else {
                    continue;
                };
                let Some(copy) = copy_constant(&mut Builder::at_start(module, target), operand)
                else {
                    let name = get_source_name(module.get_unique_name(declaration));
                    return Err(module.build_error(
                        user,
                        &format!("flang cannot index the `parameter` array `{name}` of another file with a variable in a `target` region"),
                        "declare a local `parameter` array with its value, or make it a variable with an initializer",
                    ));
                };
                module.replace_operand(&[user], operand, copy);
            }
        }
    }
    Ok(())
}

/// For `map(/name/)`, flang declares the common block's arrays and strings with outer extents.
pub fn copy_common_extents(module: &mut Module) -> Result<()> {
    for target in module.find_all(&["omp.target"]) {
        for user in module.iter_descendants(target).collect::<Vec<_>>() {
            for operand in module[user].operands.clone() {
                if (module.find_definition(operand, "arith.constant"))
                    .is_some_and(|constant| !module.is_inside(constant, target))
                    && let Some(copy) =
                        copy_constant(&mut Builder::at_start(module, target), operand)
                {
                    module.replace_operand(&[user], operand, copy);
                }
            }
        }
    }
    Ok(())
}
