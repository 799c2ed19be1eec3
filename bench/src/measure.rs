//! Running programs: timed on a GPU, or counted and modelled on the simulator.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use warpomp_process::join_argument;
use warpomp_protocol::launch_log::Stats;
use warpomp_testkit::{Warpomp, create_command_with_timeout, create_temp_dir, run_command};

use crate::cases::Size;
use crate::digest;
use crate::region::{Counts, Region};

/// Runs of the region that each process makes on a GPU before, and while, it is timed.
const WARM_UP_RUN_COUNT: usize = 10;
const TIMED_RUN_COUNT: usize = 20;
/// LLVM's runtimes allocate for each thread, and could run out of the default 8 MiB. All variants
/// get this.
const HEAP_BYTES: usize = 1 << 30;

/// Why a variant has no result, with the command's output.
#[derive(Clone, Debug, Serialize)]
pub enum Failure {
    NoBuild(String),
    WrongAnswer(String),
    /// It trapped, hung, triggered a diagnostic or launched nothing.
    NoAnswer(String),
}

impl Failure {
    pub fn label(&self) -> &'static str {
        match self {
            Self::NoBuild(_) => "no build",
            Self::WrongAnswer(_) => "wrong",
            Self::NoAnswer(_) => "fails",
        }
    }

    pub fn details(&self) -> &str {
        let (Self::NoBuild(text) | Self::WrongAnswer(text) | Self::NoAnswer(text)) = self;
        text
    }
}

pub type Measurement = Result<Region, Failure>;

enum Device {
    Gpu {
        name: String,
    },
    Simulator {
        /// Of the simulator's library, the only other input of a program's results.
        digest: u64,
        cache: PathBuf,
    },
}

pub struct Runner<'a> {
    warpomp: &'a Warpomp,
    device: Device,
    /// Whether results cached from another build of the simulator are reused.
    accept_stale: bool,
}

impl<'a> Runner<'a> {
    /// Uses the GPU if there is one, unless `simulate`.
    pub fn new(
        warpomp: &'a Warpomp,
        simulate: bool,
        cache: PathBuf,
        accept_stale: bool,
    ) -> Result<Self> {
        let mut probe = warpomp.create_command("run");
        probe
            .args(simulate.then_some("--sim"))
            .args(["sh", "-c", "printenv LD_LIBRARY_PATH"]);
        let probe = run_command(&mut probe)?.require_success()?;
        let gpu = probe.stderr.lines().find_map(|line| {
            line.strip_prefix("warpomp: running on the GPU (")?
                .strip_suffix(')')
        });
        let device = if let Some(name) = gpu {
            Device::Gpu { name: name.into() }
        } else {
            let library = std::env::split_paths(probe.stdout.trim_end())
                .map(|dir| dir.join("libcuda.so.1"))
                .find(|library| library.exists())
                .context("`warpomp run --sim` provides no libcuda.so.1")?;
            fs::create_dir_all(&cache)?;
            Device::Simulator {
                digest: digest::hash_file(&library)?,
                cache,
            }
        };
        Ok(Self {
            warpomp,
            device,
            accept_stale,
        })
    }

    /// The GPU's name, unless this is the simulator.
    pub fn get_gpu_name(&self) -> Option<String> {
        match &self.device {
            Device::Gpu { name } => Some(name.clone()),
            Device::Simulator { .. } => None,
        }
    }

    /// One measurement for each of `programs`, which are variants of one kernel.
    pub fn measure_variants(&self, programs: &[&Path], size: Size) -> Result<Vec<Measurement>> {
        match &self.device {
            Device::Gpu { .. } => self.time_interleaved(programs, size),
            Device::Simulator { digest, cache } => programs
                .iter()
                .map(|program| self.simulate(program, size, *digest, cache))
                .collect(),
        }
    }

    /// Runs the variants in order and then in reverse, so that a drifting clock favours none.
    fn time_interleaved(&self, programs: &[&Path], size: Size) -> Result<Vec<Measurement>> {
        let mut samples = vec![Ok(Vec::new()); programs.len()];
        for index in (0..programs.len()).chain((0..programs.len()).rev()) {
            let Ok(timed) = &mut samples[index] else {
                continue;
            };
            match self.run_program(
                programs[index],
                size,
                WARM_UP_RUN_COUNT + TIMED_RUN_COUNT,
                &[],
            )? {
                Ok(runs) => timed.extend(
                    runs.iter()
                        .skip(WARM_UP_RUN_COUNT)
                        .map(|run| run.nanoseconds),
                ),
                Err(failure) => samples[index] = Err(failure),
            }
        }
        Ok(samples
            .into_iter()
            .map(|timed| timed.map(select_median))
            .collect())
    }

