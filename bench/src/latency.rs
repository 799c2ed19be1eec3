//! Build and start-up latency: the CPU time to compile, start and inspect programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use warpomp_process::capture_stdout;
use warpomp_table::Table;
use warpomp_testkit::{
    TempDir, create_command, create_command_with_timeout, create_temp_dir, get_repository_root,
};
use warpomp_toolchain::find_baseline_runtime;

use crate::build::{Builder, OPT_LEVEL_FLAG};
use crate::cases::Variant;
use crate::format::{format_or_dash, format_significant};
use crate::generated::{generate_loop_kernels, generate_mixed_kernels};
use crate::options::Options;
use crate::report::Section;

const REPEAT_COUNT: usize = 5;
const MEDIUM_KERNEL_COUNT: usize = 20;
const LARGE_KERNEL_COUNT: usize = 200;
/// Far above the tests' default, which a build of 1,000 kernels can exceed.
const BUILD_TIMEOUT: &str = "3h";

/// Times small builds, `warpomp run` and `warpomp inspect`.
pub fn measure_latency(builder: &Builder) -> Result<Section> {
    let dir = BuildDir::create(builder)?;
    let generate = |count| dir.write_source(count, &generate_loop_kernels(count));
    let (small, medium, large) = (
        generate(1)?,
        generate(MEDIUM_KERNEL_COUNT)?,
        generate(LARGE_KERNEL_COUNT)?,
    );
    let jacobi = get_repository_root().join("examples/jacobi/jacobi.c");
    let create_builds = |source, level| {
        vec![
            dir.create_warpomp_build(source, level),
            dir.create_clang_build(source, level),
        ]
    };
    let create_subcommand = |subcommand, options: &[&str], source| {
        let mut command = builder.warpomp.create_command(subcommand);
        command.args(options).arg(dir.get_program_path(source));
        vec![command]
    };

    let operations = [
        (
            "Build one kernel".into(),
            REPEAT_COUNT,
            create_builds(&small, OPT_LEVEL_FLAG),
        ),
        (
            "Build the Jacobi example".into(),
            REPEAT_COUNT,
            create_builds(&jacobi, OPT_LEVEL_FLAG),
        ),
        (
            "Build it at `-O0`".into(),
            REPEAT_COUNT,
            create_builds(&jacobi, "-O0"),
        ),
        (
            format!("Build {MEDIUM_KERNEL_COUNT} kernels"),
            1,
            create_builds(&medium, OPT_LEVEL_FLAG),
        ),
        // Stock LTO takes minutes for these.
        (
            format!("Build {LARGE_KERNEL_COUNT} kernels"),
            1,
            vec![dir.create_warpomp_build(&large, OPT_LEVEL_FLAG)],
        ),
        (
            "`warpomp run --sim` on one tiny kernel".into(),
            REPEAT_COUNT,
            create_subcommand("run", &["--sim"], &small),
        ),
        (
            format!("`warpomp inspect` on {LARGE_KERNEL_COUNT} kernels"),
            REPEAT_COUNT,
            create_subcommand("inspect", &[], &large),
        ),
    ];
    let mut rows = Vec::new();
    for (operation, repeat_count, mut commands) in operations {
        let times = measure_median_milliseconds(&mut commands, repeat_count)?;
        let format_time =
            |index: usize| format_or_dash(times.get(index).copied().map(format_significant));
        rows.push(vec![operation, format_time(0), format_time(1)]);
    }
    Ok(render_section("latency", rows))
}

/// Times one build of a program with each of `kernel_counts`, by warpomp and by plain clang as far
/// as `options` selects them. Fails unless warpomp's program gives correct results.
pub fn measure_build_scaling(
    builder: &Builder,
    kernel_counts: &[usize],
    options: &Options,
) -> Result<Section> {
    let dir = BuildDir::create(builder)?;
    let mut rows = Vec::new();
    for &kernel_count in kernel_counts {
        let source = dir.write_source(kernel_count, &generate_mixed_kernels(kernel_count))?;
        let (mut warpomp_time, mut clang_time) = (None, None);
        if options.variants.contains(&Variant::Ours) {
            eprintln!("building {kernel_count} kernels with warpomp");
            let time =
                measure_milliseconds(&mut dir.create_warpomp_build(&source, OPT_LEVEL_FLAG))?;
            warpomp_time = Some(format_significant(time));
            let mut run = builder.warpomp.create_command("run");
            capture_stdout(run.arg("--sim").arg(dir.get_program_path(&source)))
                .with_context(|| format!("the program of {kernel_count} kernels fails"))?;
        }
        if options.variants.contains(&Variant::Llvm22) {
            eprintln!("building {kernel_count} kernels with plain clang");
            let clang = dir.create_clang_build(&source, OPT_LEVEL_FLAG);
            clang_time = Some(measure_with_cpu_limit(&clang, options.clang_cpu_limit)?);
        }
        let operation = format!("Build {kernel_count} mixed kernels");
        rows.push(vec![
            operation,
            format_or_dash(warpomp_time),
            format_or_dash(clang_time),
        ]);
    }
    Ok(render_section("build-scaling", rows))
}

