//! Each optimization where its precondition holds, and where it does not.

use super::counters::{count_calls_with, count_exec_mode, count_root_attribute};
use super::inputs::{C, NOALIAS, PRIMITIVES, RUNTIME_CALLS};
use warpomp_abi::flags::ExecMode;
use warpomp_abi::noalias::NOALIAS_ENTRY_SUFFIX;
use warpomp_abi::schedule::{
    DISTRIBUTE_STATIC_CHUNKED, GRID_STRIDE, STATIC_BALANCED_CHUNKED, ScheduleModifiers,
};
use warpomp_llvm::{Opcode, TypeKind};
use warpomp_pass_tests::{Scope, count_calls, count_instructions, count_opcode, define_pass_tests};

const ALLOC_SHARED: &str = "__kmpc_alloc_shared";
const REDUCTION_RESULTS: &str = "warpomp.reduction-results";
const READ_ONLY: &str = "warpomp.read-only";
const PLACEHOLDER: &str = "warpomp.private_copy";
/// The argument of `__kmpc_for_static_init_*` and `__kmpc_distribute_static_init_*`.
const SCHEDULE_INDEX: usize = 2;

/// Counts the stores that advance the upper bound of the worksharing loop to its next chunk.
fn count_upper_bound_updates(scope: &Scope) -> usize {
    const UPPER_BOUND_INDEX: usize = 5;
    let upper_bound = scope
        .get_call("__kmpc_for_static_init")
        .operand(UPPER_BOUND_INDEX);
    let stores = upper_bound
        .users()
        .filter_map(|user| user.match_opcode(Opcode::STORE));
    stores
        .filter(|store| store.operand(0).get_opcode() == Some(Opcode::ADD))
        .count()
}

fn count_double_captures(scope: &Scope) -> usize {
    let arguments = scope.get_call("warpomp.parallel").arguments();
    arguments
        .filter(|capture| capture.ty().kind() == TypeKind::DOUBLE)
        .count()
}

/// Counts the loads of original variables that follow a store to one, in the outermost reduction.
fn count_loads_after_stores(scope: &Scope) -> usize {
    let is_parameter_access = |access: warpomp_llvm::Instruction, opcode| {
        access.opcode() == opcode
            && access
                .get_address()
                .map(|address| {
                    address
                        .match_opcode(Opcode::GEP)
                        .map_or(address, |field| field.operand(0))
                })
                .and_then(|base| base.get_parameter_owner())
                .is_some()
    };
    let reduction = scope.find_calls("__kmpc_nvptx_teams_reduce").pop();
    let reduction = reduction.unwrap_or_else(|| scope.get_call("__kmpc_nvptx_parallel_reduce"));
    (reduction.function().instructions())
        .filter(|&load| is_parameter_access(load, Opcode::LOAD))
        .filter(|load| {
            load.preceding()
                .any(|store| is_parameter_access(store, Opcode::STORE))
        })
        .count()
}

/// Counts the kernel's placeholders for state that a callee accesses too.
fn count_placeholders_shared_with_callees(scope: &Scope) -> usize {
    let calls = scope.find_calls(PLACEHOLDER).into_iter();
    let (in_kernel, in_callees): (Vec<_>, Vec<_>) =
        calls.partition(|call| call.function() == scope.root);
    in_kernel
        .iter()
        .filter(|call| {
            in_callees
                .iter()
                .any(|other| other.operand(0) == call.operand(0))
        })
        .count()
}

fn count_large_allocations(scope: &Scope) -> usize {
    count_calls_with(ALLOC_SHARED, 0, 300_000)(scope)
}

/// Counts the parameters in the kernel's mask `attribute`.
fn count_parameters_in(attribute: &str) -> impl Fn(&Scope) -> usize {
    move |scope| {
        let mask = scope.root.attributes().get(attribute);
        mask.map_or(0, |mask| {
            mask.to_text().parse::<u64>().unwrap().count_ones() as usize
        })
    }
}

