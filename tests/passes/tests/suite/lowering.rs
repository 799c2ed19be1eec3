//! The lowering passes, and the steps that run LLVM's own passes.

use super::counters::get_configuration_field;
use super::inputs::{C, PRIMITIVES, RUNTIME_CALLS};
use warpomp_abi::layout::ConfigurationField::UseGenericStateMachine;
use warpomp_llvm::{Function, Opcode};
use warpomp_pass_tests::{
    Scope, count_calls, count_functions, count_instructions, count_opcode, define_pass_tests,
};

fn is_external_definition(function: Function) -> bool {
    !function.is_declaration() && !function.has_local_linkage()
}

/// Counts the definitions in the scope with external linkage, other than the kernel.
fn count_external_callees(scope: &Scope) -> usize {
    scope.functions[1..]
        .iter()
        .filter(|&&callee| is_external_definition(callee))
        .count()
}

fn count_declarations(prefix: &str) -> impl Fn(&Scope) -> usize {
    count_functions(move |function| {
        function.is_declaration() && function.name().starts_with(prefix)
    })
}

fn count_direct_level_queries(scope: &Scope) -> usize {
    let calls = scope.find_calls("omp_get_level").into_iter();
    calls.filter(|call| call.function() == scope.root).count()
}

define_pass_tests! {
    a_kernel_loses_its_deinitialization:
        C, "canonicalize-kernels", "read_scalar", count_calls("__kmpc_target_deinit") => Removed;
    a_kernel_no_longer_branches_on_its_initialization:
        C, "canonicalize-kernels", "read_scalar",
        |scope| scope.get_call("__kmpc_target_init").users().count() => Removed;
    the_compilers_fork_is_removed:
        C, "canonicalize-forks", "read_scalar", count_calls("__kmpc_parallel_") => Removed;
    a_canonical_fork_has_its_two_captures_as_operands:
        C, "canonicalize-forks", "read_scalar",
        |scope| scope.find_calls("warpomp.parallel").iter().filter(|fork| fork.argument_count() == 4 + 2).count() => Added;
    tail_markers_are_stripped:
        PRIMITIVES, "strip-tail-markers", "bare_query",
        count_instructions(|call| call.to_string().contains(" tail call ")) => Removed;
    a_device_function_is_internalized:
        C, "internalize", "recursive_callee", count_external_callees => Removed;
    a_kernel_is_not_internalized:
        C, "internalize", "recursive_callee", |scope| is_external_definition(scope.root).into() => Kept;
    an_unused_function_is_removed:
        C, "remove-dead-code", "read_scalar", |scope| scope.module.get_function("unused_function").iter().count() => Removed;
    simplification_promotes_variables_to_registers:
        C, "simplify", "recursive_level", count_opcode(Opcode::ALLOCA) => Removed;
    a_dead_store_in_a_sequential_part_is_removed:
        C, "remove-redundant-accesses", "repeated_store",
        count_instructions(|store| store.opcode() == Opcode::STORE && store.operand(0).as_integer() == Some(1)) => Removed;

    a_kernel_is_lowered:
        C, "lower-kernels", "combined_loop", count_calls("__warpomp_kernel_init") => Added;
    a_fork_is_lowered:
        C, "lower-kernels", "combined_loop", count_calls("warpomp.parallel") => Removed;
    a_generic_kernel_dispatches_its_regions:
        C, "lower-kernels", "main_thread_only", count_calls("__kmpc_get_shared_variables") => Added;
    an_spmdized_kernel_has_no_state_machine:
        C, "lower-kernels", "read_scalar", |scope| get_configuration_field(scope, UseGenericStateMachine) => Removed;
    an_optnone_function_calls_the_runtime_through_a_stub:
        C, "optnone-stubs", "unoptimized_level", count_direct_level_queries => Removed;
    an_optimized_function_calls_the_runtime_directly:
        C, "optnone-stubs", "recursive_level", count_direct_level_queries => Kept;

    the_runtime_is_linked:
        RUNTIME_CALLS, "link-libraries", "inlined_calls", count_declarations("__warpomp_") => Removed;
    libdevice_is_linked:
        PRIMITIVES, "link-libraries", "math", count_declarations("__nv_") => Removed;
    the_runtime_is_internalized:
        RUNTIME_CALLS, "internalize-libraries", "inlined_calls", count_external_callees => Removed;
    placeholders_are_declared:
        RUNTIME_CALLS, "declare-placeholders", "inlined_calls", count_calls("warpomp.private_copy") => Added;
    the_runtime_is_inlined:
        RUNTIME_CALLS, "inline-runtime", "inlined_calls", count_calls("__warpomp_") => Removed;
    private_state_is_folded:
        RUNTIME_CALLS, "fold-state", "inlined_calls", count_opcode(Opcode::ALLOCA) => Removed;
    the_remaining_placeholders_are_resolved:
        RUNTIME_CALLS, "resolve-placeholders", "outlined_call", count_calls("warpomp.private_copy") => Removed;
    the_default_pipeline_removes_a_countable_loop:
        RUNTIME_CALLS, "optimize", "sum_below", count_opcode(Opcode::PHI) => Removed;
}
