//! Chooses where a team accumulates each item of an array reduction.

use super::heap_to_shared::MAX_SHARED_BYTES;
use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::cfg::find_reachable_blocks;
use crate::analysis::entry_points::Entry;
use crate::analysis::pointers::{SHARED_ADDRESS_SPACE, get_base, is_stack_object};
use crate::analysis::reduction::Reduction;
use crate::analysis::reduction_items::{
    CombinedReduction, Item, find_items, find_some_items, is_team_barrier,
};
use crate::analysis::reduction_updates::{CopyAccesses, Operator, Update};
use crate::analysis::side_effects::needs_main_thread;
use crate::collections::Set;
use warpomp_abi::reduction::MAX_WARP_RECORD_BYTES;
use warpomp_llvm::{AtomicOperation, Function, Instruction, Opcode, Value};

/// Up to this length so many lanes of a warp update the same element that only a native atomic
/// instruction is faster than a copy for each thread.
const MAX_CONTENDED_LENGTH: u64 = 64;
/// The shared memory for arrays in a kernel where the runtime needs no data-sharing stack.
const MAX_SHARED_BYTES_WITHOUT_STACK: u64 = 44 * 1024;
/// Of each array in a record and in shared memory.
pub const ARRAY_ALIGNMENT: u64 = 8;

/// Where a team accumulates an item.
#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    /// In each thread's instance of the team's copy.
    Thread,
    /// In one copy in shared memory, atomically. A scalar gets one update from each thread.
    Atomic(AtomicOperation),
    /// In the original array, atomically, as shared memory is too small.
    Original(AtomicOperation),
    /// In a few copies in shared memory, in a fixed order.
    Ordered,
}

/// A thread's private copy, which can be replaced by the team's storage.
pub struct PrivateCopy<'m> {
    pub item: Item<'m>,
    pub initializer: Instruction<'m>,
    /// All its other accesses, if those are updates and some are scattered.
    pub updates: Option<Vec<Update<'m>>>,
}

/// An item of the reduction across teams.
pub struct Plan<'m> {
    pub item: Item<'m>,
    /// The store to the team's copy and its constant, if only the reductions access that otherwise.
    pub initializer: Option<(Instruction<'m>, Value<'m>)>,
    pub private: Option<PrivateCopy<'m>>,
    pub storage: Storage,
}

/// The plan for each item, and the shared memory that is left.
pub fn plan_items<'m>(
    combined: &CombinedReduction<'m>,
    graph: &CallGraph<'m>,
) -> Option<(Vec<Plan<'m>>, u64)> {
    let items = find_items(combined.teams)?;
    let has_addresses = (items.iter())
        .all(|item| list_address_instructions(item.original, Some(combined.teams)).is_some());
    if !has_addresses || items.iter().all(|item| item.length == 1) {
        return None;
    }
    let parallel_items = match combined.parallels[..] {
        [parallel] => find_some_items(parallel),
        _ => Vec::new(),
    };
    let mut free_bytes = count_free_shared_bytes(combined, graph);
    let allows_lockstep = allows_lockstep(combined, graph);
    let mut plans = Vec::new();
    for item in items {
        let partner = (parallel_items.iter()).find(|partner| {
            combined.find_object(partner.original) == Some(item.private)
                && (partner.element, partner.length) == (item.element, item.length)
        });
        let mut plan = Plan::new(item, partner, combined, graph);
        plan.storage = plan.choose_storage(free_bytes, allows_lockstep);
        if matches!(plan.storage, Storage::Atomic(_) | Storage::Ordered) {
            free_bytes = free_bytes.saturating_sub(plan.get_padded_bytes());
        }
        plans.push(plan);
    }
    // Small arrays stay in registers, and are reduced like scalars.
    let is_large = plans.iter().map(|plan| plan.item.byte_count()).sum::<u64>()
        > (2 * MAX_WARP_RECORD_BYTES).into();
    let shares_array =
        (plans.iter()).any(|plan| plan.item.length > 1 && plan.storage != Storage::Thread);
    (is_large || shares_array).then_some((plans, free_bytes))
}

