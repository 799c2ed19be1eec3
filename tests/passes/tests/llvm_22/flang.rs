//! The passes on flang's code, and their diagnostics.

use crate::LLVM_MAJOR;
use crate::suite::counters::{count_calls_with, count_exec_mode, get_configuration_field};
use crate::suite::diagnostics::{UNRECOGNIZED, clear_argument};
use std::sync::LazyLock;
use warpomp_abi::flags::ExecMode;
use warpomp_abi::layout::ConfigurationField::ReductionDataSize;
use warpomp_llvm::{AttributeSite, Builder, Opcode};
use warpomp_pass_tests::{
    Input, Scope, Trace, count_calls, count_functions, count_opcode, define_pass_tests,
};

static INPUT: LazyLock<Input> = LazyLock::new(|| Input::compile(LLVM_MAJOR, "constructs.f90"));
static FORTRAN: LazyLock<Trace> = LazyLock::new(|| Trace::record(&INPUT, "inlining"));

const TASK_WITH_DEPENDENCES: &str = "__kmpc_omp_task_with_deps";

fn count_noalias_parameters(scope: &Scope) -> usize {
    let sites = (0..scope.root.parameter_count()).map(AttributeSite::Parameter);
    sites
        .filter(|&site| scope.root.get_attributes_at(site).has("noalias"))
        .count()
}

fn count_private_dependence_lists(scope: &Scope) -> usize {
    let list = scope.get_call(TASK_WITH_DEPENDENCES).operand(4);
    list.match_opcode(Opcode::ALLOCA).iter().count()
}

fn count_inlining_requests(scope: &Scope) -> usize {
    count_functions(|function| function.attributes().has("alwaysinline"))(scope)
}

define_pass_tests! {
    a_procedure_with_a_barrier_loses_noalias:
        FORTRAN, "flang-argument-attributes", "synchronize_", count_noalias_parameters => Removed;
    any_other_procedure_keeps_noalias:
        FORTRAN, "flang-argument-attributes", "compute_", count_noalias_parameters => Kept;
    an_array_reduction_gets_larger_records:
        FORTRAN, "flang-array-reductions", "array_sum", |scope| get_configuration_field(scope, ReductionDataSize) => Increased;
    each_thread_gets_its_own_dependence_list:
        FORTRAN, "flang-dependence-lists", "dependent_task", count_private_dependence_lists => Added;
    a_taskloop_gets_its_own_entry_point:
        FORTRAN, "flang-taskloops", "task_loop", count_calls("__warpomp_fortran_taskloop") => Added;
    an_atomic_on_a_double_complex_covers_16_bytes:
        FORTRAN, "flang-wide-atomics", "complex_atomic", count_calls_with("__atomic_compare_exchange", 0, 16) => Added;
    copyprivate_gets_a_list_of_one_pointer:
        FORTRAN, "flang-copyprivate", "copy_private", count_calls_with("__kmpc_copyprivate", 2, 8) => Added;
    an_output_statement_gets_a_buffer:
        FORTRAN, "flang-output", "output", count_calls("__warpomp_begin_output") => Added;
    a_routine_with_an_underscore_is_defined:
        FORTRAN, "flang-underscores", "external_routine",
        count_functions(|function| function.name() == "omp_get_team_size_" && function.is_declaration()) => Removed;
    outlined_constructs_are_marked_for_inlining:
        FORTRAN, "flang-constructs", "nested_loops", count_inlining_requests => Increased;
    outlined_constructs_are_inlined:
        FORTRAN, "flang-inline", "nested_loops", count_inlining_requests => Decreased;
    a_schedule_marker_is_applied_to_its_loop:
        FORTRAN, "flang-schedules", "scheduled_loop", count_calls("__warpomp_scheduled_loop_4") => Added;
    a_distribute_loop_whose_body_forks_is_expanded:
        FORTRAN, "flang-distribute-loops", "nested_loops", count_calls("__kmpc_distribute_static_loop") => Removed;
    a_capture_struct_is_split:
        FORTRAN, "flang-capture-structs", "nested_loops", |scope| scope.get_call("warpomp.parallel").argument_count() => Increased;
    simplification_promotes_variables_to_registers:
        FORTRAN, "flang-simplify", "nested_loops", count_opcode(Opcode::ALLOCA) => Decreased;
    a_kernel_with_sequential_side_effects_becomes_generic:
        FORTRAN, "flang-execution-mode", "nested_loops", count_exec_mode(ExecMode::GENERIC) => Added;
    thread_copies_that_a_loop_updates_are_reduced:
        FORTRAN, "flang-teams-reductions", "team_sum", count_calls("__kmpc_nvptx_parallel_reduce") => Added;
    a_loop_with_its_own_reduction_needs_no_other:
        FORTRAN, "flang-teams-reductions", "array_sum", count_calls("__kmpc_nvptx_parallel_reduce") => Kept;
    a_combined_loop_stays_spmd:
        FORTRAN, "flang-execution-mode", "combined_loop", count_exec_mode(ExecMode::SPMD) => Kept;
    a_combined_loop_is_expanded:
        FORTRAN, "combined-loops", "combined_loop", count_calls("__kmpc_distribute_for_static_loop") => Removed;
}

