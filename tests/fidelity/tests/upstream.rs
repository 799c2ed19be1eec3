//! The simulator must run third-party code faithfully: correct programs pass, and known bugs
//! reproduce. These programs link LLVM's own device runtime.

use std::path::PathBuf;

use anyhow::{Context, Result};
use warpomp_protocol::DIAGNOSTIC_EXIT_STATUS;
use warpomp_testkit::{CommandOutput, TempDir, Warpomp, create_temp_dir, get_repository_root};
use warpomp_toolchain::find_baseline_runtime;

struct Program {
    warpomp: Warpomp,
    path: PathBuf,
    _dir: TempDir,
}

impl Program {
    /// With the runtime of that LLVM version, or with ours for `None`.
    fn build(source: &str, upstream: Option<u32>, flags: &[&str]) -> Result<Self> {
        let (warpomp, dir) = (Warpomp::locate()?, create_temp_dir()?);
        let path = dir.path().join("program");
        let mut runtime_flags = Vec::new();
        if let Some(major) = upstream {
            let runtime = find_baseline_runtime(major, "sm_90")?.display().to_string();
            runtime_flags = vec![
                "--llvm".into(),
                major.to_string(),
                "--runtime".into(),
                runtime,
            ];
        }
        let runtime_flags = runtime_flags
            .iter()
            .map(String::as_str)
            .chain(["--offload-arch=sm_90"]);
        let flags: Vec<&str> = runtime_flags.chain(flags.iter().copied()).collect();
        warpomp.compile(&[get_repository_root().join(source)], &flags, &path)?;
        assert_eq!(
            warpomp.inspect(&path)?.runtime == "other",
            upstream.is_some()
        );
        Ok(Self {
            warpomp,
            path,
            _dir: dir,
        })
    }

    fn run(&self, options: &[&str]) -> Result<CommandOutput> {
        self.warpomp.run(options, &self.path, &[])
    }
}

fn assert_correct_results(major: u32, level: &str) -> Result<()> {
    let program = Program::build("tests/fidelity/tests/upstream.c", Some(major), &[level])?;
    let (outcome, launches) = program.warpomp.run_with_stats(&[], &program.path, &[])?;
    outcome.require_success()?;
    let [reduction, generic, dynamic, _, heap] = &launches[..] else {
        panic!("{launches:?}")
    };
    assert!(reduction.global_atomics >= 1100, "{reduction:?}");
    assert!(
        dynamic.heap_calls > 0 && heap.heap_calls >= 2 * 512,
        "{dynamic:?} {heap:?}"
    );

    let kernels = program.warpomp.inspect(&program.path)?.kernels;
    let kernel = kernels.iter().find(|kernel| kernel.name == generic.kernel);
    assert_eq!(
        kernel
            .context("the kernel that ran is not in the image")?
            .mode,
        "generic"
    );
    Ok(())
}

#[test]
fn llvm_22_results_are_correct() -> Result<()> {
    assert_correct_results(22, "-O2")
}

#[test]
fn llvm_22_results_are_correct_unoptimised() -> Result<()> {
    assert_correct_results(22, "-O0")
}

#[test]
fn llvm_19_results_are_correct() -> Result<()> {
    assert_correct_results(19, "-O2")
}

#[test]
fn llvm_22s_lock_loses_updates() -> Result<()> {
    const SOURCE: &str = "tests/programs/cases/critical_across_warps.c";
    let outcome = Program::build(SOURCE, Some(22), &["-O2"])?.run(&["--seed", "1"])?;
    let count = outcome
        .stdout
        .strip_prefix("actual ")
        .and_then(|rest| rest.split_once(", expected 256\n"));
    let count: u32 = count.with_context(|| outcome.to_string())?.0.parse()?;
    assert!((1..256).contains(&count), "{outcome}");
    Program::build(SOURCE, None, &["-O2"])?
        .run(&["--seed", "1"])?
        .require_success()
        .map(drop)
}

#[test]
fn race_added_by_llvm_22_optimiser_is_diagnosed() -> Result<()> {
    const SOURCE: &str = "tests/programs/cases/serial_loop_condition.c";
    const FLAGS: &[&str] = &["-O2", "-gline-tables-only"];
    let outcome = Program::build(SOURCE, Some(22), FLAGS)?.run(&["--check"])?;
    assert_eq!(
        outcome.status.code(),
        Some(DIAGNOSTIC_EXIT_STATUS),
        "{outcome}"
    );
    // The loop's test, and the decrement that only one thread runs.
    for part in [
        "data race",
        "serial_loop_condition.c:11",
        "serial_loop_condition.c:12",
    ] {
        assert!(outcome.contains(part), "{part} is not in {outcome}");
    }
    Program::build(SOURCE, None, FLAGS)?
        .run(&["--check"])?
        .require_success()
        .map(drop)
}
