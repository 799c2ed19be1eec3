//! Lowers each kernel: its initialization, its state machine and its forks.
//!
//! Workers run only regions that the main thread forks, since any other is serialized. So a
//! `switch` over the forks that the main thread can reach replaces the indirect call.

use super::forks::Wrappers;
use crate::analysis::call_graph::CallGraph;
use crate::analysis::entry_points::Entry;
use crate::analysis::fork::Fork;
use crate::analysis::kernel::{
    ALL_THREADS_ATTRIBUTE, Execution, Kernel, LLVM_23_ABI_ATTRIBUTE, LOWERED_ATTRIBUTE,
    find_main_thread_functions,
};
use crate::analysis::loop_counters::find_counter_users;
use crate::collections::{Map, Set};
use crate::fixups::launch_bounds::LaunchBounds;
use crate::rewrite::{
    call_runtime, create_inline_helper, find_body_start, find_returns, hoist_allocas,
    set_kernel_field,
};
use anyhow::Result;
use warpomp_abi::flags::ExecMode;
use warpomp_abi::layout::ConfigurationField;
use warpomp_abi::limits::{MAX_THREADS_PER_BLOCK, WARP_SIZE};
use warpomp_llvm::{Builder, Function, Module, Opcode, Predicate, Value};

pub fn lower_kernels_and_forks(module: &Module) -> Result<()> {
    let graph = CallGraph::new(module);
    let forks: Vec<_> = Fork::find_all(module).collect();
    let mut regions_by_caller = Map::<_, Vec<_>>::default();
    for fork in &forks {
        regions_by_caller
            .entry(fork.call.function())
            .or_default()
            .push(fork.region());
    }
    let forking = graph.find_entry_callers(module, &[Entry::Fork, Entry::ParallelSpmd]);
    let on_main_thread = find_main_thread_functions(module, &graph);
    let using_counters = find_counter_users(module, &graph);
    let (mut wrappers, launch_bounds) = (Wrappers::default(), LaunchBounds::new(module));

    for kernel in Kernel::find_all(module) {
        let main_thread_part = kernel.find_main_thread_part(&graph, &forking);
        let mut regions: Set<_> = (main_thread_part.into_iter())
            .filter_map(|caller| regions_by_caller.get(&caller))
            .flatten()
            .copied()
            .collect();
        let may_nest = regions.iter().any(|region| forking.contains(region));
        set_kernel_field(
            kernel,
            ConfigurationField::MayUseNestedParallelism,
            may_nest.into(),
        );
        let is_generic = kernel.get_execution() == Execution::Generic;
        set_kernel_field(
            kernel,
            ConfigurationField::UseGenericStateMachine,
            is_generic.into(),
        );
        regions.retain(|_| is_generic);
        if !regions.is_empty() {
            add_main_warp(kernel, &launch_bounds);
        }
        let cases: Vec<_> = regions
            .into_iter()
            .map(|region| wrappers.get_or_create(region))
            .collect();
        lower_kernel(kernel, create_dispatcher(module, &cases));
    }
    for fork in forks {
        let may_have_workers = on_main_thread.contains(&fork.call.function());
        wrappers.lower_fork(
            fork,
            may_have_workers,
            using_counters.contains(&fork.region()),
        );
    }
    Ok(())
}

/// The host adds a warp for the main thread to a generic kernel's `thread_limit`, and then cuts it
/// off again at the kernel's maximum. Raising that by a warp gives the threads that were asked for.
fn add_main_warp<'m>(kernel: Kernel<'m>, launch_bounds: &LaunchBounds<'m>) {
    let limit = kernel.get_field(ConfigurationField::MaxThreads);
    if limit > 0 {
        let raised = (limit + i64::from(WARP_SIZE)).min(MAX_THREADS_PER_BLOCK.into());
        set_kernel_field(kernel, ConfigurationField::MaxThreads, raised);
        launch_bounds.set_max_threads(kernel.get_entry(), raised);
    }
}

