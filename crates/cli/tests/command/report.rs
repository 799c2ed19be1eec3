//! The optimization report.

use crate::shell::Shell;

/// Asserts that the section of `report` that starts with `heading` has each of `expected_phrases`.
#[track_caller]
fn assert_section_contains(report: &str, heading: &str, expected_phrases: &[&str]) {
    let (_, rest) = report
        .split_once(heading)
        .unwrap_or_else(|| panic!("no {heading:?} in {report}"));
    let section = rest.split("target region").next().unwrap();
    for expected in expected_phrases {
        assert!(section.contains(expected), "no {expected:?} in {section}");
    }
}

#[test]
fn each_region_has_its_mode_constructs_and_variables() {
    let shell = Shell::new();
    let report = shell
        .run_successfully("warpomp cc -O2 -Minfo=mp report.c -o app")
        .stderr;
    for (heading, expected_phrases) in [
        (
            "report.c:6: target region in sum_squares",
            &["mode spmd", "line 6: reduction across teams"][..],
        ),
        (
            "report.c:13: target region in reverse_rows",
            &[
                "mode generic-spmd: SPMDized",
                "line 16: loop over threads, schedule(dynamic, 4)",
                "`buffer` (400 bytes) is globalized, in shared memory",
                "line 19: parallel region of 50 threads",
            ],
        ),
        (
            "report.c:26: target region in count_teams",
            &["mode generic: ", "has a critical construct (report.c:28)"],
        ),
        (
            "report.c:42: target region in scale_matrix",
            &["loop shape: a ", "in its specialized entry: "],
        ),
        (
            "report.c:37: target region in clear_first",
            &["it has no parallel region"],
        ),
    ] {
        assert_section_contains(&report, heading, expected_phrases);
    }

    // The figures are those of a build without the option.
    shell.run_without_stderr("warpomp cc -O2 report.c -o app");
    for kernel in shell.run_for_json("warpomp inspect --json app")["kernels"]
        .as_array()
        .unwrap()
    {
        let figures = format!(
            " {} registers, {} bytes of shared",
            kernel["registers"], kernel["shared_bytes"]
        );
        assert_section_contains(
            &report,
            &format!("report.c:{}: target region", kernel["line"]),
            &[&figures],
        );
    }
}

#[test]
fn the_link_prints_the_report_for_separately_compiled_files() {
    let shell = Shell::new();
    let output = shell.run_successfully("warpomp cc --report -O0 -c report.c");
    assert!(output.stderr.contains("printed by the link"), "{output}");
    let report = shell
        .run_successfully("WARPOMP_REPORT=1 clang-22 $(warpomp flags) report.o -o app")
        .stderr;
    assert_section_contains(
        &report,
        "report.c:13: target region",
        &["compiled with -O0", "on the data-sharing stack"],
    );
}

#[test]
fn fortran_regions_have_source_lines() {
    let script = r#"cp "$REPOSITORY/examples/mpi/ring.f90" .; MPICH_FC=warpomp-fc mpif90.mpich -O2 --report ring.f90"#;
    let report = Shell::new().run_successfully(script).stderr;
    assert_section_contains(
        &report,
        "ring.f90:42: target region in main",
        &[
            "line 42: loop over teams and threads",
            "reduction across teams",
        ],
    );
}
