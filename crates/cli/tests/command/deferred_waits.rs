//! A loop of regions waits once, unless the program could tell.

use std::fs;

use crate::shell::Shell;

/// Runs `script`, which writes `calls.txt`, and returns the name of each marked section with its
/// numbers of launches and waits.
fn count_launches_and_waits(shell: &Shell, script: &str) -> Vec<(String, usize, usize)> {
    shell.run_successfully(&format!("rm -f calls.txt\n{script}"));
    let call_log = fs::read_to_string(shell.dir.join("calls.txt")).unwrap();
    let sections = call_log.split("# ").skip(1);
    let sections = sections.map(|section| section.split_once('\n').unwrap());
    sections
        .filter(|&(name, _)| name != "end")
        .map(|(name, calls)| {
            let count_calls = |part| calls.matches(part).count();
            (
                name.to_owned(),
                count_calls("cuLaunchKernel"),
                count_calls("Synchronize"),
            )
        })
        .collect()
}

#[track_caller]
fn assert_counts(shell: &Shell, build_script: &str, expected: &[(&str, usize, usize)]) {
    let script = format!("{build_script}\nwarpomp run --devices 2 --call-log calls.txt ./app");
    let actual = count_launches_and_waits(shell, &script);
    let actual = Vec::from_iter(
        actual
            .iter()
            .map(|(name, launches, waits)| (&**name, *launches, *waits)),
    );
    assert_eq!(actual, expected, "{build_script}");
}

const C_COUNTS: [(&str, usize, usize); 12] = [
    ("swapped buffers", 10, 1),
    ("functions", 20, 1),
    ("recursion", 10, 1),
    ("call through a pointer", 10, 10),
    ("timer in every fifth step", 10, 2),
    ("team array", 10, 1),
    ("reduction on the device", 10, 1),
    ("uploads", 10, 1),
    ("inner data region", 10, 1),
    ("device pointer", 10, 1),
    ("declare target pointer", 10, 1),
    ("long loop", 2100, 3),
];

const CXX_COUNTS: [(&str, usize, usize); 3] =
    [("method", 10, 1), ("lambda", 10, 1), ("exception", 10, 1)];

#[test]
fn c_loops_wait_once() {
    let shell = Shell::new();
    for build_script in [
        "warpomp cc -O2 time_steps.c -lm -o app",
        "warpomp cc --llvm 19 -O3 -g -MD -fPIC -c time_steps.c call_log.c
         warpomp cc --llvm 19 time_steps.o -lm -o app",
    ] {
        assert_counts(&shell, build_script, &C_COUNTS);
    }
}

#[test]
fn cxx_loops_wait_once() {
    let shell = Shell::new();
    let build_script = r#"eval "clang++-22 $(warpomp flags) -O3 -g -fverify-intermediate-code time_steps.cpp -o app""#;
    assert_counts(&shell, build_script, &CXX_COUNTS);
}

#[test]
fn fortran_loops_wait_once() {
    let shell = Shell::new();
    shell.run_successfully("warpomp cc -c call_log.c");
    let expected = [
        ("allocatables", 10, 1),
        ("dummy arguments", 30, 1),
        ("swapped pointers", 10, 1),
        ("component", 10, 1),
        ("declare target allocatable", 10, 1),
    ];
    assert_counts(
        &shell,
        "warpomp fc -O2 -g time_steps.f90 call_log.o -o app",
        &expected,
    );
}

#[test]
fn observers_see_finished_work() {
    let expected = [
        ("second device", 6, 6),
        ("host device", 3, 3),
        ("output", 3, 3),
    ];
    assert_counts(
        &Shell::new(),
        "warpomp cc -O2 observers.c -o app",
        &expected,
    );
}

#[test]
fn threads_share_data_with_deferred_regions() {
    Shell::new().run_successfully(
        "warpomp cc -O2 threaded_steps.c -o app
         warpomp run --check ./app",
    );
}

#[test]
fn the_report_gives_the_decisions_for_host_code_and_kernel() {
    let report = Shell::new()
        .run_successfully("warpomp cc -O2 --report observers.c")
        .stderr;
    for expected in [
        "in check_pinned_source is deferred",
        "in check_single_region is not deferred",
    ] {
        assert!(report.contains(expected), "{expected}: {report}");
    }
    let find_section = |heading| {
        report
            .split_once(heading)
            .unwrap()
            .1
            .split(" registers")
            .next()
            .unwrap()
    };
    for (heading, expected) in [
        (
            "target region in increment_counter",
            "allows a deferred wait",
        ),
        ("target region in main", "needs a wait"),
    ] {
        assert!(
            find_section(heading).contains(expected),
            "{heading}: {report}"
        );
    }
}

#[test]
fn unified_shared_memory_is_visible() {
    Shell::new().run_successfully(
        "cat > unified.c <<EOF
#pragma omp requires unified_shared_memory
int value;
#pragma omp declare target(value)
int main(void) {
  for (int step = 1; step <= 3; step++) {
#pragma omp target
    value++;
    if (value != step) return 1;
  }
}
EOF
         warpomp cc -O2 unified.c -o app
         warpomp run --sim ./app",
    );
}

#[test]
fn unedited_copy_of_an_inline_function_sees_finished_work() {
    Shell::new().run_successfully(
        "warpomp c++ -O0 -c inline_function.cpp -o copies.o
         warpomp c++ -O2 -DMAIN_FILE copies.o inline_function.cpp -o app
         warpomp run --sim ./app",
    );
}

#[test]
fn fault_names_the_unfinished_kernels() {
    let shell = Shell::new();
    shell.run_successfully("warpomp cc -O2 -g deferred_fault.c -o app");
    let list_named_lines = |command: &str| {
        let output = shell.run(command);
        assert!(!output.status.success(), "{output}");
        let message = output
            .stderr
            .lines()
            .find(|line| line.contains("CUDA error"))
            .unwrap();
        let is_named = |line: &u32| {
            message.contains(&format!("deferred_fault.c:{line}: kernel"))
                && message.contains(&format!("_main_l{line}"))
        };
        Vec::from_iter([8, 11].into_iter().filter(is_named))
    };
    assert_eq!(list_named_lines("warpomp run --sim ./app"), [8]);
    assert_eq!(list_named_lines("warpomp run --sim ./app two"), [8, 11]);
    assert_eq!(
        list_named_lines("CUDA_LAUNCH_BLOCKING=1 warpomp run --sim ./app two"),
        [8]
    );
}

#[test]
fn edited_objects_run_with_libomptarget_and_on_the_host() {
    Shell::new().run_successfully(
        "warpomp cc -O2 -c time_steps.c
         warpomp cc --host-runtime llvm time_steps.o -lm -o app
         warpomp run --call-log calls.txt ./app
         warpomp cc time_steps.o -lm -o app
         OMP_TARGET_OFFLOAD=disabled WARPOMP_SIM_CALL_LOG=calls.txt ./app",
    );
}
