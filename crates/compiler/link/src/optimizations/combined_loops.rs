//! Makes `distribute parallel for` one flat loop, or at least forks once in each team.
//!
//! clang gives a team one block's worth of iterations at a time, and forks, reduces and joins for
//! each. Without a `dist_schedule` chunk the specification leaves the division to the implementation.
//! That case has the block size as its chunk.
//!
//! If the inner loop is cyclic, and all teams have the same size, it can stride over the whole grid
//! itself. Any other inner loop gets one contiguous range for each team. flang's combined loop, which
//! is a call of the runtime, is expanded into the same grid-stride loop.
//!
//! If the kernel cannot observe its geometry, the loop gets the placeholders by which
//! [`loop_specialization`](super::loop_specialization) finds it.

use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::cfg::find_loop_blocks;
use crate::analysis::entry_points::{Entry, find_openmp_entries};
use crate::analysis::fork::Fork;
use crate::analysis::grid_loop::Placeholder;
use crate::analysis::kernel::{Execution, Kernel};
use crate::analysis::launch_expression::is_launch_invariant;
use crate::analysis::static_loop::{StaticLoop, StridedLoop};
use crate::collections::Map;
use crate::fixups::launch_bounds::LaunchBounds;
use crate::lowering::grid_loops::call_placeholder;
use crate::rewrite::{
    call_integer_intrinsic, call_runtime, create_entry_alloca, request_inlining, set_kernel_field,
};
use warpomp_abi::grid_loop::MAX_DEFAULT_BLOCK_SIZE;
use warpomp_abi::layout::ConfigurationField;
use warpomp_abi::limits::DEFAULT_THREADS_PER_BLOCK;
use warpomp_abi::schedule::{
    DISTRIBUTE_WHOLE_LOOP, GRID_STRIDE, STATIC_BALANCED_CHUNKED, ScheduleModifiers,
};
use warpomp_llvm::{Builder, Call, Function, Instruction, Module, Opcode, Predicate, Value};

const SATURATING: u32 = ScheduleModifiers::SATURATING.bits();

/// A grid-stride loop that is exact for every grid and trip count.
struct FlatLoop<'m> {
    index: Instruction<'m>,
    trip_count: Value<'m>,
}

pub fn fork_once_per_team(module: &Module) {
    let mut flat_loops = Map::default();
    for call in Entry::DistributeForLoop.find_calls(module) {
        let region = call.function();
        flat_loops.extend(expand_flang_loop(call).map(|flat_loop| (region, flat_loop)));
    }
    let mut outer_loops = Map::default();
    for init in Entry::DistributeStaticInit.find_calls(module) {
        let outer = StaticLoop { init };
        if !outer.has_default_team_chunk() {
            continue;
        }
        if let Some(inner) = find_cyclic_inner_loop(outer) {
            inner.set_schedule(GRID_STRIDE);
            outer.set_schedule(DISTRIBUTE_WHOLE_LOOP);
            outer_loops.insert(inner.init.function(), outer);
        } else {
            outer.set_schedule(STATIC_BALANCED_CHUNKED);
        }
        if let Some(strided) = outer.find_strided_loop() {
            remove_back_edge(strided);
        }
    }
    for init in Entry::ForStaticInit.find_calls(module) {
        let (inner, region) = (StaticLoop { init }, init.function());
        if inner.get_schedule() == Some(GRID_STRIDE)
            && !flat_loops.contains_key(&region)
            && let Some(strided) = inner.find_strided_loop()
            && strided
                .index
                .list_incoming()
                .iter()
                .any(|(next, _)| is_sum_with(*next, strided.index))
        {
            if let Some(outer) = outer_loops.get(&region) {
                outer.set_schedule(DISTRIBUTE_WHOLE_LOOP | SATURATING);
            }
            flat_loops.insert(region, make_test_exact(inner, strided));
        }
    }
    insert_placeholders(module, &flat_loops);
}

fn is_sum_with<'m>(value: Value<'m>, term: Instruction<'m>) -> bool {
    value
        .match_opcode(Opcode::ADD)
        .is_some_and(|sum| sum.operands().any(|operand| operand == *term))
}

