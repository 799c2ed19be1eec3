//! Flattens a worksharing loop whose chunks are single iterations, as clang's default is.
//!
//! clang generates a loop over chunks around a loop over one chunk's iterations. Here the inner loop
//! never repeats, and the chunk's end is never needed:
//!
//! ```text
//! for (; lower <= min(upper, last); lower += stride, upper += stride)
//!     for (i = lower; i <= upper; i++) body(i)
//! =>
//! for (; lower <= last; lower += stride) body(lower)
//! ```
//! The pass matches the unoptimized IR, and leaves any other shape alone.

use crate::analysis::entry_points::Entry;
use crate::analysis::origin::is_optnone;
use crate::analysis::pointers::{find_stores_to, get_loaded_address};
use crate::analysis::static_loop::{StaticLoop, get_tested_bound};
use warpomp_llvm::{Block, Builder, Instruction, Module, Opcode, Value};

pub fn flatten_static_chunk_loops(module: &Module) {
    for init in Entry::ForStaticInit.find_calls(module) {
        let chunk_loop = StaticLoop { init };
        if chunk_loop.is_cyclic() && !is_optnone(init.function()) {
            flatten(chunk_loop);
        }
    }
}

/// What `store` adds to the variable that it writes.
fn get_increment(store: Instruction<'_>) -> Option<Value<'_>> {
    let sum = store
        .match_opcode(Opcode::STORE)?
        .operand(0)
        .match_opcode(Opcode::ADD)?;
    (get_loaded_address(sum.operand(0))? == store.operand(1)).then(|| sum.operand(1))
}

/// The latch and the exit of the inner loop, if `bound` is the load of the upper bound in its header.
fn find_inner_loop(bound: Instruction<'_>) -> Option<(Block<'_>, Block<'_>)> {
    let header = bound.block();
    let test = header
        .terminator()
        .get_condition()?
        .match_opcode(Opcode::ICMP)?;
    let index =
        get_loaded_address(test.operand(0)).filter(|_| get_tested_bound(test) == Some(*bound))?;
    let latch = header.predecessors().find(|latch| {
        latch.successors().count() == 1
            && latch.terminator().previous().is_some_and(|store| {
                get_increment(store).and_then(Value::as_integer) == Some(1)
                    && store.operand(1) == index
            })
    })?;
    let exit = header.successors().nth(1)?;
    (exit.first_instruction().opcode() != Opcode::PHI).then_some((latch, exit))
}

fn flatten(chunk_loop: StaticLoop) -> Option<()> {
    let upper = chunk_loop.upper_bound_address();
    let step = find_stores_to(upper).find(|&store| get_increment(store).is_some())?;
    let loads = upper
        .users()
        .filter_map(|user| user.match_opcode(Opcode::LOAD));
    let inner_loops: Vec<_> = loads.filter_map(find_inner_loop).collect();
    inner_loops.first()?;
    for (latch, exit) in inner_loops {
        // The loop over chunks has tested the same, but in a form that LLVM cannot relate to it.
        for header in latch.successors() {
            header
                .terminator()
                .set_operand(0, upper.module().const_int(1, true));
        }
        Builder::before(latch.terminator()).branch(exit);
        latch.terminator().erase();
    }
    step.erase();
    let last = Builder::before(*chunk_loop.init).load(chunk_loop.chunk_size().ty(), upper);
    Builder::after(*chunk_loop.init).store(last, upper);
    Some(())
}
