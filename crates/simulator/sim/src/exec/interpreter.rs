//! The interpreter loop.

use super::block_state::BlockState;
use super::progress::PollKind;
use super::warp::{Path, State, Warp};
use super::{ExecResult, Grid, WorkerState};
use crate::alu::{Compute, OpSemantics};
use crate::code::{Instr, Op, Reg};
use crate::lanes::{Lanes, first_lane};
use crate::memory::{View, address};
use crate::{Diagnostic, DiagnosticKind, Order, WarpId};
use std::sync::atomic;

/// Warp instructions in a time slice, unless a seed chooses fewer.
pub(super) const TIME_SLICE: u32 = 1 << 12;
/// With a seed, one in this many choices of a path is random instead of lowest pc first.
const RANDOM_PATH_INTERVAL: u32 = 4;

/// Executes one warp for one time slice.
pub(super) struct WarpExecutor<'t, 'a> {
    pub grid: &'t Grid<'t>,
    pub view: &'t View<'t>,
    pub worker: &'t mut WorkerState<'a>,
    pub block: &'t mut BlockState,
    pub warp: &'t mut Warp,
    /// The running path. It is not among the warp's paths.
    pub path: Path,
    /// Whether an observer or the checks see each instruction.
    pub is_instrumented: bool,
    /// The count of warp instructions at which the time slice ends.
    deadline: u64,
    time_slice: u32,
}

/// The control flow of the running path after an instruction.
pub(super) enum Flow {
    /// It continues at the next instruction.
    Next,
    /// It continues at its `pc`.
    Jumped,
    /// Its lanes are back among the warp's paths, or have exited.
    Suspended,
}

impl<'t, 'a> WarpExecutor<'t, 'a> {
    pub fn new(
        grid: &'t Grid<'t>,
        view: &'t View<'t>,
        worker: &'t mut WorkerState<'a>,
        block: &'t mut BlockState,
        warp: &'t mut Warp,
        time_slice: u32,
    ) -> Self {
        let is_instrumented = worker.observer.is_some() || worker.races.is_some();
        let deadline = worker.counters.warp_instructions + u64::from(time_slice);
        Self {
            grid,
            view,
            worker,
            block,
            path: warp.paths[0],
            warp,
            is_instrumented,
            deadline,
            time_slice,
        }
    }

    pub fn run(&mut self, is_fair: bool) -> ExecResult {
        #[cfg(target_arch = "x86_64")]
        if crate::alu::has_vector_unit() {
            #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
            fn run_vectorised(executor: &mut WarpExecutor<'_, '_>, is_fair: bool) -> ExecResult {
                executor.run_paths(is_fair)
            }
            // SAFETY: the processor has these features.
            return unsafe { run_vectorised(self, is_fair) };
        }
        self.run_paths(is_fair)
    }

