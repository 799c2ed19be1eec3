//! `warpomp run --check` reports mapping mistakes by variable and source line.

use warpomp_protocol::DIAGNOSTIC_EXIT_STATUS;

use crate::shell::Shell;

const UNINITIALIZED: &str = "warpomp: read of uninitialized device memory";
const STALE: &str = "warpomp: warning: read of stale data";
const LOST: &str = "warpomp: warning: lost result";

/// The program's argument, the start of its only report, a part of that report, and the comments on
/// the lines that it must name.
type Case = (
    &'static str,
    &'static str,
    &'static str,
    &'static [&'static str],
);

#[rustfmt::skip]
const C_CASES: &[Case] = &[
    ("reduce_unwritten", UNINITIALIZED, "of 'input' (2048 bytes", &["reduce-map", "reduce-read"]),
    ("read_reused_block", UNINITIALIZED, "of 'output'", &["reuse-map", "reuse-read"]),
    ("read_partly_updated", UNINITIALIZED, "offset 2040 of 'input'", &["partial-map", "partial-read"]),
    ("copy_unwritten", UNINITIALIZED, "of 'input'", &["copy-map", "copy-read"]),
    ("read_undefined_copy", UNINITIALIZED, "is a copy of a part of 'input'", &["indirect-map", "indirect-read"]),
    ("reduce_into_unwritten", UNINITIALIZED, "of 'total'", &["result-map"]),
    ("update_unwritten_block", UNINITIALIZED, "omp_target_alloc", &["block-read"]),
    ("read_stale", STALE, "changed 'input'", &["stale-copy", "stale-read"]),
    ("reset_only_on_host", STALE, "changed 'counter'", &["reset-copy", "reset-read"]),
    ("read_stale_field", STALE, "changed 'settings'", &["field-copy"]),
    ("read_stale_global", STALE, "changed 'scale' since the program started", &["global-read"]),
    ("lose_result", LOST, "'output' is unmapped", &["lost-unmap", "lost-write"]),
    ("race", "warpomp: data race", "of 'output'", &["race-map", "race-write"]),
    ("overrun", "warpomp: out-of-bounds access", "offset 2040 of 'values[0:", &["overrun-map", "overrun-write"]),
];

#[rustfmt::skip]
const FORTRAN_CASES: &[Case] = &[
    ("unwritten", UNINITIALIZED, "of 'field'", &["unwritten-map", "unwritten-read"]),
    ("stale", STALE, "changed 'field'", &["stale-copy", "stale-read"]),
    ("lost", LOST, "'image' is unmapped", &["lost-unmap", "lost-write"]),
    ("race", "warpomp: data race", "of 'image'", &["race-map", "race-write"]),
];

/// Without debug information only the host's line, which is the first, is known.
fn assert_reports(shell: &Shell, source: &str, cases: &[Case], has_debug_info: bool) {
    for &(argument, heading, text, comments) in cases {
        let output = shell.run(&format!("warpomp run --check ./app {argument}"));
        let is_warning = heading.contains("warning");
        let expected_status = if is_warning {
            0
        } else {
            DIAGNOSTIC_EXIT_STATUS
        };
        assert_eq!(output.status.code(), Some(expected_status), "{output}");
        assert!(
            output.contains(heading) && output.contains(text),
            "{output}"
        );
        assert_eq!(output.stderr.matches(" in kernel ").count(), 1, "{output}");
        let is_host_line =
            |comment: &&&str| !["read", "write"].iter().any(|end| comment.ends_with(end));
        for comment in comments
            .iter()
            .filter(|comment| has_debug_info || is_host_line(comment))
        {
            let location = shell.find_comment(source, comment);
            assert!(output.contains(&location), "no {location} in {output}");
        }
    }
}

#[test]
fn reports_mistakes_in_c_and_nothing_else() {
    let shell = Shell::new();
    for flags in ["-O2 -g", "-O0 -g", "-O2"] {
        shell.run_without_stderr(&format!("warpomp cc {flags} mapping_mistakes.c -o app"));
        assert_reports(&shell, "mapping_mistakes.c", C_CASES, flags.contains("-g"));
        let output = shell.run_successfully("warpomp run --check ./app make_no_mistake");
        assert_eq!(output.stderr, "warpomp: running on the simulator\n");
    }
}

#[test]
fn follows_attached_pointers_in_cxx() {
    let shell = Shell::new();
    shell.run_without_stderr("warpomp c++ -O2 -g mapping_mistakes.cpp -o app");
    let case: Case = ("", STALE, "values[0:64]'", &["stale-copy", "stale-read"]);
    assert_reports(&shell, "mapping_mistakes.cpp", &[case], true);
}

#[test]
fn reports_mistakes_and_repeated_transfers_in_fortran() {
    const SOURCE: &str = "mapping_mistakes.f90";
    let shell = Shell::new();
    shell.run_without_stderr(&format!("warpomp fc -O2 -g {SOURCE} -o app"));
    assert_reports(&shell, SOURCE, FORTRAN_CASES, true);
    let output = shell.run_successfully("warpomp run --check --profile ./app repeat");
    assert!(!output.contains("warning"), "{output}");
    assert!(
        output.contains("!$omp target data map(to: field) map(tofrom: image)\n")
            && output.contains(&shell.find_comment(SOURCE, "repeat-map")),
        "{output}"
    );
}
