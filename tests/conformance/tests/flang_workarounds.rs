//! Shows that flang needs each workaround of `warpomp fc`, and checks the errors for what has none.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use warpomp_testkit::{CommandOutput, Warpomp, create_temp_dir, get_repository_root, run_command};
use warpomp_toolchain::{DEFAULT_LLVM, SUPPORTED_FLANG};

const DISABLE_VARIABLE: &str = "WARPOMP_DISABLE_WORKAROUND";

/// Workarounds, each with a program in `tests/programs/fortran` that does not compile without it.
const NEEDED_TO_COMPILE: &[(&str, &str)] = &[
    ("parameter-arrays", "parameter_arrays"),
    ("common-extents", "common_blocks"),
    ("local-init", "concurrent_locality"),
    ("concurrent-lower-bounds", "concurrent_locality"),
    ("concurrent-mappers", "concurrent_locality"),
    ("integer-powers", "integer_exponents"),
    ("complex-results", "complex"),
    ("data-dependences", "data_directives"),
    ("task-dependences", "dummy_dependences"),
    ("device-trip-counts", "statement_before_distribute"),
];

/// The same for programs that fail to link, or fail their checks.
const NEEDED_TO_RUN: &[(&str, &str)] = &[
    ("referenced-functions", "copyprivate"),
    ("complex-powers", "complex"),
    ("schedules", "schedules"),
    ("task-sharing", "task_data_sharing"),
    ("nested-num-threads", "nesting"),
    ("private-components", "private_pointer_components"),
    ("common-blocks", "globals"),
    ("link-variables", "globals"),
    ("thread-limit", "thread_limit_openmp_50"),
    ("distributed-conditions", "if_clause"),
    ("workdistribute", "workdistribute"),
    ("loop-variables", "loop_variables"),
    ("target-privates", "target_private_scalars"),
    ("private-lower-bounds", "private_lower_bounds"),
    ("section-extents", "arguments"),
    ("duplicate-mappings", "arguments"),
    ("reduced-sections", "data_directives"),
    ("concurrent-reductions", "concurrent"),
    ("concurrent-collapse", "concurrent_locality"),
    ("concurrent-scalars", "concurrent_locality"),
    ("characters", "arguments"),
    ("absent-descriptors", "arguments"),
    ("absent-arguments", "arguments"),
    ("synchronized-scalars", "arguments"),
    ("component-mappings", "components"),
    ("directive-components", "components"),
    ("device-pointers", "device_addresses"),
    ("device-descriptors", "device_addresses"),
    ("noncontiguous-arrays", "noncontiguous_arrays"),
    ("global-sections", "global_sections"),
    ("global-descriptors", "global_allocatables"),
    ("shared-storage", "common_members"),
    ("deferred-mappers", "deferred_mapper"),
];

/// The workaround that only rejects programs.
const STRIDED_UPDATES: &str = "strided-updates";

/// Builds `source` into `dir/program`, with its `! flags:` line and without the `disabled` workarounds.
fn build_program(
    major: u32,
    source: &Path,
    flags: &[&str],
    disabled: &str,
    dir: &Path,
) -> Result<CommandOutput> {
    let text = fs::read_to_string(source)?;
    let own_flags = text
        .lines()
        .filter_map(|line| line.strip_prefix("! flags:"));
    let mut command = Warpomp::locate()?.create_command("fc");
    command
        .current_dir(dir)
        .env(DISABLE_VARIABLE, disabled)
        .args(["--llvm", &major.to_string(), "-O2"])
        .args(flags);
    command.args(own_flags.flat_map(str::split_whitespace));
    run_command(command.arg(source).args(["-o", "program"]))
}

/// The workarounds that `warpomp fc` applies to flang of version `major`.
fn list_workarounds(major: u32) -> Result<Vec<String>> {
    let dir = create_temp_dir()?;
    let source = dir.path().join("empty.f90");
    fs::write(&source, "end")?;
    let output = build_program(major, &source, &["-c"], "absent", dir.path())?;
    let (_, names) = (output
        .stderr
        .split_once("unknown workaround `absent`; expected one of "))
    .with_context(|| output.to_string())?;
    Ok(names.trim().split(", ").map(From::from).collect())
}

