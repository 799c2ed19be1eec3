//! Instrumentation: passes each instruction to the observer and to the checks.

use super::ExecResult;
use super::interpreter::WarpExecutor;
use super::resolve::{Action, AddressSpace, describe_access};
use super::warp::Path;
use crate::check::Race;
use crate::code::{Instr, Memory, Op, Reg};
use crate::lanes::first_lane;
use crate::{Access, Class, Diagnostic, DiagnosticKind, Order, Scope, Step, ThreadSet};

impl WarpExecutor<'_, '_> {
    /// Ends the time slice before an atomic operation, once, so that an observer's clocks decide
    /// the order of a block's atomic operations.
    #[inline]
    pub fn should_yield(&mut self, instr: &Instr, lanes: u32) -> bool {
        if !matches!(instr.class, Class::Atomic(_))
            || self.worker.observer.is_none()
            || self.worker.random.is_some()
        {
            return false;
        }
        let should_yield = lanes & !self.warp.yielded_lanes != 0;
        if should_yield {
            self.warp.yielded_lanes |= lanes;
            self.end_time_slice();
        } else {
            self.warp.yielded_lanes &= !lanes;
        }
        should_yield
    }

    pub fn before_instruction(&mut self, instr: &Instr, lanes: u32) -> ExecResult {
        if self.warp.taint.is_some() {
            self.track_operands(instr, lanes)?;
        }
        if !self.warp.load_taints.is_empty() {
            self.propagate_load_taint(instr, lanes)?;
        }
        let is_notified_later = matches!(
            instr.op,
            Op::Load(_)
                | Op::Store(_)
                | Op::Atomic(..)
                | Op::WideAtomic { .. }
                | Op::Call(_)
                | Op::Return
        );
        // The loader's own jumps are no part of the program.
        if self.worker.observer.is_some()
            && (lanes == 0 || !is_notified_later)
            && (instr.counted || instr.class != Class::Branch)
        {
            self.notify_instruction(instr, lanes, None);
        }
        Ok(())
    }

    pub fn after_access(
        &mut self,
        instr: &Instr,
        memory: &Memory,
        action: Action,
        lanes: u32,
        changed: u32,
    ) -> ExecResult {
        if self.worker.races.is_some() {
            self.access_objects(memory, action);
            if self.may_be_speculative(memory, action) {
                self.track_load(instr, memory)?;
            } else {
                self.check_races(memory, action, changed)?;
                self.check_stale_read();
            }
            self.track_access(instr, memory, action, lanes)?;
        }
        if self.worker.observer.is_some() {
            self.notify_instruction(instr, lanes, Some((memory, changed)));
        }
        Ok(())
    }

    pub fn check_scalar_read(&mut self, memory: &Memory, lane: usize) -> ExecResult {
        if self.worker.races.is_none() {
            return Ok(());
        }
        self.check_races(memory, Action::Read, 0)?;
        self.access_objects(memory, Action::Read);
        self.check_stale_read();
        self.require_defined_memory(memory, lane)
    }

    /// A call or return has copied registers of the running frame to the frame of `to`.
    pub fn after_register_copy(
        &mut self,
        to: &Path,
        copies: impl Iterator<Item = (Reg, Reg)> + Clone,
        class: Class,
    ) {
        let from = self.path;
        if let Some(taint) = &mut self.warp.taint {
            for (source, target) in copies.clone() {
                taint.copy(
                    (!source.is_constant()).then(|| from.slot(source)),
                    to.slot(target),
                    to.lanes,
                );
            }
        }
        if self.worker.observer.is_some() {
            let copies = copies.filter(|(source, _)| !source.is_constant());
            let registers = &mut self.worker.registers;
            registers.clear();
            registers.extend(copies.clone().map(|(source, _)| from.slot(source) as u32));
            let reads = registers.len();
            registers.extend(copies.map(|(_, target)| to.slot(target) as u32));
            self.notify_observer(class, to.lanes, reads, None);
        }
    }

