//! The JSON that `warpomp` writes, as a user's script would read it.

use anyhow::{Result, ensure};
use serde::Deserialize;

/// The output of `warpomp inspect --json`.
#[derive(Debug, Deserialize)]
pub struct InspectReport {
    /// `warpomp VERSION`, or `other`.
    pub runtime: String,
    /// Every kernel in the image.
    pub kernels: Vec<Kernel>,
}

impl InspectReport {
    /// Fails unless the image contains the warpomp device runtime.
    pub fn require_warpomp_runtime(&self) -> Result<()> {
        ensure!(
            self.runtime.starts_with("warpomp "),
            "expected the warpomp runtime in the image, found `{}`",
            self.runtime
        );
        Ok(())
    }
}

/// One kernel, with the resource usage that nvlink reports.
#[derive(Debug, Deserialize)]
pub struct Kernel {
    /// The entry's symbol.
    pub name: String,
    /// Its execution mode.
    pub mode: String,
    /// Registers per thread.
    pub registers: u32,
    /// Static shared memory per block.
    pub shared_bytes: u64,
    /// Stack per thread; `None` if unbounded.
    pub stack_bytes: Option<u64>,
}

/// The file written by `warpomp run --stats`.
#[derive(Deserialize)]
pub(crate) struct Stats {
    pub launches: Vec<Launch>,
}

/// One kernel launch on the simulator.
#[derive(Debug, Deserialize)]
pub struct Launch {
    /// The entry's symbol.
    pub kernel: String,
    /// Instructions issued, counted once per warp.
    pub warp_instructions: u64,
    /// Instructions executed, counted once per thread.
    pub lane_instructions: u64,
    /// Barriers executed.
    pub barriers: u64,
    /// Atomic operations on global memory.
    pub global_atomics: u64,
    /// Calls to the device heap.
    pub heap_calls: u64,
    /// The cost model's estimate.
    pub modelled_cycles: u64,
}
