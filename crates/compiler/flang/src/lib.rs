//! Drives flang, whose own driver cannot keep device code as bitcode.
//!
//! The driver still reads the arguments and plans the jobs (`-###`). We run those jobs with two
//! changes: the device job stops at bitcode, and that bitcode replaces the output of `ptxas`.

mod data_sharing;
mod extended_reals;
mod frontend;
mod hlfir;
mod job;
mod mapping_names;
mod mlir;
mod options;
mod parse_tree;
mod passes;
mod workarounds;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result};
use warpomp_process::{
    TempDir, build_command, capture_output, quote_for_shell, run_checked, run_unchecked,
};
use warpomp_toolchain::magic;

use crate::job::Job;
pub use crate::options::Options;
pub use crate::workarounds::list_names as list_workarounds;

/// The version banner that `-###` prints before the jobs.
const BANNER_LINES: [&str; 7] = [
    "flang version ",
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
    "Build config: ",
    "Configuration file: ",
    " (in-process)",
];

/// Runs the jobs that the command `flang` plans, up to the first that fails.
pub fn run_jobs(flang: &Command, options: &Options) -> Result<ExitStatus> {
    let temp_dir = TempDir::new()?;
    let mut dry_run_command = Command::new(flang.get_program());
    dry_run_command.arg("-###").args(flang.get_args());
    let job_listing = capture_output(dry_run_command.env("TMPDIR", temp_dir.path()))?;

    let is_dry_run = flang.get_args().any(|argument| argument == "-###");
    let verbose = is_dry_run || flang.get_args().any(|argument| argument == "-v");
    io::stdout().write_all(&job_listing.stdout)?;
    let mut host_runs = Vec::new();
    let mut status = job_listing.status;
    for mut job in parse_jobs(&job_listing.stderr, verbose)? {
        if !status.success() {
            break;
        }
        let is_assembler = Path::new(&job[0]).ends_with("ptxas");
        let is_for_device = job
            .iter()
            .any(|argument| argument == "-fopenmp-is-target-device");
        if is_for_device {
            adapt_device_job(&mut job, options);
        }
        if job.get(1).is_some_and(|argument| argument == "-cc1as") {
            // Under -save-temps the driver plans this for flang, but only clang has it.
            job[0] = options.llvm.find_tool("clang")?.into();
        }
        if verbose && !is_assembler {
            print_job(&job)?;
        }
        match (is_dry_run, is_assembler) {
            (true, _) => {}
            (false, true) => forward_bitcode(&job, options)?,
            (false, false) if is_for_device => {
                status = frontend::run_for_device(&job, &host_runs, options)?
            }
            (false, false) if job.iter().any(|argument| argument == "-fc1") => {
                if options.uses_link_step {
                    (options.prepare_host_job)(&job)?;
                }
                status = frontend::run_for_host(job, &mut host_runs, options)?
            }
            (false, false) => status = run_unchecked(&mut build_command(&job))?,
        }
    }
    Ok(status)
}

/// The jobs in the output of `-###`. The driver's diagnostics are forwarded to standard error.
fn parse_jobs(job_listing: &[u8], verbose: bool) -> Result<Vec<Job>> {
    let mut jobs = Vec::new();
    for line in job_listing.split_inclusive(|&byte| byte == b'\n') {
        let text = String::from_utf8_lossy(line);
        if line.starts_with(b" \"") {
            let arguments = shlex::bytes::split(line)
                .context("cannot parse a job in the output of `flang -###`")?;
            jobs.push(arguments.into_iter().map(OsString::from_vec).collect());
        } else if verbose || !BANNER_LINES.iter().any(|part| text.contains(part)) {
            io::stderr().write_all(line)?;
        }
    }
    Ok(jobs)
}

/// Prints a job, and the host linker's part of it once more. CMake learns Fortran's libraries from
/// that line: in the one that clang-linker-wrapper prints, it cannot read `-l NAME`.
fn print_job(job: &[OsString]) -> Result<()> {
    eprintln!(" {}", quote_for_shell(job)?.display());
    for (position, argument) in job.iter().enumerate() {
        if let Some(linker) = argument.as_bytes().strip_prefix(b"--linker-path=") {
            let (linker, arguments) = (OsStr::from_bytes(linker), &job[position + 1..]);
            eprintln!(
                " {} {}",
                linker.display(),
                quote_for_shell(arguments)?.display()
            );
        }
    }
    Ok(())
}

/// Makes a device job stop at bitcode that is suitable for the link mode.
fn adapt_device_job(job: &mut Job, options: &Options) {
    let has_option = |job: &Job, prefix: &str| {
        job.iter()
            .any(|argument| argument.as_bytes().starts_with(prefix.as_bytes()))
    };
    let is_optimised = has_option(job, "-O") && !has_option(job, "-O0");
    // With more debug information than line directives, ptxas does not optimise. clang reduces
    // it itself; flang stops at line tables, so `forward_bitcode` edits the IR as text.
    let reduces_debug_info = is_optimised && has_option(job, "-debug-info-kind=");
    for argument in job.iter_mut() {
        let text = argument.as_bytes();
        if text == b"-S" {
            *argument = if reduces_debug_info {
                "-emit-llvm"
            } else {
                "-emit-llvm-bc"
            }
            .into();
        } else if text.starts_with(b"+ptx") {
            // The driver takes no --cuda-path, and may have found another toolkit or none.
            *argument = options.ptx_feature.into();
        } else if reduces_debug_info && text.starts_with(b"-debug-info-kind=") {
            *argument = "-debug-info-kind=line-tables-only".into();
        }
    }

    let mut flags = vec!["-flto=full"];
    // flang 23's driver has this flag so that it looks for no toolkit, and then names no PTX version.
    if has_option(job, "-nogpulib") {
        job.retain(|argument| argument != "-nogpulib");
        flags.extend(["-target-feature", options.ptx_feature]);
    }
    if options.uses_link_step {
        // No LLVM pass runs yet. flang leaves descriptors uninitialised in the callbacks of array
        // reductions, and a pass would fold them away before the link step can fix them up.
        flags.extend(["-mllvm", "-opt-bisect-limit=0"]);
        flags.extend(["-mllvm", "-opt-bisect-verbose=false"]);
        // Unoptimised, `sum`, `matmul` and the like call flang's library, which is for hosts only.
        flags.extend((!has_option(job, "-O3")).then_some("-O2"));
        // flang cannot call a library for complex arithmetic on this target.
        flags.extend(["-mllvm", "-force-mlir-complex"]);
        flags.extend((!has_option(job, "-complex-range=")).then_some("-complex-range=improved"));
    }
    job.extend(flags.into_iter().map(OsString::from));
}

/// Replaces the job `ptxas .. --output-file OUTPUT INPUT ..`: writes INPUT to OUTPUT as bitcode.
fn forward_bitcode(job: &[OsString], options: &Options) -> Result<()> {
    let files = job
        .windows(3)
        .find(|arguments| arguments[0] == OsStr::new("--output-file"));
    let files = files.context("flang's ptxas job has no `--output-file OUTPUT INPUT`")?;
    let (output, input) = (&files[1], &files[2]);
    if magic::is_bitcode(input.as_ref())? {
        return Ok(fs::rename(input, output)?);
    }
    let ir = fs::read_to_string(input)?;
    fs::write(
        input,
        ir.replace(
            "emissionKind: LineTablesOnly",
            "emissionKind: DebugDirectivesOnly",
        ),
    )?;
    run_checked(
        Command::new(options.llvm.find_tool("llvm-as")?)
            .arg(input)
            .arg("-o")
            .arg(output),
    )
}
