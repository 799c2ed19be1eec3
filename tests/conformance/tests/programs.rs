//! Builds and runs the programs in `tests/programs`, the symbol corpus and generated programs.
//!
//! | Variable | Effect |
//! |---|---|
//! | `WARPOMP_MATRIX=full` | Every program in every configuration, instead of a sample |
//! | `WARPOMP_MATRIX=llvm20`, `llvm21` | Every program under that version of clang alone |
//! | `WARPOMP_GENERATED=N` | `N` generated programs in each language |
//! | `WARPOMP_RENAME_SEED=N` | The seed of the identifiers in the `renamed/` tests |
//! | `WARPOMP_EXPORT=DIR` | Only builds the programs, into `DIR`, to be run on another machine |
//! | `WARPOMP_BIN=FILE` | The `warpomp` to test |

use std::env::VarError;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use libtest_mimic::{Arguments, Trial};
use warpomp_conformance::LinkMode::{Llvm19, Llvm20, Llvm21, Llvm22, Llvm23};
use warpomp_conformance::matrix::{self, Coverage, DEFAULT_CONFIG, TestCase};
use warpomp_conformance::{BuildConfig, Program, corpus, generator, rename};
use warpomp_testkit::{Language, Warpomp};

const DEFAULT_GENERATED_COUNT: u64 = 2;
const DEFAULT_RENAME_SEED: u64 = 0;

/// Generated and renamed sources are kept here, so that a failure can be reduced.
const OUTPUT_DIRECTORY: &str = env!("CARGO_TARGET_TMPDIR");

fn main() -> Result<ExitCode> {
    let programs = Program::read_all()?;
    let trials = match env::var_os("WARPOMP_EXPORT") {
        Some(directory) => create_export_trials(programs, Path::new(&directory))?,
        None => [
            create_matrix_trials(&programs)?,
            create_corpus_trials(),
            create_generated_trials()?,
            create_renamed_trials(programs)?,
        ]
        .into_iter()
        .flatten()
        .collect(),
    };
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn read_integer_variable(name: &'static str, default: u64) -> Result<u64> {
    match env::var(name) {
        Err(VarError::NotPresent) => Ok(default),
        text => text.context(name)?.parse().context(name),
    }
}

fn create_trial(name: String, test: impl FnOnce(&Warpomp) -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || {
        let result = Warpomp::locate().and_then(|warpomp| test(&warpomp));
        result.map_err(|error| format!("{error:#}").into())
    })
}

fn create_matrix_trials(programs: &[Program]) -> Result<Vec<Trial>> {
    let coverage = match env::var("WARPOMP_MATRIX").ok().as_deref() {
        None => Coverage::Sampled,
        Some("full") => Coverage::Full,
        Some("llvm20") => Coverage::Only(Llvm20),
        Some("llvm21") => Coverage::Only(Llvm21),
        Some(other) => bail!(
            "WARPOMP_MATRIX is `{other}`: set it to `full`, `llvm20` or `llvm21`, or unset it"
        ),
    };
    let mut trials = Vec::new();
    for program in programs {
        for TestCase { config, seeds } in matrix::select_test_cases(program, coverage) {
            let (name, program) = (format!("{}::{config}", program.name), program.clone());
            trials.push(create_trial(name, move |warpomp| {
                config.test_program(warpomp, &program, &seeds)
            }));
        }
    }
    Ok(trials)
}

fn create_corpus_trials() -> Vec<Trial> {
    let files = [
        ("constructs.cpp", Llvm22),
        ("constructs.cpp", Llvm19),
        ("constructs.cpp", Llvm23),
        ("constructs.f90", Llvm22),
        ("constructs.f90", Llvm23),
    ];
    let constructs = files.map(|(file, link_mode)| {
        let name = format!("corpus/{file}::{}", BuildConfig::new(link_mode, 0));
        create_trial(name, move |warpomp| {
            corpus::link_constructs(warpomp, link_mode, file)
        })
    });
    let headers = [Llvm22, Llvm19, Llvm23].map(|link_mode| {
        let name = format!("corpus/headers::{}", BuildConfig::new(link_mode, 0));
        create_trial(name, move |warpomp| {
            corpus::link_headers(warpomp, link_mode)
        })
    });
    constructs.into_iter().chain(headers).collect()
}

fn create_generated_trials() -> Result<Vec<Trial>> {
    /// Fortran has only LLVM 22, so it omits the last.
    const CONFIGS: [BuildConfig; 6] = [
        DEFAULT_CONFIG,
        BuildConfig::new(Llvm22, 0),
        BuildConfig::new(Llvm22, 3),
        BuildConfig::new(Llvm22, 1).with_sm(75),
        DEFAULT_CONFIG,
        BuildConfig::new(Llvm19, 2),
    ];
    let languages = [
        ("c", Language::C, &CONFIGS[..]),
        ("cpp", Language::Cxx, &CONFIGS[..]),
        ("fortran", Language::Fortran, &CONFIGS[..CONFIGS.len() - 1]),
    ];
    let count = read_integer_variable("WARPOMP_GENERATED", DEFAULT_GENERATED_COUNT)?;
    let mut trials = Vec::new();
    for (language_name, language, configs) in languages {
        for (seed, &config) in (0..count).zip(configs.iter().cycle()) {
            let name = format!("generated/{language_name}/{seed}");
            let output_directory = Path::new(OUTPUT_DIRECTORY).join(&name);
            trials.push(create_trial(format!("{name}::{config}"), move |warpomp| {
                generator::test_generated_program(
                    warpomp,
                    language,
                    seed,
                    config,
                    &output_directory,
                )
            }));
        }
    }
    Ok(trials)
}

fn create_renamed_trials(mut programs: Vec<Program>) -> Result<Vec<Trial>> {
    if env::var_os("WARPOMP_MATRIX").is_none() && env::var_os("WARPOMP_RENAME_SEED").is_none() {
        programs.retain(matrix::is_renamed_in_sample);
    }
    let seed = read_integer_variable("WARPOMP_RENAME_SEED", DEFAULT_RENAME_SEED)?;
    let trials = programs.into_iter().map(|program| {
        let name = format!("renamed/{}", program.name);
        let output_directory = Path::new(OUTPUT_DIRECTORY).join(&name);
        create_trial(name, move |warpomp| {
            rename::test_renamed_program(warpomp, &program, seed, &output_directory)
        })
    });
    Ok(trials.collect())
}

fn create_export_trials(programs: Vec<Program>, directory: &Path) -> Result<Vec<Trial>> {
    fs::create_dir_all(directory)?;
    let trials = programs.into_iter().map(|program| {
        let destination = directory.join(program.name.replace(['/', '.'], "-"));
        create_trial(format!("gpu/{}", program.name), move |warpomp| {
            let executable = DEFAULT_CONFIG.build(warpomp, &program)?;
            fs::copy(&executable.path, destination)?;
            Ok(())
        })
    });
    Ok(trials.collect())
}
