//! Completes a reduction of scalars that ends its parallel region after the region's join barrier.
//!
//! ```text
//! fork { loop; if (reduce(copy)) sum += copy }  =>  fork { loop; publish(copy) }; sum += published
//! ```
//! Nothing in the region follows the update of the original variables, so no thread can tell that
//! it is later. The reduction needs no barrier of its own. And as the region no longer writes the
//! variables, an SPMDized kernel keeps them in registers, and initializes them without a guard.

use super::reduction_operator::{create_element_type, decode_element, encode_element};
use crate::analysis::entry_points::Entry;
use crate::analysis::fork::{FIRST_CAPTURE, Fork};
use crate::analysis::kernel::{Execution, Kernel};
use crate::analysis::origin::is_optnone;
use crate::analysis::pointers::{get_base, is_stack_object};
use crate::analysis::reduction::Reduction;
use crate::analysis::reduction_items::{
    Item, find_items, find_list_entries, get_variable_type, has_no_effect, is_team_barrier,
    list_later_instructions,
};
use crate::collections::Set;
use crate::rewrite::{
    call_runtime, create_entry_alloca, create_shared_variable, find_body_start, find_returns,
};
use warpomp_abi::limits::{MAX_THREADS_PER_BLOCK, WARP_SIZE};
use warpomp_llvm::{Builder, Instruction, Module, Opcode, Value};

const MAX_WARP_COUNT: u64 = (MAX_THREADS_PER_BLOCK / WARP_SIZE) as u64;
/// The most that the items of one region may add up to. Each takes as much shared memory for a warp.
const MAX_ITEM_BYTES: u64 = 40;

/// A reduction that can move, with the variable of the kernel that each item updates.
struct Candidate<'m> {
    fork: Fork<'m>,
    reduction: Reduction<'m>,
    items: Vec<(Item<'m>, Value<'m>)>,
    /// flang's, which the join barrier makes redundant.
    barriers: Vec<Instruction<'m>>,
}

pub fn reduce_at_joins(module: &Module) {
    for kernel in Kernel::find_all(module) {
        if kernel.get_execution() == Execution::Spmd || is_optnone(kernel.function) {
            continue;
        }
        let forks = Fork::find_in(kernel.function).into_iter();
        let candidates: Vec<_> = forks.filter_map(Candidate::find).collect();
        let Some(item_bytes) = candidates.iter().map(Candidate::count_bytes).max() else {
            continue;
        };
        // Consecutive regions use different buffers, so that none needs its fork's barrier to keep
        // it from overwriting the values of the region before.
        let buffers = [(); 2].map(|()| {
            let byte_count = item_bytes * MAX_WARP_COUNT;
            let values = create_shared_variable(module, "warpomp.warp_values", byte_count, 16);
            (
                values,
                create_shared_variable(module, "warpomp.value_count", 4, 4),
            )
        });
        let items = candidates.iter().flat_map(|candidate| &candidate.items);
        let variables: Set<_> = items.map(|&(_, variable)| variable).collect();
        for teams in Reduction::find(module, Entry::TeamsReduce) {
            if teams.call.function() == kernel.function {
                reduce_separate_copies(teams, &variables);
            }
        }
        for (candidate, &(values, count)) in candidates.into_iter().zip(buffers.iter().cycle()) {
            candidate.rewrite(values, count);
        }
    }
}

