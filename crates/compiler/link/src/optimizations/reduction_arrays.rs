//! Reduces the arrays of a combined construct element by element, with the elements divided among
//! threads. [`CombinedReduction`] says why one reduction can replace the compiler's two.
//!
//! The compiler gives each thread two copies of an array, and moves whole arrays through every
//! shuffle and record. Where a loop only updates scattered elements, threads share a copy instead.

use super::reduction_array_plan::{
    ARRAY_ALIGNMENT, Plan, Storage, get_function, list_address_instructions, plan_items,
};
use super::reduction_fusion::remove_parallel_reductions;
use super::reduction_operator::{
    copy_instruction, create_element_type, decode_element, encode_element,
};
use crate::analysis::call_graph::CallGraph;
use crate::analysis::kernel::{Kernel, REDUCTION_RESULTS_ATTRIBUTE};
use crate::analysis::reduction::Reduction;
use crate::analysis::reduction_items::{CombinedReduction, Item};
use crate::analysis::reduction_updates::Update;
use crate::collections::Map;
use crate::rewrite::{
    call_runtime, create_entry_alloca, create_inline_helper, create_shared_variable,
    erase_lifetime_markers, find_body_start, set_kernel_field,
};
use warpomp_abi::layout::ConfigurationField::{ReductionBufferLength, ReductionDataSize};
use warpomp_abi::reduction::RECORD_COUNTER_BYTES;
use warpomp_llvm::{AtomicOperation, Builder, Call, Function, Module, Opcode, Value};

/// Inserts an update of the element at an address by an operand.
type InsertUpdateFn<'a, 'm> = &'a dyn Fn(&Builder<'m>, Value<'m>, Value<'m>);

/// Further copies for ordered updates must fit in this size, at which 8 blocks fill an SM.
const MAX_REPLICATED_BYTES: u64 = 24 * 1024;
/// One for each warp of a default block.
const MAX_COPY_COUNT: u64 = 8;

pub fn reduce_arrays(module: &Module) {
    let kernels = Kernel::find_all(module).into_iter();
    let combined: Vec<_> = kernels.filter_map(CombinedReduction::find).collect();
    let graph = CallGraph::new(module);
    let planned: Vec<_> = (combined.iter())
        .filter_map(|combined| Some((combined, plan_items(combined, &graph)?)))
        .collect();
    for (combined, (plans, spare_bytes)) in planned {
        rewrite_kernel(combined, &plans, spare_bytes);
    }
}

/// Computes `address` at `reduction`, or else at the start of `function`.
fn recompute_address<'m>(
    address: Value<'m>,
    function: Function<'m>,
    reduction: Option<Reduction<'m>>,
) -> Value<'m> {
    let builder = Builder::before(reduction.map_or(find_body_start(function), |at| *at.call));
    let mut copies = Map::default();
    let instructions = list_address_instructions(address, reduction);
    for instruction in instructions.expect("the plan has checked the address") {
        copy_instruction(&builder, instruction, &mut copies);
    }
    *copies.get(&address).unwrap_or(&address)
}

impl<'m> Plan<'m> {
    /// Makes the threads use `array` in place of their private copies, and calls `apply` in place of
    /// each update, with its address and its operand.
    fn replace_private_copy(&self, array: Value<'m>, apply: Option<InsertUpdateFn<'_, 'm>>) {
        let Some(private) = &self.private else { return };
        let identity = self.get_identity();
        if let Some(apply) = apply {
            for &Update { load, store } in private.updates.iter().flatten() {
                load.replace_with(identity);
                apply(&Builder::before(store), store.operand(1), store.operand(0));
                store.erase();
            }
            self.initializer
                .into_iter()
                .for_each(|(store, _)| store.erase());
        }
        private.initializer.erase();
        private.item.store.erase();
        erase_lifetime_markers(private.item.private);
        erase_lifetime_markers(self.item.private);
        private.item.private.replace_all_uses(array);
    }
}

