//! How fast the simulator runs whole programs, with the same program as host OpenMP beside it.
//!
//! Arguments that do not start with `-` choose kernels. `WARPOMP_CFLAGS` replaces `-O2`.

use anyhow::{Context, Result, ensure};
use std::path::Path;
use warpomp_testkit::{CommandOutput, Warpomp, create_command, create_temp_dir, run_command};

/// Each kernel of `speed.c`, with its default size. It is also run at ten times that.
const KERNELS: [(&str, u32); 5] = [
    ("polynomial", 200_000),
    ("stencil", 1_000_000),
    ("reduction", 1_000_000),
    ("collatz", 100_000),
    ("teams", 409_600),
];
const REPEATS: usize = 3;

/// What the program printed.
struct Run {
    checksum: f64,
    cpu_seconds: f64,
    wall_seconds: f64,
    peak_mib: f64,
}

/// The run that took the least CPU time.
fn run_best_of(run: impl Fn() -> Result<CommandOutput>) -> Result<Run> {
    let mut runs = Vec::new();
    for _ in 0..REPEATS {
        let outcome = run()?.require_success()?;
        let fields = outcome
            .stdout
            .split_whitespace()
            .map(str::parse)
            .collect::<Result<Vec<f64>, _>>()?;
        let [checksum, cpu_seconds, wall_seconds, peak_kib] = fields[..] else {
            anyhow::bail!("{outcome}")
        };
        runs.push(Run {
            checksum,
            cpu_seconds,
            wall_seconds,
            peak_mib: peak_kib / 1024.0,
        });
    }
    runs.into_iter()
        .min_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds))
        .context("no runs")
}

fn main() -> Result<()> {
    let selected_kernels: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let flags = std::env::var("WARPOMP_CFLAGS").unwrap_or("-O2".into());
    let (warpomp, dir) = (Warpomp::locate()?, create_temp_dir()?);
    let program = dir.path().join("speed");
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/speed.c");
    warpomp.compile(
        &[source],
        &flags.split_whitespace().collect::<Vec<_>>(),
        &program,
    )?;

    println!(
        "| Kernel | Elements | M lane-instructions | M per CPU second | CPU ms | Wall ms | Peak MiB | `--check` CPU | `--check` peak MiB | Host OpenMP CPU ms |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    for (kernel, default_size) in KERNELS.into_iter().filter(|(kernel, _)| {
        selected_kernels.is_empty() || selected_kernels.iter().any(|name| name == kernel)
    }) {
        for size in [default_size, default_size * 10] {
            let arguments = [kernel, &size.to_string()];
            let (_, launches) = warpomp.run_with_stats(&[], &program, &arguments)?;
            let millions = launches
                .iter()
                .map(|launch| launch.lane_instructions)
                .sum::<u64>() as f64
                / 1e6;
            let plain = run_best_of(|| warpomp.run(&["--sim"], &program, &arguments))?;
            let checked = run_best_of(|| warpomp.run(&["--sim", "--check"], &program, &arguments))?;
            let host = run_best_of(|| {
                run_command(
                    create_command(&program)
                        .args(arguments)
                        .env("OMP_TARGET_OFFLOAD", "disabled")
                        .env("KMP_WARNINGS", "0")
                        .env("OMP_WAIT_POLICY", "passive"),
                )
            })?;
            ensure!(
                [&plain, &checked]
                    .iter()
                    .all(|run| (run.checksum - host.checksum).abs() <= host.checksum * 1e-12),
                "{kernel} gives {} and {}, and {} on the host",
                plain.checksum,
                checked.checksum,
                host.checksum
            );
            println!(
                "| {kernel} | {size} | {millions:.0} | {:.0} | {:.0} | {:.0} | {:.0} | {:.1}x | {:.0} | {:.1} |",
                millions / plain.cpu_seconds,
                plain.cpu_seconds * 1e3,
                plain.wall_seconds * 1e3,
                plain.peak_mib,
                checked.cpu_seconds / plain.cpu_seconds,
                checked.peak_mib,
                host.cpu_seconds * 1e3,
            );
        }
    }
    Ok(())
}
