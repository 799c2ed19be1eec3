//! Builds and runs each program of a test suite, and compares the outcomes with a list of expected
//! failures.

mod outcome;
mod suite;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;

use anyhow::{Context, Result};
use clap::Parser;
use warpomp_testkit::{
    CommandOutput, Language, Warpomp, create_command_with_timeout, create_temp_dir, run_command,
};

use crate::outcome::{ExpectedFailures, Outcome};
use crate::suite::Test;

/// Builds and runs each program of a test suite. Exits with 1 if any outcome is not the expected one
#[derive(Parser)]
#[command(
    name = "run-suite",
    after_help = "WARPOMP_BIN names the command under test, unless it is this checkout's."
)]
struct Options {
    /// Each C, C++ or Fortran file below this directory is a program that exits with 0 if it passes
    suite_dir: PathBuf,
    /// Lists the tests that fail, one a line: its name, `build` or `run`, and an optional `# comment`
    #[arg(long, value_name = "FILE")]
    expected_failures: Option<PathBuf>,
    /// How many tests run at once [default: the number of CPUs]
    #[arg(long, value_name = "COUNT")]
    jobs: Option<NonZeroUsize>,
    /// The limit for one build or run
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u32,
    /// Further arguments for each build, such as `--runtime FILE`
    #[arg(last = true)]
    compiler_arguments: Vec<String>,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let warpomp = Warpomp::locate()?;
    let expected_failures = match &options.expected_failures {
        Some(file) => ExpectedFailures::read(file)
            .with_context(|| format!("cannot read {}", file.display()))?,
        None => ExpectedFailures::default(),
    };
    let tests = suite::find_tests(&options.suite_dir)?;

    let queue = Mutex::new(tests.iter());
    let take_test = || {
        queue
            .lock()
            .expect("no thread panics while it takes a test")
            .next()
    };
    let run_queued_tests = || {
        let mut outcomes = Vec::new();
        while let Some(test) = take_test() {
            let (outcome, output) = run_test(test, &warpomp, &options)?;
            let expected = expected_failures.get_outcome(&test.name);
            match outcome == expected {
                true => println!("{}: {outcome}", test.name),
                false => println!(
                    "{}: UNEXPECTED: {outcome}, expected: {expected}\n{output}",
                    test.name
                ),
            }
            outcomes.push((test, outcome));
        }
        anyhow::Ok(outcomes)
    };
    let job_count = options
        .jobs
        .map_or_else(thread::available_parallelism, Ok)?
        .get();
    let outcomes = thread::scope(|scope| {
        let workers = Vec::from_iter((0..job_count).map(|_| scope.spawn(run_queued_tests)));
        let results = workers
            .into_iter()
            .map(|worker| worker.join().expect("a worker panicked"));
        results.collect::<Result<Vec<_>>>()
    })?
    .concat();

    print_totals(&outcomes);
    let is_unexpected =
        |(test, outcome): &&(&Test, Outcome)| *outcome != expected_failures.get_outcome(&test.name);
    let unexpected_count = outcomes.iter().filter(is_unexpected).count();
    println!("unexpected outcomes: {unexpected_count}");
    Ok(ExitCode::from(u8::from(unexpected_count != 0)))
}

/// Returns the outcome, and the output of the last command.
fn run_test(test: &Test, warpomp: &Warpomp, options: &Options) -> Result<(Outcome, CommandOutput)> {
    let dir = create_temp_dir()?;
    let create_command = |subcommand| {
        let mut command =
            create_command_with_timeout(&format!("{}s", options.timeout), warpomp.path());
        command.arg(subcommand).current_dir(dir.path());
        command
    };
    let mut build = create_command(test.language.subcommand());
    build
        .args(["-O3", "-o", "test"])
        .args(&test.compiler_arguments)
        .arg("-lm");
    let output = run_command(build.args(&options.compiler_arguments))?;
    if !output.status.success() {
        return Ok((Outcome::BuildFailed, output));
    }
    let output = run_command(
        create_command("run")
            .arg("./test")
            .envs(test.environment.clone()),
    )?;
    let outcome = if output.status.success() {
        Outcome::Passed
    } else {
        Outcome::RunFailed
    };
    Ok((outcome, output))
}

fn print_totals(outcomes: &[(&Test, Outcome)]) {
    let mut totals = BTreeMap::<_, [usize; 3]>::new();
    for &(test, outcome) in outcomes {
        let group = if test.language == Language::Fortran {
            "Fortran"
        } else {
            "C and C++"
        };
        let [file_count, built_count, passed_count] = totals.entry(group).or_default();
        *file_count += 1;
        *built_count += usize::from(outcome != Outcome::BuildFailed);
        *passed_count += usize::from(outcome == Outcome::Passed);
    }
    for (group, [file_count, built_count, passed_count]) in totals {
        println!("{group}: {file_count} files, {built_count} build, {passed_count} pass");
    }
}