/// The region, and the bodies of the loops that flang has outlined from it.
fn find_loop_functions(region: Function<'_>) -> Vec<Function<'_>> {
    let bodies = region.calls().filter_map(|call| {
        let body = call.operand(Entry::of(call)?.get_loop_body_index()?);
        body.get_single_user().and(body.as_function())
    });
    bodies.chain([region]).collect()
}

/// Whether `function` is an entry point that may use the data-sharing stack or wait for a thread.
fn is_stateful_entry(function: Function) -> bool {
    match Entry::classify(function) {
        Some(Entry::ForLoop | Entry::DistributeLoop | Entry::DistributeForLoop) => false,
        Some(Entry::AllocShared) => true,
        _ => needs_main_thread(function),
    }
}

/// The shared memory that the kernel leaves to the arrays.
fn count_free_shared_bytes<'m>(combined: &CombinedReduction<'m>, graph: &CallGraph<'m>) -> u64 {
    let roots = [combined.kernel.function, combined.fork.region()];
    let functions = graph.find_callees(roots, Edges::SameThread);
    let variables: Set<_> = (functions.iter())
        .flat_map(|function| function.instructions())
        .flat_map(|instruction| instruction.operands())
        .filter_map(|operand| get_base(operand).as_variable())
        .filter(|variable| variable.ty().address_space() == Some(SHARED_ADDRESS_SPACE))
        .collect();
    let max_bytes = match functions.into_iter().any(is_stateful_entry) {
        true => MAX_SHARED_BYTES,
        false => MAX_SHARED_BYTES_WITHOUT_STACK,
    };
    let sizes = variables
        .iter()
        .map(|variable| variable.value_type().size());
    max_bytes.saturating_sub(sizes.sum())
}

/// Whether the whole block runs the region, and no thread waits for another before the reduction.
/// Only then can a thread wait for the others at each of its updates.
fn allows_lockstep<'m>(combined: &CombinedReduction<'m>, graph: &CallGraph<'m>) -> bool {
    let [parallel] = combined.parallels[..] else {
        return false;
    };
    let (region, last_block) = (combined.fork.region(), parallel.call.block());
    let earlier_blocks = (region.blocks())
        .filter(|&block| block != last_block)
        .filter(|&block| find_reachable_blocks(block, |_, _| false).contains(&last_block));
    let mut instructions: Vec<_> = earlier_blocks
        .flat_map(|block| block.instructions())
        .chain(parallel.call.preceding())
        .collect();
    let operands = instructions.iter().flat_map(|user| user.operands());
    let callees = graph.find_callees(operands.filter_map(Value::as_function), Edges::All);
    instructions.extend(callees.iter().flat_map(|callee| callee.instructions()));
    let may_wait = |instruction: Instruction| match instruction.as_call() {
        Some(call) => {
            call.is_indirect()
                || call.called_value().is_volatile_asm()
                || is_team_barrier(instruction)
                || matches!(Entry::of(call), Some(Entry::Fork | Entry::ParallelReduce))
                || call
                    .callee()
                    .is_some_and(|callee| callee.name().starts_with("__atomic_"))
        }
        // A spin loop reads atomically, and an update whose result is unused does not read.
        None => {
            instruction.get_address().is_some()
                && !instruction.is_simple_access()
                && instruction.users().next().is_some()
        }
    };
    combined.fork.has_default_team()
        && !instructions.into_iter().any(may_wait)
        && !callees.into_iter().any(is_stateful_entry)
}

