//! Runs flang's front-end jobs, and repeats them from edited HLFIR if the file needs a workaround.
//!
//! The first run saves its HLFIR, so a file that needs no workaround costs no other process.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};

use anyhow::Result;
use warpomp_process::{TempDir, build_command, capture_output, join_argument, run_checked};

use crate::extended_reals;
use crate::job::{Job, PRINT_FLAGS, emit_hlfir, get_option_value_mut, with_input};
use crate::mapping_names::name_implicit_mappings;
use crate::mlir::Module;
use crate::options::Options;
use crate::passes::{read_file_with_suffix, rerun_function_filtering, rerun_openmp_passes};
use crate::workarounds::{
    Context, Stage, apply_workarounds, filtering, noncontiguous, private_components,
};

const TARGET_PRIVATIZATION_FLAGS: [&str; 2] = ["-mmlir", "-enable-delayed-privatization-staging"];

/// Runs `command` with this process's standard input and output, and captures its standard error.
fn capture_diagnostics(command: &mut Command) -> Result<Output> {
    capture_output(command.stdin(Stdio::inherit()).stdout(Stdio::inherit()))
}

/// Prints the diagnostics of `run` that the user's source and arguments cause, and returns its
/// status.
fn report_diagnostics(run: &Output, options: &Options) -> Result<ExitStatus> {
    // flang reports on its options before it reads the source.
    let diagnostics = (options.default_flag_diagnostics.iter())
        .find_map(|prefix| run.stderr.strip_prefix(prefix.as_slice()));
    for line in diagnostics
        .unwrap_or(&run.stderr)
        .split_inclusive(|&byte| byte == b'\n')
    {
        // The host's copy of a target region's `simd` loop causes this, and no option disables it.
        let text = String::from_utf8_lossy(line);
        if !(text.contains("loop not vectorized: ") && text.contains("[-Wbackend-plugin]")) {
            io::stderr().write_all(line)?;
        }
    }
    Ok(run.status)
}

/// Runs `job` with `module` as its input. Debug information names the input, so the file has the
/// source's name.
fn compile_hlfir(
    module: &Module,
    job: &Job,
    options: &Options,
    temp_dir: &Path,
) -> Result<ExitStatus> {
    let input = temp_dir.join(get_source_path(job)?.file_name().unwrap_or_default());
    fs::write(&input, module.to_string())?;
    let mut command = build_command(&with_input(job, "mlir", &input)?);
    if noncontiguous::needs_support(module) {
        command
            .arg("-mlink-builtin-bitcode")
            .arg(compile_host_support(job, options, temp_dir)?);
    }
    report_diagnostics(&capture_diagnostics(&mut command)?, options)
}

/// The bitcode of the routines that the host's workarounds call, for the target of `job`.
fn compile_host_support(job: &Job, options: &Options, temp_dir: &Path) -> Result<PathBuf> {
    let [source, bitcode] =
        ["c", "bc"].map(|extension| temp_dir.join("host-support").with_extension(extension));
    fs::write(&source, noncontiguous::SUPPORT_SOURCE)?;
    let mut clang = Command::new(options.llvm.find_tool("clang")?);
    clang
        .arg("-target")
        .arg(get_option_value_mut(&mut job.clone(), "-triple", 1)?);
    // The job optimizes the routines together with their callers.
    clang.args([
        "-c",
        "-emit-llvm",
        "-fPIC",
        "-O1",
        "-Xclang",
        "-disable-llvm-passes",
        "-o",
    ]);
    run_checked(clang.arg(&bitcode).arg(source))?;
    Ok(bitcode)
}

/// A job that has compiled source to bitcode for the host.
pub struct HostRun {
    job: Job,
    bitcode: OsString,
    /// Absent if the user's `-save-temps` decides where flang saves it.
    hlfir: Option<String>,
}