/// The versions and workarounds without which their programs still compile, and pass if `is_run`.
/// The programs' own tests show that they pass with all.
fn list_unneeded(table: &[(&'static str, &str)], is_run: bool) -> Result<Vec<(u32, &'static str)>> {
    let mut unneeded = Vec::new();
    for major in SUPPORTED_FLANG {
        let applied = list_workarounds(major)?;
        for &(workaround, program) in table
            .iter()
            .filter(|(name, _)| applied.iter().any(|own| own == name))
        {
            let dir = create_temp_dir()?;
            let source =
                get_repository_root().join(format!("tests/programs/fortran/{program}.F90"));
            let flags: &[_] = if is_run { &[] } else { &["-c"] };
            let mut output = build_program(major, &source, flags, workaround, dir.path())?;
            if is_run && output.status.success() {
                output = Warpomp::locate()?.run(&["--sim"], &dir.path().join("program"), &[])?;
            }
            if output.status.success() {
                unneeded.push((major, workaround));
            }
        }
    }
    Ok(unneeded)
}

#[test]
fn every_workaround_has_a_program() -> Result<()> {
    let mut actual = SUPPORTED_FLANG
        .map(list_workarounds)
        .collect::<Result<Vec<_>>>()?
        .concat();
    let rows = NEEDED_TO_COMPILE.iter().chain(NEEDED_TO_RUN);
    let mut expected: Vec<_> = rows
        .map(|(name, _)| *name)
        .chain([STRIDED_UPDATES])
        .collect();
    actual.sort_unstable();
    actual.dedup();
    expected.sort_unstable();
    assert_eq!(actual, expected);
    Ok(())
}

#[test]
fn programs_do_not_compile_without_their_workarounds() -> Result<()> {
    assert_eq!(list_unneeded(NEEDED_TO_COMPILE, false)?, []);
    Ok(())
}

#[test]
#[ignore = "links and runs a program for each workaround; only another flang changes the result"]
fn programs_fail_without_their_workarounds() -> Result<()> {
    assert_eq!(list_unneeded(NEEDED_TO_RUN, true)?, []);
    Ok(())
}

/// Each source has one line that ends in `! error: CONSTRUCT; WORKAROUND`, with a part of each text.
#[test]
fn build_errors_name_the_construct_the_line_and_a_workaround() -> Result<()> {
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("build_errors"))? {
        let (dir, original) = (create_temp_dir()?, entry?);
        let source = dir.path().join("café au lait.f90");
        let text = fs::read_to_string(original.path())?;
        fs::write(&source, text.replace('\n', "\r\n"))?;
        let (line_number, expectation) = (text.lines().zip(1..))
            .find_map(|(line, number)| Some((number, line.split_once("! error: ")?.1)))
            .with_context(|| format!("{original:?} expects no error"))?;
        let location = format!("{}:{line_number}: ", source.display());
        let output = build_program(DEFAULT_LLVM, &source, &["-c"], "", dir.path())?;
        let message = output.stderr.lines().find(|line| line.contains(&location));
        let is_complete = message
            .is_some_and(|message| expectation.split("; ").all(|part| message.contains(part)));
        ensure!(
            !output.status.success() && is_complete,
            "{original:?}: expected {location}{expectation}\n{output}"
        );
    }
    Ok(())
}

#[test]
fn flang_accepts_the_strided_update_that_it_miscompiles() -> Result<()> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("build_errors/strided_update.f90");
    for major in SUPPORTED_FLANG {
        build_program(
            major,
            &source,
            &["-c"],
            STRIDED_UPDATES,
            create_temp_dir()?.path(),
        )?
        .require_success()?;
    }
    Ok(())
}