    #[inline(always)]
    fn run_paths(&mut self, is_fair: bool) -> ExecResult {
        let spins = self.block.round.spins;
        self.warp.wake_spinning_paths();
        while let Some(next) = self.choose_path(is_fair) {
            self.path = self.warp.paths.remove(next);
            self.run_path()?;
            if self.worker.counters.warp_instructions >= self.deadline {
                self.block.round.worked |= self.time_slice == TIME_SLICE
                    && self.deadline != 0
                    && self.block.round.spins == spins;
                break;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn choose_path(&mut self, is_fair: bool) -> Option<usize> {
        if is_fair {
            return self.warp.ready_paths().next().map(|(index, _)| index);
        }
        if self.time_slice < TIME_SLICE
            && self.warp.paths.len() > 1
            && let Some(random) = &mut self.worker.random
            && random.u32(..RANDOM_PATH_INTERVAL) == 0
        {
            let skipped = random.usize(..self.warp.ready_paths().count().max(1));
            return self.warp.ready_paths().nth(skipped).map(|(index, _)| index);
        }
        self.warp.find_min_pc_path()
    }

    /// Runs the path until it is suspended, reconverges with another, or the time slice ends.
    #[inline(always)]
    fn run_path(&mut self) -> ExecResult {
        let code = &self.grid.program.code[..];
        let ahead = self.warp.paths.iter().filter(|other| {
            other.can_run() && other.shares_frame(&self.path) && other.pc > self.path.pc
        });
        let reconvergence_pc = ahead.map(|other| other.pc).min().unwrap_or(u32::MAX);
        let (width, counted_before) = (
            self.path.lanes.count_ones(),
            self.worker.counters.warp_instructions,
        );
        loop {
            let instr = &code[self.path.pc as usize];
            let lanes = match instr.guard {
                None => self.path.lanes,
                Some((predicate, negated)) => {
                    self.path.lanes
                        & (self.read(predicate).get_true_lanes()
                            ^ u32::from(negated).wrapping_neg())
                }
            };
            if self.is_instrumented {
                if self.should_yield(instr, lanes) {
                    self.warp.add_path(self.path);
                    break;
                }
                self.before_instruction(instr, lanes)?;
            }
            self.worker.counters.warp_instructions += u64::from(instr.counted);
            // A test that is mostly true is predicted better than a jump through a table.
            let flow = match &instr.op {
                _ if lanes == 0 => Flow::Next,
                Op::Compute {
                    function,
                    semantics,
                } => self.compute(instr, &**function, *semantics, lanes),
                _ => self.execute(instr, lanes)?,
            };
            match flow {
                Flow::Next => self.path.pc += 1,
                Flow::Jumped => {}
                Flow::Suspended => break,
            }
            if self.path.pc >= reconvergence_pc
                || self.worker.counters.warp_instructions >= self.deadline
            {
                self.warp.add_path(self.path);
                break;
            }
        }
        let counters = &mut self.worker.counters;
        counters.lane_instructions +=
            (counters.warp_instructions - counted_before) * u64::from(width);
        Ok(())
    }

    #[inline(always)]
    fn execute(&mut self, instr: &Instr, lanes: u32) -> ExecResult<Flow> {
        match &instr.op {
            Op::Compute { .. } => unreachable!("the caller runs these"),
            &Op::Branch(target) if lanes == self.path.lanes => {
                self.path.pc = target;
                return Ok(Flow::Jumped);
            }
            &Op::Branch(target) => {
                self.warp.add_path(Path {
                    pc: target,
                    lanes,
                    ..self.path
                });
                return Ok(self.suspend_path(lanes));
            }
            Op::Load(memory) => return self.load(instr, memory, lanes),
            Op::Store(memory) => return self.store(instr, memory, lanes),
            Op::Atomic(memory, function) => {
                return self.execute_atomic(instr, memory, &**function, lanes);
            }
            Op::WideAtomic { memory, compare } => {
                return self.execute_wide_atomic(instr, memory, *compare, lanes);
            }
            &Op::Param { offset, element } => {
                let value =
                    element.extend(self.grid.params[offset as usize / 8] >> (offset % 8 * 8));
                self.register_mut(instr.dst[0]).blend(lanes, |_| value);
            }
            &Op::Special(special) => self.read_special_register(special, instr.dst[0], lanes),
            &Op::LocalAddress(offset) => {
                let address = self.path.local + offset;
                self.register_mut(instr.dst[0])
                    .blend(lanes, |_| address.into());
            }
            &Op::LocalWindow { to_generic } => {
                let (from, base) = (*self.read(instr.src[0]), self.local_base());
                let sign = if to_generic { 1 } else { u64::MAX };
                let window =
                    |lane: usize| (base + lane as u64 * address::LOCAL_STRIDE).wrapping_mul(sign);
                self.register_mut(instr.dst[0])
                    .blend(lanes, |lane| from.0[lane].wrapping_add(window(lane)));
            }
            &Op::Alloca(align) => self.execute_alloca(instr, align, lanes)?,
            Op::StackSave => {
                let top = self.path.top;
                self.register_mut(instr.dst[0]).blend(lanes, |_| top.into());
            }
            Op::StackRestore => self.restore_stack(instr, lanes)?,
            &Op::Fence(order, scope) => {
                atomic::fence(if order == Order::SeqCst {
                    atomic::Ordering::SeqCst
                } else {
                    atomic::Ordering::AcqRel
                });
                if let Some(races) = &mut self.block.races {
                    races.fence(self.warp.index, lanes, order, scope);
                }
            }
            Op::Switch(targets) => return self.execute_switch(instr, targets, lanes),
            Op::Call(site) => return self.call(instr, site, lanes),
            Op::Return => return Ok(self.return_from_call(lanes)),
            Op::Exit => {
                self.warp.live &= !lanes;
                self.block.round.changed = true;
                self.suspend_path(lanes);
                self.complete_ready_collectives();
                return Ok(Flow::Suspended);
            }
            Op::Trap => {
                return Err(self.diagnose_lanes(
                    DiagnosticKind::Trap,
                    lanes,
                    "executes `trap`",
                    "the kernel aborted",
                ));
            }
            Op::Sleep => {
                self.grid
                    .device
                    .progress
                    .advance_clock((self.read(instr.src[0]).0[first_lane(lanes)] as u32).into());
                return Ok(self.record_poll(0, true));
            }
            &Op::Barrier(barrier) => {
                self.arrive_at_barrier(instr, barrier, lanes)?;
                return Ok(Flow::Suspended);
            }
            &Op::Collective(collective) => {
                return self.arrive_at_collective(instr, collective, lanes);
            }
            &Op::Builtin(builtin) => self.call_builtin(builtin, instr, lanes)?,
        }
        Ok(Flow::Next)
    }

    #[inline(always)]
    fn compute(
        &mut self,
        instr: &Instr,
        function: &dyn Compute,
        semantics: OpSemantics,
        lanes: u32,
    ) -> Flow {
        if semantics == OpSemantics::Comparison {
            let (a, b) = (
                self.read(instr.src[0]).0[first_lane(lanes)],
                self.read(instr.src[1]).0[first_lane(lanes)],
            );
            self.warp
                .polls
                .hash_progress(a.wrapping_sub(b.rotate_left(1)));
        }
        let frame = self
            .warp
            .registers
            .as_mut_ptr()
            .wrapping_add(self.path.base as usize);
        let constants = self.grid.program.constants.as_ptr();
        let source = |register: Reg| {
            if register.is_constant() {
                constants
            } else {
                frame.cast_const()
            }
            .wrapping_add(register.index())
        };
        let sources = [
            source(instr.src[0]),
            source(instr.src[1]),
            source(instr.src[2]),
            source(instr.src[3]),
        ];
        // SAFETY: the loader numbers a function's registers below its slot count, for which the
        // frame was reserved, never makes a constant a destination, and has pooled each constant.
        unsafe { function.compute_warp(frame.add(instr.dst[0].index()), &sources, lanes) };
        Flow::Next
    }

    fn execute_switch(&mut self, instr: &Instr, targets: &[u32], lanes: u32) -> ExecResult<Flow> {
        for (index, matching_lanes) in self.group_by(instr.src[0], u32::MAX.into(), lanes) {
            let Some(&pc) = targets.get(index as usize) else {
                let reason = format!("the branch has {} targets", targets.len());
                return Err(self.diagnose_lanes(
                    DiagnosticKind::IllegalInstruction,
                    matching_lanes,
                    format!("branches to target {index}"),
                    reason,
                ));
            };
            self.warp.add_path(Path {
                pc,
                lanes: matching_lanes,
                ..self.path
            });
        }
        Ok(self.suspend_path(lanes))
    }

    /// Each value that the bits `mask` of a register have in `lanes`, with the lanes that have it.
    #[inline(always)]
    pub fn group_by(
        &self,
        register: Reg,
        mask: u64,
        mut lanes: u32,
    ) -> impl Iterator<Item = (u64, u32)> + use<> {
        let values = *self.read(register);
        std::iter::from_fn(move || {
            let value = values.0[first_lane(lanes)] & mask;
            let matching_lanes = Lanes::from_fn(|lane| (values.0[lane] & mask == value).into())
                .get_true_lanes()
                & lanes;
            lanes &= !matching_lanes;
            (matching_lanes != 0).then_some((value, matching_lanes))
        })
    }

    /// Ends the running path. All its lanes but `gone` continue at the next instruction.
    #[inline(always)]
    pub fn suspend_path(&mut self, gone: u32) -> Flow {
        self.warp.add_path(Path {
            lanes: self.path.lanes & !gone,
            ..self.path.at_next_instruction()
        });
        Flow::Suspended
    }

    /// Records a poll that read `seen` and changed nothing, and yields if the loop seems to spin.
    /// `is_wait_hint` is true for a sleep or an atomic operation, which mostly occur in wait loops.
    pub fn record_poll(&mut self, seen: u64, is_wait_hint: bool) -> Flow {
        let location = u64::from(self.path.pc) << 32 | u64::from(self.path.lanes);
        let poll_kind = self.warp.polls.classify_poll(seen ^ location, is_wait_hint);
        self.block.round.has_ambiguous_poll |=
            matches!(poll_kind, PollKind::Repeated | PollKind::Yield);
        if matches!(poll_kind, PollKind::New | PollKind::Repeated) {
            return Flow::Next;
        }
        self.block.round.spins += 1;
        let id = self.get_warp_id();
        if let Some(observer) = &mut self.worker.observer
            && (is_wait_hint || matches!(poll_kind, PollKind::Spin))
        {
            observer.on_poll_repeated(id, self.path.lanes);
        }
        self.warp.add_path(Path {
            state: State::Spinning,
            ..self.path.at_next_instruction()
        });
        Flow::Suspended
    }

    /// Yields to other warps after this instruction.
    pub fn end_time_slice(&mut self) {
        self.deadline = 0;
    }

    pub fn get_warp_id(&self) -> WarpId {
        WarpId {
            block: self.block.index,
            warp: self.warp.index,
        }
    }

    /// The generic address of lane 0's local memory.
    #[inline(always)]
    pub fn local_base(&self) -> u64 {
        address::get_local_address(self.block.index, self.warp.index * 32)
    }

    #[inline(always)]
    pub fn read(&self, register: Reg) -> &Lanes {
        self.warp.read(self.grid.program, &self.path, register)
    }

    #[inline(always)]
    pub fn register_mut(&mut self, register: Reg) -> &mut Lanes {
        &mut self.warp.registers[self.path.slot(register)]
    }

    /// A diagnostic for `lanes` at the current instruction.
    #[cold]
    pub fn diagnose_lanes(
        &self,
        kind: DiagnosticKind,
        lanes: u32,
        action: impl Into<String>,
        message: impl Into<String>,
    ) -> Box<Diagnostic> {
        let thread_set = self.warp.describe_lanes(
            self.grid.program,
            self.block.index,
            &Path { lanes, ..self.path },
            action.into(),
        );
        self.grid.create_diagnostic(kind, message, vec![thread_set])
    }
}
