//! A fixup that cannot complete its rewrite fails the link, and names the construct and the function.

use super::counters::get_environment;
use super::inputs::{C_INPUT, CXX_INPUT};
use crate::LLVM_MAJOR;
use warpomp_abi::flags::ExecMode;
use warpomp_abi::layout::ConfigurationField;
use warpomp_llvm::{Builder, Opcode};
use warpomp_pass_tests::{Input, Scope};

pub const UNRECOGNIZED: &str = "does not recognize";
pub const OPTIMIZED: &str = "optimized before the link";

/// Sets argument `index` of the first call of `prefix` to a null pointer.
pub fn clear_argument(prefix: &str, index: usize) -> impl Fn(&Scope) {
    move |scope| {
        scope
            .get_call(prefix)
            .set_operand(index, scope.module.pointer_type().const_null())
    }
}

/// The scope of `root` in `input`, after LLVM's default pipeline.
pub fn optimize_scope(input: &Input, root: &str) -> Input {
    input.mutate(root, |_| {}).run_passes("default<O2>")
}

#[test]
fn a_kernel_without_an_environment_fails_the_link() {
    let input = C_INPUT.mutate("read_scalar", clear_argument("__kmpc_target_init", 0));
    input.assert_link_fails_with(&["a kernel's environment", "read_scalar", UNRECOGNIZED]);
}

#[test]
fn a_kernel_that_llvm_has_spmdized_fails_the_link() {
    let input = C_INPUT.mutate("read_scalar", |scope| {
        let environment = get_environment(scope);
        let fields = environment.initializer().unwrap();
        let mode = scope.module.const_int(8, ExecMode::GENERIC_SPMD.bits());
        let configuration = fields
            .get_element(0)
            .unwrap()
            .with_field(ConfigurationField::ExecMode as u32, mode);
        environment.set_initializer(fields.with_field(0, configuration));
    });
    input.assert_link_fails_with(&["SPMDized", "read_scalar", OPTIMIZED]);
}

#[test]
fn a_fork_without_a_region_fails_the_link() {
    let input = C_INPUT.mutate("read_scalar", clear_argument("__kmpc_parallel_", 5));
    input.assert_link_fails_with(&["a `parallel` construct", "read_scalar", UNRECOGNIZED]);
}

#[test]
fn a_kernel_whose_name_is_not_ascii_fails_the_link() {
    let input = C_INPUT.mutate("read_scalar", |scope| scope.root.set_name("größe"));
    input.assert_link_fails_with(&["only ASCII names", "`größe`"]);
}

#[test]
fn an_optimized_reduction_of_three_bytes_fails_the_link() {
    optimize_scope(&C_INPUT, "char_array_sum").assert_link_fails_with(&[
        "not a multiple of 4",
        "shuffle_and_reduce",
        OPTIMIZED,
    ]);
}

#[test]
fn an_untied_task_without_a_routine_fails_the_link() {
    let input = C_INPUT.mutate("untied_task", clear_argument("__kmpc_omp_task_alloc", 5));
    input.assert_link_fails_with(&["an `untied` task", "untied_task", UNRECOGNIZED]);
}

#[test]
fn an_optimized_untied_task_fails_the_link() {
    optimize_scope(&C_INPUT, "untied_task").assert_link_fails_with(&[
        "an `untied` task",
        "untied_task",
        OPTIMIZED,
    ]);
}

#[test]
fn an_optimized_scan_fails_the_link() {
    optimize_scope(&C_INPUT, "inclusive_scan").assert_link_fails_with(&[
        "`reduction(inscan)`",
        "inclusive_scan",
        OPTIMIZED,
    ]);
}

#[test]
fn a_guard_variable_that_is_passed_to_a_call_fails_the_link() {
    let input = CXX_INPUT.mutate("local_static", |scope| {
        let guard = scope
            .module
            .variables()
            .find(|variable| variable.name().starts_with("_ZGVZ"));
        let store = guard
            .unwrap()
            .users()
            .find_map(|user| user.match_opcode(Opcode::STORE));
        let store = store.unwrap();
        let signature = scope
            .module
            .void_type()
            .to_signature(&[scope.module.pointer_type()], false);
        Builder::before(store).call(
            scope.module.add_function("release", signature),
            &[store.operand(1)],
        );
    });
    input.assert_link_fails_with(&["a local `static` object", "read_local_static", UNRECOGNIZED]);
}