/// Asserts that the link fails for `construct` once `mutate` has edited the kernel in `root`, and
/// that the error names the function that calls `entry_point`.
#[track_caller]
fn assert_unrecognized(root: &str, entry_point: &str, construct: &str, mutate: impl Fn(&Scope)) {
    let mut function_name = String::new();
    let input = INPUT.mutate(root, |scope| {
        function_name = format!("`{}`", scope.get_call(entry_point).function().name());
        mutate(scope);
    });
    input.assert_link_fails_with(&[construct, &function_name, UNRECOGNIZED]);
}

#[test]
fn an_array_reduction_without_record_callbacks_fails_the_link() {
    const REDUCE: &str = "__kmpc_nvptx_teams_reduce";
    assert_unrecognized("array_sum", REDUCE, "the reduction of an array", |scope| {
        (7..11).for_each(|index| clear_argument(REDUCE, index)(scope));
    });
}

#[test]
fn a_variable_dependence_count_fails_the_link() {
    assert_unrecognized(
        "dependent_task",
        TASK_WITH_DEPENDENCES,
        "a `depend` clause",
        |scope| {
            let call = scope.get_call(TASK_WITH_DEPENDENCES);
            call.set_operand(
                3,
                Builder::before(*call).load(scope.module.int_type(32), call.operand(4)),
            );
        },
    );
}

#[test]
fn a_taskloop_without_a_task_fails_the_link() {
    assert_unrecognized(
        "task_loop",
        "__kmpc_taskloop",
        "a `taskloop`",
        clear_argument("__kmpc_taskloop", 2),
    );
}

#[test]
fn a_copyprivate_without_a_copy_function_fails_the_link() {
    assert_unrecognized(
        "copy_private",
        "__kmpc_copyprivate",
        "`copyprivate`",
        clear_argument("__kmpc_copyprivate", 4),
    );
}

#[test]
fn a_schedule_marker_without_a_loop_fails_the_link() {
    let input = INPUT.mutate("scheduled_loop", |scope| {
        scope.get_call("__kmpc_for_static_loop").erase()
    });
    input.assert_link_fails_with(&["a `schedule` clause", "scheduled_loop", UNRECOGNIZED]);
}

#[test]
fn an_output_statement_with_another_signature_fails_the_link() {
    let ir = r#"
        declare ptr @_FortranAioBeginExternalListOutput(i32)
        define ptx_kernel void @printer() "kernel" {
          call ptr @_FortranAioBeginExternalListOutput(i32 6)
          ret void
        }
        !llvm.ident = !{!0}
        !0 = !{!"flang version 22"}"#;
    Input::from_text(LLVM_MAJOR, ir).assert_link_fails_with(&[
        "an output statement",
        "`printer`",
        UNRECOGNIZED,
    ]);
}
