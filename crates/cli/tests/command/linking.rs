//! Programs of several files, libraries and languages, in every link mode.

use crate::shell::Shell;

const COMPILER_COMMANDS: [&str; 6] = [
    "warpomp cc",
    "warpomp cc --llvm 19",
    "clang-22 $(warpomp flags)",
    "clang-19 $(warpomp flags --llvm 19)",
    "clang-22 $(warpomp flags --link-step=false)",
    "clang-19 $(warpomp flags --link-step=false --llvm 19)",
];
const CALLER_OUTPUT: &str = "0 wrong, sum 4950\n";

#[test]
fn an_orphaned_loop_in_a_static_library_sees_its_callers_team() {
    for cc in COMPILER_COMMANDS {
        let shell = Shell::new();
        shell.run_without_stderr(&format!(
            "{cc} -O2 -Werror -c caller.c orphan.c sum.c
             ar rcs libparts.a orphan.o sum.o
             {cc} -Werror caller.o -L. -lparts -o app"
        ));
        assert_eq!(shell.run_on_simulator("app"), CALLER_OUTPUT, "{cc}");
    }
}

#[test]
fn a_partial_link_leaves_device_code_for_the_final_one() {
    for cc in &COMPILER_COMMANDS[..2] {
        let shell = Shell::new();
        shell.run_without_stderr(&format!(
            "{cc} -O2 -c orphan.c
             {cc} -Werror -r orphan.o sum.c -o parts.o
             {cc} -O2 caller.c parts.o -o app"
        ));
        assert_eq!(shell.run_on_simulator("app"), CALLER_OUTPUT, "{cc}");
    }
}

/// The library's image initialises the device before the program's image raises the stack limit.
#[test]
fn raises_the_stack_limit_after_a_shared_library_initialises_the_device() {
    for cc in COMPILER_COMMANDS {
        let shell = Shell::new();
        shell.run_without_stderr(&format!(
            "{cc} -O2 -fPIC -shared sum.c -o libsum.so
             {cc} recursion.c -L. -lsum -Wl,-rpath,'$ORIGIN' -o app"
        ));
        assert_eq!(shell.run_on_simulator("app"), "820, sum 4950\n", "{cc}");
        let overflow = shell.run("LIBOMPTARGET_STACK_SIZE=1024 warpomp run --sim ./app");
        assert!(
            !overflow.status.success() && overflow.contains("stack"),
            "{overflow}"
        );
    }
}

#[test]
fn plain_flags_avoid_miscompilation_of_local_arrays() {
    for cc in &COMPILER_COMMANDS[2..] {
        let shell = Shell::new();
        shell.run_without_stderr(&format!("{cc} -O2 local_arrays.c -o app"));
        assert_eq!(shell.run_on_simulator("app"), "13 19999\n", "{cc}");
    }
}

#[test]
fn a_program_from_another_compiler_can_use_a_shared_library() {
    let shell = Shell::new();
    let output = shell.run_successfully(
        "warpomp cc -O2 -fPIC -shared sum.c -o libsum.so
         echo 'int sum_below(int); int main(void) { return sum_below(100) != 4950; }' > host.c
         cc host.c -L. -lsum -Wl,-rpath,'$ORIGIN' -o app
         warpomp run --sim ./app
         warpomp inspect libsum.so",
    );
    assert!(output.contains("sum_below"), "{output}");
}

#[test]
fn c_cxx_and_fortran_share_one_image() {
    let shell = Shell::new();
    shell.run_successfully(
        r#"export CC=warpomp-cc CXX=warpomp-cxx FC=warpomp-fc MAKEFLAGS=
           cmake -B build -DCMAKE_BUILD_TYPE=Release -Dwarpomp_DIR="$(warpomp cmake-dir)"
           cmake --build build"#,
    );
    for program in ["build/linked_as_CXX", "build/linked_as_Fortran"] {
        assert_eq!(shell.run_on_simulator(program), "15150 165\n");
    }
}