/// Gives the reduction across teams a copy of each of `variables` in its list. Only thread 0 updates
/// that one, so it is globalized, and the variable is not.
fn reduce_separate_copies<'m>(teams: Reduction<'m>, variables: &Set<Value<'m>>) {
    let result_blocks = teams.find_result_blocks();
    let entries = find_list_entries(teams).unwrap_or_default().into_iter();
    for variable in entries.filter(|entry| variables.contains(entry)) {
        let (Some(ty), Some(alloca)) = (get_variable_type(variable), variable.as_instruction())
        else {
            continue;
        };
        let users = variable.users().filter_map(Value::as_instruction);
        let users: Vec<_> = users
            .filter(|user| {
                let is_listing =
                    user.opcode() == Opcode::STORE && get_base(user.operand(1)) == teams.get_list();
                is_listing || result_blocks.contains(&user.block())
            })
            .collect();
        // The result must reach the original variable through one of those.
        if !users.iter().any(|user| user.opcode() == Opcode::LOAD) {
            continue;
        }
        let copy = create_entry_alloca(alloca.function(), ty, alloca.alignment());
        users
            .into_iter()
            .for_each(|user| user.replace_operand(variable, copy));
        Builder::before(*teams.call).memcpy(copy, variable, ty.size(), alloca.alignment());
    }
}

impl<'m> Candidate<'m> {
    fn find(fork: Fork<'m>) -> Option<Self> {
        let region = fork.region();
        region.get_single_user()?;
        let reduction = Reduction::find(region.module(), Entry::ParallelReduce)
            .filter(|reduction| reduction.call.function() == region)
            .find(|&reduction| {
                list_later_instructions(reduction).is_some_and(|later| {
                    (later.into_iter()).all(|other| has_no_effect(other) || is_team_barrier(other))
                })
            })?;
        let find_variable = |item: Item<'m>| {
            let mut indices = FIRST_CAPTURE..fork.call.argument_count();
            let index = indices.find(|&index| fork.get_receiver(index) == Some(item.original))?;
            let variable = fork.call.operand(index);
            (item.length == 1 && is_stack_object(variable)).then_some((item, variable))
        };
        let items = find_items(reduction)?.into_iter().map(find_variable);
        let mut barriers = list_later_instructions(reduction)?;
        barriers.retain(|&instruction| is_team_barrier(instruction));
        let candidate = Self {
            fork,
            reduction,
            items: items.collect::<Option<_>>()?,
            barriers,
        };
        (candidate.count_bytes() <= MAX_ITEM_BYTES).then_some(candidate)
    }

    fn count_bytes(&self) -> u64 {
        self.items.iter().map(|(item, _)| item.byte_count()).sum()
    }

    fn rewrite(self, values: Value<'m>, count: Value<'m>) {
        let (call, region) = (self.reduction.call, self.fork.region());
        let module = region.module();
        let (void, int32, int64) = (module.void_type(), module.int_type(32), module.int_type(64));
        let has_published = create_entry_alloca(region, int32, 1);
        Builder::before(find_body_start(region)).store(int32.const_null(), has_published);
        for exit in find_returns(region) {
            let builder = Builder::before(exit);
            let arguments = [count, builder.load(int32, has_published)];
            call_runtime(&builder, "__warpomp_publish_count", void, &arguments);
        }

        let (inside, after) = (Builder::before(*call), Builder::after(*self.fork.call));
        inside.store(int32.const_int(1), has_published);
        let value_count = after.load(int32, count);
        let mut offset = 0;
        for (item, variable) in &self.items {
            let [bytes, combine] = create_element_type(item);
            let warp_values = inside.add_offset(values, offset);
            offset += item.byte_count() * MAX_WARP_COUNT;
            let own = encode_element(&inside, inside.load(item.element, item.private));
            let arguments = [bytes, combine, warp_values, own];
            call_runtime(&inside, "__warpomp_publish_value", void, &arguments);
            let old = encode_element(&after, after.load(item.element, *variable));
            let arguments = [bytes, combine, warp_values, value_count, old];
            let new = call_runtime(&after, "__warpomp_combine_values", int64, &arguments);
            after.store(decode_element(&after, new.into(), item.element), *variable);
        }
        for (item, _) in &self.items {
            item.store.erase();
            item.operands[0].erase();
        }
        drop(inside);
        call.replace_with(int32.const_null());
        self.barriers.into_iter().for_each(Instruction::erase);
    }
}