#[test]
fn a_guard_variable_whose_address_is_stored_fails_the_link() {
    let input = CXX_INPUT.mutate("local_static", |scope| {
        let guard = scope
            .module
            .variables()
            .find(|variable| variable.name().starts_with("_ZGVZ"));
        let destination = scope.module.get_variable("escaped_address").unwrap();
        Builder::before(scope.root.entry_block().terminator()).store(*guard.unwrap(), *destination);
    });
    input.assert_link_fails_with(&["a local `static` object", "read_local_static", UNRECOGNIZED]);
}

#[test]
fn an_optimized_local_static_fails_the_link() {
    optimize_scope(&CXX_INPUT, "local_static").assert_link_fails_with(&[
        "a local `static` object",
        "local_static",
        OPTIMIZED,
    ]);
}

#[test]
fn an_undefined_function_fails_the_link() {
    let ir = r#"
        declare void @missing()
        define ptx_kernel void @caller() "kernel" {
          call void @missing()
          ret void
        }"#;
    Input::from_text(LLVM_MAJOR, ir)
        .assert_link_fails_with(&["undefined reference to `missing`", "from `caller`"]);
}

#[test]
fn extended_precision_arithmetic_fails_the_link() {
    let ir = r#"
        define ptx_kernel void @square(ptr %address) "kernel" {
          %value = load fp128, ptr %address
          %product = fmul fp128 %value, %value
          store fp128 %product, ptr %address
          ret void
        }"#;
    Input::from_text(LLVM_MAJOR, ir).assert_link_fails_with(&["`square`", "`long double`"]);
}

#[test]
fn an_input_that_fails_verification_fails_the_link() {
    let ir = "
        define i32 @cyclic() {
          %sum = add i32 %sum, 1
          ret i32 %sum
        }";
    Input::from_text(LLVM_MAJOR, ir)
        .assert_link_fails_with(&["the compiler generated invalid IR", "%sum"]);
}

#[test]
fn uses_allocators_with_traits_fails_the_link() {
    Input::compile(LLVM_MAJOR, "allocator_traits.c").assert_link_fails_with(&[
        "`uses_allocators` with traits",
        "allocator_traits.c:7",
        "omp_init_allocator",
    ]);
}

#[test]
fn an_undefined_variable_fails_the_link() {
    Input::compile(LLVM_MAJOR, "undefined_variable.c").assert_link_fails_with(&[
        "undefined reference to the variable `table`",
        "undefined_variable.c:6",
        "declare target",
    ]);
}

#[test]
fn an_ignored_private_copy_of_a_global_fails_the_link() {
    let input = Input::compile(LLVM_MAJOR, "privatized_globals.cpp");
    for (root, line) in [
        ("private_scalar", 15),
        ("firstprivate_array", 19),
        ("lastprivate_scalar", 24),
        ("loop_counter", 29),
        ("private_object", 33),
        ("in_task", 37),
        ("in_nested_region", 42),
    ] {
        input.mutate(root, |_| {}).assert_link_fails_with(&[
            "ignores a private copy",
            &format!("privatized_globals.cpp:{line})"),
            "declare target(..)",
        ]);
    }
    for root in ["shadowing_local", "not_enclosed"] {
        input.mutate(root, |_| {}).link(|_, _| Ok(())).unwrap();
    }
}

#[test]
fn a_lastprivate_scalar_that_is_not_mapped_fails_the_link() {
    let input = Input::compile(LLVM_MAJOR, "unmapped_lastprivate.c");
    for (root, line) in [("in_teams", 3), ("in_parallel", 10), ("in_simd", 16)] {
        input.mutate(root, |_| {}).assert_link_fails_with(&[
            "`lastprivate`",
            &format!("unmapped_lastprivate.c:{line})"),
            "map(tofrom:)",
        ]);
    }
    for root in ["on_separate_directive", "assigned_in_body", "simd_counter"] {
        input.mutate(root, |_| {}).link(|_, _| Ok(())).unwrap();
    }
}

#[test]
fn a_lastprivate_data_member_that_is_passed_by_value_fails_the_link() {
    let input = Input::compile(LLVM_MAJOR, "member_lastprivate.cpp");
    for (root, line) in [
        ("_ZN6Solver8in_teamsEv", 5),
        ("_ZN6Solver11in_parallelEv", 9),
        ("_ZN6Solver13in_distributeEv", 13),
    ] {
        input.mutate(root, |_| {}).assert_link_fails_with(&[
            "`lastprivate` data member",
            &format!("member_lastprivate.cpp:{line})"),
            "use a local variable",
        ]);
    }
    let input = input.mutate("_ZN6Solver21on_separate_directiveEv", |_| {});
    input.link(|_, _| Ok(())).unwrap();
}