impl HostRun {
    fn parse_hlfir(&self) -> Result<Module> {
        match &self.hlfir {
            Some(hlfir) => Module::parse_hlfir(hlfir),
            None => Module::parse_hlfir(&emit_hlfir(&self.job)?),
        }
    }
}

/// The run that compiled the host's side of `job`.
fn find_host_run<'a>(job: &Job, host_runs: &'a [HostRun]) -> Option<&'a HostRun> {
    let mut job = job.clone();
    let bitcode = get_option_value_mut(&mut job, "-fopenmp-host-ir-file-path", 1).ok()?;
    host_runs.iter().rfind(|run| run.bitcode == *bitcode)
}

/// Runs `job`, which saves its HLFIR in `temp_dir`.
fn run_saving_hlfir(job: &Job, temp_dir: &Path) -> Result<(Output, Option<String>)> {
    let mut command = build_command(job);
    command
        .arg(join_argument("-save-temps=", temp_dir))
        .args(PRINT_FLAGS);
    let run = capture_diagnostics(&mut command)?;
    Ok((run, read_file_with_suffix(temp_dir, "-fir.mlir")?))
}

fn get_source_path(job: &Job) -> Result<PathBuf> {
    Ok(get_option_value_mut(&mut job.clone(), "-x", 2)?
        .clone()
        .into())
}

/// Runs a front-end job for the host, and adds it to `host_runs` if it emits bitcode. flang has
/// `private` and `firstprivate` on `target` only behind an option, which a file gets if it is
/// rejected without it.
pub fn run_for_host(
    mut job: Job,
    host_runs: &mut Vec<HostRun>,
    options: &Options,
) -> Result<ExitStatus> {
    let emits_bitcode = job.iter().any(|argument| argument == "-emit-llvm-bc");
    let saves_hlfir = emits_bitcode
        && !(job.iter()).any(|argument| argument.as_encoded_bytes().starts_with(b"-save-temps"));
    let run_job = |job: &Job| match saves_hlfir {
        true => run_saving_hlfir(job, TempDir::new()?.path()),
        false => Ok((capture_diagnostics(&mut build_command(job))?, None)),
    };
    let (mut run, mut hlfir) = run_job(&job)?;
    // Standard input cannot be read twice, and standard output must not be written twice.
    let is_repeatable = !job.iter().any(|argument| argument == "-");
    if !run.status.success() && hlfir.is_none() && is_repeatable {
        job.extend(TARGET_PRIVATIZATION_FLAGS.map(OsString::from));
        (run, hlfir) = run_job(&job)?;
    }
    if !emits_bitcode {
        return report_diagnostics(&run, options);
    }
    let status = match !run.status.success() && is_repeatable && options.uses_link_step {
        true => recover_host_run(&job, &run, &mut hlfir, options)?,
        false => report_diagnostics(&run, options)?,
    };
    let bitcode = get_option_value_mut(&mut job, "-o", 1)?.clone();
    host_runs.push(HostRun {
        job,
        bitcode,
        hlfir,
    });
    Ok(status)
}

/// Compiles a `job` whose `run` has failed, if a workaround applies, and otherwise reports the run.
fn recover_host_run(
    job: &Job,
    run: &Output,
    hlfir: &mut Option<String>,
    options: &Options,
) -> Result<ExitStatus> {
    let is_regenerated = hlfir.is_none();
    if is_regenerated {
        *hlfir = rerun_openmp_passes(job, options)?.map(|module| module.to_string());
    }
    let Some(hlfir) = hlfir else {
        return report_diagnostics(run, options);
    };
    let original = Module::parse_hlfir(hlfir)?;
    let mut host = original.clone();
    apply_workarounds(
        &mut host,
        Stage::Translation,
        Some(&Context::new(job, &original)),
        options,
    )?;
    match host.is_changed || is_regenerated {
        true => compile_hlfir(&host, job, options, TempDir::new()?.path()),
        false => report_diagnostics(run, options),
    }
}

