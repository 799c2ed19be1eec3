//! The launch log: a file with one JSON record for each kernel launch.
//!
//! Each launch appends one line as it ends. So the file survives a crash, and any number of
//! threads and processes can share it.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// The launches in the document that `warpomp run --stats` writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stats {
    /// In launch order.
    pub launches: Vec<LaunchRecord>,
}

/// One kernel launch that ran to its end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchRecord {
    /// The kernel's symbol.
    pub kernel: String,
    /// The device's ordinal.
    pub device: u32,
    /// Blocks in the grid.
    pub grid: u64,
    /// Threads in a block.
    pub block: u32,
    /// Registers per thread.
    pub registers: u32,
    /// The kernel's time, on a GPU only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nanoseconds: Option<u64>,
    /// The counts and the model's estimate, on the simulator only.
    #[serde(flatten)]
    pub modelled: Option<ModelledStats>,
}

/// The simulator's counters and the cost model's estimate for one launch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelledStats {
    /// PTX instructions, each counted once for the lanes of a warp that ran it together.
    pub warp_instructions: u64,
    /// PTX instructions, counted for each lane.
    pub lane_instructions: u64,
    /// Block barriers that completed, summed over blocks.
    pub barriers: u64,
    /// Atomic operations on global memory, counted for each lane.
    pub global_atomics: u64,
    /// Calls of `malloc` and `free`, counted for each lane.
    pub heap_calls: u64,
    /// Bytes of the device heap in use once the launch had ended.
    pub heap_bytes: u64,
    /// The cost model's estimate for an H100. It is not a measured time.
    pub modelled_cycles: u64,
    /// What limits that estimate, such as `latency`, `issue` or `dram`.
    pub bound: String,
}

/// A line of the log. Times are in nanoseconds since the Unix epoch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoggedLaunch {
    /// When the program called the driver.
    pub requested: u64,
    /// When the kernel had ended.
    pub ended: u64,
    /// The launch.
    pub record: LaunchRecord,
}

/// Adds the record of a launch that was requested at `launched`, and has just ended.
pub fn append_record(
    launch_log: &Path,
    launched: SystemTime,
    record: &LaunchRecord,
) -> io::Result<()> {
    let [requested, ended] = [launched, SystemTime::now()].map(|time| {
        let elapsed = time.duration_since(SystemTime::UNIX_EPOCH);
        elapsed.map_or(0, |elapsed| elapsed.as_nanos() as u64)
    });
    let mut line = serde_json::to_vec(&LoggedLaunch {
        requested,
        ended,
        record: record.clone(),
    })?;
    line.push(b'\n');
    File::options()
        .create(true)
        .append(true)
        .open(launch_log)?
        .write_all(&line)
}

/// Reads a launch log. Launches on different streams can end in any order, so it sorts them.
pub fn read_launches(launch_log: &Path) -> io::Result<Vec<LoggedLaunch>> {
    let lines = serde_json::Deserializer::from_reader(BufReader::new(File::open(launch_log)?));
    let mut launches = lines
        .into_iter()
        .collect::<Result<Vec<LoggedLaunch>, _>>()?;
    launches.sort_by_key(|launch| launch.requested);
    Ok(launches)
}
