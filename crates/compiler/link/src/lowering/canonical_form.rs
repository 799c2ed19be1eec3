//! The form of kernels and forks that the passes expect, whichever compiler generated them.

use crate::analysis::entry_points::Entry;
use crate::analysis::fork::THREAD_PARAMETER_COUNT;
use crate::analysis::kernel::Kernel;
use crate::analysis::origin::is_from_flang;
use crate::analysis::pointers::decompose_address;
use crate::diagnostic::{report_optimized, report_unrecognized};
use crate::rewrite::create_fork;
use anyhow::{Result, ensure};
use warpomp_abi::flags::ExecMode;
use warpomp_llvm::{Builder, Call, Module, Opcode, Type, Value};

/// Leaves of a kernel only its sequential part, so that it is a function like any other.
/// `__kmpc_target_init` stays as a marker, and lowering puts the control flow back.
pub fn canonicalize_kernels(module: &Module) -> Result<()> {
    for init in Entry::TargetInit.find_calls(module) {
        let kernel = Kernel::from_init(init)
            .ok_or_else(|| report_unrecognized(*init, "a kernel's environment"))?;
        // LLVM's own SPMDization omits barriers and guards, and its guards cannot be told from user code.
        ensure!(
            kernel.get_exec_mode() != ExecMode::GENERIC_SPMD || is_from_flang(kernel.function),
            report_optimized(*init, "a kernel that LLVM has SPMDized")
        );
        init.replace_all_uses(init.ty().const_int(-1));
    }
    Entry::TargetDeinit
        .find_calls(module)
        .into_iter()
        .for_each(|deinit| deinit.erase());
    Ok(())
}

/// Replaces each fork, which passes an array of captures, by one that has them as operands.
pub fn canonicalize_forks(module: &Module) -> Result<()> {
    for call in Entry::Parallel.find_calls(module) {
        canonicalize_fork(call)
            .ok_or_else(|| report_unrecognized(*call, "a `parallel` construct"))?;
    }
    Ok(())
}

fn canonicalize_fork(call: Call) -> Option<()> {
    let arguments: Vec<_> = call.arguments().collect();
    let [
        _,
        _,
        condition,
        thread_count,
        _,
        region,
        _,
        array,
        _,
        ref rest @ ..,
    ] = arguments[..]
    else {
        return None;
    };
    let region = region
        .as_function()
        .filter(|region| !region.is_declaration())?;
    let is_strict = rest.first().copied().unwrap_or(condition.ty().const_null());
    let builder = Builder::before(*call);
    let parameters = region.parameters().skip(THREAD_PARAMETER_COUNT);
    let captures: Vec<_> = ((0..).step_by(size_of::<u64>()).zip(parameters))
        .map(|(offset, parameter)| {
            find_stored_capture(&builder, call, array, offset, parameter.ty())
                .unwrap_or_else(|| builder.load(parameter.ty(), builder.add_offset(array, offset)))
        })
        .collect();
    create_fork(
        &builder,
        &[condition, thread_count, is_strict],
        region,
        &captures,
    );
    call.erase();
    Some(())
}

/// The value of type `ty` that the block of `fork` stores at `offset` in `array`.
fn find_stored_capture<'m>(
    builder: &Builder<'m>,
    fork: Call<'m>,
    array: Value<'m>,
    offset: u64,
    ty: Type<'m>,
) -> Option<Value<'m>> {
    let mut stores = fork
        .preceding()
        .filter(|store| store.opcode() == Opcode::STORE);
    let value = stores
        .find(|store| decompose_address(store.operand(1)) == (array, Some(offset as i64)))?
        .operand(0);
    match value
        .match_opcode(Opcode::INT_TO_PTR)
        .map(|cast| cast.operand(0))
    {
        _ if value.ty() == ty => Some(value),
        Some(integer) if integer.ty() == ty => Some(integer),
        _ => (value.ty().is_pointer() && ty.int_width() == Some(64))
            .then(|| builder.cast(Opcode::PTR_TO_INT, value, ty)),
    }
}

/// Removes the `tail` marker, which promises that the callee accesses none of the caller's variables.
/// Several passes turn other memory into such variables. LLVM marks the calls again where it holds.
pub fn strip_tail_markers(module: &Module) -> Result<()> {
    module
        .definitions()
        .flat_map(|function| function.calls())
        .for_each(Call::clear_tail_marker);
    Ok(())
}
