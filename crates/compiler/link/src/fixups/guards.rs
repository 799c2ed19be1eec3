//! Guarding: where all threads execute a sequential part, thread 0 performs its side effects.
//!
//! ```text
//! n = load left                 n = load left
//!                               if (begin_guard())       barrier; true in thread 0
//! store left, n - 1      =>         store left, n - 1
//! t = call omp_get_wtime            t = call omp_get_wtime
//!                               end_guard(&t)            barrier; every thread gets t
//! ```
//! The first barrier keeps thread 0 from overwriting what a slower warp has yet to read. Every value
//! in the sequential part is the same in all threads, so they reach each guard together.
//!
//! The runtime decides whether a guard applies, since a function may also run in a parallel region
//! or on a main thread. Once it is inlined into a kernel, that decision is a constant.

use crate::analysis::call_graph::CallGraph;
use crate::analysis::entry_points::Entry;
use crate::analysis::pointers::{Locality, get_locality};
use crate::analysis::side_effects::{Guard, SideEffects};
use crate::collections::Set;
use crate::rewrite::{call_runtime, create_entry_alloca, create_shared_variable, hoist_allocas};
use anyhow::Result;
use warpomp_llvm::{
    AttributeSite, Block, Builder, Call, Function, Instruction, Module, Opcode, Value,
};

/// Consecutive instructions under one guard.
struct GuardedRun<'m> {
    instructions: Set<Instruction<'m>>,
    /// The address that decides whether the guard applies, if one does.
    address: Option<Value<'m>>,
}

pub fn insert_guards(module: &Module) -> Result<()> {
    let graph = CallGraph::new(module);
    let mut side_effects = SideEffects::new(module, &graph);
    let functions = side_effects.find_guarded_functions(module);
    let mut runs = Vec::new();
    for function in &functions {
        // Splitting the entry block must leave the frame's variables in it.
        hoist_allocas(function.entry_block().instructions());
        runs.extend(
            function
                .blocks()
                .flat_map(|block| find_runs(block, &mut side_effects)),
        );
    }
    runs.into_iter().for_each(guard_run);
    for function in functions {
        drop_single_thread_attributes(function);
        Entry::TeamsReduce
            .find_calls_in(function)
            .into_iter()
            .for_each(broadcast_reduction_result);
    }
    Ok(())
}

/// Whether thread 0 can execute `instruction`, which needs no guard, in place of all threads.
fn can_join_run(instruction: Instruction) -> bool {
    // A thread has no use for the address of thread 0's variable.
    let is_own_address =
        instruction.ty().is_pointer() && get_locality(*instruction) != Locality::Shared;
    let has_effect = matches!(
        instruction.opcode(),
        Opcode::CALL
            | Opcode::STORE
            | Opcode::ALLOCA
            | Opcode::ATOMIC_RMW
            | Opcode::CMPXCHG
            | Opcode::VA_ARG
    );
    !is_own_address && !has_effect && instruction.next().is_some()
}

/// Whether `instruction`, which can join `run`, can also move before it, and so needs no broadcast.
fn can_precede_run(instruction: Instruction, run: &Set<Instruction>) -> bool {
    let mut operands = instruction.operands().filter_map(Value::as_instruction);
    let can_trap = matches!(
        instruction.opcode(),
        Opcode::UDIV | Opcode::SDIV | Opcode::UREM | Opcode::SREM | Opcode::FENCE
    );
    !can_trap
        && instruction.opcode() != Opcode::LOAD
        && !operands.any(|operand| run.contains(&operand))
}

