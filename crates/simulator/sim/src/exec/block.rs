//! A resident block: the order in which its warps run, and the completion of its barriers.
//!
//! A barrier counts warps. A warp arrives when all its live lanes wait at the same barrier number.

use super::block_state::BlockState;
use super::interpreter::{TIME_SLICE, WarpExecutor};
use super::progress::{PollHistory, ProgressMonitor, RoundSummary};
use super::warp::{State, Warp};
use super::{ExecResult, Grid, WorkerState, report};
use crate::check::{BlockRaceState, WarpTaint};
use crate::code::{Barrier, BarrierReduction, Instr, Op};
use crate::lanes::{FULL_MASK, POISON, iter_lanes};
use crate::memory::View;
use crate::{DiagnosticKind, ThreadSet, WarpId};
use std::hash::Hasher;

/// With a seed, a warp's throttle changes once in this many rounds on average.
const THROTTLE_CHANGE_INTERVAL: u32 = 64;
const MAX_THROTTLE: u8 = 5;

#[derive(Default)]
pub(super) struct Block {
    pub state: BlockState,
    pub warps: Vec<Warp>,
    /// Bit `w` is set while warp `w` has a live thread.
    pub live: u32,
    barriers: [BarrierState; 16],
    pub monitor: ProgressMonitor,
}

#[derive(Clone, Copy, Default)]
struct BarrierState {
    /// The first arrival's instruction and thread count.
    first_arrival: Option<(u32, u16)>,
    arrivals: u16,
    /// Masks of warps.
    arrived: u32,
    waiting: u32,
    /// How many threads took part, and how many of their predicates held.
    threads: u32,
    true_count: u32,
}

fn get_barrier<'g>(grid: &Grid<'g>, pc: u32) -> (&'g Instr, Barrier) {
    let instr = &grid.program.code[pc as usize];
    let Op::Barrier(barrier) = instr.op else {
        unreachable!("a path waits at a barrier only where there is one")
    };
    (instr, barrier)
}

impl Warp {
    fn leave_barrier(&mut self, grid: &Grid<'_>, state: &BarrierState) {
        for _ in 0..self.paths.len() {
            let path = self.paths.remove(0);
            let (instr, barrier) = get_barrier(grid, path.pc);
            if let Some(reduction) = barrier.reduction {
                let result = match reduction {
                    BarrierReduction::Count => state.true_count.into(),
                    BarrierReduction::All => (state.true_count == state.threads).into(),
                    BarrierReduction::Any => (state.true_count != 0).into(),
                };
                self.write(&path, instr.dst[0], |_| result);
            }
            self.add_path(path.at_next_instruction());
        }
    }
}

impl Block {
    /// Initialises this as block `index`, reusing the buffers of the previous block.
    pub fn start(
        &mut self,
        index: u64,
        grid: &Grid<'_>,
        worker: &mut WorkerState<'_>,
    ) -> ExecResult {
        let (kernel, check) = (grid.kernel.function(), worker.races.is_some());
        let shared_bytes = grid.kernel.shared_bytes() as usize + grid.dynamic_shared_bytes as usize;
        let state = &mut self.state;
        state.index = index;
        state.shared.clear();
        state.shared.resize(shared_bytes.div_ceil(8), POISON);
        if check {
            state.undefined = vec![0; shared_bytes.next_multiple_of(16)];
            for (offset, bytes) in
                (0..grid.program.shared.len()).filter_map(|number| grid.get_shared_variable(number))
            {
                state.undefined[offset as usize..][..bytes as usize].fill(u8::MAX);
            }
            state.undefined_origins.clear();
            state.races = Some(BlockRaceState::new(index, grid.blocks, grid.threads));
        }
        let warps = grid.threads.div_ceil(32);
        self.live = FULL_MASK >> (32 - warps);
        self.barriers = Default::default();
        self.monitor = ProgressMonitor::default();
        self.warps.resize_with(warps as usize, Warp::default);
        for (number, warp) in (0..).zip(&mut self.warps) {
            warp.index = number;
            warp.live = FULL_MASK >> (32 - (grid.threads - number * 32).min(32));
            warp.polls = PollHistory::default();
            warp.taint = check.then(WarpTaint::default);
            warp.throttle = worker
                .random
                .as_mut()
                .map_or(0, |random| random.u8(..=MAX_THROTTLE));
            warp.enter_kernel(kernel);
        }
        if kernel.frame_bytes > grid.stack_bytes {
            let message = format!(
                "the kernel needs {} bytes of stack, and the limit is {}",
                kernel.frame_bytes, grid.stack_bytes
            );
            return Err(grid.create_diagnostic(
                DiagnosticKind::StackOverflow,
                message,
                self.describe_threads(grid),
            ));
        }
        if let Some(observer) = &mut worker.observer {
            observer.on_block_started(index);
        }
        Ok(())
    }

