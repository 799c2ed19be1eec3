//! Passes all items of a reduction within a team from warp to warp at one barrier.
//!
//! The compiler's shuffle function moves one word at a time, each at a barrier of its own. The pass
//! gives the runtime two functions that copy the whole list to and from a record in shared memory.

use crate::analysis::entry_points::Entry;
use crate::analysis::origin::is_optnone;
use crate::analysis::reduction::Reduction;
use crate::analysis::reduction_items::{find_list_entries, get_variable_type, is_descriptor};
use crate::rewrite::{create_inline_helper, redirect_call};
use warpomp_abi::reduction::MAX_WARP_RECORD_BYTES;
use warpomp_llvm::{Module, Opcode, Type, Value};

pub fn exchange_whole_records(module: &Module) {
    for reduction in Vec::from_iter(Reduction::find(module, Entry::ParallelReduce)) {
        if let (Some(record), Some(shuffle)) =
            (find_record_type(reduction), reduction.get_shuffle())
        {
            let [store, load] = [true, false].map(|is_store| create_transfer(record, is_store));
            let arguments = [reduction.get_list(), shuffle.into(), store, load];
            redirect_call(reduction.call, "__warpomp_reduce_within_team", &arguments);
        }
    }
}

/// A struct of the items, if it fits a record and the shuffle function would take several words.
fn find_record_type(reduction: Reduction<'_>) -> Option<Type<'_>> {
    let entries = find_list_entries(reduction)?.into_iter();
    let fields: Vec<_> = entries
        .map(|entry| get_variable_type(entry).filter(|&ty| !is_descriptor(ty)))
        .collect::<Option<_>>()?;
    let record = reduction.call.module().struct_type(&fields);
    let is_one_word = fields.len() == 1 && matches!(record.size(), 1 | 2 | 4 | 8);
    let fits = record.size() <= MAX_WARP_RECORD_BYTES.into() && record.alignment() <= 16;
    (fits && !is_one_word && !is_optnone(reduction.call.function())).then_some(record)
}

/// `void (ptr buffer, i32 index, ptr list)`, which copies the list to the record, or the reverse.
fn create_transfer(record: Type<'_>, is_store: bool) -> Value<'_> {
    let module = record.module();
    let (pointer, int32) = (module.pointer_type(), module.int_type(32));
    let parameters = [pointer, int32, pointer];
    let (transfer, builder) =
        create_inline_helper("warpomp.transfer", module.void_type(), &parameters);
    let [buffer, index, list] = Vec::from_iter(transfer.parameters())[..] else {
        unreachable!("the function has three parameters");
    };
    let offset = builder.binary(Opcode::MUL, index, int32.const_int(record.size()));
    let start = builder.add_bytes(buffer, offset);
    for (position, ty) in (0..).zip(record.fields()) {
        let entry = builder.add_offset(list, u64::from(position) * pointer.size());
        let item = builder.load(pointer, entry);
        let field = builder.add_offset(start, record.get_field_offset(position));
        let (target, source) = if is_store {
            (field, item)
        } else {
            (item, field)
        };
        builder.memcpy(target, source, ty.size(), ty.alignment());
    }
    builder.ret(None);
    transfer.into()
}
