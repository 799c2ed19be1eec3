//! The examples, under make and CMake.

use crate::shell::Shell;

#[test]
fn make_builds_with_its_own_rules() {
    let shell = Shell::new();
    shell.run_successfully(
        "echo 'caller: caller.o orphan.o sum.o' > Makefile
         MAKEFLAGS= make -j 3 CC='warpomp cc' CFLAGS='-O2 -Wall -Werror -MD'",
    );
    assert_eq!(shell.run_on_simulator("caller"), "0 wrong, sum 4950\n");
}

#[test]
fn cmake_builds_and_ctest_runs_on_the_device() {
    for compiler in ["warpomp-cc", "clang-22"] {
        let shell = Shell::new();
        let output = shell.run_successfully(&format!(
            r#"export MAKEFLAGS=
               CC={compiler} cmake -S "$REPOSITORY/examples/cmake" -B build -DCMAKE_BUILD_TYPE=Release \
                   -Dwarpomp_DIR="$(warpomp cmake-dir)" -DWARPOMP_OFFLOAD_ARCH='sm_80;sm_90' -DWARPOMP_RUN_OPTIONS=--sim
               cmake --build build
               ctest --test-dir build --verbose"#
        ));
        assert!(output.contains("running on the simulator"), "{output}");
        assert_eq!(
            shell.run_on_simulator("build/integrate"),
            "pi is about 3.1415927\n"
        );
        assert_eq!(
            shell.run_for_json("warpomp inspect --json build/integrate")["archs"][1],
            "sm_90"
        );
    }
    Shell::new().assert_fails_with(
        r#"CC=gcc cmake -S "$REPOSITORY/examples/cmake" -B build -Dwarpomp_DIR="$(warpomp cmake-dir)""#,
        &["CC=warpomp-cc"],
    );
}

#[test]
fn the_fortran_example_runs() {
    let shell = Shell::new();
    shell
        .run_without_stderr(r#"warpomp fc -O2 -g "$REPOSITORY/examples/fortran/wave.f90" -o wave"#);
    assert!(
        shell
            .run_on_simulator("wave")
            .starts_with("largest error after 40 steps")
    );
    // With a `debug` target, ptxas would not have optimised it.
    assert!(
        !shell
            .run_without_stderr("warpomp inspect --ptx wave")
            .contains(", debug")
    );
}
