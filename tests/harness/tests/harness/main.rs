//! The CUDA host harness. One suite runs on the GPU if there is one, else on the simulator.
//!
//! Every case has a process of its own, since a diagnostic ends one and limits outlast a launch.

mod abi;
mod driver;
mod failure;
mod images;
mod kill_criteria;
mod mutants;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use cudarc::driver::sys::CUlimit;
use libtest_mimic::{Arguments, Trial};
use warpomp_harness::{Gpu, Module, export_as};
use warpomp_testkit::{CommandOutput, Warpomp, create_temp_dir};

use failure::{Failure, WRONG_RESULT_EXIT_STATUS, WrongResult};
use kill_criteria::{INVALID_ACCESS, SCENARIOS, Scenario};
use mutants::{MUTANTS, Mutant};

const CHILD_FLAG: &str = "--run-case";
const CHECK_WITH_SEED: &[&str] = &["--check", "--seed", "1"];
/// Where an exported harness finds its images, beside itself.
const EXPORTED_IMAGES: &str = "harness-images";

#[derive(Clone, Copy)]
struct Case {
    name: &'static str,
    body: fn(&Fixture) -> Result<()>,
    /// For `warpomp run`.
    options: &'static [&'static str],
    /// All of its standard output.
    expected_stdout: &'static str,
    /// Part of the report with which the simulator must stop it.
    expected_diagnostic: Option<&'static str>,
}

macro_rules! case {
    ($body:ident) => {
        Case {
            name: stringify!($body),
            body: $body,
            options: &[],
            expected_stdout: "",
            expected_diagnostic: None,
        }
    };
}
use case;

/// The device and the loaded image that a case uses.
struct Fixture {
    gpu: Gpu,
    image: Vec<u8>,
    module: Module,
}

impl Fixture {
    fn run(&self, kernel: &str, shape: (u32, u32), arguments: &[u64]) -> Result<()> {
        self.gpu.run(&self.module, kernel, shape, arguments)
    }
}

fn main() -> Result<ExitCode> {
    if let [_, flag, image, name] = &env::args().collect::<Vec<_>>()[..]
        && flag == CHILD_FLAG
    {
        return match run_case(image.into(), name) {
            Err(error) if error.is::<WrongResult>() => {
                eprintln!("{error:#}");
                Ok(WRONG_RESULT_EXIT_STATUS.into())
            }
            result => result.map(|()| ExitCode::SUCCESS),
        };
    }
    if let Some(directory) = export_as("harness")? {
        images::build_all(&directory.join(EXPORTED_IMAGES))?;
        return Ok(ExitCode::SUCCESS);
    }

    let dir = create_temp_dir()?;
    let exported = env::current_exe()?.with_file_name(EXPORTED_IMAGES);
    let trials = if exported.is_dir() {
        create_case_trials(&exported)
    } else {
        images::build_all(dir.path())?;
        let mutants = MUTANTS.iter().map(|mutant| {
            create_trial(format!("mutant::{}", mutant.name), || {
                check_mutant_is_killed(mutant)
            })
        });
        let scenarios = SCENARIOS.iter().map(|scenario| {
            let image = dir.path().join("driver.cubin");
            create_trial(
                format!("kill_criteria::{}", scenario.case.name),
                move || check_kill_criteria(&image, scenario),
            )
        });
        create_case_trials(dir.path())
            .into_iter()
            .chain(mutants)
            .chain(scenarios)
            .collect()
    };
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn create_trial(name: String, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || Ok(test().map_err(|error| format!("{error:#}"))?))
}

fn create_case_trials(directory: &Path) -> Vec<Trial> {
    let mut trials = Vec::new();
    let mut add = |source: &str, form: &str, variant: &str, case: Case| {
        let image = directory.join(source).with_extension(form);
        trials.push(create_trial(
            format!("{source}::{}{variant}", case.name),
            move || check_case(&image, case),
        ));
    };
    driver::CASES
        .iter()
        .for_each(|&case| add("driver", "cubin", "", case));
    abi::LONG_CASES
        .iter()
        .for_each(|&case| add("abi", "cubin", "", case));
    for &case in abi::CASES {
        add("abi", "cubin", "", case);
        add(
            "abi",
            "cubin",
            "::checked",
            Case {
                options: &["--check"],
                ..case
            },
        );
        add(
            "abi",
            "ptx",
            "::checked_with_seed",
            Case {
                options: CHECK_WITH_SEED,
                ..case
            },
        );
    }
    trials
}

fn spawn_case(image: &Path, name: &str, options: &[&str]) -> Result<CommandOutput> {
    let image = image.to_str().context("the image's path is not Unicode")?;
    Warpomp::locate()?.run(options, &env::current_exe()?, &[CHILD_FLAG, image, name])
}

fn check_case(image: &Path, case: Case) -> Result<()> {
    let outcome = spawn_case(image, case.name, case.options)?;
    let as_expected = match case.expected_diagnostic {
        Some(report) => Failure::Diagnostic(report).matches(&outcome),
        None => outcome.status.success() && outcome.stdout == case.expected_stdout,
    };
    ensure!(as_expected, "{outcome}");
    Ok(())
}

/// Runs the mutant's case on the mutated runtime, and requires the failure that the mutant expects.
fn check_mutant_is_killed(mutant: &Mutant) -> Result<()> {
    let dir = create_temp_dir()?;
    let image = images::compile("abi", &mutant.build_runtime()?, dir.path())?;
    let outcome = spawn_case(&image, mutant.case, CHECK_WITH_SEED)?;
    ensure!(
        mutant.expected.matches(&outcome),
        "the mutant was not killed by {:?}: {outcome}",
        mutant.expected
    );
    Ok(())
}

fn check_kill_criteria(image: &Path, scenario: &Scenario) -> Result<()> {
    let outcome = spawn_case(image, scenario.case.name, CHECK_WITH_SEED)?;
    ensure!(outcome.stderr.contains(scenario.stderr), "{outcome}");
    for (failure, expected) in [
        (Failure::WrongResult, scenario.is_wrong_result),
        (INVALID_ACCESS, scenario.is_invalid_access),
    ] {
        ensure!(
            failure.matches(&outcome) == expected,
            "expected {failure:?} to match: {expected}\n{outcome}"
        );
    }
    Ok(())
}

fn run_case(mut image: PathBuf, name: &str) -> Result<()> {
    let gpu = Gpu::open(0)?;
    if gpu.context.compute_capability()? != images::CUBIN_ARCH {
        image.set_extension("ptx");
    }
    if image.file_stem() == Some("abi".as_ref()) {
        // Regions are called through pointers, so the driver knows no bound on the stack.
        gpu.context.set_limit(CUlimit::CU_LIMIT_STACK_SIZE, 4096)?;
    }
    let image = fs::read(image)?;
    let cases = [driver::CASES, abi::CASES, abi::LONG_CASES].concat();
    let case = cases
        .iter()
        .chain(SCENARIOS.iter().map(|scenario| &scenario.case))
        .find(|case| case.name == name)
        .with_context(|| format!("no case is named {name}"))?;
    (case.body)(&Fixture {
        module: gpu.load(&image)?,
        gpu,
        image,
    })
}