/// Each of `rows` has an operation, and its time with warpomp and with plain clang.
fn render_section(name: &'static str, rows: Vec<Vec<String>>) -> Section {
    let header = ["Operation", "warpomp", "Plain clang 22 with LLVM's runtime"];
    let text = format!(
        "Milliseconds of host CPU time, child processes included.\n\n{}",
        Table::new(&header, 1, rows).to_markdown()
    );
    Section { name, text }
}

/// A temporary directory for sources and programs, which also holds LLVM's runtime as an archive.
struct BuildDir<'a> {
    builder: &'a Builder<'a>,
    clang: PathBuf,
    dir: TempDir,
}

impl<'a> BuildDir<'a> {
    fn create(builder: &'a Builder) -> Result<Self> {
        let dir = create_temp_dir()?;
        capture_stdout(
            create_command(builder.llvm.find_tool("llvm-ar")?)
                .arg("rc")
                .arg(dir.path().join("libompdevice.a"))
                .arg(find_baseline_runtime(22, &builder.arch)?),
        )?;
        let clang = builder.llvm.find_tool("clang")?;
        Ok(Self {
            builder,
            clang,
            dir,
        })
    }

    fn write_source(&self, kernel_count: usize, text: &str) -> Result<PathBuf> {
        let source = self.dir.path().join(format!("kernels-{kernel_count}.c"));
        fs::write(&source, text)?;
        Ok(source)
    }

    /// The output of warpomp's build of `source`.
    fn get_program_path(&self, source: &Path) -> PathBuf {
        self.dir.path().join(source.file_stem().unwrap_or_default())
    }

    fn create_warpomp_build(&self, source: &Path, opt_level_flag: &str) -> Command {
        let mut warpomp = create_command_with_timeout(BUILD_TIMEOUT, self.builder.warpomp.path());
        warpomp.args(["cc", opt_level_flag]);
        self.add_build_arguments(warpomp, source, &self.get_program_path(source))
    }

    fn create_clang_build(&self, source: &Path, opt_level_flag: &str) -> Command {
        let mut clang = create_command_with_timeout(BUILD_TIMEOUT, &self.clang);
        clang.args([
            "-fopenmp",
            "-foffload-lto",
            "-Xoffload-linker",
            "-L.",
            opt_level_flag,
        ]);
        clang.arg(format!("--cuda-path={}", self.builder.cuda.root.display()));
        self.add_build_arguments(clang, source, Path::new("stock"))
    }

    fn add_build_arguments(&self, mut compiler: Command, source: &Path, output: &Path) -> Command {
        compiler.current_dir(self.dir.path());
        compiler.arg(format!("--offload-arch={}", self.builder.arch));
        compiler.arg(source).args(["-lm", "-o"]).arg(output);
        compiler
    }
}

/// Interleaves the runs of `commands`, so that a change in load affects all of them equally.
fn measure_median_milliseconds(commands: &mut [Command], repeat_count: usize) -> Result<Vec<f64>> {
    let mut samples = vec![Vec::new(); commands.len()];
    for _ in 0..repeat_count {
        for (command, times) in commands.iter_mut().zip(&mut samples) {
            times.push(measure_milliseconds(command)?);
        }
    }
    let select_median = |times: &mut Vec<f64>| {
        *times
            .select_nth_unstable_by(repeat_count / 2, f64::total_cmp)
            .1
    };
    Ok(samples.iter_mut().map(select_median).collect())
}

/// The milliseconds that `command` takes, or `> MILLISECONDS` if one of its processes is killed
/// after `limit_seconds` of CPU time.
fn measure_with_cpu_limit(command: &Command, limit_seconds: u32) -> Result<String> {
    let mut limited = Command::new("prlimit");
    limited.arg(format!("--cpu={limit_seconds}"));
    limited.arg(command.get_program()).args(command.get_args());
    limited.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
    let start = get_child_milliseconds()?;
    let result = capture_stdout(&mut limited);
    let time = get_child_milliseconds()? - start;
    match result {
        Ok(_) => Ok(format_significant(time)),
        // The kernel enforces the limit by clock ticks, so the measured time can be slightly less.
        Err(_) if time >= 900.0 * f64::from(limit_seconds) => {
            Ok(format!("> {}", format_significant(time)))
        }
        Err(error) => Err(error),
    }
}

fn measure_milliseconds(command: &mut Command) -> Result<f64> {
    let start = get_child_milliseconds()?;
    capture_stdout(command)?;
    Ok(get_child_milliseconds()? - start)
}

/// The CPU time of all terminated descendants. Unlike wall-clock time, it changes little with the
/// machine's load.
fn get_child_milliseconds() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1000.0)
}
