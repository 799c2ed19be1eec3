//! Gives the iteration variables of a `loop` construct their last values.
//!
//! OpenMP makes them lastprivate there, and flang 22 makes them private, as in the `do`, `simd` or
//! `distribute` construct to which it converts the loop.

use anyhow::Result;

use super::context::Context;
use crate::hlfir::{Builder, Group};
use crate::mlir::{Module, Op, Value};

/// The variable that `loop_nest` assigns `index` to: its unique name, its original, and the outermost
/// leaf of the directive that privatizes it.
fn find_original(module: &Module, loop_nest: Op, index: Value) -> Option<(String, Value, Op)> {
    let is_index = |value: Value| {
        value == index
            || module
                .find_definition(value, "fir.convert")
                .is_some_and(|op| module[op].operands[0] == index)
    };
    let assignment = module
        .iter_children(loop_nest)
        .find(|&op| module.get_destination(op).is_some() && is_index(module[op].operands[0]))?;
    let mut variable = module.get_destination(assignment)?;
    let name = module
        .get_unique_name(module.find_declaration(variable)?)
        .to_owned();
    let (wrapper, mut outermost) = (module.get_parent(loop_nest)?, None);
    for leaf in module
        .iter_ancestors(loop_nest)
        .take_while(|&op| !module[op].is("omp.target"))
    {
        let storage = module
            .find_declaration(variable)
            .map_or(variable, |op| module[op].operands[0]);
        if let Some(original) = module.find_argument_operand(leaf, Group::Private, storage)
            && module.is_same_directive(leaf, wrapper)
        {
            (variable, outermost) = (original, Some(leaf));
        }
    }
    Some((name, variable, outermost?))
}

/// Stores the value that the index of `dimension` has after `loop_nest`, in its last iteration.
fn assign_in_last_iteration(module: &mut Module, loop_nest: Op, dimension: usize, original: Value) {
    for exit in module.list_iteration_exits(loop_nest) {
        let mut builder = Builder::before(module, exit);
        let (is_last, next_values) = builder.test_last_iteration(loop_nest);
        builder.create_if(is_last, |body| {
            body.assign_integer(next_values[dimension], original)
        });
    }
}

/// Stores the value that an index with these `bounds` has after its loop, after `target`.
fn assign_after_target(
    module: &mut Module,
    target: Op,
    [lower, upper, step]: [Value; 3],
    variable: Value,
) {
    let mut builder = Builder::after(module, target);
    let distance = builder.apply("arith.subi", &[upper, lower]);
    let distance = builder.apply("arith.addi", &[distance, step]);
    let trip_count = builder.apply("arith.divsi", &[distance, step]);
    let zero = builder.create_constant(0, &builder.get_type(step));
    let trip_count = builder.apply("arith.maxsi", &[trip_count, zero]);
    let advance = builder.apply("arith.muli", &[trip_count, step]);
    let last_value = builder.apply("arith.addi", &[lower, advance]);
    builder.assign_integer(last_value, variable);
}

fn assign_last_value(
    module: &mut Module,
    loop_nest: Op,
    indices: &[Value],
    dimension: usize,
    context: &Context,
) -> Result<()> {
    let Some((name, original, leaf)) = find_original(module, loop_nest, indices[dimension]) else {
        return Ok(());
    };
    let bounds =
        [0, 1, 2].map(|group| module[loop_nest].operands[group * indices.len() + dimension]);
    let target = module.find_enclosing(loop_nest, &["omp.target"]);
    // Only the host can use the bounds that it evaluates for a kernel. The region has no other code.
    let evaluated_bounds = target.and_then(|target| {
        let [lower, upper, step] =
            bounds.map(|bound| module.find_argument_operand(target, Group::HostEval, bound));
        Some((target, [lower?, upper?, step?]))
    });
    let is_lastprivate = |module: &Module| {
        context
            .sharing
            .is_lastprivate_index(module, loop_nest, &name)
    };
    match evaluated_bounds {
        Some((target, bounds)) => {
            let storage = module
                .find_declaration(original)
                .map(|op| module[op].operands[0]);
            let mapping = module
                .list_mappings(target, Group::Map)
                .into_iter()
                .find(|mapping| Some(mapping.argument) == storage);
            // On a separate `target` directive, only a `map` clause returns the value.
            if let Some(mapping) = mapping.map(|mapping| mapping.op)
                && (module.has_map_flag(mapping, "from") || module.is_same_directive(target, leaf))
                && module.is_live_after(target, module.get_mapped_address(mapping))
                && is_lastprivate(module)?
            {
                assign_after_target(module, target, bounds, module.get_mapped_address(mapping));
            }
        }
        None if module.is_live_after(leaf, original) && is_lastprivate(module)? => {
            assign_in_last_iteration(module, loop_nest, dimension, original);
        }
        None => {}
    }
    Ok(())
}

pub fn assign_last_values(module: &mut Module, context: &Context) -> Result<()> {
    for loop_nest in module.find_all(&["omp.loop_nest"]) {
        let indices = module[module.get_entry_block(loop_nest)].arguments.clone();
        for dimension in 0..indices.len() {
            assign_last_value(module, loop_nest, &indices, dimension, context)?;
        }
    }
    Ok(())
}