fn count_reserving_loops(scope: &Scope) -> usize {
    let schedule = scope
        .get_call("__kmpc_dispatch_init")
        .operand(SCHEDULE_INDEX);
    let modifiers = ScheduleModifiers::from_bits_truncate(schedule.as_integer().unwrap() as u32);
    modifiers.contains(ScheduleModifiers::WHOLE_REGION).into()
}

fn count_unroll_hints(scope: &Scope) -> usize {
    count_instructions(|branch| !branch.list_loop_properties().is_empty())(scope)
}

fn count_noalias_entries(scope: &Scope) -> usize {
    let name = scope.root.name() + NOALIAS_ENTRY_SUFFIX;
    scope.module.get_function(&name).is_some().into()
}

define_pass_tests! {
    a_barrier_in_a_region_becomes_aligned:
        C, "aligned-barriers", "region_barrier", count_calls("__warpomp_aligned_barrier") => Added;
    a_barrier_in_a_function_with_two_call_sites_stays_unaligned:
        C, "aligned-barriers", "two_barrier_call_sites", count_calls("__kmpc_barrier") => Kept;

    a_loop_with_chunks_of_one_iteration_is_flattened:
        C, "static-chunk-loops", "sums_in_one_team", count_upper_bound_updates => Removed;
    a_loop_with_larger_chunks_is_not_flattened:
        C, "static-chunk-loops", "chunked_loop", count_upper_bound_updates => Kept;

    a_variable_that_only_a_region_captures_moves_to_the_stack:
        C, "heap-to-stack", "written_scalar", count_calls(ALLOC_SHARED) => Removed;
    a_variable_whose_address_escapes_stays_globalized:
        C, "heap-to-stack", "recursive_variable", count_calls(ALLOC_SHARED) => Kept;
    variables_that_together_exceed_the_stack_do_not_all_move:
        C, "heap-to-stack", "two_large_arrays", count_large_allocations => Decreased;
    a_variable_whose_escape_is_folded_away_moves_to_the_stack:
        RUNTIME_CALLS, "heap-to-stack#2", "small_array", count_calls(ALLOC_SHARED) => Removed;
    a_large_variable_stays_globalized_after_lowering:
        RUNTIME_CALLS, "heap-to-stack#2", "large_array", count_calls(ALLOC_SHARED) => Kept;

    a_scalar_that_a_region_only_reads_is_captured_by_value:
        C, "capture-by-value", "read_scalar", count_double_captures => Added;
    a_scalar_that_a_region_writes_is_captured_by_reference:
        C, "capture-by-value", "written_scalar", count_double_captures => Absent;

    an_original_variable_is_a_reduction_result:
        C, "parameter-properties", "struct_sum", count_parameters_in(REDUCTION_RESULTS) => Added;
    a_variable_that_is_updated_atomically_is_no_reduction_result:
        C, "parameter-properties", "atomic_sum", count_parameters_in(REDUCTION_RESULTS) => Absent;
    an_original_variable_that_the_kernel_also_reads_is_no_reduction_result:
        C, "parameter-properties", "sum_read_afterwards", count_parameters_in(REDUCTION_RESULTS) => Absent;
    an_array_that_a_region_only_reads_is_read_only:
        C, "parameter-properties", "two_sums", count_parameters_in(READ_ONLY) => Added;
    an_array_that_a_region_writes_is_not_read_only:
        C, "parameter-properties", "sum_with_store", count_parameters_in(READ_ONLY) => Absent;

    a_generic_kernel_is_spmdized:
        C, "spmdization", "written_scalar", count_exec_mode(ExecMode::GENERIC_SPMD) => Added;
    a_kernel_that_sets_an_icv_stays_generic:
        C, "spmdization", "main_thread_only", count_exec_mode(ExecMode::GENERIC) => Kept;
    a_kernel_that_calls_an_optnone_function_stays_generic:
        C, "spmdization", "unoptimized_callee", count_exec_mode(ExecMode::GENERIC) => Kept;

    a_globalized_variable_moves_to_shared_memory:
        C, "heap-to-shared", "written_scalar", count_calls(ALLOC_SHARED) => Removed;
    a_variable_of_a_recursive_function_does_not_move_to_shared_memory:
        C, "heap-to-shared", "recursive_variable", count_calls(ALLOC_SHARED) => Kept;
    a_variable_over_the_size_limit_does_not_move_to_shared_memory:
        C, "heap-to-shared", "large_written_array", count_calls(ALLOC_SHARED) => Kept;
    an_array_of_a_whole_block_moves_to_shared_memory:
        C, "large-team-arrays", "block_sized_array", count_calls(ALLOC_SHARED) => Removed;
    an_array_larger_than_a_block_does_not_move_to_shared_memory:
        C, "large-team-arrays", "large_written_array", count_calls(ALLOC_SHARED) => Kept;

    a_cyclic_combined_loop_strides_over_the_grid:
        C, "combined-loops", "combined_loop", count_calls_with("__kmpc_for_static_init", SCHEDULE_INDEX, GRID_STRIDE | ScheduleModifiers::SATURATING.bits()) => Added;
    another_combined_loop_gets_one_range_for_each_team:
        C, "combined-loops", "blocked_loop",
        count_calls_with("__kmpc_distribute_static_init", SCHEDULE_INDEX, STATIC_BALANCED_CHUNKED) => Added;
    a_dist_schedule_chunk_is_respected:
        C, "combined-loops", "chunked_loop",
        count_calls_with("__kmpc_distribute_static_init", SCHEDULE_INDEX, DISTRIBUTE_STATIC_CHUNKED | ScheduleModifiers::SATURATING.bits()) => Kept;

    a_dynamic_loop_that_starts_its_region_reserves_chunks:
        C, "reserved-chunks", "leading_dynamic_loop", count_reserving_loops => Added;
    a_dynamic_loop_after_a_wait_reserves_no_chunks:
        C, "reserved-chunks", "dynamic_loop_after_wait", count_reserving_loops => Absent;

    a_combined_loop_is_marked_for_specialization:
        C, "combined-loops", "combined_loop", count_calls("warpomp.grid_loop.test") => Added;
    a_loop_that_observes_its_geometry_is_not_marked:
        C, "combined-loops", "team_numbers", count_calls("warpomp.grid_loop.test") => Absent;

    a_reduction_that_ends_its_region_completes_after_the_join:
        C, "reduction-joins", "row_sums", count_calls("__warpomp_combine_values") => Added;
    a_reduction_whose_result_the_region_reads_completes_in_the_region:
        C, "reduction-joins", "sum_read_in_region", count_calls("__kmpc_nvptx_parallel_reduce") => Kept;

    threads_share_an_array_that_they_only_update:
        C, "reduction-arrays", "histogram", count_calls("__warpomp_flush_array") => Added;
    threads_do_not_share_an_array_that_they_read:
        C, "reduction-arrays", "histogram_with_ranks", count_calls("__warpomp_store_thread_copies") => Added;

    the_reductions_of_a_combined_construct_are_fused:
        C, "reduction-fusion", "two_sums", count_calls("__kmpc_nvptx_parallel_reduce") => Removed;
    a_reduction_in_one_team_is_not_fused:
        C, "reduction-fusion", "sums_in_one_team", count_calls("__kmpc_nvptx_parallel_reduce") => Kept;

    several_variables_pass_between_warps_in_one_record:
        C, "reduction-records", "sums_in_one_team", count_calls("__warpomp_reduce_within_team") => Added;
    a_single_word_needs_no_record:
        C, "reduction-records", "sum_read_in_region", count_calls("__kmpc_nvptx_parallel_reduce") => Kept;

    a_loop_that_only_reduces_is_unrolled:
        C, "reduction-unrolling", "sums_in_one_team", count_unroll_hints => Added;
    a_reduction_loop_with_a_store_is_not_unrolled:
        C, "reduction-unrolling", "sum_with_store", count_unroll_hints => Absent;

    a_reduction_across_teams_loads_its_variables_before_it_stores_any:
        C, "reduction-loads", "two_sums", count_loads_after_stores => Removed;
    a_reduction_across_teams_loads_the_fields_of_a_struct_before_it_stores_any:
        C, "reduction-loads", "struct_sum", count_loads_after_stores => Removed;
    a_reduction_within_a_team_keeps_its_order_of_accesses:
        C, "reduction-loads", "sums_in_one_team", count_loads_after_stores => Kept;

    a_small_task_is_allocated_in_the_frame:
        C, "task-frames", "small_task", count_calls("__warpomp_task_in_frame") => Added;
    a_large_task_is_allocated_by_the_runtime:
        C, "task-frames", "large_task", count_calls("__kmpc_omp_task_alloc") => Kept;

    a_function_that_calls_the_runtime_is_marked_for_inlining:
        PRIMITIVES, "inlining", "costly_query", count_root_attribute("alwaysinline") => Added;
    any_other_function_is_not_marked_for_inlining:
        PRIMITIVES, "inlining", "costly_store", count_root_attribute("alwaysinline") => Absent;
    a_recursive_function_is_not_marked_for_inlining:
        C, "inlining", "recursive_level", count_root_attribute("alwaysinline") => Absent;
    a_noinline_function_is_not_marked_for_inlining:
        C, "inlining", "orphaned_barrier", count_root_attribute("alwaysinline") => Absent;
    the_data_sharing_stack_can_be_inlined_after_heap_to_stack:
        RUNTIME_CALLS, "inlining#2", "__kmpc_alloc_shared", count_root_attribute("noinline") => Removed;

    state_that_only_the_kernel_accesses_becomes_private:
        RUNTIME_CALLS, "private-state", "inlined_calls", count_calls(PLACEHOLDER) => Removed;
    state_that_a_callee_accesses_stays_shared:
        RUNTIME_CALLS, "private-state", "outlined_call", count_placeholders_shared_with_callees => Kept;
    state_becomes_private_once_the_callee_that_accessed_it_is_removed:
        RUNTIME_CALLS, "private-state#2", "small_array", count_calls(PLACEHOLDER) => Removed;

    barriers_at_the_ends_of_a_kernel_are_removed:
        PRIMITIVES, "redundant-barriers", "barriers_at_ends", count_calls("llvm.nvvm.barrier") => Removed;
    a_barrier_between_two_accesses_is_kept:
        PRIMITIVES, "redundant-barriers", "barrier_between_accesses", count_calls("llvm.nvvm.barrier") => Kept;
    a_barrier_between_accesses_to_different_variables_is_removed:
        PRIMITIVES, "redundant-barriers", "barriers_between_tiles", count_calls("llvm.nvvm.barrier") => Decreased;
    a_barrier_between_volatile_loads_of_global_memory_is_kept:
        PRIMITIVES, "redundant-barriers", "barrier_before_flag", count_calls("llvm.nvvm.barrier") => Kept;

    a_kernel_with_an_input_gets_a_noalias_entry:
        NOALIAS, "noalias-entries", "plain_copy", count_noalias_entries => Added;
    a_reduction_across_teams_gets_a_noalias_entry:
        NOALIAS, "noalias-entries", "sum_across_teams", count_noalias_entries => Added;
    a_kernel_that_acquires_gets_no_noalias_entry:
        NOALIAS, "noalias-entries", "copy_after_acquire", count_noalias_entries => Absent;
    a_kernel_with_a_volatile_load_gets_no_noalias_entry:
        NOALIAS, "noalias-entries", "copy_after_volatile_load", count_noalias_entries => Absent;
    a_kernel_that_stores_through_a_table_gets_no_noalias_entry:
        NOALIAS, "noalias-entries", "copy_through_table", count_noalias_entries => Absent;
    a_kernel_whose_callee_stores_anywhere_gets_no_noalias_entry:
        NOALIAS, "noalias-entries", "copy_in_callee", count_noalias_entries => Absent;

    a_loaded_pointer_is_cast_to_global_memory:
        PRIMITIVES, "global-pointers", "loaded_pointer", count_opcode(Opcode::ADDRSPACE_CAST) => Added;
    a_loaded_pointer_stays_generic_if_a_shared_address_escapes:
        PRIMITIVES, "global-pointers", "loaded_pointer_to_tile", count_opcode(Opcode::ADDRSPACE_CAST) => Absent;
}