/// Runs the device's `job`, and repeats the host's run for the same file if that needs workarounds.
pub fn run_for_device(job: &Job, host_runs: &[HostRun], options: &Options) -> Result<ExitStatus> {
    let host_run = find_host_run(job, host_runs);
    let mut job = job.clone();
    let privatization_flags = TARGET_PRIVATIZATION_FLAGS.map(OsString::from);
    if host_run.is_some_and(|run| run.job.ends_with(&privatization_flags)) {
        job.extend(privatization_flags);
    }
    let job = &job;
    let temp_dir_guard = TempDir::new()?;
    let temp_dir = temp_dir_guard.path();
    let (first_run, saved_hlfir) = run_saving_hlfir(job, temp_dir)?;
    let has_no_hlfir = saved_hlfir.is_none() && !first_run.status.success();
    // Another runtime, or ours without the link step, gets flang's output unchanged.
    let host_run = host_run.filter(|_| options.uses_link_step);
    let mut device = match has_no_hlfir {
        true => rerun_openmp_passes(job, options)?,
        false => saved_hlfir
            .filter(|_| host_run.is_some())
            .as_deref()
            .map(Module::parse_hlfir)
            .transpose()?,
    };

    // `real(10)` is what the front end rejects for NVIDIA's target and accepts for AMD's.
    let has_extended_reals = has_no_hlfir && device.is_none();
    let hlfir_job = match has_extended_reals {
        true => extended_reals::retarget_job_to_amdgcn(job)?,
        false => job.clone(),
    };
    let mut is_converted = device.is_some() && has_no_hlfir;
    if has_extended_reals {
        device = emit_hlfir(&hlfir_job)
            .ok()
            .as_deref()
            .map(Module::parse_hlfir)
            .transpose()?;
        if device.is_none() {
            device = rerun_openmp_passes(&hlfir_job, options)?;
            is_converted = true;
        }
    }
    let Some(mut device) = device else {
        return report_diagnostics(&first_run, options);
    };
    let host = host_run.map(HostRun::parse_hlfir).transpose()?;
    let mut is_regenerated = has_no_hlfir;
    // The repeated passes include the filter.
    if let Some(host) = host.as_ref().filter(|_| !is_converted) {
        let has_removed_reference = filtering::has_removed_procedure(&device)
            || private_components::has_derived_privatizer(&device);
        if has_removed_reference || filtering::may_have_removed_copyprivate(&device, host) {
            let refiltered = rerun_function_filtering(&hlfir_job, options)?;
            if is_regenerated
                || has_removed_reference
                || !filtering::list_copy_functions(&refiltered).is_empty()
            {
                (device, is_regenerated) = (refiltered, true);
            }
        }
    }
    if has_extended_reals {
        extended_reals::retarget_module_to_nvptx(&mut device, job, temp_dir)?;
    }

    if let (Some(host_run), Some(original)) = (host_run, &host) {
        let mut context = Context::new(&host_run.job, original);
        apply_workarounds(&mut device, Stage::Device, Some(&context), options)?;
        context.device = Some(&device);
        let mut host = original.clone();
        apply_workarounds(&mut host, Stage::Host, Some(&context), options)?;
        // Without `-g` the names are not worth another run.
        let is_debug_option = |argument: &OsString| {
            argument
                .as_encoded_bytes()
                .starts_with(b"-debug-info-kind=")
        };
        if host.is_changed || host_run.job.iter().any(is_debug_option) {
            name_implicit_mappings(&mut host);
        }
        if host.is_changed {
            let status = compile_hlfir(&host, &host_run.job, options, temp_dir)?;
            if !status.success() {
                return Ok(status);
            }
        }
    }
    // The host's job has printed the warnings about the source.
    match device.is_changed || is_regenerated {
        true => compile_hlfir(&device, job, options, temp_dir),
        false => report_diagnostics(&first_run, options),
    }
}
