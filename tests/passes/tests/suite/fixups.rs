//! The fixups of clang's code.

use super::counters::count_root_attribute;
use super::inputs::{C, CXX, INDIRECT_CALL, PRIMITIVES, RUNTIME_CALLS};
use warpomp_llvm::{AtomicOrdering, Opcode, Value};
use warpomp_pass_tests::{
    Scope, count_calls, count_functions, count_instructions, count_opcode, define_pass_tests,
};

const SHARED_ADDRESS_SPACE: u32 = 3;

/// Counts the variables whose initializer is an address in shared memory.
fn count_shared_references(scope: &Scope) -> usize {
    let initializers = scope
        .module
        .variables()
        .filter_map(|variable| variable.initializer());
    initializers
        .filter(|address| address.get_opcode() == Some(Opcode::ADDRSPACE_CAST))
        .filter(|cast| cast.operand(0).ty().address_space() == Some(SHARED_ADDRESS_SPACE))
        .count()
}

/// Counts the stores of a shuffle's whole 32-bit result, where its operand was narrower.
fn count_wide_shuffle_stores(scope: &Scope) -> usize {
    let shuffles = scope.find_calls("__kmpc_shuffle_int32").into_iter();
    shuffles
        .filter(|shuffle| shuffle.operand(0).get_opcode() == Some(Opcode::SEXT))
        .flat_map(|shuffle| shuffle.users())
        .filter(|user| user.get_opcode() == Some(Opcode::STORE))
        .count()
}

/// Counts the shuffles whose operand is loaded with an alignment of 8 bytes.
fn count_aligned_shuffle_loads(scope: &Scope) -> usize {
    let shuffles = scope.find_calls("__kmpc_shuffle_int64").into_iter();
    let loads = shuffles.filter_map(|shuffle| shuffle.operand(0).match_opcode(Opcode::LOAD));
    loads.filter(|load| load.alignment() == 8).count()
}

/// Counts the calls by which a task submits itself, which are those outside its creator.
fn count_resubmissions(scope: &Scope) -> usize {
    let creator = scope.get_call("__kmpc_omp_task_alloc").function();
    let submissions = scope
        .module
        .get_function("__kmpc_omp_task")
        .unwrap()
        .call_sites();
    submissions
        .filter(|call| call.function() != creator && scope.functions.contains(&call.function()))
        .count()
}

/// Counts the kernel's launch bound: an attribute from LLVM 21 on, and an annotation before.
fn count_launch_bounds(scope: &Scope) -> usize {
    let is_bound = |node: &Value| {
        matches!(node.get_metadata_elements()[..], [Some(kernel), Some(key), _]
            if kernel.as_function() == Some(scope.root) && key.as_metadata_string().as_deref() == Some("maxntidx"))
    };
    let annotations = scope.module.get_named_metadata("nvvm.annotations");
    annotations.into_iter().filter(is_bound).count() + count_root_attribute("nvvm.maxntid")(scope)
}