    fn notify_instruction(&mut self, instr: &Instr, lanes: u32, access: Option<(&Memory, u32)>) {
        let class = match instr.op {
            Op::Sleep => Class::Sleep {
                nanoseconds: self.read(instr.src[0]).0[first_lane(lanes)] as u32,
            },
            _ => instr.class,
        };
        let (path, registers) = (self.path, &mut self.worker.registers);
        let number = |register: &Reg| register.is_variable().then(|| path.slot(*register) as u32);
        registers.clear();
        registers.extend(
            instr
                .src
                .iter()
                .chain(instr.guard.as_ref().map(|guard| &guard.0))
                .filter_map(number),
        );
        let reads = registers.len();
        registers.extend(instr.dst.iter().filter_map(number));
        self.notify_observer(class, lanes, reads, access);
    }

    /// The worker's `registers` hold `reads` registers that were read, then those written.
    fn notify_observer(
        &mut self,
        class: Class,
        lanes: u32,
        reads: usize,
        access: Option<(&Memory, u32)>,
    ) {
        let (warp, worker) = (self.get_warp_id(), &mut *self.worker);
        let resolved = &*worker.resolved;
        let access = access.map(|(memory, changed)| Access {
            addresses: &resolved.addresses.0,
            bytes: memory.bytes() as u32,
            global: resolved.lanes_in(AddressSpace::Global),
            shared: resolved.lanes_in(AddressSpace::Shared),
            local: resolved.lanes_in(AddressSpace::Local),
            constant: resolved.lanes_in(AddressSpace::Constant),
            changed,
            order: memory.order,
            scope: memory.scope,
        });
        let (reads, writes) = worker.registers.split_at(reads);
        if let Some(observer) = &mut worker.observer {
            observer.on_step(&Step {
                warp,
                pc: self.path.pc,
                lanes,

                class,
                reads,
                writes,
                access,
            });
        }
    }

    fn check_races(&mut self, memory: &Memory, action: Action, changed: u32) -> ExecResult {
        let (Some(races), Some(block)) = (&mut self.worker.races, &mut self.block.races) else {
            return Ok(());
        };
        let resolved = &*self.worker.resolved;
        let access =
            resolved.to_warp_access(self.warp.index, self.path.pc, memory, action, changed);
        let (global, shared) = (
            resolved.lanes_in(AddressSpace::Global),
            resolved.lanes_in(AddressSpace::Shared),
        );
        let found = races
            .access_global(block, &access, global)
            .and_then(|()| block.access_shared(&access, shared));
        found.map_err(|race| {
            let (path, at) = (self.path, self.worker.resolved.addresses.0[race.lane]);
            let location = self.describe_address(at, shared >> race.lane & 1 != 0);
            self.diagnose_race(&path, &race, &location, false)
        })
    }

    /// The diagnostic for an access that a lane of this warp made at `own`. The later access is
    /// named first.
    #[cold]
    pub fn diagnose_race(
        &self,
        own: &Path,
        race: &Race,
        location: &str,
        own_came_first: bool,
    ) -> Box<Diagnostic> {
        let program = self.grid.program;
        let describe_pc = |pc: u32| {
            let (memory, action) = match &program.code[pc as usize].op {
                Op::Load(memory) => (memory, Action::Read),
                Op::Store(memory) => (memory, Action::Write),
                Op::Atomic(memory, _) | Op::WideAtomic { memory, .. } => (memory, Action::Update),
                _ => return "reads it to print it".into(),
            };
            describe_access(action, memory.bytes())
                + match (memory.order, memory.scope) {
                    (Order::Weak, _) => "",
                    (_, Scope::Block) => " at team scope",
                    _ => " at device scope",
                }
        };
        let lanes = 1 << race.lane;
        let mut thread_sets = vec![
            (self.warp).describe_lanes(
                program,
                self.block.index,
                &Path { lanes, ..*own },
                describe_pc(own.pc),
            ),
            ThreadSet {
                block: race.block,
                threads: vec![race.thread],
                action: describe_pc(race.pc),
                stack: program.get_location(race.pc).into_iter().collect(),
            },
        ];
        if own_came_first {
            thread_sets.reverse();
        }
        thread_sets[1].action += ", earlier in this run";
        let message =
            format!("two threads touch {location}, and neither access happens before the other");
        self.grid
            .create_diagnostic(DiagnosticKind::DataRace, message, thread_sets)
    }
}
