//! Measures the cost model's constants.
//!
//! On a GPU it prints each probe's cycles beside what the table of constants says. On the simulator
//! the same probes are a test: the model must reproduce its table.
//!
//! Each probe runs at two lengths, and the difference cancels everything but its repeated part.

mod probes;

use std::{env, fs};

use anstyle::Style;
use anyhow::{Context, Result, ensure};
use cudarc::driver::result::memset_d8_sync;
use cudarc::driver::sys::cuMemsetD32_v2;
use warpomp_harness::{Gpu, export_as};
use warpomp_protocol::{LaunchRecord, Stats};
use warpomp_table::Table;
use warpomp_testkit::{Warpomp, create_command, create_temp_dir, run_command};
use warpomp_toolchain::{Cuda, DEFAULT_LLVM};

use probes::{Probe, Work};

const CHILD_FLAG: &str = "--launch-probes";
/// Several times an H100's L2, so that filling it evicts what the last probe left there.
const FLUSH_BYTES: usize = 512 << 20;
/// The loop around a probe, and the first touch of its memory, are not quite hidden.
const TOLERANCE: f64 = 0.15;

fn main() -> Result<()> {
    if env::args().any(|argument| argument == CHILD_FLAG) {
        return launch_probes();
    }
    if export_as("calibrate")?.is_some() {
        return assemble_probes();
    }
    let dir = create_temp_dir()?;
    let file = dir.path().join("stats.json");
    let mut run = Warpomp::locate()?.create_command("run");
    run_command(
        run.arg("--stats")
            .arg(&file)
            .arg(env::current_exe()?)
            .arg(CHILD_FLAG),
    )?
    .require_success()?;
    let stats: Stats = serde_json::from_slice(&fs::read(file)?)?;
    report_probes(&stats.launches)
}

/// The simulator may accept PTX that a GPU's driver would not, so ask NVIDIA's assembler too.
fn assemble_probes() -> Result<()> {
    let (ptxas, dir) = (
        Cuda::find(None, DEFAULT_LLVM)?.find_tool("ptxas")?,
        create_temp_dir()?,
    );
    let (ptx, cubin) = (dir.path().join("probe.ptx"), dir.path().join("probe.cubin"));
    probes::list_probes(false).iter().try_for_each(|probe| {
        fs::write(&ptx, probe.emit_ptx())?;
        let outcome = run_command(
            create_command(&ptxas)
                .arg("-arch=sm_90")
                .arg(&ptx)
                .arg("-o")
                .arg(&cubin),
        )?;
        outcome.require_success().map(drop).context(probe.name)
    })
}

/// For each probe: a launch to warm up, a short one and a long one.
fn launch_probes() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let simulated = gpu.is_simulated()?;
    let flush = gpu.allocate_zeroed(if simulated { 1 } else { FLUSH_BYTES / 4 })?;
    for probe in probes::list_probes(simulated) {
        let module = gpu.load(probe.emit_ptx().as_bytes()).context(probe.name)?;
        let iterations = probe.iterations(simulated);
        let words = probe.get_memory_bytes(2 * iterations) / 4;
        let memory = gpu.allocate_zeroed(words)?;
        for iterations in [1, iterations, 2 * iterations] {
            // SAFETY: both ranges are those of live buffers.
            unsafe {
                cuMemsetD32_v2(memory.address(), probe.stride, words).result()?;
                memset_d8_sync(flush.address(), 0, if simulated { 0 } else { FLUSH_BYTES })?;
            }
            let blocks = if probe.work == Work::Blocks {
                iterations
            } else {
                probe.blocks
            };
            gpu.run(
                &module,
                "probe",
                (blocks, probe.threads),
                &[memory.address(), iterations.into()],
            )?;
        }
    }
    Ok(())
}

fn report_probes(launches: &[LaunchRecord]) -> Result<()> {
    let simulated = launches.first().context("no probe ran")?.modelled.is_some();
    let probes = probes::list_probes(simulated);
    ensure!(
        launches.len() == 3 * probes.len(),
        "some launches were not recorded"
    );
    let cost = |launch: &LaunchRecord| {
        let cycles = launch.modelled.as_ref().map(|model| model.modelled_cycles);
        launch.nanoseconds.or(cycles).unwrap_or(0) as f64
    };

    let column = if simulated { "modelled" } else { "measured" };
    let mut rows = Vec::new();
    // On a GPU the first probe is the clock, which turns the others' nanoseconds into cycles.
    let mut cycles_per_unit = 1.0;
    let mut out_of_tolerance = Vec::new();
    for (probe, [_, short, long]) in probes.iter().zip(launches.as_chunks().0) {
        let repeats = f64::from(probe.iterations(simulated) * probe.copies.max(1));
        let each = cycles_per_unit * (cost(long) - cost(short)) / repeats;
        let value = match probe.work {
            Work::Operations(count) => each / f64::from(count),
            Work::Blocks => each,
            Work::Bytes(count) => f64::from(count) / each,
            Work::EmptyLaunch => cycles_per_unit * cost(short),
            Work::Cycles(count) => {
                cycles_per_unit = f64::from(count) / each;
                cycles_per_unit * 1000.0
            }
        };
        let Probe { name, expected, .. } = *probe;
        rows.push(vec![
            name.to_string(),
            expected.to_string(),
            format!("{value:.1}"),
        ]);
        if (value / expected as f64 - 1.0).abs() > TOLERANCE {
            out_of_tolerance.push(name);
        }
    }
    print!(
        "{}",
        Table::new(&["probe", "table", column], 1, rows).to_text(Style::new())
    );
    ensure!(
        !simulated || out_of_tolerance.is_empty(),
        "the model departs from its table in {out_of_tolerance:?}"
    );
    Ok(())
}