    pub fn has_ended(&self) -> bool {
        self.live == 0
    }

    /// Runs each warp for about one time slice.
    pub fn run_round(
        &mut self,
        grid: &Grid<'_>,
        view: &View<'_>,
        worker: &mut WorkerState<'_>,
    ) -> ExecResult {
        self.state.round = RoundSummary::default();
        if worker.random.is_some() && !self.monitor.is_stalled() {
            self.run_random_round(grid, view, worker)?;
        } else if worker.observer.is_some() && !self.monitor.is_stalled() {
            self.run_timed_round(grid, view, worker)?;
        } else {
            for warp in iter_lanes(self.live) {
                self.run_time_slice(warp, TIME_SLICE, grid, view, worker)?;
            }
        }
        if !self.has_ended() && !self.warps.iter().any(Warp::can_run) {
            return Err(self.diagnose_deadlock(grid));
        }
        let progress = &grid.device.progress;
        if self.state.round.changed {
            progress.record_memory_change();
        }
        self.monitor
            .record_round(self.state.round, progress.epoch(), || {
                let mut hasher = rustc_hash::FxHasher::default();
                self.warps
                    .iter()
                    .for_each(|warp| warp.hash_state(&mut hasher));
                hasher.finish()
            });
        Ok(())
    }

    /// Runs short time slices in random order, and throttles some warps far more than others.
    fn run_random_round(
        &mut self,
        grid: &Grid<'_>,
        view: &View<'_>,
        worker: &mut WorkerState<'_>,
    ) -> ExecResult {
        for _ in 0..self.warps.len() * 4 {
            let Some(random) = &mut worker.random else {
                break;
            };
            let index = random.usize(..self.warps.len());
            let warp = &mut self.warps[index];
            if random.u32(..THROTTLE_CHANGE_INTERVAL) == 0 {
                warp.throttle = random.u8(..=MAX_THROTTLE);
            }
            if random.u32(..1 << warp.throttle) == 0 {
                let longest = TIME_SLICE >> random.u32(1..12);
                let time_slice = random.u32(1..=longest);
                self.run_time_slice(index, time_slice, grid, view, worker)?;
            }
        }
        Ok(())
    }

    /// Runs the warp with the least observer clock next, so that warps divide work as they would if
    /// they ran at once.
    fn run_timed_round(
        &mut self,
        grid: &Grid<'_>,
        view: &View<'_>,
        worker: &mut WorkerState<'_>,
    ) -> ExecResult {
        let (mut spinning, mut slice_counts) = (0, [0u32; 32]);
        for _ in 0..self.warps.len() {
            let clock = |warp: usize| {
                worker.observer.as_ref().map(|observer| {
                    observer.get_clock(WarpId {
                        block: self.state.index,
                        warp: warp as u32,
                    })
                })
            };
            let candidates =
                iter_lanes(self.live & !spinning).filter(|&warp| self.warps[warp].can_run());
            let Some(warp) = candidates.min_by_key(|&warp| (clock(warp), slice_counts[warp]))
            else {
                break;
            };
            let spins = self.state.round.spins;
            self.run_time_slice(warp, TIME_SLICE, grid, view, worker)?;
            slice_counts[warp] += 1;
            spinning |= u32::from(self.state.round.spins > spins) << warp;
        }
        Ok(())
    }

    fn run_time_slice(
        &mut self,
        index: usize,
        time_slice: u32,
        grid: &Grid<'_>,
        view: &View<'_>,
        worker: &mut WorkerState<'_>,
    ) -> ExecResult {
        let warp = &mut self.warps[index];
        if !warp.can_run() {
            return Ok(());
        }
        WarpExecutor::new(grid, view, worker, &mut self.state, warp, time_slice)
            .run(self.monitor.is_fair)?;
        if warp.can_run() {
            Ok(())
        } else {
            self.handle_stopped_warp(index, grid, worker)
        }
    }

    #[cold]
    pub fn describe_threads(&self, grid: &Grid<'_>) -> Vec<ThreadSet> {
        report::describe_threads(grid, self.state.index, &self.warps)
    }

