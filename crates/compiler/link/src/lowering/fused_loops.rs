//! Gives each `distribute parallel for` the `distribute` loop that it has under clang 19 to 22.
//!
//! With a reduction, clang 23 forks once, and the region's loop strides over the grid. That form
//! never sets the team's last-iteration flag, so it loses `lastprivate` variables, and its stride can
//! overflow. The optimizations choose the loop's shape later, alike for every version.

use crate::analysis::entry_points::Entry;
use crate::analysis::fork::Fork;
use crate::analysis::origin::is_optimized;
use crate::analysis::pointers::{find_stores_to, get_loaded_address};
use crate::analysis::static_loop::{SCHEDULE_OPERAND, StaticLoop};
use crate::diagnostic::report_unrecognized;
use crate::rewrite::call_external;
use anyhow::Result;
use warpomp_abi::schedule::{DISTRIBUTE_STATIC_CHUNKED, GRID_STRIDE, STATIC_CHUNKED};
use warpomp_llvm::{Builder, Function, Instruction, Module, Opcode, Predicate, Value};

pub fn restore_distribute_loops(module: &Module) -> Result<()> {
    for init in Entry::ForStaticInit.find_calls(module) {
        let inner = StaticLoop { init };
        if inner.get_schedule() == Some(GRID_STRIDE) && !is_optimized(init.function()) {
            restore_distribute_loop(inner).ok_or_else(|| {
                report_unrecognized(*init, "a `distribute parallel for` construct")
            })?;
        }
    }
    Ok(())
}

/// The only fork that runs `function`. Under `-g`, the region is a wrapper of it.
fn find_fork(function: Function<'_>) -> Option<Fork<'_>> {
    let call = function.get_single_user()?.as_call()?;
    match Entry::Fork.is_called_by(call) {
        true => Some(Fork { call }),
        false => find_fork(call.function()),
    }
}

/// The load of the bound that a fork passes as `capture`.
fn find_bound_load(capture: Value<'_>) -> Option<Instruction<'_>> {
    let extension = capture.match_opcode(Opcode::ZEXT);
    let bound = extension.map_or(capture, |extension| extension.operand(0));
    bound.match_opcode(Opcode::LOAD)
}

fn restore_distribute_loop(inner: StaticLoop) -> Option<()> {
    let fork = find_fork(inner.init.function())?;
    let captures = fork.captures();
    let lower_load = find_bound_load(*captures.first()?)?;
    let lower = lower_load.operand(0);
    let upper = get_loaded_address(*find_bound_load(*captures.get(1)?)?)?;
    // clang declares and initializes the two bounds, the stride and the flag in this order.
    let mut stores = (find_stores_to(upper).next()?.following())
        .filter(|instruction| instruction.opcode() == Opcode::STORE);
    let mut find_variable = |initial_value| {
        let store = stores.next()?;
        (store.operand(0).as_integer() == Some(initial_value)).then(|| store.operand(1))
    };
    let (stride, is_last) = (find_variable(1)?, find_variable(0)?);

    let (module, ty) = (fork.call.module(), lower_load.ty());
    let entry_name = (inner.init.callee()?.name()).replace("_for_", "_distribute_");
    let is_greater = match entry_name.ends_with('u') {
        true => Predicate::UGT,
        false => Predicate::SGT,
    };
    let (location, thread_number) = (inner.init.operand(0), module.const_int(32, 0));
    let builder = Builder::before(lower_load);
    let last = builder.load(ty, upper);
    let block_size = call_external(
        &builder,
        "__kmpc_get_hardware_num_threads_in_block",
        module.int_type(32),
        &[],
    );
    let arguments = [
        location,
        thread_number,
        module.const_int(32, DISTRIBUTE_STATIC_CHUNKED),
        is_last,
        lower,
        upper,
        stride,
        ty.const_int(1),
        builder.resize(block_size.into(), ty),
    ];
    call_external(&builder, &entry_name, module.void_type(), &arguments);
    let clamp_upper_bound = |builder: &Builder<'_>| {
        let bound = builder.load(ty, upper);
        let is_beyond = builder.compare(is_greater, bound, last);
        builder.store(builder.select(is_beyond, last, bound), upper);
    };
    clamp_upper_bound(&builder);

    let preheader = lower_load.split_head();
    let after_fork = fork.call.next()?;
    let latch = after_fork.split_head();
    let (body, exit) = (lower_load.block(), after_fork.block());
    let header = body.insert_block_before();
    Builder::at_end(preheader).branch(header);

    let builder = Builder::at_end(header);
    let end = builder.binary(Opcode::ADD, last, ty.const_int(1));
    let has_chunk = builder.compare(is_greater, end, builder.load(ty, lower));
    builder.branch_if(has_chunk, body, exit);

    let builder = Builder::at_end(latch);
    for bound in [lower, upper] {
        let (value, step) = (builder.load(ty, bound), builder.load(ty, stride));
        builder.store(builder.binary(Opcode::ADD, value, step), bound);
    }
    clamp_upper_bound(&builder);
    builder.branch(header);

    call_external(
        &Builder::before(after_fork),
        "__kmpc_distribute_static_fini",
        module.void_type(),
        &[location, thread_number],
    );
    let schedule = module.const_int(32, STATIC_CHUNKED);
    inner.init.set_operand(SCHEDULE_OPERAND, schedule);
    Some(())
}
