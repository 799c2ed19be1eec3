//! Makes flang 22 launch teams of the size that the program requests.

use anyhow::Result;

use super::context::Context;
use crate::hlfir::{Builder, Group};
use crate::mlir::{Module, Op, Value};

/// Operations whose copies compute the same outside a target region, besides arithmetic.
const HOISTABLE_OPERATIONS: [&str; 7] = [
    "fir.address_of",
    "fir.box_dims",
    "fir.call",
    "fir.convert",
    "fir.load",
    "hlfir.designate",
    "hlfir.no_reassoc",
];

/// Computes the `device`'s `value` before the `host`'s `target`. `copies` pairs the operations of
/// both modules.
fn hoist_value(
    device: &Module,
    value: Value,
    host: &mut Module,
    target: Op,
    copies: &mut Vec<(Op, Op)>,
) -> Option<Value> {
    let definition = device[value].definition?;
    let original = &device[definition];
    let copy = if original.is("hlfir.declare") {
        *host
            .list_visible_declarations(target, device.get_unique_name(definition))
            .first()?
    } else if let Some(&(_, copy)) = copies.iter().find(|(own, _)| *own == definition) {
        copy
    } else if original.name.starts_with("arith.")
        || HOISTABLE_OPERATIONS.contains(&original.name.as_str())
    {
        let operands: Vec<_> = (original.operands.iter())
            .map(|&operand| hoist_value(device, operand, host, target, copies))
            .collect::<Option<_>>()?;
        let types: Vec<_> = original
            .results
            .iter()
            .map(|&result| &*device[result].ty)
            .collect();
        let copy = Builder::before(host, target).create_copy(original, &operands, &types);
        copies.push((definition, copy));
        copy
    } else {
        return None;
    };
    let index = original
        .results
        .iter()
        .position(|&result| result == value)?;
    Some(host[copy].results[index])
}

/// Before OpenMP 5.1, flang computes the `thread_limit` of a combined `target teams` construct only
/// on the device, where nothing reads it. This makes the host compute it too, as for later
/// versions.
pub fn hoist_thread_limit_to_host(host: &mut Module, context: &Context) -> Result<()> {
    let device = context
        .device
        .expect("the host's workarounds follow the device's");
    for teams in device.find_all(&["omp.teams"]) {
        let (Some(limit), Some(target)) = (
            device.get_operand(teams, Group::ThreadLimit),
            device.find_enclosing(teams, &["omp.target"]),
        ) else {
            continue;
        };
        if device.get_operand(target, Group::ThreadLimit).is_some()
            || device[limit].definition.is_none()
            || device.get_constant(limit).is_some()
            || !device.is_same_directive(target, teams)
        {
            continue;
        }
        let build_error = || {
            device.build_error(
                target,
                "flang ignores this `thread_limit`",
                "assign it to a variable first, or use -fopenmp-version=51 or later",
            )
        };
        let mut host_targets = host.find_all(&["omp.target"]);
        host_targets.retain(|&own| host.find_source_line(own) == device.find_source_line(target));
        if host_targets.is_empty() {
            return Err(build_error());
        }
        for host_target in host_targets {
            let value = hoist_value(device, limit, host, host_target, &mut Vec::new())
                .ok_or_else(build_error)?;
            host.set_group(host_target, Group::ThreadLimit, &[value]);
        }
    }
    Ok(())
}

/// flang's search for the constructs that a `target` region consists of stops at a block with a second
/// OpenMP operation, so this puts one that has no effect before `construct`.
fn stop_construct_search(module: &mut Module, construct: Op) {
    Builder::before(module, construct).create("omp.taskyield", &[], &[], &[]);
}

/// flang sizes a kernel's teams by the `num_threads` of its innermost region, even one that is
/// nested in another.
pub fn hide_nested_num_threads(module: &mut Module) -> Result<()> {
    for inner in module.find_all(&["omp.parallel"]) {
        if module.find_enclosing(inner, &["omp.parallel"]).is_some()
            && module.get_operand(inner, Group::NumThreads).is_some()
        {
            stop_construct_search(module, inner);
        }
    }
    Ok(())
}

/// flang evaluates the bounds of a `distribute` loop on the host only if no statement precedes it in
/// its `target` region. Its translation overlooks such statements, and crashes on the missing bounds.
pub fn hide_device_trip_counts(module: &mut Module) -> Result<()> {
    for distribute in module.find_all(&["omp.distribute"]) {
        let (Some(target), Some(teams)) = (
            module.find_enclosing(distribute, &["omp.target"]),
            module.find_enclosing(distribute, &["omp.teams"]),
        ) else {
            continue;
        };
        let host_values = module.get_arguments(target, Group::HostEval);
        let has_host_bounds = (module.iter_descendants(distribute))
            .find(|&op| module[op].is("omp.loop_nest"))
            .is_none_or(|nest| host_values.contains(&module[nest].operands[0]));
        if !has_host_bounds {
            stop_construct_search(module, teams);
        }
    }
    Ok(())
}

/// `condition ? thread_count : 1`, where a `thread_count` of zero leaves the choice to libomp.
fn select_thread_count(builder: &mut Builder, condition: Value, count: Option<Value>) -> Value {
    let count = count.unwrap_or_else(|| builder.create_constant(0, "i32"));
    let one = builder.create_constant(1, &builder.get_type(count));
    builder.select(condition, count, one)
}

/// On the host, a `distribute parallel do` whose `if` clause is false aborts in libomp, which does not
/// expect flang's call in a serialized region. This requests one thread instead.
pub fn replace_distributed_conditions(host: &mut Module) -> Result<()> {
    for parallel in host.find_all(&["omp.parallel"]) {
        let is_distributed = (host.iter_children(parallel)).any(|op| host[op].is("omp.distribute"));
        let (true, Some(condition)) = (is_distributed, host.get_operand(parallel, Group::If))
        else {
            continue;
        };
        let count = host.get_operand(parallel, Group::NumThreads);
        let evaluated_outside =
            (host.find_enclosing(parallel, &["omp.target"])).and_then(|target| {
                let mut arguments = host.get_arguments(target, Group::HostEval).iter();
                Some((target, arguments.position(|&own| Some(own) == count)?))
            });
        if let Some((target, index)) = evaluated_outside {
            // The region may use such a value only as the operand of its clause.
            let condition = hoist_value(&host.clone(), condition, host, target, &mut Vec::new());
            let Some(condition) = condition else {
                return Err(host.build_error(
                    parallel,
                    "flang's host code aborts if this `if` clause is false",
                    "assign the condition to a variable first",
                ));
            };
            let mut values = host.get_group(target, Group::HostEval).to_vec();
            let mut builder = Builder::before(host, target);
            values[index] = select_thread_count(&mut builder, condition, Some(values[index]));
            host.set_group(target, Group::HostEval, &values);
        } else {
            let count = select_thread_count(&mut Builder::before(host, parallel), condition, count);
            host.set_group(parallel, Group::NumThreads, &[count]);
        }
        host.set_group(parallel, Group::If, &[]);
    }
    Ok(())
}