/// Groups the side effects in `block`, so that neighbours share their barriers.
fn find_runs<'m>(block: Block<'m>, side_effects: &mut SideEffects<'_, 'm>) -> Vec<GuardedRun<'m>> {
    let mut runs = Vec::new();
    // The open run, and how many of its instructions it keeps if no other side effect follows.
    let (mut open, mut kept_count) = (Set::<Instruction>::default(), 0);
    for instruction in block.instructions() {
        let guard = side_effects.get_guard(instruction);
        if guard == Guard::Always {
            open.insert(instruction);
            kept_count = open.len();
        } else if guard == Guard::None && !open.is_empty() && can_join_run(instruction) {
            match can_precede_run(instruction, &open) {
                true => instruction.move_before(open[0]),
                false => _ = open.insert(instruction),
            }
        } else {
            open.truncate(kept_count);
            if !open.is_empty() {
                runs.push(GuardedRun {
                    instructions: std::mem::take(&mut open),
                    address: None,
                });
            }
            if let Guard::UnlessPrivate(address) = guard {
                runs.push(GuardedRun {
                    instructions: Set::from_iter([instruction]),
                    address: Some(address),
                });
            }
        }
    }
    runs
}

fn guard_run<'m>(run: GuardedRun<'m>) {
    let (first, last) = (
        run.instructions[0],
        run.instructions[run.instructions.len() - 1],
    );
    let (module, function) = (first.module(), first.function());
    let null = module.pointer_type().const_null();
    // A run before this one may have replaced the address by its broadcast value.
    let address = run
        .address
        .map_or(null, |_| first.get_address().unwrap_or(first.operand(0)));
    let rest = last.next().expect("a terminator needs no guard");

    let before = first.split_head();
    let builder = Builder::at_end(before);
    let is_executor = call_runtime(
        &builder,
        "__warpomp_begin_guard",
        module.int_type(1),
        &[address],
    );
    builder.branch(first.block());
    let guarded = rest.split_head();
    before.terminator().erase();
    Builder::at_end(before).branch_if(is_executor.into(), guarded, rest.block());
    Builder::at_end(guarded).branch(rest.block());

    let find_outside_users = |instruction: Instruction<'m>| -> Vec<_> {
        let users = instruction.users().filter_map(Value::as_instruction);
        users
            .filter(|user| !run.instructions.contains(user))
            .collect()
    };
    let results: Vec<_> = (run.instructions.iter())
        .map(|&instruction| (instruction, find_outside_users(instruction)))
        .filter(|(_, users)| !users.is_empty())
        .collect();
    let layout = module.struct_type(&Vec::from_iter(
        results.iter().map(|(result, _)| result.ty()),
    ));
    let word_count = layout.size().div_ceil(size_of::<u64>() as u64);
    let (mut own, mut shared) = (null, null);
    if word_count > 0 {
        let words = module.int_type(64).to_array(word_count);
        own = create_entry_alloca(function, words, layout.alignment());
        shared =
            create_shared_variable(module, "warpomp.broadcast", words.size(), words.alignment());
    }
    let (inside, after) = (Builder::before(guarded.terminator()), Builder::before(rest));
    let arguments = [address, own, shared, module.const_int(64, word_count)];
    call_runtime(
        &after,
        "__warpomp_end_guard",
        module.void_type(),
        &arguments,
    );
    for (index, (result, users)) in (0..).zip(results) {
        let offset = layout.get_field_offset(index);
        inside.store(*result, inside.add_offset(own, offset));
        let broadcast = after.load(result.ty(), after.add_offset(own, offset));
        users
            .into_iter()
            .for_each(|user| user.replace_operand(*result, broadcast));
    }
}

/// Removes what LLVM has inferred, or the program has promised, for a function of one thread.
fn drop_single_thread_attributes(function: Function) {
    for attribute in ["memory", "nosync"] {
        function.attributes().remove(attribute);
    }
    function.attributes().add("convergent");
    for index in 0..function.parameter_count() {
        function
            .get_attributes_at(AttributeSite::Parameter(index))
            .remove("noalias");
    }
}

/// A reduction across teams tells one thread to update the original variable. That store is now
/// guarded, and all threads must reach its barriers, so the whole team gets the return value.
fn broadcast_reduction_result(reduce: Call) {
    let users: Vec<_> = reduce.users().filter_map(Value::as_instruction).collect();
    let builder = Builder::after(*reduce);
    let result = call_runtime(
        &builder,
        "__warpomp_broadcast_reduction_result",
        reduce.ty(),
        &[reduce.into()],
    );
    users
        .into_iter()
        .for_each(|user| user.replace_operand(reduce.into(), result.into()));
}
