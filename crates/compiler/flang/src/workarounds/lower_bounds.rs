//! Keeps the lower bounds of an array that two nested constructs privatize.
//!
//! flang 22 declares the copy of the outer construct, such as `target`, as a descriptor. An inner one
//! such as `teams` takes only the extents from that.

use anyhow::Result;

use crate::hlfir::types::{is_allocatable, is_descriptor, is_pointer, unwrap_type};
use crate::hlfir::{Builder, Group, get_source_name};
use crate::mlir::{Module, Op, Value};

/// The address of the descriptor from which `declaration` copies its array, if it does.
fn find_outer_descriptor(module: &Module, declaration: Op) -> Option<Value> {
    // A copy is declared in a construct, under the name of its original.
    let construct = module
        .iter_ancestors(declaration)
        .find(|&op| module[op].name.starts_with("omp."))?;
    let outer = *module
        .list_visible_declarations(construct, module.get_unique_name(declaration))
        .first()?;
    let address = module[outer].results[0];
    let ty = unwrap_type(&module[address].ty, "!fir.ref")?;
    let [inner_target, outer_target] =
        [declaration, outer].map(|op| module.find_enclosing(op, &["omp.target"]));
    (inner_target == outer_target && is_descriptor(ty) && !is_allocatable(ty) && !is_pointer(ty))
        .then_some(address)
}

pub fn restore_lower_bounds(module: &mut Module) -> Result<()> {
    for declaration in module.find_all(&["hlfir.declare"]) {
        let shape = module
            .get_operand(declaration, Group::Shape)
            .and_then(|shape| module.find_definition(shape, "fir.shape"));
        let Some((shape, address)) =
            shape.and_then(|shape| Some((shape, find_outer_descriptor(module, declaration)?)))
        else {
            continue;
        };
        if !is_descriptor(&module[module[declaration].results[0]].ty) {
            let name = get_source_name(module.get_unique_name(declaration));
            return Err(module.build_error(
                declaration,
                &format!("flang loses the lower bounds of `{name}`, which two nested constructs privatize"),
                "privatize it in the inner construct only",
            ));
        }
        let mut builder = Builder::before(module, declaration);
        let (descriptor, extents) = (builder.load(address), builder[shape].operands.clone());
        let bounds: Vec<_> = (extents.iter().enumerate())
            .flat_map(|(dimension, &extent)| {
                [builder.get_dimension(descriptor, dimension)[0], extent]
            })
            .collect();
        let shape = builder.create_shape_with_bounds(&bounds);
        module.set_group(declaration, Group::Shape, shape.as_slice());
    }
    Ok(())
}