/// Calls the entry point `name` with the arguments that describe an array, and then `arguments`.
fn call_for_array<'m>(
    builder: &Builder<'m>,
    name: &str,
    item: &Item<'m>,
    arguments: &[Value<'m>],
) -> Call<'m> {
    let module = builder.module();
    let length = module.const_int(32, item.length);
    let arguments = [&create_element_type(item)[..], &[length], arguments].concat();
    call_runtime(builder, name, module.void_type(), &arguments)
}

/// Sets the `copy_count` copies of the plan's array at `copies` to the identity.
fn fill_copies<'m>(kernel: Kernel<'m>, plan: &Plan<'m>, copies: Value<'m>, copy_count: u64) {
    let builder = Builder::after(*kernel.init);
    let all_copies = Item {
        length: plan.item.length * copy_count,
        ..plan.item.clone()
    };
    let identity = encode_element(&builder, plan.get_identity());
    call_for_array(
        &builder,
        "__warpomp_fill_array",
        &all_copies,
        &[copies, identity],
    );
}

fn insert_barrier(builder: &Builder) {
    let void = builder.module().void_type();
    call_runtime(builder, "__warpomp_sync_array_copies", void, &[]);
}

/// An array that passes through the teams' records.
struct RecordField<'a, 'm> {
    item: &'a Item<'m>,
    original: Value<'m>,
    /// The thread's copy, or the team's copies.
    source: Value<'m>,
    /// The number of the team's copies.
    copy_count: Option<Value<'m>>,
    offset: u64,
}

fn rewrite_kernel<'m>(combined: &CombinedReduction<'m>, plans: &[Plan<'m>], spare_bytes: u64) {
    let (kernel, teams) = (combined.kernel, combined.teams);
    let (module, region) = (kernel.function.module(), combined.fork.region());
    // Many threads now access the original variables, so those must be in device memory.
    (kernel.get_entry().attributes()).remove(REDUCTION_RESULTS_ATTRIBUTE);
    let is_in_shared_memory =
        |plan: &Plan| matches!(plan.storage, Storage::Atomic(_) | Storage::Ordered);
    if plans.iter().any(is_in_shared_memory) {
        // Prevents a thread from updating an element before it is set to the identity.
        insert_barrier(&Builder::after(*kernel.init));
    }
    let mut ordered_copies = share_ordered_copies(combined, plans, spare_bytes).into_iter();
    remove_parallel_reductions(combined);

    let (mut fields, mut flushes, mut record_bytes) = (Vec::new(), Vec::new(), 0);
    for plan in plans {
        let item = &plan.item;
        let original = recompute_address(item.original, teams.call.function(), Some(teams));
        let (source, copy_count) = match plan.storage {
            Storage::Thread => {
                if let Some(private) = &plan.private {
                    let team_copy = match get_function(item.private) == region {
                        true => item.private,
                        false => recompute_address(private.item.original, region, None),
                    };
                    plan.replace_private_copy(team_copy, None);
                }
                (item.private, None)
            }
            Storage::Ordered => {
                let (copies, count) = ordered_copies.next().expect("each has its copies");
                (copies, Some(count))
            }
            Storage::Atomic(operation) => {
                flushes.push((
                    plan,
                    share_atomic_copy(combined, plan, operation),
                    original,
                    operation,
                ));
                continue;
            }
            Storage::Original(operation) => {
                update_original(combined, plan, operation);
                continue;
            }
        };
        fields.push(RecordField {
            item,
            original,
            source,
            copy_count,
            offset: record_bytes,
        });
        record_bytes += plan.get_padded_bytes();
    }

    let builder = Builder::before(*teams.call);
    let atomic_bytes: u64 = flushes
        .iter()
        .map(|(plan, ..)| plan.get_padded_bytes())
        .sum();
    if !flushes.is_empty() {
        // Prevents a thread from reading an element that another has yet to update.
        insert_barrier(&builder);
    }
    for (plan, copy, original, operation) in flushes {
        let identity = encode_element(&builder, plan.get_identity());
        let update = create_atomic_update(&plan.item, operation);
        let arguments = [copy, original, identity, update];
        call_for_array(&builder, "__warpomp_flush_array", &plan.item, &arguments);
    }
    if !fields.is_empty() {
        let record_count = module.const_int(32, kernel.get_field(ReductionBufferLength));
        reduce_fields(teams, &fields, record_count, record_bytes);
    }
    // The host chooses fewer teams for a larger size, so that also counts the atomic copies.
    let data_size = record_bytes + atomic_bytes + u64::from(RECORD_COUNTER_BYTES);
    set_kernel_field(kernel, ReductionDataSize, data_size as i64);
    drop(builder);
    teams.call.replace_with(teams.call.ty().const_null());
}

