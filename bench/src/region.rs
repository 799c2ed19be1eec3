//! What one run of a region cost: a time on a GPU, and on the simulator modelled cycles and counts.

use serde::{Deserialize, Serialize};
use warpomp_protocol::launch_log::LaunchRecord;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Region {
    /// Wall-clock time around the call, as a program's own timer sees it.
    Timed {
        nanoseconds: u64,
    },
    Simulated(Counts),
}

/// Totals over the region's launches and driver calls.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    pub modelled_cycles: u64,
    pub lane_instructions: u64,
    /// Barriers times the block size, which makes grids of different blocks comparable.
    pub barrier_arrivals: u64,
    pub heap_calls: u64,
    /// Those of the launch with the most registers.
    pub registers: u32,
    pub block_threads: u32,
    pub bound: String,
    pub launch_count: usize,
    pub driver_call_count: usize,
    pub wait_count: usize,
    pub copied_bytes: u64,
}

impl Region {
    /// In microseconds on a GPU, in modelled cycles otherwise.
    pub fn get_cost(&self) -> f64 {
        match self {
            Self::Timed { nanoseconds } => *nanoseconds as f64 / 1000.0,
            Self::Simulated(counts) => counts.modelled_cycles as f64,
        }
    }
}

impl Counts {
    /// The counts of the last region that `call_log` brackets, whose launches are the last of
    /// `launches`. `None` if there is no such region, or it launched nothing.
    pub fn from_logs(call_log: &str, launches: &[LaunchRecord], copied_bytes: u64) -> Option<Self> {
        let (region, _) = call_log.rsplit_once("# begin\n")?.1.split_once("# end\n")?;
        // These only access the calling thread's context.
        let calls: Vec<&str> = region
            .lines()
            .filter(|name| !matches!(*name, "cuCtxSetCurrent" | "cuCtxGetCurrent"))
            .collect();
        let launch_count = calls
            .iter()
            .filter(|&&name| name == "cuLaunchKernel")
            .count();
        let launches = &launches[launches.len().checked_sub(launch_count)?..];
        let largest = launches.iter().max_by_key(|launch| launch.registers)?;
        let mut counts = Self {
            registers: largest.registers,
            block_threads: largest.block,
            bound: largest.modelled.as_ref()?.bound.clone(),
            launch_count,
            driver_call_count: calls.len(),
            wait_count: calls.iter().filter(|name| is_wait(name)).count(),
            copied_bytes,
            ..Self::default()
        };
        for launch in launches {
            let modelled = launch.modelled.as_ref()?;
            counts.modelled_cycles += modelled.modelled_cycles;
            counts.lane_instructions += modelled.lane_instructions;
            counts.barrier_arrivals += modelled.barriers * u64::from(launch.block);
            counts.heap_calls += modelled.heap_calls;
        }
        Some(counts)
    }
}

/// Whether the driver function `name` blocks until a stream's work is done.
fn is_wait(name: &str) -> bool {
    name.ends_with("Synchronize")
        || name == "cuMemFree_v2"
        || name.starts_with("cuMemcpy") && !name.contains("Async")
}

#[cfg(test)]
mod tests {
    use warpomp_protocol::launch_log::ModelledStats;

    use super::*;

    #[test]
    fn only_the_last_region_is_counted() {
        let launch = |cycles: u64| {
            let mut record = serde_json::to_value(ModelledStats {
                modelled_cycles: cycles,
                barriers: 2,
                ..ModelledStats::default()
            })
            .unwrap();
            record["kernel"] = "kernel".into();
            for (key, value) in [
                ("device", 0),
                ("grid", 1),
                ("block", 64),
                ("registers", cycles),
            ] {
                record[key] = value.into();
            }
            serde_json::from_value(record).unwrap()
        };
        let call_log = "cuInit\n# begin\ncuLaunchKernel\n# end\n# begin\ncuCtxSetCurrent\ncuMemcpyAsync\n\
            cuLaunchKernel\ncuLaunchKernel\ncuMemcpy\ncuStreamSynchronize\n# end\ncuMemFree_v2\n";
        let counts = Counts::from_logs(call_log, &[100, 20, 3].map(launch), 0).unwrap();
        assert_eq!(
            (
                counts.modelled_cycles,
                counts.barrier_arrivals,
                counts.registers
            ),
            (23, 256, 20)
        );
        assert_eq!(
            (
                counts.launch_count,
                counts.driver_call_count,
                counts.wait_count
            ),
            (2, 5, 2)
        );
        assert!(Counts::from_logs("# begin\n# end\n", &[launch(1)], 0).is_none());
    }
}
