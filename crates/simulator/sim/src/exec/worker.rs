//! A host thread that runs blocks.
//!
//! It keeps as few blocks resident as it can, since one block's registers fit the cache and a
//! hundred's do not. It admits more only when all running blocks wait for something.

use super::block::Block;
use super::progress::ProgressMonitor;
use super::{ExecResult, Grid, WorkerState};
use crate::device_state::WorkerRegistration;
use crate::{Counters, DiagnosticKind, Progress};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// A launch shorter than this many warp instructions is over before a thread would have started.
const SPAWN_THRESHOLD_INSTRUCTIONS: u64 = 20_000;
/// Warp instructions between reads of the wall clock.
const REPORT_INSTRUCTIONS: u64 = 1 << 20;

const REPORT_INTERVAL: Duration = Duration::from_millis(200);
/// A block may wait for a later one in a way that does not look like waiting. So one more is
/// admitted after this many rounds in which none has ended.
const ADMISSION_TIMEOUT_ROUNDS: u32 = 1 << 13;
/// The most blocks that a seed makes resident when no block waits.
const MAX_SEEDED_BLOCKS: usize = 8;
/// The most blocks that a livelock names.
const MAX_REPORTED_BLOCKS: usize = 8;

pub(super) struct Worker<'g, 'a> {
    grid: &'g Grid<'g>,
    state: WorkerState<'a>,
    resident: Vec<Block>,
    spare: Vec<Block>,
    registration: WorkerRegistration<'g>,
    is_busy: bool,
    rounds_since_admission: u32,
    reported_instructions: u64,
}

impl<'g, 'a> Worker<'g, 'a> {
    pub fn new(grid: &'g Grid<'g>, state: WorkerState<'a>) -> Self {
        Self {
            grid,
            state,
            resident: Vec::new(),
            spare: Vec::new(),
            registration: grid.device.progress.register_worker(),
            is_busy: false,
            rounds_since_admission: 0,
            reported_instructions: 0,
        }
    }

    /// Runs blocks until none is left. The launch's first worker gets `spawn_workers`, which starts
    /// the others.
    pub fn run(mut self, mut spawn_workers: Option<&mut dyn FnMut()>) -> Counters {
        let grid = self.grid;
        while grid.diagnostic.get().is_none() {
            match self.run_rounds() {
                Ok(true) => {}
                Ok(false) => break,
                Err(diagnostic) => drop(grid.diagnostic.set(diagnostic)),
            }
            let instructions = self.state.counters.warp_instructions;
            if instructions > SPAWN_THRESHOLD_INSTRUCTIONS
                && let Some(spawn_workers) = spawn_workers.take()
                && grid.next_block.load(Relaxed) < grid.blocks
            {
                spawn_workers();
            }
            if instructions - self.reported_instructions > REPORT_INSTRUCTIONS {
                self.report_progress();
            }
        }
        self.set_busy(false);
        grid.device
            .progress
            .advance_clock(self.state.counters.warp_instructions - self.state.timed_instructions);
        self.state.counters
    }

    fn report_progress(&mut self) {
        let (grid, instructions) = (self.grid, self.state.counters.warp_instructions);
        let more = instructions - std::mem::replace(&mut self.reported_instructions, instructions);
        let warp_instructions = grid.instructions_done.fetch_add(more, Relaxed) + more;
        if let Some(progress) = grid.progress
            && let Ok(mut due) = grid.next_report.try_lock()
            && Instant::now() >= *due
        {
            *due = Instant::now() + REPORT_INTERVAL;
            progress(Progress {
                blocks_done: grid.blocks_done.load(Relaxed),
                blocks: grid.blocks,
                warp_instructions,
            });
        }
    }

    fn set_busy(&mut self, busy: bool) {
        if std::mem::replace(&mut self.is_busy, busy) != busy {
            self.grid
                .busy_workers
                .fetch_add(if busy { 1 } else { u32::MAX }, Relaxed);
        }
    }

    /// Admits up to `count` blocks, and returns whether there was any.
    fn admit_blocks(&mut self, count: usize) -> ExecResult<bool> {
        let (grid, before) = (self.grid, self.resident.len());
        self.rounds_since_admission = 0;
        for _ in 0..count {
            if grid
                .free_block_slots
                .try_update(Relaxed, Relaxed, |left| left.checked_sub(1))
                .is_err()
            {
                break;
            }
            let Ok(index) = grid.next_block.try_update(Relaxed, Relaxed, |next| {
                (next < grid.blocks).then_some(next + 1)
            }) else {
                grid.free_block_slots.fetch_add(1, Relaxed);
                break;
            };
            let mut block = self.spare.pop().unwrap_or_default();
            block.start(index, grid, &mut self.state)?;
            self.resident.push(block);
        }
        Ok(self.resident.len() > before)
    }

    /// Runs one round of each resident block. Returns false once no block is left.
    fn run_rounds(&mut self) -> ExecResult<bool> {
        let grid = self.grid;
        let target_block_count = self
            .state
            .random
            .as_mut()
            .map_or(1, |random| random.usize(1..=MAX_SEEDED_BLOCKS));
        if self.resident.len() < target_block_count {
            self.admit_blocks(1)?;
        }
        let view = grid.device.memory.view();
        for block in &mut self.resident {
            block.run_round(grid, &view, &mut self.state)?;
        }
        drop(view);
        grid.device.memory.release_freed();
        if self.resident.is_empty() {
            return Ok(false);
        }
        for block in self.resident.extract_if(.., |block| block.has_ended()) {
            if let Some(observer) = &mut self.state.observer {
                observer.on_block_ended(block.state.index);
            }
            grid.blocks_done.fetch_add(1, Relaxed);
            grid.free_block_slots.fetch_add(1, Relaxed);
            self.spare.push(block);
        }
        let all_wait = !self.resident.is_empty()
            && self.resident.iter().all(|block| block.monitor.is_waiting());
        self.set_busy(!all_wait);
        self.rounds_since_admission += 1;
        if self.rounds_since_admission > ADMISSION_TIMEOUT_ROUNDS {
            self.admit_blocks(1)?;
        } else if all_wait {
            self.handle_stall()?;
        }
        Ok(true)
    }

    fn handle_stall(&mut self) -> ExecResult {
        if self.grid.busy_workers.load(Relaxed) > 0 {
            std::thread::yield_now();
            return Ok(());
        }
        if self.admit_blocks(self.resident.len())? {
            return Ok(());
        }
        let epoch = self.grid.device.progress.epoch();
        let symptom = ProgressMonitor::detect_livelock(
            self.resident.iter().map(|block| &block.monitor),
            epoch,
        );
        let Some(symptom) = symptom.filter(|_| self.registration.declare_stalled(epoch)) else {
            return Ok(());
        };
        let mut message = format!("{symptom}, and no running thread changes memory");
        let unstarted = self.grid.blocks - self.grid.next_block.load(Relaxed);
        if unstarted > 0 {
            message += &format!("; {unstarted} more teams cannot start until one ends");
        }
        let thread_sets = self
            .resident
            .iter()
            .take(MAX_REPORTED_BLOCKS)
            .flat_map(|block| block.describe_threads(self.grid))
            .collect();

        Err(self
            .grid
            .create_diagnostic(DiagnosticKind::Livelock, message, thread_sets))
    }
}
