//! The grid and block of a launch: from the shape of the kernel's loop if the link step has recorded
//! one, else those that libomptarget chooses.

use warpomp_abi::flags::ExecMode;
use warpomp_abi::grid_loop::{LoopFlags, MAX_DEFAULT_BLOCK_SIZE, MIN_BLOCK_WEIGHT};
use warpomp_abi::limits::{DEFAULT_THREADS_PER_BLOCK, WARP_SIZE};

const DEFAULT_BLOCK_COUNT: u64 = 3200;
const MAX_BLOCK_COUNT: u32 = i32::MAX as u32;
/// The waves of a loop whose threads run several iterations each. The second evens out the first.
const STRIDED_WAVE_COUNT: u64 = 2;
/// The same for long iterations, whose times may differ. It is bounded, as the compiler's trip count
/// of an empty range can be any number.
const BALANCING_WAVE_COUNT: u64 = 8;
/// A loop is spread over this many blocks for each multiprocessor before its blocks grow.
const MIN_BLOCKS_PER_MULTIPROCESSOR: u64 = 2;
/// A team runs at least one iteration for this many bytes of its reduction record.
const RECORD_BYTES_PER_ITERATION: u32 = 8;
/// The most resident blocks of a multiprocessor, on any supported GPU.
const MAX_BLOCKS_PER_MULTIPROCESSOR: u32 = 32;

/// What a construct asks for. Zero is unspecified.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub teams: [u32; 3],
    pub threads: [u32; 3],
    pub trip_count: u64,
}

/// What the kernel, the device and the environment allow.
#[derive(Clone, Copy, Debug)]
pub struct Constraints {
    pub mode: ExecMode,
    pub min_threads: u32,
    pub max_threads: u32,
    /// The device code's number of teams, if it is a constant. It differs from the host code's
    /// under a `metadirective`.
    pub fixed_teams: Option<u32>,
    pub max_teams: Option<u32>,
}

/// Returns the grid and the block.
pub fn choose_geometry(request: &Request, constraints: &Constraints) -> [[u32; 3]; 2] {
    let mode = constraints.mode;
    if mode == ExecMode::BARE {
        return [request.teams, request.threads].map(|sizes| sizes.map(|size| size.max(1)));
    }
    let mut threads = constraints.max_threads.min(match request.threads[0] {
        0 => constraints.min_threads.max(DEFAULT_THREADS_PER_BLOCK),
        // clang asks for one thread for an inactive region. The link step sets `min_threads` if
        // a region inside it needs a team.
        1 if mode == ExecMode::GENERIC => constraints.min_threads.max(1 + WARP_SIZE),
        // The main thread has a warp of its own.
        limit if mode == ExecMode::GENERIC => limit.saturating_add(WARP_SIZE),
        limit => limit,
    });
    let max_teams = constraints
        .max_teams
        .unwrap_or(MAX_BLOCK_COUNT)
        .min(MAX_BLOCK_COUNT);
    let (teams, trip_count) = (
        constraints.fixed_teams.unwrap_or(request.teams[0]),
        request.trip_count,
    );
    let blocks = if teams > 0 {
        teams.min(max_teams)
    } else if mode == ExecMode::SPMD_NO_LOOP {
        // The driver rejects a grid that is too large, which is better than skipping iterations.
        trip_count
            .div_ceil(threads.into())
            .clamp(1, u32::MAX.into()) as u32
    } else {
        let useful_blocks = if trip_count == 0 {
            DEFAULT_BLOCK_COUNT
        } else if mode == ExecMode::SPMD {
            if request.threads[0] == 0 {
                // Smaller blocks spread a short loop over more multiprocessors.
                let share = trip_count.div_ceil(DEFAULT_BLOCK_COUNT).min(threads.into()) as u32;
                threads = threads.min(share.next_power_of_two().max(WARP_SIZE));
            }
            trip_count.div_ceil(threads.into())
        } else {
            trip_count
        };
        max_teams.min(useful_blocks.min(DEFAULT_BLOCK_COUNT) as u32)
    };
    [[blocks, 1, 1], [threads, 1, 1]]
}

/// A grid-stride loop, as one entry of its kernel runs it on one device.
#[derive(Clone, Copy, Debug)]
pub struct LoopShape {
    pub flags: LoopFlags,
    pub iteration_weight: u64,
    /// The length of the reduction buffer, if the kernel has a reduction.
    pub record_count: Option<u32>,
    /// The size of a record, which for an array reduction is that of the arrays.
    pub record_bytes: u32,
    pub multiprocessor_count: u32,
    /// The resident threads that the entry's registers and shared memory allow.
    pub threads_per_multiprocessor: u32,
}

