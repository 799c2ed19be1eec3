//! Fixes flang's tasks.

use crate::analysis::entry_points::Entry;
use crate::analysis::origin::is_from_flang;
use crate::analysis::pointers::get_loaded_address;
use crate::diagnostic::report_unrecognized;
use crate::rewrite::{create_entry_alloca, find_returns, redirect_call};
use anyhow::Result;
use warpomp_abi::layout::Dependence;
use warpomp_llvm::{Builder, Call, Module};

/// A `depend` clause's list is a variable of the function around the parallel region, which all
/// threads fill at once. Gives each its own.
pub fn privatize_dependence_lists(module: &Module) -> Result<()> {
    for (entry, count_index) in [(Entry::TaskWithDependences, 3), (Entry::WaitDependences, 2)] {
        for call in entry.find_calls(module) {
            let list = call.operand(count_index + 1);
            if !is_from_flang(call.function()) || get_loaded_address(list).is_none() {
                continue;
            }
            let count = call.operand(count_index).as_integer();
            let count = count.ok_or_else(|| report_unrecognized(*call, "a `depend` clause"))?;
            let ty = module.bytes_type(count as u64 * size_of::<Dependence>() as u64);
            list.replace_all_uses(create_entry_alloca(
                call.function(),
                ty,
                align_of::<Dependence>() as u32,
            ));
        }
    }
    Ok(())
}

/// A `taskloop` keeps its bounds and its private variables outside the descriptor that the runtime
/// copies, so it gets an entry point of its own.
pub fn redirect_taskloops(module: &Module) -> Result<()> {
    for call in Entry::Taskloop.find_calls(module) {
        if is_from_flang(call.function()) {
            redirect_taskloop(call).ok_or_else(|| report_unrecognized(*call, "a `taskloop`"))?;
        }
    }
    Ok(())
}

fn redirect_taskloop(call: Call) -> Option<()> {
    let [_, _, task, _, bounds, _, _, _, clause, value, duplicate] =
        Vec::from_iter(call.arguments())[..]
    else {
        return None;
    };
    let routine = task.as_call()?.arguments().last()?.as_function()?;
    // The function that copies the private variables leaves arrays in its own frame, so it must also
    // run the task.
    if let Some(duplicate) = duplicate.as_function() {
        let arguments = [call.module().const_int(32, 0), duplicate.get_parameter(0)?];
        for exit in find_returns(duplicate) {
            Builder::before(exit).call(routine, &arguments);
        }
    }
    redirect_call(
        call,
        "__warpomp_fortran_taskloop",
        &[task, bounds, clause, value, duplicate],
    );
    Some(())
}