define_pass_tests! {
    conditional_lastprivate_selects_the_last_value:
        C, "conditional-lastprivate", "conditional_lastprivate", count_calls("__warpomp_select_last_value") => Added;
    no_initializer_holds_an_address_in_shared_memory:
        C, "static-shared", "repeated_store", count_shared_references => Removed;
    functions_and_entry_points_become_convergent:
        C, "convergence", "two_sums",
        count_functions(|function| {
            (!function.is_declaration() || function.name().starts_with("__kmpc_")) && !function.attributes().has("convergent")
        }) => Removed;
    a_shuffle_stores_only_the_bytes_that_it_loaded:
        C, "shuffle-store-width", "char_array_sum", count_wide_shuffle_stores => Removed;
    a_float_array_is_shuffled_with_its_own_alignment:
        C, "reduction-item-alignment", "float_array_sum", count_aligned_shuffle_loads => Removed;
    an_untied_task_does_not_resubmit_itself:
        C, "untied-tasks", "untied_task", count_resubmissions => Removed;
    a_local_static_acquires_its_guard:
        CXX, "local-statics", "local_static", count_calls("__warpomp_guard_acquire") => Added;
    a_local_static_releases_its_guard:
        CXX, "local-statics", "local_static", count_calls("__warpomp_guard_release") => Added;
    a_scan_allocates_its_elements_for_the_team:
        C, "scan", "inclusive_scan", count_calls("__warpomp_begin_scan") => Added;
    a_plain_reduction_is_not_a_scan:
        C, "scan", "sums_in_one_team", count_calls("__warpomp_begin_scan") => Absent;

    a_written_team_variable_makes_an_spmd_kernel_guarded:
        C, "team-variables", "shared_team_array", count_root_attribute("warpomp.guarded") => Added;
    a_reduction_variable_does_not_make_an_spmd_kernel_guarded:
        C, "team-variables", "two_sums", count_root_attribute("warpomp.guarded") => Absent;
    a_variable_that_a_region_writes_is_globalized:
        C, "globalization", "written_scalar", count_calls("__kmpc_alloc_shared") => Added;
    a_variable_that_a_region_only_reads_is_not_globalized:
        C, "globalization", "read_scalar", count_calls("__kmpc_alloc_shared") => Absent;
    a_temporary_that_a_region_writes_is_globalized:
        CXX, "globalization", "temporary_object", count_calls("__kmpc_alloc_shared") => Added;
    a_store_in_an_spmdized_kernel_is_guarded:
        C, "guards", "written_scalar", count_calls("__warpomp_begin_guard") => Added;
    a_store_in_a_generic_kernel_is_not_guarded:
        C, "guards", "main_thread_only", count_calls("__warpomp_begin_guard") => Absent;

    an_ordered_atomic_becomes_relaxed:
        C, "atomic-fences", "ordered_atomic",
        count_instructions(|access| access.get_orderings().contains(&AtomicOrdering::SEQ_CST)) => Removed;
    an_ordered_atomic_gets_a_fence_before_it:
        C, "atomic-fences", "ordered_atomic",
        |scope| scope.find_calls("__warpomp_system_fence").iter().filter(|fence| fence.next().unwrap().is_atomic()).count() => Added;
    a_relaxed_atomic_gets_no_fence:
        C, "atomic-fences", "relaxed_atomic", count_calls("__warpomp_system_fence") => Absent;
    an_atomic_that_can_access_a_stack_tests_its_address_space:
        PRIMITIVES, "stack-atomics", "stack_atomic", count_calls("llvm.nvvm.isspacep.local") => Added;
    an_atomic_on_mapped_memory_does_not_test_its_address_space:
        C, "stack-atomics", "relaxed_atomic", count_calls("llvm.nvvm.isspacep.local") => Absent;
    an_indirect_call_looks_up_the_device_address:
        INDIRECT_CALL, "indirect-calls", "indirect_call", count_calls("__llvm_omp_indirect_call_lookup") => Added;
    without_an_indirect_function_no_call_looks_up_an_address:
        PRIMITIVES, "indirect-calls", "indirect_call", count_calls("__llvm_omp_indirect_call_lookup") => Absent;
    a_bare_kernel_that_calls_the_runtime_initializes_it:
        PRIMITIVES, "bare-kernels", "bare_query", count_calls("__warpomp_bare_init") => Added;
    any_other_bare_kernel_does_not_initialize_the_runtime:
        PRIMITIVES, "bare-kernels", "math", count_calls("__warpomp_bare_init") => Absent;
    a_math_intrinsic_is_mapped_to_libdevice:
        PRIMITIVES, "math", "math", count_calls("__nv_sin") => Added;
    a_libm_function_is_mapped_to_libdevice:
        PRIMITIVES, "math", "math", count_calls("__nv_erf") => Added;
    frem_is_replaced:
        PRIMITIVES, "math", "math", count_opcode(Opcode::FREM) => Removed;
    a_small_constant_power_is_not_mapped_to_libdevice:
        PRIMITIVES, "math", "math", count_calls("llvm.powi") => Kept;

    a_large_launch_bound_is_dropped_from_a_kernel_with_a_call:
        RUNTIME_CALLS, "launch-bounds", "outlined_call", count_launch_bounds => Removed;
    a_kernel_without_calls_keeps_its_launch_bound:
        RUNTIME_CALLS, "launch-bounds", "inlined_calls", count_launch_bounds => Kept;
    a_launch_bound_of_256_threads_is_kept:
        RUNTIME_CALLS, "launch-bounds", "countable_loop", count_launch_bounds => Kept;
}
