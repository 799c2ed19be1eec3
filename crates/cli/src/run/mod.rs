//! `warpomp run`: starts a program with a GPU or the simulator behind `libcuda.so`.

mod format;
mod kernel_table;
mod output_file;
mod profile;
mod program;
mod rank;
mod recording;
mod redundancy;
mod stats;
mod supervise;
mod trace;

use std::env;
use std::ffi::OsString;
use std::path::{self, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use warpomp_driver::cache::{self, Entry};
use warpomp_driver::gpu::{self, Gpu};
use warpomp_process::{exec_command, propagate_exit_status};
use warpomp_protocol::{MAX_DEVICES, Settings};

use self::output_file::OutputFile;
use self::rank::Rank;
use self::recording::LogFiles;

const SIMULATOR: &[u8] = include_bytes!(env!("WARPOMP_EMBEDDED_SIMULATOR"));
const TIMER: &[u8] = include_bytes!(env!("WARPOMP_EMBEDDED_TIMER"));

#[derive(clap::Args)]
pub struct Options {
    /// Use the simulator, even if there is a GPU
    #[arg(long)]
    sim: bool,
    /// Use the GPU, and fail if there is none
    #[arg(long, conflicts_with_all = ["sim", "check", "seed", "devices", "device_memory", "call_log"])]
    gpu: bool,
    /// Also look for data races, uses of undefined values and mapping mistakes (implies --sim)
    #[arg(long)]
    check: bool,
    /// Vary how threads interleave, repeatably (implies --sim)
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Simulate this many devices [default: one for each MPI rank on this node] (implies --sim)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_DEVICES)))]
    devices: Option<u32>,
    /// Give each simulated device this much memory [default: 80 GB] (implies --sim)
    #[arg(long, value_name = "BYTES")]
    device_memory: Option<u64>,
    /// Append the name of each CUDA driver call to a file (implies --sim)
    #[arg(long, value_name = "FILE")]
    call_log: Option<PathBuf>,
    /// Write each launch and transfer as JSON. Under MPI, rank 1 writes NAME.rank1.json for
    /// NAME.json
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Write a timeline in the Chrome trace format, for Perfetto. Under MPI, as for --stats
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// End with tables of the waits, the transfers and the kernels, which are timed on a GPU and
    /// modelled on the simulator
    #[arg(long)]
    profile: bool,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run_program(options: Options) -> Result<ExitCode> {
    let mut command = program::build_command(&options.command)?;
    let gpu = select_gpu(&options)?;
    let rank = Rank::from_env();
    // Before the run, so that a wrong path does not lose its results.
    let create_output = |path: &Option<PathBuf>| {
        let file = path.as_deref().map(|path| OutputFile::create(path, rank));
        file.transpose()
    };
    let (stats, trace) = (
        create_output(&options.stats)?,
        create_output(&options.trace)?,
    );
    let logs = (stats.is_some() || trace.is_some() || options.profile)
        .then(LogFiles::create)
        .transpose()?;

    let settings = Settings {
        check: options.check,
        seed: options.seed,
        devices: options
            .devices
            .or(rank::get_local_rank_count().map(|ranks| ranks.min(MAX_DEVICES))),
        device_memory_bytes: options.device_memory,
        call_log: options.call_log.as_ref().map(path::absolute).transpose()?,
        launch_log: (logs.as_ref().map(|logs| path::absolute(&logs.launches))).transpose()?,
        host_log: (logs.as_ref().map(|logs| path::absolute(&logs.host))).transpose()?,
        times_transfers: gpu.is_some(),
    };
    settings.apply(&mut command);
    command.env("OMP_TARGET_OFFLOAD", "MANDATORY");
    install_driver(&mut command, gpu.as_ref(), logs.is_some())?;

    let rank_label = rank.map_or(String::new(), |rank| format!("rank {} ", rank.0));
    let device = gpu.as_ref().map_or("the simulator".into(), |gpu| {
        format!("the GPU ({})", gpu.name)
    });
    // One write, so that the lines of several ranks do not interleave.
    eprint!(
        "{}",
        format!("warpomp: {rank_label}running on {device}\n").as_str()
    );

    let Some(logs) = logs else {
        return Err(exec_command(&mut command));
    };
    let status = supervise::run_supervised(&mut command)?;
    let recording = logs.read(gpu.is_some())?;
    if let Some(file) = stats {
        file.write(&stats::collect_stats(&recording))?;
    }
    if let Some(file) = trace {
        file.write(&trace::build_trace(&recording))?;
    }
    if options.profile {
        anstream::eprint!("{}", profile::render_profile(&recording, &rank_label));
    }
    Ok(propagate_exit_status(status))
}

/// `None` selects the simulator.
fn select_gpu(options: &Options) -> Result<Option<Gpu>> {
    if options.sim
        || options.check
        || options.seed.is_some()
        || options.devices.is_some()
        || options.device_memory.is_some()
        || options.call_log.is_some()
    {
        Ok(None)
    } else if options.gpu {
        gpu::find_gpu().map(Some).context("--gpu needs a GPU")
    } else {
        Ok(gpu::find_gpu().ok())
    }
}

/// A directory that holds the driver under both of its names. libomptarget loads `libcuda.so`,
/// which a node without CUDA's development files lacks. Without a `gpu`, it is the simulator,
/// which is also the CUDA runtime.
pub fn unpack_driver(gpu: Option<&Gpu>, is_timed: bool) -> Result<PathBuf> {
    let mut entries = match gpu {
        None => vec![
            ("libcuda.so.1", Entry::File(SIMULATOR)),
            ("libcudart.so.12", Entry::Link("libcuda.so.1".into())),
            ("libcudart.so.13", Entry::Link("libcuda.so.1".into())),
        ],
        Some(gpu) if is_timed => vec![
            ("libcuda.so.1", Entry::File(TIMER)),
            ("libwarpomp-driver.so", Entry::Link(gpu.driver.clone())),
        ],
        Some(gpu) => vec![("libcuda.so.1", Entry::Link(gpu.driver.clone()))],
    };
    entries.push(("libcuda.so", Entry::Link("libcuda.so.1".into())));
    cache::unpack_entries("driver", &entries)
}

/// Puts the driver first on the library path.
fn install_driver(command: &mut Command, gpu: Option<&Gpu>, is_timed: bool) -> Result<()> {
    let dir = unpack_driver(gpu, is_timed)?;
    let inherited = warpomp_toolchain::get_env_path("LD_LIBRARY_PATH");
    let dirs = [dir.clone()]
        .into_iter()
        .chain(inherited.iter().flat_map(env::split_paths));
    let path = env::join_paths(dirs).with_context(|| {
        format!(
            "{} cannot be on LD_LIBRARY_PATH: set XDG_CACHE_HOME",
            dir.display()
        )
    })?;
    command.env("LD_LIBRARY_PATH", path);
    Ok(())
}
