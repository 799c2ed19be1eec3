//! Generates a program, and compares its output on the device with that of a serial build.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use warpomp_testkit::{
    CommandOutput, Language, Warpomp, create_command, create_temp_dir, run_command,
};

use super::printer::print_module;
use super::state::Generator;
use crate::build_config::BuildConfig;
use crate::expectations::Expectations;
use crate::program::{Program, get_programs_directory};

/// Writes the program of `seed` to `output_directory`, and tests its build with `config`.
pub fn test_generated_program(
    warpomp: &Warpomp,
    language: Language,
    seed: u64,
    config: BuildConfig,
    output_directory: &Path,
) -> Result<()> {
    let mut generator = Generator::new(language, seed);
    // flang takes about three times as long as clang for each kernel.
    let compute_kernel_count = if generator.is_fortran() { 1 } else { 2 };
    for _ in 0..compute_kernel_count {
        generator.add_compute_kernel();
    }
    generator.add_mapping_kernel();
    let source = write_sources(&mut generator, output_directory)?;

    let include_flag = format!("-I{}", get_programs_directory().join("support").display());
    let expected = run_serial_build(language, &source, &include_flag)?.stdout;
    let kernel_count = generator.module.kernels.len();
    ensure!(
        expected.lines().count() == kernel_count,
        "expected {kernel_count} lines from the serial build, found:\n{expected}"
    );
    let mut flags = vec![include_flag];
    if language == Language::Fortran {
        flags.push("-fdo-concurrent-to-openmp=device".into());
    }
    let program = Program {
        name: source.display().to_string(),
        language,
        sources: vec![source],
        expectations: Expectations {
            flags,
            ..Expectations::default()
        },
    };
    let executable = config.build(warpomp, &program)?;

    let options = ["--check", "--seed", &seed.to_string()];
    let (output, launches) = warpomp.run_with_stats(&options, &executable.path, &[])?;
    require_output(output, &expected)?;
    let region_count = generator.target_region_count;
    ensure!(
        launches.len() == region_count,
        "expected a launch for each of {region_count} target regions, found {}",
        launches.len()
    );
    // On the GPU if there is one, else with the simulator's default interleaving.
    if config.is_for_local_gpu() {
        require_output(warpomp.run(&[], &executable.path, &[])?, &expected)?;
    }
    Ok(())
}

/// Returns the path of the main file.
fn write_sources(generator: &mut Generator, output_directory: &Path) -> Result<PathBuf> {
    if output_directory.exists() {
        fs::remove_dir_all(output_directory)?;
    }
    fs::create_dir_all(output_directory)?;
    let files = print_module(&generator.module, generator.language, &mut generator.rng);
    for file in &files {
        fs::write(output_directory.join(&file.name), &file.text)?;
    }
    Ok(output_directory.join(&files[0].name))
}

/// Builds `source` without OpenMP and without warpomp, and runs it.
fn run_serial_build(
    language: Language,
    source: &Path,
    include_flag: &str,
) -> Result<CommandOutput> {
    let directory = create_temp_dir()?;
    let executable = directory.path().join("serial");
    let mut compiler = create_command(match language {
        Language::C => "clang-22",
        Language::Cxx => "clang++-22",
        Language::Fortran => "flang-22",
    });
    // Fortran's module files go to the working directory.
    compiler
        .args(["-w", include_flag])
        .arg(source)
        .arg("-o")
        .arg(&executable)
        .current_dir(&directory);
    run_command(&mut compiler)?.require_success()?;
    run_command(&mut create_command(executable))?.require_success()
}

fn require_output(output: CommandOutput, expected: &str) -> Result<()> {
    let output = output.require_success()?;
    ensure!(
        output.stdout == expected,
        "expected the serial build's output:\n{expected}from {output}"
    );
    Ok(())
}