    /// The model is deterministic, so one run is enough and its results can be cached.
    fn simulate(
        &self,
        program: &Path,
        size: Size,
        simulator_digest: u64,
        cache: &Path,
    ) -> Result<Measurement> {
        let entry = cache.join(format!(
            "{:016x}.json",
            digest::hash_value((digest::hash_file(program)?, size))
        ));
        let cached = fs::read(&entry)
            .ok()
            .and_then(|json| serde_json::from_slice::<(u64, Region)>(&json).ok());
        if let Some((_, region)) = cached
            .filter(|(cached_digest, _)| *cached_digest == simulator_digest || self.accept_stale)
        {
            return Ok(Ok(region));
        }
        let measurement = self.count_region(program, size)?;
        if let Ok(region) = &measurement {
            fs::write(entry, serde_json::to_vec(&(simulator_digest, region))?)?;
        }
        Ok(measurement)
    }

    fn count_region(&self, program: &Path, size: Size) -> Result<Measurement> {
        let dir = create_temp_dir()?;
        let (stats, call_log) = (dir.path().join("stats.json"), dir.path().join("calls.txt"));
        let options = [
            join_argument("--stats=", &stats),
            join_argument("--call-log=", &call_log),
        ];
        // The first run also loads the module and fills pools. Only the small size reports its calls.
        let run_count = if size == Size::Small { 2 } else { 1 };
        let runs = match self.run_program(program, size, run_count, &options)? {
            Ok(runs) => runs,
            Err(failure) => return Ok(Err(failure)),
        };
        let Stats { launches, .. } = serde_json::from_slice(&fs::read(stats)?)?;
        // A program that never calls the driver leaves no log.
        let call_log = fs::read_to_string(call_log).unwrap_or_default();
        let counts = Counts::from_logs(&call_log, &launches, runs[run_count - 1].copied_bytes);
        Ok(counts
            .map(Region::Simulated)
            .ok_or_else(|| Failure::NoAnswer(format!("{} launched nothing", program.display()))))
    }

    /// Runs one process, which must report `run_count` runs and a correct result.
    fn run_program(
        &self,
        program: &Path,
        size: Size,
        run_count: usize,
        options: &[OsString],
    ) -> Result<Result<Vec<Run>, Failure>> {
        let (device, timeout) = match self.device {
            Device::Gpu { .. } => ("--gpu", "30s"),
            Device::Simulator { .. } => ("--sim", "900s"),
        };
        let mut command = create_command_with_timeout(timeout, self.warpomp.path());
        command.args(["run", device]).args(options);
        command
            .arg(program)
            .args([size.name(), &run_count.to_string()]);
        let output = run_command(command.env("LIBOMPTARGET_HEAP_SIZE", HEAP_BYTES.to_string()))?;

        let result_line = output.stdout.lines().rfind(|line| line.ends_with(" wrong"));
        let is_correct = result_line.is_some_and(|line| line.ends_with(": 0 wrong"));
        if result_line.is_some() && !is_correct {
            return Ok(Err(Failure::WrongAnswer(output.to_string())));
        }
        let runs: Vec<Run> = output.stdout.lines().filter_map(Run::parse).collect();
        if !is_correct || !output.status.success() || runs.len() != run_count {
            return Ok(Err(Failure::NoAnswer(output.to_string())));
        }
        Ok(Ok(runs))
    }
}

/// What `region.h` prints for one run of the region.
struct Run {
    nanoseconds: u64,
    copied_bytes: u64,
}

impl Run {
    fn parse(line: &str) -> Option<Self> {
        let (nanoseconds, copied_bytes) = line.strip_prefix("region: ")?.split_once(' ')?;
        Some(Self {
            nanoseconds: nanoseconds.parse().ok()?,
            copied_bytes: copied_bytes.parse().ok()?,
        })
    }
}

fn select_median(mut samples: Vec<u64>) -> Region {
    samples.sort_unstable();
    Region::Timed {
        nanoseconds: samples[samples.len() / 2],
    }
}