/// `void (ptr work, i32 thread_number)`, which runs the wrapper among `cases` whose number is `work`.
fn create_dispatcher<'m>(module: &'m Module, cases: &[(u64, Function<'m>)]) -> Function<'m> {
    let (pointer, int32) = (module.pointer_type(), module.int_type(32));
    let (dispatcher, builder) =
        create_inline_helper("warpomp.dispatch", module.void_type(), &[pointer, int32]);
    let [work, thread_number] = Vec::from_iter(dispatcher.parameters())[..] else {
        unreachable!("the dispatcher has two parameters");
    };
    let (thread_variable, array_variable) =
        (*builder.alloca(int32, 1), *builder.alloca(pointer, 1));
    let mut targets = Vec::new();
    for &(number, wrapper) in cases {
        let block = dispatcher.append_block();
        let builder = Builder::at_end(block);
        builder.store(thread_number, thread_variable);
        call_runtime(
            &builder,
            "__kmpc_get_shared_variables",
            module.void_type(),
            &[array_variable],
        );
        builder.call(
            wrapper,
            &[thread_variable, builder.load(pointer, array_variable)],
        );
        builder.ret(None);
        targets.push((number, block));
    }
    // The last case needs no comparison.
    match targets.split_last() {
        Some((last, others)) => builder.switch(
            builder.cast(Opcode::PTR_TO_INT, work, module.int_type(64)),
            last.1,
            others,
        ),
        None => builder.ret(None),
    }
    dispatcher
}

/// Nothing reads it, and it would put the source file's path into every image.
fn clear_source_location(kernel: Kernel) {
    const IDENT_INDEX: u32 = 1;
    if let Some(environment) = kernel.environment.initializer() {
        let null = kernel.function.module().pointer_type().const_null();
        kernel
            .environment
            .set_initializer(environment.with_field(IDENT_INDEX, null));
    }
}

fn lower_kernel<'m>(kernel: Kernel<'m>, dispatcher: Function<'m>) {
    clear_source_location(kernel);
    (kernel.get_entry().attributes()).set_string(LOWERED_ATTRIBUTE, "");
    let (function, module, execution) = (
        kernel.function,
        kernel.function.module(),
        kernel.get_execution(),
    );
    if let Execution::Spmd | Execution::Guarded = execution {
        (kernel.get_entry().attributes()).set_string(ALL_THREADS_ATTRIBUTE, "");
    }
    for exit in find_returns(function) {
        call_runtime(
            &Builder::before(exit),
            "__warpomp_kernel_deinit",
            module.void_type(),
            &[],
        );
    }
    hoist_allocas(function.entry_block().instructions());
    let start = find_body_start(function);
    let builder = Builder::at_end(start.split_head());
    let mode = match execution {
        Execution::Guarded => ExecMode::GENERIC_SPMD,
        _ => kernel.get_exec_mode(),
    };
    let launch_environment = function
        .get_parameter(0)
        .unwrap_or(module.pointer_type().const_null());
    let has_llvm_23_abi = kernel.get_entry().attributes().has(LLVM_23_ABI_ATTRIBUTE);
    let arguments = [
        *kernel.environment,
        module.const_int(32, mode.bits()),
        launch_environment,
        dispatcher.into(),
        module.const_int(32, kernel.get_min_worker_count().unwrap_or(0)),
        module.const_int(32, has_llvm_23_abi),
    ];
    let int32 = module.int_type(32);
    let role = call_runtime(&builder, "__warpomp_kernel_init", int32, &arguments);
    let mut runs_kernel = builder.compare(Predicate::EQ, role.into(), int32.const_int(-1));
    if execution == Execution::SingleThread {
        let thread = Value::from(call_runtime(
            &builder,
            "__kmpc_get_hardware_thread_id_in_block",
            int32,
            &[],
        ));
        runs_kernel = builder.compare(Predicate::EQ, thread, int32.const_null());
    }
    let exit = function.append_block();
    Builder::at_end(exit).ret(None);
    builder.branch_if(runs_kernel, start.block(), exit);
    kernel.init.erase();
}
