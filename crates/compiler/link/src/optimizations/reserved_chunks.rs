//! Gives each thread the first chunk of a dynamic or guided loop without an atomic.
//!
//! A chunk that is reserved for a thread waits for that thread, so the others could wait for it
//! forever if it first waited for them. Where the loop starts its region, no thread can. If it is
//! also the region's only such loop, it need not pass its counter on.

use crate::analysis::call_graph::CallGraph;
use crate::analysis::entry_points::{Entry, is_marker_intrinsic};
use crate::analysis::fork::Fork;
use crate::analysis::loop_counters::{find_counter_loops, find_counter_users};
use crate::analysis::static_loop::SCHEDULE_OPERAND;
use crate::collections::Set;
use warpomp_abi::schedule::ScheduleModifiers;
use warpomp_llvm::{Call, Instruction, Module};

pub fn reserve_first_chunks(module: &Module) {
    let regions: Set<_> = Fork::find_all(module).map(Fork::region).collect();
    let loops = Entry::DispatchInit.find_calls(module);
    if loops.is_empty() {
        return;
    }
    let graph = CallGraph::new(module);
    let (counter_loops, using_counters) = (
        find_counter_loops(module),
        find_counter_users(module, &graph),
    );
    let may_use_counter = |call| {
        let targets = graph.find_targets(call);
        counter_loops.contains(&call)
            || targets.iter().any(|target| using_counters.contains(target))
    };
    for init in loops {
        if let Some(schedule) = init.operand(SCHEDULE_OPERAND).as_integer()
            && regions.contains(&init.function())
            && starts_function(init)
            && (init.function().calls()).all(|call| call == init || !may_use_counter(call))
        {
            let schedule = schedule as u32 | ScheduleModifiers::WHOLE_REGION.bits();
            init.set_operand(SCHEDULE_OPERAND, module.const_int(32, schedule));
        }
    }
}

/// Whether one path leads to `call`, on which nothing can wait.
fn starts_function(call: Call) -> bool {
    let cannot_wait =
        |instruction: Instruction| instruction.as_call().is_none_or(is_marker_intrinsic);
    let (mut last, mut visited) = (*call, Set::default());
    while last.preceding().all(cannot_wait) && visited.insert(last.block()) {
        match Vec::from_iter(last.block().predecessors())[..] {
            [] => return true,
            [predecessor] => last = predecessor.terminator(),
            _ => break,
        }
    }
    false
}