/// Returns the team's copy in shared memory.
fn share_atomic_copy<'m>(
    combined: &CombinedReduction<'m>,
    plan: &Plan<'m>,
    operation: AtomicOperation,
) -> Value<'m> {
    let (module, item) = (plan.item.element.module(), &plan.item);
    let copy = create_shared_variable(
        module,
        "warpomp.team_array",
        item.byte_count(),
        ARRAY_ALIGNMENT as u32,
    );
    fill_copies(combined.kernel, plan, copy, 1);
    if item.length == 1 {
        let builder = Builder::before(*combined.teams.call);
        builder.update_atomically(operation, copy, builder.load(item.element, item.private));
    }
    plan.replace_private_copy(
        copy,
        Some(&|builder, address, value| builder.update_atomically(operation, address, value)),
    );
    copy
}

fn update_original<'m>(
    combined: &CombinedReduction<'m>,
    plan: &Plan<'m>,
    operation: AtomicOperation,
) {
    let (team_copy, region) = (plan.item.private, combined.fork.region());
    let function = get_function(team_copy);
    let original = recompute_address(plan.item.original, function, None);
    let private = plan
        .private
        .as_ref()
        .expect("the private copy is replaceable");
    // clang's region receives the address of the team's copy.
    let in_region = match function == region {
        true => original,
        false => recompute_address(private.item.original, region, None),
    };
    plan.replace_private_copy(
        in_region,
        Some(&|builder, address, value| builder.update_atomically(operation, address, value)),
    );
    team_copy.replace_all_uses(original);
}

/// `void (ptr element, i64 value)`.
fn create_atomic_update<'m>(item: &Item<'m>, operation: AtomicOperation) -> Value<'m> {
    let module = item.element.module();
    let parameters = [module.pointer_type(), module.int_type(64)];
    let (update, builder) = create_inline_helper("warpomp.update", module.void_type(), &parameters);
    let parameters: Vec<_> = update.parameters().collect();
    let value = decode_element(&builder, parameters[1], item.element);
    builder.update_atomically(operation, parameters[0], value);
    builder.ret(None);
    update.into()
}