impl LoopShape {
    fn choose_block_size(&self, trip_count: u64) -> u32 {
        let has_long_iterations = self.flags.contains(LoopFlags::LONG_ITERATIONS);
        // Small blocks spread long iterations over the device, and fit many registers better. Short
        // iterations finish before more blocks have started, and a reduction has few blocks.
        let (min_size, max_size) = match (has_long_iterations, self.record_count) {
            (true, None) => (WARP_SIZE, DEFAULT_THREADS_PER_BLOCK),
            (true, Some(_)) => (WARP_SIZE, MAX_DEFAULT_BLOCK_SIZE),
            (false, _) => (DEFAULT_THREADS_PER_BLOCK, MAX_DEFAULT_BLOCK_SIZE),
        };
        let block_count = MIN_BLOCKS_PER_MULTIPROCESSOR * u64::from(self.multiprocessor_count);
        let size = trip_count
            .div_ceil(block_count)
            .clamp(min_size.into(), max_size.into());
        (size as u32).next_power_of_two()
    }

    /// The number of blocks beyond which initialising and reducing their records, for `trip_count`
    /// iterations, costs more than it gains.
    fn get_record_limit(&self, trip_count: u64) -> u64 {
        let min_iterations = self.record_bytes / RECORD_BYTES_PER_ITERATION;
        (trip_count / u64::from(min_iterations.max(1))).max(self.multiprocessor_count.into())
    }

    /// The number of blocks beyond which a thread rather runs several iterations.
    fn get_block_limit(&self, block_size: u32) -> u64 {
        let resident_count =
            self.threads_per_multiprocessor / block_size.next_multiple_of(WARP_SIZE);
        let wave = u64::from(
            self.multiprocessor_count * resident_count.clamp(1, MAX_BLOCKS_PER_MULTIPROCESSOR),
        );
        // With a record for each team, the order of a reduction is the same in every run.
        if let Some(record_count) = self.record_count {
            return wave.min(record_count.into());
        }
        let is_heavy = !self.flags.contains(LoopFlags::THREAD_OVERHEAD)
            && self.iteration_weight.saturating_mul(block_size.into()) >= MIN_BLOCK_WEIGHT;
        if is_heavy && self.flags.contains(LoopFlags::THREAD_PER_ITERATION) {
            MAX_BLOCK_COUNT.into()
        } else if is_heavy && self.flags.contains(LoopFlags::LONG_ITERATIONS) {
            BALANCING_WAVE_COUNT * wave
        } else {
            STRIDED_WAVE_COUNT * wave
        }
    }
}

