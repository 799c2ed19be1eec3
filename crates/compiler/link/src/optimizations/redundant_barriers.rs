//! Removes a kernel's aligned barriers that order nothing.
//!
//! The start and the end of a kernel separate accesses as a barrier does. So a barrier is redundant
//! unless an access between the previous such point and it conflicts with one between it and the
//! next: they may overlap, one writes, and not both are thread 0's alone.

use crate::analysis::address_spaces::find_kernels_with_global_pointers;
use crate::analysis::cfg::find_blocks_dominated_by_edge;
use crate::analysis::kernel::{DISJOINT_PARAMETERS_ATTRIBUTE, LOWERED_ATTRIBUTE};
use crate::analysis::memory_effects::{Object, Synchronization, get_effects};
use crate::analysis::pointers::is_kernel_entry;
use crate::collections::{Map, Set};
use warpomp_llvm::{AttributeSite, Block, Function, Instruction, Module, Opcode, Predicate, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Resource {
    SharedVariable(usize),
    /// Global memory that is disjoint from that of every other parameter.
    Parameter(usize),
    /// Any global memory.
    Global,
    /// The hardware's barriers, which two groups of threads must not use at the same time.
    Barriers,
    Any,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Access {
    resource: Resource,
    is_write: bool,
    is_by_thread_zero: bool,
}

impl Access {
    fn conflicts_with(self, other: Self) -> bool {
        use Resource::*;
        let may_overlap = match (self.resource, other.resource) {
            (Any, _) | (_, Any) | (Global, Parameter(_)) | (Parameter(_), Global) => true,
            (first, second) => first == second,
        };
        may_overlap
            && (self.is_write || other.is_write)
            && !(self.is_by_thread_zero && other.is_by_thread_zero)
    }
}

fn is_aligned_barrier(instruction: Instruction) -> bool {
    let Some(call) = instruction.as_call() else {
        return false;
    };
    match call.callee().map(|callee| callee.name()).as_deref() {
        Some("llvm.nvvm.barrier0") => true,
        Some("llvm.nvvm.barrier.cta.sync.aligned.all") => call.operand(0).is_null(),
        _ => false,
    }
}

pub fn remove_redundant_barriers(module: &Module) {
    let with_global_pointers = find_kernels_with_global_pointers(module);
    for kernel in module.functions().filter(|&entry| is_kernel_entry(entry)) {
        let instructions = kernel.instructions();
        let mut barriers: Set<_> = instructions
            .filter(|&call| is_aligned_barrier(call))
            .collect();
        if barriers.is_empty() {
            continue;
        }
        let mut accesses = collect_accesses(kernel, with_global_pointers.contains(&kernel));
        // One at a time, since a barrier may be redundant only because of another.
        for barrier in barriers.clone() {
            let [before, after] = [false, true]
                .map(|is_forward| walk_side(barrier, is_forward, &barriers, &accesses));
            let has_conflict =
                |first: &Access| after.iter().any(|&second| first.conflicts_with(second));
            if !before.iter().any(has_conflict) {
                barriers.swap_remove(&barrier);
                accesses.swap_remove(&barrier);
                barrier.erase();
            }
        }
    }
}

/// The accesses of each instruction in `kernel` that has any.
fn collect_accesses(
    kernel: Function<'_>,
    has_global_pointers: bool,
) -> Map<Instruction<'_>, Vec<Access>> {
    let has_disjoint_parameters = kernel.attributes().has(DISJOINT_PARAMETERS_ATTRIBUTE);
    let is_invariant = |index| {
        let attributes = kernel.get_attributes_at(AttributeSite::Parameter(index));
        has_disjoint_parameters && attributes.has("noalias") && attributes.has("readonly")
    };
    let get_resource = |object| match object {
        Object::Parameter(index) if is_invariant(index) => None,
        Object::Parameter(index) if has_disjoint_parameters => Some(Resource::Parameter(index)),
        Object::SharedVariable(id) => Some(Resource::SharedVariable(id)),
        Object::Field { .. } | Object::Loaded if !has_global_pointers => Some(Resource::Any),
        Object::Unknown => Some(Resource::Any),
        _ => Some(Resource::Global),
    };
    let thread_zero_blocks = find_thread_zero_blocks(kernel);
    let mut accesses = Map::<_, Vec<_>>::default();
    for instruction in kernel.instructions() {
        let effects = get_effects(instruction);
        let flags = effects.synchronization;
        let mut resources = Vec::new();
        for (objects, is_write) in [(effects.reads, false), (effects.writes, true)] {
            let accessed = objects.into_iter().filter_map(get_resource);
            resources.extend(accessed.map(|resource| (resource, is_write)));
        }
        // Another block may rely on the order of these and any access to global memory.
        let is_shared = |&(resource, _)| matches!(resource, Resource::SharedVariable(_));
        if flags.contains(Synchronization::FENCE)
            || flags.intersects(Synchronization::ATOMIC | Synchronization::VOLATILE)
                && !resources.iter().all(is_shared)
        {
            resources.push((Resource::Global, true));
        }
        for (flag, resource) in [
            (Synchronization::BARRIER, Resource::Barriers),
            (Synchronization::UNKNOWN, Resource::Any),
            // What another thread prints before the barrier must not be lost.
            (Synchronization::TRAP, Resource::Barriers),
        ] {
            resources.extend(flags.contains(flag).then_some((resource, true)));
        }
        for (resource, is_write) in resources {
            accesses.entry(instruction).or_default().push(Access {
                resource,
                is_write,
                is_by_thread_zero: thread_zero_blocks.contains(&instruction.block()),
            });
        }
    }
    accesses
}

/// The blocks of `kernel` that only thread 0 can reach.
fn find_thread_zero_blocks(kernel: Function<'_>) -> Set<Block<'_>> {
    let mut blocks = Set::default();
    // The thread number of a bare kernel may have three dimensions.
    if !kernel.attributes().has(LOWERED_ATTRIBUTE) {
        return blocks;
    }
    for block in kernel.blocks() {
        let Some(condition) = block.terminator().get_condition() else {
            continue;
        };
        for (target, outcome) in block.successors().zip([true, false]) {
            if implies_thread_zero(condition, outcome)
                && block.successors().any(|other| other != target)
            {
                blocks.extend(find_blocks_dominated_by_edge(block, target));
            }
        }
    }
    blocks
}

/// Whether `condition` has the value `outcome` only in thread 0.
fn implies_thread_zero(condition: Value, outcome: bool) -> bool {
    let Some(test) = condition.match_opcode(Opcode::ICMP) else {
        return false;
    };
    let source = test.operand(0).as_call().and_then(|call| call.callee());
    test.get_predicate()
        == Some(if outcome {
            Predicate::EQ
        } else {
            Predicate::NE
        })
        && test.operand(1).is_null()
        && source.is_some_and(|callee| callee.name() == "llvm.nvvm.read.ptx.sreg.tid.x")
}

/// The accesses on the paths from `barrier`, forward or backward, to one of `barriers` or to an end
/// of the kernel.
fn walk_side<'m>(
    barrier: Instruction<'m>,
    is_forward: bool,
    barriers: &Set<Instruction<'m>>,
    accesses: &Map<Instruction<'m>, Vec<Access>>,
) -> Set<Access> {
    let find_neighbors = |instruction: Instruction<'m>| -> Vec<_> {
        let block = instruction.block();
        match if is_forward {
            instruction.next()
        } else {
            instruction.previous()
        } {
            Some(neighbor) => vec![neighbor],
            None if is_forward => block.successors().map(Block::first_instruction).collect(),
            None => block.predecessors().map(Block::terminator).collect(),
        }
    };
    let (mut pending, mut seen) = (find_neighbors(barrier), Set::default());
    let mut found = Set::default();
    while let Some(instruction) = pending.pop() {
        if !barriers.contains(&instruction) && seen.insert(instruction) {
            found.extend(accesses.get(&instruction).into_iter().flatten());
            pending.extend(find_neighbors(instruction));
        }
    }
    found
}
