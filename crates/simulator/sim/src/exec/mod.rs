//! The executor.
//!
//! ```text
//! launch  its blocks are taken in index order by one or more workers (host threads)
//! worker  gives each of its resident blocks a round
//! round   gives each warp of a block a time slice, and completes barriers
//! slice   runs a warp's paths, lowest pc first, until they block or its instruction count is used
//! path    lanes that are at one instruction in one frame, and run together
//! ```

mod access;
mod barrier;
mod block;
mod block_state;
mod builtin;
mod call;
mod collective;
mod instrumentation;
mod interpreter;
mod object_access;
mod printf;
mod progress;
mod report;
mod resolve;
mod special;
mod speculation;
mod undefined;
mod warp;
mod worker;

use crate::check::{LoadedStates, RaceDetector};
use crate::device_state::DeviceState;
use crate::program::Program;
use crate::{
    Counters, Diagnostic, DiagnosticKind, Kernel, Launch, Observer, PageableMemory, Progress,
    ThreadSet,
};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};
use worker::Worker;

/// How long a launch runs before it first reports progress.
const FIRST_REPORT_DELAY: Duration = Duration::from_secs(1);

type ExecResult<T = ()> = Result<T, Box<Diagnostic>>;

/// The state that all workers of a launch share.
struct Grid<'a> {
    device: &'a DeviceState,
    kernel: &'a Kernel,
    program: &'a Program,
    /// Counts the device's launches, from 1.
    number: u64,
    size: [u32; 3],
    block_size: [u32; 3],
    blocks: u64,
    threads: u32,
    dynamic_shared_bytes: u32,
    stack_bytes: u32,
    can_access_pageable_memory: bool,
    /// A copy that is aligned for any access.
    params: Vec<u64>,
    print: &'a (dyn Fn(&[u8]) + Sync),
    progress: Option<&'a (dyn Fn(Progress) + Sync)>,
    next_report: Mutex<Instant>,
    next_block: AtomicU64,
    blocks_done: AtomicU64,
    instructions_done: AtomicU64,
    /// How many more blocks may be resident.
    free_block_slots: AtomicU32,
    /// Workers that have a block which is not waiting for another.
    busy_workers: AtomicU32,
    diagnostic: OnceLock<Box<Diagnostic>>,
}

impl Grid<'_> {
    /// The offset of shared variable `number` in a block's storage and its size, if the kernel can
    /// access it.
    #[inline(always)]
    fn get_shared_variable(&self, number: usize) -> Option<(u32, u32)> {
        let offset = (*self.kernel.shared_offsets.get(number)?)?;
        Some((
            offset,
            if number == 0 {
                self.dynamic_shared_bytes
            } else {
                self.program.shared[number].1
            },
        ))
    }

    #[cold]
    fn create_diagnostic(
        &self,
        kind: DiagnosticKind,
        message: impl Into<String>,
        thread_sets: Vec<ThreadSet>,
    ) -> Box<Diagnostic> {
        Box::new(Diagnostic {
            kind,
            kernel: self.kernel.name().into(),
            message: message.into(),
            thread_sets,
        })
    }
}

/// The state of one worker, which it reuses across blocks.
#[derive(Default)]
struct WorkerState<'a> {
    counters: Counters,
    observer: Option<&'a mut dyn Observer>,
    races: Option<RaceDetector>,
    loaded_states: LoadedStates,
    random: Option<fastrand::Rng>,
    /// The instructions for which the device's clock has been advanced.
    timed_instructions: u64,
    resolved: Box<resolve::ResolvedAccess>,
    pageable: PageableMemory,
    /// The register numbers of the step that is being passed to the observer.
    registers: Vec<u32>,
}

pub(crate) fn run(
    device: &DeviceState,
    kernel: &Kernel,
    launch: Launch<'_>,
) -> ExecResult<Counters> {
    let threads = launch
        .block
        .iter()
        .fold(1u32, |threads, &extent| threads.saturating_mul(extent));
    assert!(
        (1..=1024).contains(&threads),
        "the block has {threads} threads; expected 1 to 1,024"
    );
    assert!(
        launch.params.len() >= kernel.param_bytes() as usize,
        "`params` has {} bytes; the kernel takes {}",
        launch.params.len(),
        kernel.param_bytes()
    );
    let grid = &Grid {
        device,
        kernel,
        program: kernel.program(),
        number: device.launch_count.fetch_add(1, Relaxed) + 1,
        size: launch.grid,
        block_size: launch.block,
        blocks: launch
            .grid
            .iter()
            .fold(1u64, |blocks, &extent| blocks.saturating_mul(extent.into())),
        threads,
        dynamic_shared_bytes: launch.dynamic_shared_bytes,
        stack_bytes: launch.stack_bytes,
        can_access_pageable_memory: launch.can_access_pageable_memory,
        params: launch
            .params
            .chunks(8)
            .map(|bytes| {
                bytes
                    .iter()
                    .rev()
                    .fold(0, |word, &byte| word << 8 | u64::from(byte))
            })
            .collect(),
        print: launch.print,
        progress: launch.progress,
        next_report: Mutex::new(Instant::now() + FIRST_REPORT_DELAY),
        next_block: AtomicU64::new(0),
        blocks_done: AtomicU64::new(0),
        instructions_done: AtomicU64::new(0),
        free_block_slots: AtomicU32::new(launch.resident_blocks.max(1)),
        busy_workers: AtomicU32::new(0),
        diagnostic: OnceLock::new(),
    };
    let is_single_threaded = launch.check || launch.seed.is_some() || launch.observer.is_some();
    let extra_workers = if is_single_threaded {
        0
    } else {
        launch.workers.saturating_sub(1)
    };
    let state = WorkerState {
        observer: launch.observer,
        races: launch.check.then(RaceDetector::default),
        random: launch.seed.map(fastrand::Rng::with_seed),
        ..WorkerState::default()
    };
    let counters = std::thread::scope(|scope| {
        let mut started = Vec::new();
        let mut spawn_workers = || {
            let run_worker = || Worker::new(grid, WorkerState::default()).run(None);
            // A launch runs as well with fewer workers if spawning a thread fails.
            started.extend((0..extra_workers).filter_map(|_| {
                std::thread::Builder::new()
                    .spawn_scoped(scope, run_worker)
                    .ok()
            }));
        };
        let mut counters = Worker::new(grid, state).run(Some(&mut spawn_workers));
        for handle in started {
            counters += handle
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
        counters
    });
    let copy_error = device.lock_objects().take_copy_error(grid.number);
    let diagnostic = grid.diagnostic.get().cloned().or(copy_error);
    diagnostic.map_or(Ok(counters), Err)
}