/// The instructions that compute `address` again, operands first: at `reduction`, whose result the
/// address is for, or else at the start of its function.
pub fn list_address_instructions<'m>(
    address: Value<'m>,
    reduction: Option<Reduction<'m>>,
) -> Option<Vec<Instruction<'m>>> {
    let is_available = |instruction: &Instruction| {
        reduction.is_some_and(|at| !at.find_result_blocks().contains(&instruction.block()))
    };
    let Some(instruction) = address.as_instruction().filter(|it| !is_available(it)) else {
        return Some(Vec::new());
    };
    let is_repeatable = match instruction.opcode() {
        Opcode::GEP | Opcode::ADDRSPACE_CAST | Opcode::SEXT | Opcode::ZEXT | Opcode::TRUNC => true,
        Opcode::ADD | Opcode::MUL | Opcode::SHL | Opcode::AND => true,
        Opcode::LOAD => reduction.is_some() || !is_stack_object(get_base(instruction.operand(0))),
        _ => false,
    };
    let mut instructions = Vec::new();
    for operand in is_repeatable.then(|| instruction.operands())? {
        instructions.extend(list_address_instructions(operand, reduction)?);
    }
    instructions.push(instruction);
    Some(instructions)
}

pub fn get_function(variable: Value<'_>) -> Function<'_> {
    let alloca = variable.as_instruction();
    alloca.expect("a copy is an `alloca`").function()
}

impl<'m> Plan<'m> {
    /// `partner` is the item of the reduction within the team that updates the team's copy.
    fn new(
        item: Item<'m>,
        partner: Option<&Item<'m>>,
        combined: &CombinedReduction<'m>,
        graph: &CallGraph<'m>,
    ) -> Self {
        let initializer = partner.and_then(|partner| {
            let accesses = CopyAccesses::find(&item, graph)?;
            let expected = Set::from_iter([partner.operands[0], partner.store]);
            (accesses.others == expected).then_some((accesses.initializer, accesses.get_identity()))
        });
        let private = partner
            .zip(initializer)
            .and_then(|(partner, (_, identity))| {
                let accesses = CopyAccesses::find(partner, graph)?;
                let is_reachable = get_function(item.private) == get_function(partner.private)
                    || list_address_instructions(partner.original, None).is_some();
                let is_replaceable = item.length > 1
                    && is_reachable
                    && accesses.get_identity() == identity
                    && Operator::of(partner) == Operator::of(&item);
                let updates =
                    accesses.find_updates(partner, &find_loop_functions(combined.fork.region()));
                is_replaceable.then(|| PrivateCopy {
                    item: partner.clone(),
                    initializer: accesses.initializer,
                    updates: updates.filter(|all| all.iter().any(|update| update.is_scattered())),
                })
            });
        Self {
            item,
            initializer,
            private,
            storage: Storage::Thread,
        }
    }

    pub fn get_padded_bytes(&self) -> u64 {
        self.item.byte_count().next_multiple_of(ARRAY_ALIGNMENT)
    }

    fn choose_storage(&self, free_bytes: u64, allows_lockstep: bool) -> Storage {
        let item = &self.item;
        let atomic = Operator::of(item)
            .and_then(|operator| operator.to_atomic())
            .filter(|_| item.element.size() >= 4 && self.initializer.is_some());
        let is_shareable = (self.private.as_ref()).is_some_and(|copy| copy.updates.is_some());
        let (fits, is_long) = (
            self.get_padded_bytes() <= free_bytes,
            item.length > MAX_CONTENDED_LENGTH,
        );
        match atomic {
            Some(operation) if item.length == 1 && item.element.size() == 4 => {
                Storage::Atomic(operation)
            }
            _ if !is_shareable => Storage::Thread,
            Some(operation) if fits && (is_long || item.element.size() == 4) => {
                Storage::Atomic(operation)
            }
            Some(operation)
                if !fits && list_address_instructions(item.original, None).is_some() =>
            {
                Storage::Original(operation)
            }
            _ if fits && is_long && allows_lockstep => Storage::Ordered,
            _ => Storage::Thread,
        }
    }

    pub fn get_identity(&self) -> Value<'m> {
        self.initializer.expect("a shared copy has an identity").1
    }
}
