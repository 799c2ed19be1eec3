//! Repeats flang's OpenMP passes with `fir-opt`, on HLFIR that is edited before they run.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use warpomp_process::{TempDir, capture_output, capture_stdout, join_argument};

use crate::job::{Job, PRINT_OPTIONS, build_hlfir_command};
use crate::mlir::Module;
use crate::options::Options;
use crate::workarounds::{Stage, apply_workarounds};

/// flang 22's passes between its conversion of `do concurrent` and its filter of host code.
const CONVERSION_PASSES: [&str; 5] = [
    "-omp-maps-for-privatized-symbols",
    "-omp-automap-to-target-data",
    "-omp-map-info-finalization",
    "-omp-mark-declare-target",
    "-omp-generic-loop-conversion",
];
const CONCURRENT_PASS: &str = "-omp-do-concurrent-conversion";
const FILTERING_PASSES: [&str; 2] = ["-omp-mark-declare-target", "-omp-function-filtering"];

/// The contents of the file in `dir` whose name ends in `suffix`.
pub fn read_file_with_suffix(dir: &Path, suffix: &str) -> Result<Option<String>> {
    let mut files = fs::read_dir(dir)?.flatten().map(|entry| entry.path());
    let file = files.find(|file| file.to_string_lossy().ends_with(suffix));
    Ok(file.map(fs::read_to_string).transpose()?)
}

/// The HLFIR of `job` before `pass`, if flang gets that far.
fn capture_hlfir_before(job: &Job, pass: &str) -> Result<Option<Module>> {
    let temp_dir = TempDir::new()?;
    capture_output(
        build_hlfir_command(job)?
            .args(["-mmlir", "-mlir-print-ir-before-all", "-mmlir"])
            .arg(join_argument("-mlir-print-ir-tree-dir=", temp_dir.path())),
    )?;
    let dir = temp_dir.path().join("builtin_module_no-symbol-name");
    if !dir.exists() {
        return Ok(None);
    }
    let hlfir = read_file_with_suffix(&dir, &format!("{pass}.mlir"))?;
    hlfir.as_deref().map(Module::parse_hlfir).transpose()
}

fn run_passes(module: &Module, passes: &[&str], options: &Options) -> Result<Module> {
    let temp_dir = TempDir::new()?;
    let input = temp_dir.path().join("input.mlir");
    fs::write(&input, module.to_string())?;
    let mut command = Command::new(options.llvm.find_tool("fir-opt")?);
    Module::parse_hlfir(&capture_stdout(
        command.args(passes).args(PRINT_OPTIONS).arg(input),
    )?)
}

fn filter_functions(mut unfiltered: Module, options: &Options) -> Result<Module> {
    apply_workarounds(&mut unfiltered, Stage::Filtering, None, options)?;
    run_passes(&unfiltered, &FILTERING_PASSES, options)
}

/// The HLFIR of a device job, with what flang's filter of host code should have kept.
pub fn rerun_function_filtering(job: &Job, options: &Options) -> Result<Module> {
    let unfiltered = capture_hlfir_before(job, "omp-function-filtering")?;
    filter_functions(
        unfiltered.context("flang did not print its HLFIR")?,
        options,
    )
}

/// The HLFIR of a `job` that has failed, if a workaround applies before flang's OpenMP passes.
pub fn rerun_openmp_passes(job: &Job, options: &Options) -> Result<Option<Module>> {
    let has_flag = |flag: &str| job.iter().any(|argument| argument == flag);
    let concurrent_target = job.iter().rev().find_map(|argument| {
        argument
            .to_str()?
            .strip_prefix("-fdo-concurrent-to-openmp=")
    });
    let concurrent_pass = (concurrent_target.filter(|&target| target != "none"))
        .map(|target| format!("{CONCURRENT_PASS}=map-to={target}"));
    // That conversion is the only pass that sees the whole module before flang verifies a part of it.
    let converting_job = [&job[..], &["-fdo-concurrent-to-openmp=host".into()]].concat();
    let Some(mut unconverted) =
        capture_hlfir_before(&converting_job, CONCURRENT_PASS.trim_start_matches('-'))?
    else {
        return Ok(None);
    };
    apply_workarounds(&mut unconverted, Stage::Conversion, None, options)?;
    if !unconverted.is_changed {
        return Ok(None);
    }
    let passes: Vec<_> = concurrent_pass
        .as_deref()
        .into_iter()
        .chain(CONVERSION_PASSES)
        .chain(
            unconverted
                .is_from_flang_23()
                .then_some("-omp-delete-unreachable-targets"),
        )
        .collect();
    let hlfir = run_passes(&unconverted, &passes, options)?;
    match has_flag("-fopenmp-is-target-device") {
        true => filter_functions(hlfir, options).map(Some),
        false => Ok(Some(hlfir)),
    }
}