/// Returns the address and the number of the copies of each array that gets ordered updates.
fn share_ordered_copies<'m>(
    combined: &CombinedReduction<'m>,
    plans: &[Plan<'m>],
    spare_bytes: u64,
) -> Vec<(Value<'m>, Value<'m>)> {
    let ordered = || plans.iter().filter(|plan| plan.storage == Storage::Ordered);
    let byte_count: u64 = ordered().map(Plan::get_padded_bytes).sum();
    if byte_count == 0 {
        return Vec::new();
    }
    let (module, region) = (combined.kernel.function.module(), combined.fork.region());
    let (void, int32) = (module.void_type(), module.int_type(32));
    let affordable_count = (MAX_REPLICATED_BYTES / byte_count).min(1 + spare_bytes / byte_count);
    let copy_count: u64 = 1 << affordable_count.clamp(1, MAX_COPY_COUNT).ilog2();
    let count = int32.const_int(copy_count);
    let block = create_shared_variable(
        module,
        "warpomp.warp_arrays",
        byte_count * copy_count,
        ARRAY_ALIGNMENT as u32,
    );
    let end = Builder::before(*combined.parallels[0].call);
    call_runtime(&end, "__warpomp_finish_updates", void, &[count]);

    let start = Builder::before(find_body_start(region));
    let index = call_runtime(&start, "__warpomp_get_copy_index", int32, &[count]);
    let (mut results, mut offset) = (Vec::new(), 0);
    for plan in ordered() {
        let copies = start.add_offset(block, offset);
        offset += plan.get_padded_bytes() * copy_count;
        fill_copies(combined.kernel, plan, copies, copy_count);
        let own_offset = start.binary(
            Opcode::MUL,
            index.into(),
            int32.const_int(plan.item.byte_count()),
        );
        results.push((plan, copies, start.add_bytes(copies, own_offset)));
    }
    drop(start);
    let replace = |(plan, copies, own): (&Plan<'m>, _, _)| {
        let [bytes, combine] = create_element_type(&plan.item);
        plan.replace_private_copy(
            own,
            Some(&|builder, address, value| {
                let word = encode_element(builder, value);
                let arguments = [bytes, combine, address, word, block, count];
                call_runtime(builder, "__warpomp_update_in_order", void, &arguments);
            }),
        );
        (copies, count)
    };
    results.into_iter().map(replace).collect()
}

/// Passes `fields` through the teams' records into their original variables, at `teams`.
fn reduce_fields<'m>(
    teams: Reduction<'m>,
    fields: &[RecordField<'_, 'm>],
    record_count: Value<'m>,
    record_bytes: u64,
) {
    let module = teams.call.module();
    let (void, pointer, flag) = (
        module.void_type(),
        module.pointer_type(),
        module.int_type(1),
    );
    let (int32, int64) = (module.int_type(32), module.int_type(64));
    let context_type = pointer.to_array(2 * fields.len() as u64);
    let context = create_entry_alloca(teams.call.function(), context_type, 1);
    let caller = Builder::before(*teams.call);
    let (store, storing) =
        create_inline_helper("warpomp.store_arrays", void, &[pointer, pointer, flag]);
    let parameters = [pointer, pointer, int64, int32, flag];
    let (combine, combining) = create_inline_helper("warpomp.combine_arrays", void, &parameters);
    let mut context_bytes = 0;
    // The arguments of `callback`, with `value` for the context and `offset` added to the record.
    let mut create_arguments = |callback: Function<'m>, builder: &Builder<'m>, value, offset| {
        let mut arguments: Vec<_> = callback.parameters().collect();
        caller.store(value, caller.add_offset(context, context_bytes));
        arguments[0] = builder.load(pointer, builder.add_offset(arguments[0], context_bytes));
        arguments[1] = builder.add_offset(arguments[1], offset);
        context_bytes += pointer.size();
        arguments
    };
    for field in fields {
        let mut arguments = create_arguments(store, &storing, field.source, field.offset);
        arguments.extend(field.copy_count);
        let name = match field.copy_count {
            Some(_) => "__warpomp_store_shared_copies",
            None => "__warpomp_store_thread_copies",
        };
        call_for_array(&storing, name, field.item, &arguments);
        let arguments = create_arguments(combine, &combining, field.original, field.offset);
        call_for_array(
            &combining,
            "__warpomp_combine_records",
            field.item,
            &arguments,
        );
    }
    storing.ret(None);
    combining.ret(None);
    let record_bytes = int64.const_int(record_bytes);
    let arguments = [
        record_count,
        record_bytes,
        context,
        store.into(),
        combine.into(),
    ];
    call_runtime(&caller, "__warpomp_reduce_arrays", void, &arguments);
}