    #[cold]
    fn diagnose_deadlock(&self, grid: &Grid<'_>) -> Box<crate::Diagnostic> {
        let (kind, message) = if self
            .warps
            .iter()
            .any(|warp| warp.has_mask_mismatch(grid.program))
        {
            (
                DiagnosticKind::MaskMismatch,
                "lanes wait for each other with different masks or at different operations",
            )
        } else {
            (
                DiagnosticKind::Deadlock,
                "every live thread of the team waits, and none can be released",
            )
        };
        grid.create_diagnostic(kind, message, self.describe_threads(grid))
    }

    /// Handles warp `index` when it cannot run: it has exited, has arrived at a barrier, or is
    /// blocked.
    fn handle_stopped_warp(
        &mut self,
        index: usize,
        grid: &Grid<'_>,
        worker: &mut WorkerState<'_>,
    ) -> ExecResult {
        let warp = &self.warps[index];
        let Some(&lead) = warp.paths.first() else {
            self.live &= !(1 << index);
            (0..self.barriers.len()).for_each(|id| self.try_complete_barrier(id, grid, worker));
            return Ok(());
        };
        let State::AtBarrier { id, threads } = lead.state else {
            return Ok(());
        };
        if warp
            .paths
            .iter()
            .any(|path| path.state == State::AtCollective)
        {
            return Ok(());
        }
        let id = usize::from(id);
        let (first_pc, expected) = *self.barriers[id]
            .first_arrival
            .get_or_insert((lead.pc, threads));
        let conflicts = |pc: u32| {
            pc != lead.pc
                && (get_barrier(grid, pc).1.aligned || get_barrier(grid, lead.pc).1.aligned)
        };
        // Warps may synchronize at different instructions only if the barrier is for a part of the
        // block.
        if warp.paths.iter().any(|path| conflicts(path.pc))
            || (threads == 0 && expected == 0 && conflicts(first_pc))
        {
            let message =
                "an aligned barrier must be the same instruction for all threads that reach it";
            return Err(grid.create_diagnostic(
                DiagnosticKind::DivergentBarrier,
                message,
                self.describe_threads(grid),
            ));
        }
        if warp.paths.iter().any(|path| path.state != lead.state) {
            return Ok(());
        }
        if threads != expected {
            let message = format!(
                "threads pass different thread counts to barrier {id}: {expected} and {threads}"
            );
            return Err(grid.create_diagnostic(
                DiagnosticKind::DivergentBarrier,
                message,
                self.describe_threads(grid),
            ));
        }

        let (warp, state) = (&mut self.warps[index], &mut self.barriers[id]);
        state.arrivals += 1;
        state.arrived |= 1 << index;
        state.threads += warp.live.count_ones();
        for path in &warp.paths {
            if let (
                instr,
                Barrier {
                    reduction: Some(_), ..
                },
            ) = get_barrier(grid, path.pc)
            {
                state.true_count += (warp.read(grid.program, path, instr.src[2]).get_true_lanes()
                    & path.lanes)
                    .count_ones();
            }
        }
        if let Some(races) = self.state.races.as_mut().filter(|_| threads != 0) {
            races.arrive(id, warp.index);
        }
        if warp
            .paths
            .iter()
            .any(|path| get_barrier(grid, path.pc).1.waits)
        {
            state.waiting |= 1 << index;
        } else {
            warp.leave_barrier(grid, state);
        }
        self.try_complete_barrier(id, grid, worker);
        Ok(())
    }

    /// Exited warps count as arrived only at a barrier that has no thread count.
    fn try_complete_barrier(&mut self, id: usize, grid: &Grid<'_>, worker: &mut WorkerState<'_>) {
        let state = self.barriers[id];
        let Some((_, threads)) = state.first_arrival else {
            return;
        };
        if if threads == 0 {
            self.live & !state.arrived != 0
        } else {
            state.arrivals * 32 < threads
        } {
            return;
        }
        self.barriers[id] = BarrierState::default();
        iter_lanes(state.waiting).for_each(|warp| self.warps[warp].leave_barrier(grid, &state));
        worker.counters.barriers += 1;
        match &mut self.state.races {
            Some(races) if threads == 0 => races.synchronise_block(),
            Some(races) => races.depart(id, state.waiting),
            None => {}
        }
        if let Some(observer) = &mut worker.observer {
            observer.on_barrier_completed(
                self.state.index,
                id as u32,
                state.arrived,
                state.waiting,
            );
        }
    }
}
