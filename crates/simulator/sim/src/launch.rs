//! The parameters, progress and counters of a launch.

use crate::Observer;

/// One kernel launch. The caller has already checked it against the device's limits.
pub struct Launch<'a> {
    /// Blocks in x, y and z.
    pub grid: [u32; 3],
    /// Threads of a block in x, y and z: at most 1,024 in all.
    pub block: [u32; 3],
    /// Size of the `.extern .shared` array.
    pub dynamic_shared_bytes: u32,
    /// The arguments, laid out as [`Kernel::params`](crate::Kernel::params) says.
    pub params: &'a [u8],
    /// Stack that a thread may use, the kernel's own frame included.
    pub stack_bytes: u32,
    /// The most blocks that run at once. Blocks are admitted in index order.
    pub resident_blocks: u32,
    /// Varies how blocks, warps and diverged lanes interleave. Equal seeds give equal runs.
    pub seed: Option<u64>,
    /// Also look for data races and for uses of undefined values.
    pub check: bool,
    /// Lets the kernel access all memory that the host has mapped, which must stay mapped while it
    /// does.
    pub can_access_pageable_memory: bool,
    /// Host threads to use. A seed, `check` or an observer makes it one.
    pub workers: usize,
    /// Receives the text of each device `printf` and failed assertion.
    pub print: &'a (dyn Fn(&[u8]) + Sync),
    /// Called a few times a second, once a launch has run for a second.
    pub progress: Option<&'a (dyn Fn(Progress) + Sync)>,
    /// Sees every warp instruction, in an order that is the same on every run.
    pub observer: Option<&'a mut dyn Observer>,
}

impl<'a> Launch<'a> {
    /// A one-dimensional launch on every core, whose output is dropped.
    pub fn new(blocks: u32, threads: u32, params: &'a [u8]) -> Self {
        Self {
            grid: [blocks, 1, 1],
            block: [threads, 1, 1],
            dynamic_shared_bytes: 0,
            params,
            stack_bytes: crate::MAX_STACK_BYTES,
            resident_blocks: crate::MULTIPROCESSORS,
            seed: None,
            check: false,
            can_access_pageable_memory: false,
            workers: std::thread::available_parallelism().map_or(1, usize::from),
            print: &|_| (),
            progress: None,
            observer: None,
        }
    }
}

/// The progress of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Blocks that have ended.
    pub blocks_done: u64,
    /// Blocks in the grid.
    pub blocks: u64,
    /// Warp instructions so far.
    pub warp_instructions: u64,
}

/// What a launch executed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// PTX instructions, each counted once for the lanes of a warp that ran it together.
    pub warp_instructions: u64,
    /// PTX instructions, counted for each lane.
    pub lane_instructions: u64,
    /// Block barriers that completed, summed over blocks.
    pub barriers: u64,
    /// `atom` and `red` operations on global memory, counted for each lane.
    pub global_atomics: u64,
    /// Calls of `malloc` and `free`, counted for each lane.
    pub heap_calls: u64,
}

impl std::ops::AddAssign for Counters {
    fn add_assign(&mut self, other: Self) {
        self.warp_instructions += other.warp_instructions;
        self.lane_instructions += other.lane_instructions;
        self.barriers += other.barriers;
        self.global_atomics += other.global_atomics;
        self.heap_calls += other.heap_calls;
    }
}