#[test]
fn debug_information_may_differ_between_compiling_and_linking() {
    for cc in ["warpomp cc", "clang-22 $(warpomp flags --link-step=false)"] {
        let shell = Shell::new();
        shell.run_without_stderr(&format!(
            "{cc} -g -c orphan.c
             {cc} -O2 -g0 caller.c sum.c orphan.o -o app"
        ));
        assert_eq!(shell.run_on_simulator("app"), CALLER_OUTPUT, "{cc}");
    }
}

#[test]
fn libraries_on_library_path_do_not_replace_ours() {
    let shell = Shell::new();
    shell.run_successfully(
        "mkdir invalid_libs
         for name in ompdevice.a omptarget.devicertl.a omptarget-nvptx.bc omptarget.so omp.so; do
             echo 'not a library' > invalid_libs/lib$name
         done",
    );
    for cc in COMPILER_COMMANDS {
        shell.run_without_stderr(&format!(
            "export LIBRARY_PATH=$PWD/invalid_libs
             {cc} -O2 -Linvalid_libs kernels.c -o app"
        ));
        assert_eq!(shell.run_on_simulator("app"), "", "{cc}");
    }
}

#[test]
fn another_runtime_is_linked_only_on_request() {
    let shell = Shell::new();
    for llvm in [22, 19] {
        let runtime = warpomp_toolchain::find_baseline_runtime(llvm, "sm_90").unwrap();
        if warpomp_toolchain::Cuda::find(None, llvm)
            .unwrap()
            .find_tool("nvlink")
            .is_err()
        {
            shell.assert_fails_with(
                &format!("warpomp cc --llvm {llvm} --runtime {runtime:?} sum.c"),
                &["nvlink"],
            );
            continue;
        }
        shell.run_without_stderr(&format!(
            "warpomp cc --llvm {llvm} --runtime {runtime:?} -O2 kernels.c -o app"
        ));
        assert_eq!(
            shell.run_for_json("warpomp inspect --json app")["runtime"],
            "other"
        );
        shell.run_successfully("warpomp run --sim ./app");
    }
}

#[test]
fn an_object_with_its_own_copy_of_the_runtime_is_rejected() {
    let shell = Shell::new();
    shell.run_successfully("clang-22 $(warpomp flags) -fno-offload-lto -O2 -c orphan.c");
    shell.assert_fails_with(
        "warpomp cc caller.c sum.c orphan.o",
        &["orphan", "without -foffload-lto"],
    );
    shell.assert_fails_with("warpomp cc -fno-offload-lto -c orphan.c", &["its own copy"]);
}

#[test]
fn plain_flags_reject_several_copies_of_the_runtime() {
    let shell = Shell::new();
    for cc in &COMPILER_COMMANDS[2..] {
        shell.run_successfully(&format!("{cc} -fno-offload-lto -O2 -c caller.c orphan.c"));
        for caller in ["caller.o", "caller.c"] {
            shell.assert_fails_with(
                &format!("{cc} -O2 {caller} orphan.o sum.c"),
                &["orphan", "its own copy", "-fno-offload-lto"],
            );
        }
    }
}

#[test]
fn plain_flags_link_one_file_that_has_its_own_copy_of_the_runtime() {
    let shell = Shell::new();
    // Under stock LTO, LLVM 19 links the runtime as a second file in any case.
    for cc in &COMPILER_COMMANDS[2..5] {
        shell.run_successfully(&format!("{cc} -fno-offload-lto -O2 kernels.c -o app"));
        assert_eq!(shell.run_on_simulator("app"), "", "{cc}");
    }
}

#[test]
fn plain_flags_apply_the_link_steps_fixups() {
    let shell = Shell::new();
    for cc in &COMPILER_COMMANDS[2..4] {
        shell.run_without_stderr(&format!(
            r#"{cc} -O2 "$REPOSITORY"/tests/programs/compiler/team_variables.c -o app"#
        ));
        assert_eq!(shell.run_on_simulator("app"), "passed\n", "{cc}");
    }
}