/// The only fork of `function`, if no other fork has the same region.
fn find_single_fork(function: Function<'_>) -> Option<Fork<'_>> {
    let [fork] = Fork::find_in(function)[..] else {
        return None;
    };
    fork.region().get_single_user().map(|_| fork)
}

fn find_cyclic_inner_loop(outer: StaticLoop<'_>) -> Option<StaticLoop<'_>> {
    let function = outer.init.function();
    StaticLoop::find_single(function, Entry::DistributeStaticInit)?;
    let fork = find_single_fork(function)?;
    // The runtime finds the team of the last iteration on the assumption that a team is a block.
    let reads_is_last = outer
        .is_last_address()
        .users()
        .any(|user| user.match_opcode(Opcode::LOAD).is_some());
    let is_kernel = !Entry::TargetInit.find_calls_in(function).is_empty();
    let has_uniform_teams = fork.has_default_team()
        || (is_kernel && !reads_is_last && fork.clauses().into_iter().all(is_launch_invariant));
    let inner = StaticLoop::find_single(fork.region(), Entry::ForStaticInit)?;
    (has_uniform_teams
        && inner.is_cyclic()
        && Entry::DispatchInit.find_calls_in(fork.region()).is_empty())
    .then_some(inner)
}

/// Makes a loop that the runtime lets run at most once end after its first iteration.
fn remove_back_edge(strided: StridedLoop) {
    let StridedLoop {
        preheader,
        latch,
        exit,
        ..
    } = strided;
    let header = strided.index.block();
    let blocks = find_loop_blocks(header, &[latch]);
    let phis: Vec<_> = header
        .instructions()
        .filter(|phi| phi.opcode() == Opcode::PHI)
        .collect();
    let mut users = header
        .instructions()
        .flat_map(|value| value.users())
        .filter_map(Value::as_instruction);
    if exit.first_instruction().opcode() == Opcode::PHI
        || users.any(|user| !blocks.contains(&user.block()))
    {
        return;
    }
    for phi in phis {
        let mut incoming = phi.list_incoming().into_iter();
        let initial = incoming.find(|&(_, predecessor)| predecessor == preheader);
        phi.replace_with(initial.expect("the preheader precedes the header").0);
    }
    latch.replace_successor(header, exit);
}

/// Makes a grid-stride loop test whether another iteration follows before it adds the stride. The
/// bound for that is invariant, so the loop costs no more, and the sum is unused if it overflows.
fn make_test_exact<'m>(grid_stride: StaticLoop<'m>, strided: StridedLoop<'m>) -> FlatLoop<'m> {
    let StridedLoop {
        index,
        preheader,
        latch,
        ..
    } = strided;
    let (ty, header) = (index.ty(), index.block());
    grid_stride.set_schedule(GRID_STRIDE | SATURATING);
    let builder = Builder::before(*grid_stride.init);
    let last = builder.load(ty, grid_stride.upper_bound_address());
    let trip_count = builder.binary(Opcode::ADD, last, ty.const_int(1));

    let builder = Builder::before(preheader.terminator());
    let stride = builder.load(ty, grid_stride.stride_address());
    let bound = call_integer_intrinsic(&builder, "usub.sat", [trip_count, stride]);
    let has_iteration = Builder::before(index).phi(ty.module().int_type(1));
    has_iteration.add_incoming(
        builder.compare(Predicate::ULT, strided.first_index, trip_count),
        preheader,
    );
    let has_next = Builder::before(latch.terminator()).compare(Predicate::ULT, *index, bound);
    has_iteration.add_incoming(has_next, latch);

    let branch = header.terminator();
    Builder::before(branch).branch_if(*has_iteration, strided.body, strided.exit);
    branch.erase();
    FlatLoop { index, trip_count }
}

/// Expands flang's combined loop, unless it has a chunk size, and inlines its body.
fn expand_flang_loop(call: Call<'_>) -> Option<FlatLoop<'_>> {
    let [
        location,
        body,
        argument,
        trip_count,
        thread_count,
        team_chunk_size,
        chunk_size,
        _,
    ] = Vec::from_iter(call.arguments())[..]
    else {
        return None;
    };
    let is_unsigned = call.callee()?.name().ends_with('u');
    let body = body
        .as_function()
        .filter(|_| is_unsigned && team_chunk_size.is_null() && chunk_size.is_null())?;
    let (function, module, ty) = (call.function(), call.module(), trip_count.ty());
    let (int32, one) = (module.int_type(32), ty.const_int(1));
    let [is_last, lower, upper, stride] =
        [int32, ty, ty, ty].map(|ty| create_entry_alloca(function, ty, 1));

    let (preheader, exit) = (call.split_head(), call.block());
    let (header, latch) = (exit.insert_block_before(), exit.insert_block_before());
    let builder = Builder::at_end(preheader);
    builder.store(ty.const_null(), lower);
    builder.store(builder.binary(Opcode::SUB, trip_count, one), upper);
    let (zero, name) = (
        int32.const_null(),
        format!("__kmpc_for_static_init_{}u", ty.size()),
    );
    let arguments = [
        location, zero, zero, is_last, lower, upper, stride, one, one,
    ];
    let init = call_runtime(&builder, &name, module.void_type(), &arguments);
    let (first_index, stride) = (builder.load(ty, lower), builder.load(ty, stride));
    builder.branch(header);

    let builder = Builder::at_end(header);
    let index = builder.phi(ty);
    builder.branch_if(
        builder.compare(Predicate::ULT, *index, trip_count),
        latch,
        exit,
    );
    let builder = Builder::at_end(latch);
    builder.call(body, &[*index, argument]);
    index.add_incoming(first_index, preheader);
    index.add_incoming(builder.binary(Opcode::ADD, *index, stride), latch);
    builder.branch(header);
    request_inlining(body);
    call.erase();
    // flang's own query of the team size must not count as the program's.
    erase_unused_query(thread_count);
    let strided = StridedLoop {
        index,
        first_index,
        preheader,
        latch,
        body: latch,
        exit,
    };
    Some(make_test_exact(StaticLoop { init }, strided))
}

/// Erases `value` if it is an unused result of `omp_get_num_threads`.
fn erase_unused_query(value: Value) {
    let Some(instruction) = value
        .as_instruction()
        .filter(|_| value.users().next().is_none())
    else {
        return;
    };
    if matches!(instruction.opcode(), Opcode::ZEXT | Opcode::SEXT) {
        let query = instruction.operand(0);
        instruction.erase();
        erase_unused_query(query);
    } else if value
        .as_call()
        .and_then(Call::callee)
        .is_some_and(|callee| callee.name() == "omp_get_num_threads")
    {
        instruction.erase();
    }
}

/// Marks the loop of each kernel that only forks one of `flat_loops`, which are keyed by region, and
/// that calls no OpenMP routine. Its geometry is then the host's choice alone.
fn insert_placeholders<'m>(module: &'m Module, flat_loops: &Map<Function<'m>, FlatLoop<'m>>) {
    let routines = find_openmp_entries(module).filter(|entry| entry.name().starts_with("omp"));
    let graph = CallGraph::new(module);
    let (observers, launch_bounds) = (
        graph.find_callers(routines, Edges::All),
        LaunchBounds::new(module),
    );
    for kernel in Kernel::find_all(module) {
        let Some(fork) = find_single_fork(kernel.function) else {
            continue;
        };
        let Some(flat_loop) = flat_loops.get(&fork.region()) else {
            continue;
        };
        // A strict `num_threads` is an error in a smaller block, which only the runtime reports.
        if observers.contains(&kernel.function)
            || !fork.clauses()[2].is_null()
            || !matches!(kernel.get_execution(), Execution::Spmd | Execution::Guarded)
        {
            continue;
        }
        let mut max_threads = kernel.get_field(ConfigurationField::MaxThreads);
        // A `thread_limit` of this value also reaches the host, which respects it.
        if fork.has_default_team() && max_threads == DEFAULT_THREADS_PER_BLOCK.into() {
            max_threads = MAX_DEFAULT_BLOCK_SIZE.into();
            set_kernel_field(kernel, ConfigurationField::MaxThreads, max_threads);
            launch_bounds.set_max_threads(kernel.get_entry(), max_threads);
        }
        mark_clauses(fork, max_threads);
        let branch = flat_loop.index.block().terminator();
        let has_reduction = kernel.get_field(ConfigurationField::ReductionDataSize) != 0;
        let block_size = if max_threads > 0 {
            max_threads
        } else {
            MAX_DEFAULT_BLOCK_SIZE.into()
        };
        let arguments = [
            branch.operand(0),
            *flat_loop.index,
            flat_loop.trip_count,
            module.const_int(1, has_reduction),
            module.const_int(32, block_size),
        ];
        branch.set_operand(
            0,
            call_placeholder(&Builder::before(branch), Placeholder::Test, &arguments),
        );
    }
}

/// Removes a `num_threads` clause that no block of at most `max_threads` exceeds, and marks the
/// remaining clauses.
fn mark_clauses(fork: Fork, max_threads: i64) {
    let [condition, thread_count, _] = fork.clauses()[..] else {
        unreachable!("a fork has three clauses");
    };
    let mark = |operand_index, placeholder, value| {
        let marked = call_placeholder(&Builder::before(*fork.call), placeholder, &[value]);
        fork.call.set_operand(operand_index, marked);
    };
    if condition.as_integer() != Some(1) {
        mark(0, Placeholder::Condition, condition);
    }
    match fork.get_thread_count() {
        Some(-1) => {}
        Some(count) if (1..=count).contains(&max_threads) => {
            fork.call.set_operand(1, thread_count.ty().const_int(-1))
        }
        _ => mark(1, Placeholder::ThreadCount, thread_count),
    }
}
