//! The host CPU time of a region under each host runtime, over a driver that does nothing.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result};
use warpomp_process::{capture_stdout, join_argument};
use warpomp_table::Table;
use warpomp_testkit::{Warpomp, create_command, create_temp_dir, get_repository_root};
use warpomp_toolchain::{DEFAULT_LLVM, Llvm};

use crate::build::OPT_LEVEL_FLAG;
use crate::format::format_significant;
use crate::report::Section;

/// The goal: warpomp's time as a fraction of libomptarget's.
const MAX_RATIO: f64 = 0.25;

pub fn measure_host_overhead(warpomp: &Warpomp) -> Result<Section> {
    let dir = create_temp_dir()?;
    build_null_driver(warpomp, dir.path())?;
    let warpomp_times = measure_regions(warpomp, "warpomp", dir.path())?;
    let llvm_times = measure_regions(warpomp, "llvm", dir.path())?;
    let format_row = |((name, warpomp_time), (_, llvm_time))| {
        let ratio: f64 = warpomp_time / llvm_time;
        let status = if ratio <= MAX_RATIO {
            "met"
        } else {
            "**missed**"
        };
        vec![
            name,
            format_significant(warpomp_time),
            format_significant(llvm_time),
            format!("{ratio:.2}"),
            status.into(),
        ]
    };
    let rows = warpomp_times.into_iter().zip(llvm_times).map(format_row);
    let goal = format!("At most {MAX_RATIO}");
    let header = ["Region", "warpomp", "libomptarget 22", "Ratio", &goal];
    Ok(Section {
        name: "host-overhead",
        text: format!(
            "Nanoseconds of host CPU time per region.\n\n{}",
            Table::new(&header, 1, rows).to_markdown()
        ),
    })
}

/// Creates the driver in `dir`, under the name that each host runtime opens.
fn build_null_driver(warpomp: &Warpomp, dir: &Path) -> Result<()> {
    let mut run = warpomp.create_command("run");
    let simulator_dir =
        capture_stdout(run.args(["--sim", "sh", "-c", r#"printf %s "${LD_LIBRARY_PATH%%:*}""#]))?;
    fs::copy(
        Path::new(&simulator_dir).join("libcuda.so.1"),
        dir.join("libsimulator.so"),
    )?;
    capture_stdout(
        create_command(Llvm::find(DEFAULT_LLVM)?.find_tool("clang")?)
            .arg(get_repository_root().join("bench/host/null_driver.c"))
            .args([
                "-O2",
                "-shared",
                "-fPIC",
                "-Wl,--no-as-needed",
                "-lsimulator",
            ])
            .arg(join_argument("-L", dir))
            .arg("-o")
            .arg(dir.join("libcuda.so.1")),
    )?;
    Ok(symlink("libcuda.so.1", dir.join("libcuda.so"))?)
}

/// Each region's name and nanoseconds.
fn measure_regions(
    warpomp: &Warpomp,
    host_runtime: &str,
    dir: &Path,
) -> Result<Vec<(String, f64)>> {
    let source = get_repository_root().join("bench/host/regions.c");
    let program = dir.join(host_runtime);
    warpomp.compile(
        &[source],
        &["--host-runtime", host_runtime, OPT_LEVEL_FLAG],
        &program,
    )?;
    let output = capture_stdout(
        create_command(program)
            .env("LD_LIBRARY_PATH", dir)
            .env("OMP_TARGET_OFFLOAD", "MANDATORY"),
    )?;
    let parse_line = |line: &str| {
        let (time, name) = line
            .split_once(' ')
            .context("expected `NANOSECONDS NAME`")?;
        Ok((name.to_owned(), time.parse()?))
    };
    output.lines().map(parse_line).collect()
}