/// Returns the grid and the block for a loop. Each is the construct's if it names one.
pub fn choose_loop_geometry(
    request: &Request,
    constraints: &Constraints,
    shape: &LoopShape,
) -> [[u32; 3]; 2] {
    if constraints.mode == ExecMode::SPMD_NO_LOOP {
        return choose_geometry(request, constraints);
    }
    // The compiler passes zero for a loop that is empty, and for one that it cannot count.
    let is_counted = request.trip_count != 0;
    let threads = constraints.max_threads.min(match request.threads[0] {
        0 if is_counted => shape
            .choose_block_size(request.trip_count)
            .max(constraints.min_threads),
        0 => DEFAULT_THREADS_PER_BLOCK.max(constraints.min_threads),
        limit => limit,
    });
    let blocks = match constraints.fixed_teams.unwrap_or(request.teams[0]) {
        0 if is_counted => request
            .trip_count
            .div_ceil(threads.into())
            .min(shape.get_record_limit(request.trip_count))
            .min(shape.get_block_limit(threads)),
        0 => DEFAULT_BLOCK_COUNT.min(shape.get_block_limit(threads)),
        teams => teams.into(),
    };
    let max_teams = constraints
        .max_teams
        .unwrap_or(MAX_BLOCK_COUNT)
        .min(MAX_BLOCK_COUNT);
    [[blocks.min(max_teams.into()) as u32, 1, 1], [threads, 1, 1]]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reduction_of_a_long_array_gets_fewer_teams_for_a_short_loop() {
        let shape = LoopShape {
            flags: LoopFlags::THREAD_OVERHEAD,
            iteration_weight: 16,
            record_count: Some(1024),
            record_bytes: 32_768,
            multiprocessor_count: 100,
            threads_per_multiprocessor: 2048,
        };
        let limits = [1 << 16, 1 << 20, 1 << 24].map(|count| shape.get_record_limit(count));
        assert_eq!(limits, [100, 256, 4096]);
    }

    #[test]
    fn loop_geometry_follows_the_shape_and_keeps_the_clauses() {
        const FLAT: LoopFlags = LoopFlags::THREAD_PER_ITERATION;
        const LONG: LoopFlags = LoopFlags::LONG_ITERATIONS;
        const OVERHEAD: LoopFlags = LoopFlags::THREAD_OVERHEAD;
        // Flags, weight, records, resident threads, num_teams, thread_limit and trip count; blocks
        // and threads.
        for (flags, weight, record_count, resident, teams, threads, trip_count, expected) in [
            (FLAT, 24, None, 2048, 0, 0, 1 << 24, (65_536, 256)),
            (FLAT, 24, None, 2048, 0, 0, 1000, (8, 128)),
            (FLAT, 4, None, 2048, 0, 0, 1 << 24, (1600, 256)),
            (FLAT, 24, None, 2048, 0, 7, 1 << 24, (6400, 7)),
            (FLAT, 24, None, 2048, 5, 100, 1 << 24, (5, 100)),
            (LONG, 16, None, 512, 0, 0, 1000, (32, 32)),
            (LONG, 16, None, 512, 0, 0, u64::MAX, (3200, 128)),
            (
                LoopFlags::empty(),
                24,
                None,
                1024,
                0,
                0,
                1 << 24,
                (800, 256),
            ),
            (LoopFlags::empty(), 24, None, 2048, 0, 0, 0, (3200, 128)),
            (LONG | OVERHEAD, 16, None, 1024, 0, 0, 1 << 24, (1600, 128)),
            (OVERHEAD, 16, Some(1024), 2048, 0, 0, 1 << 24, (800, 256)),
            (OVERHEAD, 16, Some(1024), 2048, 0, 64, 1 << 24, (1024, 64)),
            (OVERHEAD, 16, Some(1024), 2048, 5000, 0, 100, (5000, 128)),
        ] {
            let request = Request {
                teams: [teams, 0, 0],
                threads: [threads, 0, 0],
                trip_count,
            };
            let constraints = Constraints {
                mode: ExecMode::SPMD,
                min_threads: 1,
                max_threads: 256,
                fixed_teams: None,
                max_teams: None,
            };
            let shape = LoopShape {
                flags,
                iteration_weight: weight,
                record_count,
                record_bytes: 8,
                multiprocessor_count: 100,
                threads_per_multiprocessor: resident,
            };
            let [grid, block] = choose_loop_geometry(&request, &constraints, &shape);
            assert_eq!((grid[0], block[0]), expected, "{request:?} {shape:?}");
        }
    }

    #[test]
    fn geometry_matches_libomptarget() {
        // Mode, max_threads, num_teams, thread_limit and trip count; blocks and threads.
        for (mode, max_threads, teams, threads, trip_count, expected) in [
            (ExecMode::SPMD, 128, 0, 0, 100, (4, 32)),
            (ExecMode::SPMD, 128, 0, 0, 102_400, (3200, 32)),
            (ExecMode::SPMD, 128, 0, 0, 102_401, (1601, 64)),
            (ExecMode::SPMD, 128, 0, 0, 204_801, (1601, 128)),
            (ExecMode::SPMD, 128, 0, 0, u64::MAX, (3200, 128)),
            (ExecMode::SPMD, 128, 0, 0, 0, (3200, 128)),
            (ExecMode::SPMD, 7, 0, 0, 100, (15, 7)),
            (ExecMode::SPMD, 1024, 0, 256, 1000, (4, 256)),
            (ExecMode::SPMD, 128, 5000, 0, 100, (5000, 128)),
            (ExecMode::SPMD_NO_LOOP, 128, 0, 0, 1_000_000, (7813, 128)),
            (ExecMode::GENERIC, 1024, 0, 64, 10, (10, 96)),
            (ExecMode::GENERIC, 64, 1, 64, 0, (1, 64)),
            (ExecMode::GENERIC_SPMD, 1024, 0, 64, 9999, (3200, 64)),
        ] {
            let request = Request {
                teams: [teams, 0, 0],
                threads: [threads, 0, 0],
                trip_count,
            };
            let constraints = Constraints {
                mode,
                min_threads: 1,
                max_threads,
                fixed_teams: None,
                max_teams: None,
            };
            let [grid, block] = choose_geometry(&request, &constraints);
            assert_eq!((grid[0], block[0]), expected, "{request:?} {constraints:?}");
        }
    }
}
