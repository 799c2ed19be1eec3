//! Converts LLVM 23's reductions across teams to the entry point of LLVM 19 to 22.

use crate::analysis::entry_points::Entry;
use crate::analysis::origin::is_from_flang;
use crate::analysis::pointers::{get_base, strip_spill};
use crate::diagnostic::report_unrecognized;
use crate::rewrite::{call_external, redirect_call};
use anyhow::Result;
use warpomp_abi::limits::REDUCTION_RECORD_COUNT;
use warpomp_llvm::{Builder, Call, Function, Module, TypeKind, Value};

pub fn canonicalize_teams_reductions(module: &Module) -> Result<()> {
    for call in Entry::XteamReduce.find_calls(module) {
        canonicalize_reduction(call)
            .ok_or_else(|| report_unrecognized(*call, "a reduction across teams"))?;
    }
    Ok(())
}

fn canonicalize_reduction(call: Call) -> Option<()> {
    let [
        location,
        list,
        shuffle,
        warp_copy,
        store,
        load,
        combine_from,
    ] = Vec::from_iter(call.arguments())[..]
    else {
        return None;
    };
    let module = call.module();
    let list = remove_staging(call, store, load).unwrap_or(list);
    let list_bytes = compute_list_bytes(store.as_function()?)?;
    let buffer = call_external(
        &Builder::before(*call),
        "__kmpc_reduction_get_fixed_buffer",
        module.pointer_type(),
        &[],
    );
    let arguments = [
        location,
        buffer.into(),
        module.const_int(32, REDUCTION_RECORD_COUNT),
        module.const_int(64, list_bytes),
        list,
        shuffle,
        warp_copy,
        store,
        // The runtime does not use the callback that combines a list into a record.
        module.pointer_type().const_null(),
        load,
        combine_from,
    ];
    redirect_call(call, "__kmpc_nvptx_teams_reduce_nowait_v2", &arguments);
    Some(())
}

/// In an SPMD kernel flang stages the list through a record of each thread, as if threads shared its
/// items, which they do not. Removes the copies to and from that record, and returns the original list.
fn remove_staging<'m>(call: Call<'m>, store: Value<'m>, load: Value<'m>) -> Option<Value<'m>> {
    let find_copy = |callback: Value<'m>| {
        let mut copies = callback.as_function()?.call_sites();
        copies.find(|copy| copy.function() == call.function() && is_from_flang(call.function()))
    };
    let (copy_in, copy_out) = (find_copy(store)?, find_copy(load)?);
    let list = copy_in.operand(2);
    copy_in.erase();
    copy_out.erase();
    Some(list)
}

/// The size of the largest item times the number of items, from the record that `store` fills.
fn compute_list_bytes(store: Function) -> Option<u64> {
    let buffer = store.get_parameter(0)?;
    let record = store.instructions().find_map(|instruction| {
        let ty = instruction.get_source_element_type()?;
        let is_in_buffer = strip_spill(get_base(*instruction)) == buffer;
        (is_in_buffer && ty.kind() == TypeKind::STRUCT).then_some(ty)
    })?;
    let largest = record.fields().map(|item| item.size()).max()?;
    Some(largest * record.fields().count() as u64)
}
