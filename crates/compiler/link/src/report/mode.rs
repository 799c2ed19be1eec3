//! Why a kernel has its execution mode.

use crate::analysis::call_graph::CallGraph;
use crate::analysis::entry_points::Entry;
use crate::analysis::kernel::{Execution, Kernel};
use crate::analysis::origin::is_optnone;
use crate::analysis::side_effects::needs_main_thread;
use warpomp_abi::flags::ExecMode;
use warpomp_llvm::Module;

pub fn explain_mode<'m>(kernel: Kernel<'m>, graph: &CallGraph<'m>, module: &'m Module) -> String {
    match kernel.get_execution() {
        Execution::Spmd => "the construct has no sequential part".into(),
        Execution::Guarded if kernel.get_exec_mode() == ExecMode::SPMD => {
            "the construct has no sequential part, and thread 0 initializes the team's variables"
                .into()
        }
        Execution::Guarded => {
            "SPMDized, so all threads run the sequential part and thread 0 its side effects".into()
        }
        Execution::SingleThread => {
            "it has no parallel region, so one thread of each team runs it".into()
        }
        Execution::Generic => format!(
            "not SPMDized, as {}",
            explain_generic_mode(kernel, graph, module)
        ),
    }
}

fn explain_generic_mode<'m>(
    kernel: Kernel<'m>,
    graph: &CallGraph<'m>,
    module: &'m Module,
) -> String {
    let sequential_part = kernel.find_sequential_part(graph);
    if sequential_part.iter().any(|&function| is_optnone(function)) {
        return "its sequential part was compiled with -O0".into();
    }
    if kernel.get_min_worker_count().is_some() {
        return "a parallel region that may be inactive can reach another".into();
    }
    let forking = graph.find_entry_callers(module, &[Entry::Fork, Entry::ParallelSpmd]);
    let calls = sequential_part.iter().flat_map(|function| function.calls());
    let blockers = calls.filter(|call| {
        let callee = call.callee().filter(|callee| callee.is_declaration());
        call.called_value().is_volatile_asm() || callee.is_some_and(needs_main_thread)
    });
    // A construct makes several calls, of which a classified one identifies it.
    let blocker = blockers.min_by_key(|&call| Entry::of(call).is_none());
    let Some(call) = blocker.filter(|_| forking.contains(&kernel.function)) else {
        return "the optimization `spmdization` did not apply or is disabled".into();
    };
    let action = match (Entry::of(call), call.callee()) {
        (Some(Entry::Critical), _) => "has a critical construct".into(),
        (Some(Entry::TaskAlloc), _) => "creates a task".into(),
        (Some(Entry::DispatchInit), _) => "has a loop with a dynamic schedule".into(),
        (_, Some(callee)) => format!("calls `{}`", callee.name()),
        (_, None) => "has inline assembly".into(),
    };
    match call.get_source_location() {
        Some((file, line)) => format!("its sequential part {action} ({file}:{line})"),
        None => format!("its sequential part {action}"),
    }
}
