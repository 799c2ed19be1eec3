//! Fixes flang's reductions of arrays and allocatables, whose list items are descriptors.
//!
//! - A callback's descriptor for another lane's value, or for a record, gets an address but no
//!   strides. It now starts as a copy of the thread's own: both describe whole arrays of one shape.
//! - To take over another lane's value, the shuffle copies the address of its own temporary. It now
//!   copies the elements.
//! - The kernel asks the host for records with room for a pointer in place of each array.

use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::entry_points::Entry;
use crate::analysis::kernel::Kernel;
use crate::analysis::origin::is_from_flang;
use crate::analysis::pointers::{decompose_address, get_loaded_address, strip_spill};
use crate::analysis::reduction::Reduction;
use crate::analysis::reduction_items::is_descriptor;
use crate::collections::Map;
use crate::diagnostic::report_unrecognized;
use crate::rewrite::{find_body_start, set_kernel_field};
use anyhow::Result;
use warpomp_abi::layout::ConfigurationField::ReductionDataSize;
use warpomp_llvm::{Builder, Function, Instruction, Module, Opcode, Type, Value};

/// A callback's own descriptor, and the byte offset of its slot in a list.
struct Item<'m> {
    descriptor: Instruction<'m>,
    ty: Type<'m>,
    offset: i64,
}

fn find_stores(function: Function<'_>) -> impl Iterator<Item = Instruction<'_>> {
    function
        .instructions()
        .filter(|store| store.opcode() == Opcode::STORE)
}

fn find_descriptor_items(callback: Function<'_>) -> Vec<Item<'_>> {
    let items = find_stores(callback).filter_map(|store| {
        let descriptor = store.operand(0).as_instruction()?;
        let ty = descriptor
            .get_allocated_type()
            .filter(|&ty| is_descriptor(ty))?;
        Some(Item {
            descriptor,
            ty,
            offset: decompose_address(store.operand(1)).1?,
        })
    });
    items.collect()
}

pub fn fix_array_reductions(module: &Module) -> Result<()> {
    let mut record_sizes = Vec::new();
    for reduction in
        Reduction::find_all(module).filter(|reduction| is_from_flang(reduction.call.function()))
    {
        let Some(shuffle) = reduction.get_shuffle() else {
            continue;
        };
        let items = find_descriptor_items(shuffle);
        let report = || report_unrecognized(*reduction.call, "the reduction of an array");
        if items.is_empty() {
            continue;
        }
        for item in &items {
            copy_elements(shuffle, item).ok_or_else(report)?;
        }
        initialize_descriptors(shuffle, 0).ok_or_else(report)?;
        if Entry::TeamsReduce.is_called_by(reduction.call) {
            let callbacks: Vec<_> = reduction.get_record_callbacks().collect();
            let record = callbacks
                .first()
                .and_then(|&callback| find_record_type(callback))
                .ok_or_else(report)?;
            record_sizes.push((reduction.call.function(), record.size() as i64));
            for callback in callbacks {
                initialize_descriptors(callback, 2).ok_or_else(report)?;
            }
            // Too large for the lists that the runtime builds itself, which hold no descriptors.
            reduction
                .call
                .set_operand(reduction.size_index, module.const_int(64, i32::MAX));
        }
    }
    if !record_sizes.is_empty() {
        enlarge_records(module, record_sizes);
    }
    Ok(())
}

/// Starts each descriptor of `callback` as a copy of the one in its parameter `list_index`.
fn initialize_descriptors(callback: Function, list_index: usize) -> Option<()> {
    let list = callback.get_parameter(list_index)?;
    let builder = Builder::before(find_body_start(callback));
    for Item {
        descriptor,
        ty,
        offset,
    } in find_descriptor_items(callback)
    {
        descriptor.move_before(callback.entry_block().first_instruction());
        let own = builder.load(list.ty(), builder.add_offset(list, offset as u64));
        builder.store(builder.load(ty, own), *descriptor);
    }
    Some(())
}

/// Replaces the store that points the thread's own descriptor of `item` to the temporary.
fn copy_elements<'m>(shuffle: Function<'m>, item: &Item<'m>) -> Option<()> {
    let data_field = (*item.descriptor, Some(0));
    let temporary =
        find_stores(shuffle).find(|store| decompose_address(store.operand(1)) == data_field)?;
    let byte_count = temporary
        .operand(0)
        .as_instruction()?
        .get_allocated_type()?
        .size();
    let is_own_descriptor = |address: Value<'m>| {
        get_loaded_address(address)
            .map(decompose_address)
            .is_some_and(|(list, offset)| {
                Some(strip_spill(list)) == shuffle.get_parameter(0) && offset == Some(item.offset)
            })
    };
    let store = find_stores(shuffle).find(|store| is_own_descriptor(store.operand(1)))?;
    let builder = Builder::before(store);
    let elements = builder.load(store.operand(1).ty(), store.operand(1));
    builder.memcpy(elements, store.operand(0), byte_count, 1);
    store.erase();
    Some(())
}

/// The type by which a record callback indexes its buffer.
fn find_record_type(callback: Function<'_>) -> Option<Type<'_>> {
    let buffer = callback.get_parameter(0)?;
    callback.instructions().find_map(|gep| {
        gep.get_source_element_type()
            .filter(|_| strip_spill(gep.operand(0)) == buffer)
    })
}

fn enlarge_records<'m>(module: &'m Module, record_sizes: Vec<(Function<'m>, i64)>) {
    let graph = CallGraph::new(module);
    let kernels: Map<_, _> = Kernel::find_all(module)
        .into_iter()
        .map(|kernel| (kernel.function, kernel))
        .collect();
    for (function, byte_count) in record_sizes {
        for caller in graph.find_callers([function], Edges::All) {
            if let Some(&kernel) = kernels.get(&caller) {
                set_kernel_field(
                    kernel,
                    ReductionDataSize,
                    byte_count.max(kernel.get_field(ReductionDataSize)),
                );
            }
        }
    }
}
