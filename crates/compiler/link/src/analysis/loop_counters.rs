//! The loops that may use the runtime's loop counters: dynamic, guided, ordered and doacross ones.

use super::call_graph::{CallGraph, Edges};
use super::entry_points::Entry;
use crate::collections::Set;
use warpomp_abi::schedule::{NONE, STATIC, STATIC_CHUNKED, strip_modifiers};
use warpomp_llvm::{Call, Function, Module};

/// The calls that start such a loop.
pub fn find_counter_loops(module: &Module) -> Set<Call<'_>> {
    let mut loops = Set::from_iter(Entry::ScheduledLoop.find_calls(module));
    loops.retain(|call| {
        let schedule = call
            .operand(3)
            .as_integer()
            .map(|value| strip_modifiers(value as u32));
        !matches!(schedule, Some(NONE | STATIC | STATIC_CHUNKED))
    });
    loops.extend(Entry::DispatchInit.find_calls(module));
    loops.extend(Entry::DoacrossInit.find_calls(module));
    loops
}

/// The functions that are live while their thread starts such a loop.
pub fn find_counter_users<'m>(module: &'m Module, graph: &CallGraph<'m>) -> Set<Function<'m>> {
    let loops = find_counter_loops(module).into_iter();
    graph.find_callers(loops.map(|call| call.function()), Edges::SameThread)
}
