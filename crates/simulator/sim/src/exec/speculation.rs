//! Tracks the value of a load until it is used, and only then counts the load as an access.
//!
//! In LLVM's memory model a racing load merely gives an undefined value. So the optimiser may load
//! ahead of the test that guards the load in the source, and a correct program gains a race:
//!
//! ```text
//! if (owner)         ld   %x, [x]      every thread loads, while the owner may be storing
//!   x = f(x);        @!%own bra done   the others discard the value
//! ```
//!
//! It also merges narrow loads into a wide one, and fills the gaps with unused bytes.
//!
//! Most loads are certain to be used, which the code alone shows. Only the others are tracked.

use super::ExecResult;
use super::interpreter::WarpExecutor;
use super::resolve::{Action, AddressSpace};
use super::warp::Path;
use crate::alu::{Compute, OpSemantics};
use crate::check::{LoadPart, LoadSource, LoadTaint, PendingRace, RegisterTaintMap};
use crate::code::{CallSite, Instr, Memory, Op, Reg};
use crate::lanes::{Lanes, broadcast_lane_bit, first_lane, low_bit_mask, reduce_or};
use crate::program::Function;
use crate::use_analysis::{UseInfo, get_used_bytes};
use crate::{Diagnostic, Order};

/// The sources that the result of `and` or `or` depends on. One operand can make the other
/// irrelevant. If each can, the first takes precedence, as in `a && b`, unless only it is tainted.
fn propagate_through_and_or(
    gate: &dyn Compute,
    [a, b]: [u64; 2],
    [from_a, from_b]: [u64; 2],
) -> u64 {
    let a_decides = gate.compute_lane([a, 0, 0, 0]) == gate.compute_lane([a, u64::MAX, 0, 0]);
    let b_decides = gate.compute_lane([0, b, 0, 0]) == gate.compute_lane([u64::MAX, b, 0, 0]);
    match (a_decides, b_decides) {
        (false, false) => from_a | from_b,
        (false, true) => from_b,
        (true, true) if from_b == 0 => 0,
        (true, _) => from_a,
    }
}

impl WarpExecutor<'_, '_> {
    /// The bytes of the latest load that count as used immediately. Those whose values accumulate
    /// across iterations are among them, since the optimiser does not speculate whole loops.
    fn get_committed_bytes(&self, use_info: &UseInfo) -> u32 {
        let races = self.worker.races.as_ref();
        let accumulated = races.and_then(|races| races.accumulated_bytes.get(&self.path.pc));
        use_info.loaded.certain | accumulated.unwrap_or(&0)
    }

    /// Whether the latest access is a load of which some part may have been speculated. One whose
    /// value no path reads is not, since the optimiser would have removed it.
    #[inline]
    pub fn may_be_speculative(&self, memory: &Memory, action: Action) -> bool {
        let resolved = &*self.worker.resolved;
        let is_plain_load =
            action == Action::Read && memory.order == Order::Weak && !memory.is_cas_initial_load;
        if !is_plain_load
            || resolved.lanes_in(AddressSpace::Global) | resolved.lanes_in(AddressSpace::Shared)
                == 0
        {
            return false;
        }
        let ((_, use_info), all) = (
            self.grid.program.get_use_info(self.path.pc),
            low_bit_mask(memory.bytes() as u32) as u32,
        );
        use_info.is_read
            && use_info.loaded.certain != all
            && self.get_committed_bytes(use_info) != all
    }

    /// Starts to track each element of the latest load, or each byte of one whose bytes are
    /// extracted separately.
    pub fn track_load(&mut self, instr: &Instr, memory: &Memory) -> ExecResult {
        let (_, use_info) = self.grid.program.get_use_info(self.path.pc);
        let (size, mut untracked_bytes) = (memory.element.bytes() as usize, use_info.loaded.read);
        while untracked_bytes != 0 {
            let at = first_lane(untracked_bytes);
            let byte = (use_info.loaded.split >> at & 1 != 0).then_some(at % size);
            let bytes = (if byte.is_some() {
                1
            } else {
                low_bit_mask(size as u32) as u32
            }) << at;
            untracked_bytes &= !bytes;
            let part = LoadPart {
                offset: (at - at % size) as u64,
                bytes: size as u64,
                byte,
            };
            let Path { pc, base, .. } = self.path;
            let source = LoadSource { pc, base, bytes };
            let is_committed = bytes & !self.get_committed_bytes(use_info) == 0;
            self.track_part(
                source,
                part,
                memory,
                (!is_committed).then_some(instr.dst[at / size]),
            )?;
        }
        Ok(())
    }

    /// Tracks `part` of the latest load in the register `destination`. With `None`, it counts as
    /// used immediately.
    fn track_part(
        &mut self,
        source: LoadSource,
        part: LoadPart,
        memory: &Memory,
        destination: Option<Reg>,
    ) -> ExecResult {
        let space_lanes = [AddressSpace::Global, AddressSpace::Shared]
            .map(|address_space| self.worker.resolved.lanes_in(address_space));
        let (lanes, mut bit, mut is_accumulating) = (
            space_lanes[0] | space_lanes[1],
            RegisterTaintMap::SPARE_BIT,
            false,
        );
        if let Some(destination) = destination {
            self.untrack_dead_loads();
            is_accumulating = self
                .warp
                .load_taints
                .is_accumulating(source, first_lane(lanes));
            if let Some(evicted) = self.warp.load_taints.select_source_to_evict() {
                self.use_values(&evicted)?;
            }
            let bytes = match part.byte {
                Some(byte) if byte as u64 + 1 < part.bytes => 1 << byte,
                // The top byte gives its sign to the rest of the register.
                byte => u8::MAX << byte.unwrap_or(0),
            };
            bit = (self.warp.load_taints).add_source(
                source,
                self.path.slot(destination),
                lanes,
                bytes,
            );
        }
        self.track_stale_load(source, part, destination.map(|_| bit));
        let (Some(races), Some(block)) = (&mut self.worker.races, &mut self.block.races) else {
            return Ok(());
        };
        if is_accumulating {
            *races.accumulated_bytes.entry(source.pc).or_default() |= source.bytes;
        }
        let warp = self.warp.index;
        let access =
            (self.worker.resolved).to_warp_access(warp, source.pc, memory, Action::Read, 0);
        races.track_load(block, (warp, bit), &access, part, space_lanes);
        if destination.is_some() {
            return Ok(());
        }
        let used = races.use_load(block, (warp, bit), lanes);
        races.untrack_load(block, (warp, bit));
        used.map_err(|race| self.diagnose_pending_race(source, &race))
    }

    fn get_load_taint(&self, register: Reg) -> Option<&LoadTaint> {
        let slot = register.is_variable().then(|| self.path.slot(register))?;
        self.warp.load_taints.get(slot)
    }

    /// Propagates, uses or clears the load taint of the operands of `instr`, before it runs.
    pub fn propagate_load_taint(&mut self, instr: &Instr, lanes: u32) -> ExecResult {
        let (path, (function, use_info)) =
            (self.path, self.grid.program.get_use_info(self.path.pc));
        let register = |slot: usize| Some(Reg::slot((slot as u32).checked_sub(path.base)?));
        if let Some(live) = &use_info.live {
            self.warp.load_taints.clear(path.lanes, |slot| {
                register(slot).is_some_and(|register| !live.contains_key(&register))
            });
            self.untrack_dead_loads();
        }
        if let Some((predicate, _)) = instr.guard {
            self.use_register(predicate, path.lanes, u8::MAX)?;
        }
        match &instr.op {
            Op::Compute {
                function,
                semantics,
            } => {
                if use_info.is_read
                    && instr
                        .src
                        .iter()
                        .any(|&source| self.get_load_taint(source).is_some())
                {
                    return self.propagate_through_computation(
                        instr,
                        &**function,
                        *semantics,
                        use_info,
                        lanes,
                    );
                }
            }
            Op::Call(site) if let Some(callee) = site.callee => self.propagate_through_arguments(
                site,
                &self.grid.program.functions[callee as usize],
                lanes,
            )?,
            _ => instr
                .operands(function.result_slots)
                .try_for_each(|operand| {
                    self.use_register(operand, lanes, get_used_bytes(instr, operand))
                })?,
        }
        for result in instr.results() {
            (self.warp.load_taints).clear(lanes, |slot| slot == path.slot(result));
        }
        let leaves = matches!(instr.op, Op::Return | Op::Exit);
        if leaves {
            (self.warp.load_taints).clear(lanes, |slot| register(slot).is_some());
        }
        if leaves || self.warp.load_taints.is_empty() {
            self.untrack_dead_loads();
        }
        Ok(())
    }

    fn propagate_through_computation(
        &mut self,
        instr: &Instr,
        function: &dyn Compute,
        semantics: OpSemantics,
        use_info: &UseInfo,
        lanes: u32,
    ) -> ExecResult {
        const UNTAINTED: &Lanes = &Lanes::splat(0);
        let taints = [0, 1, 2, 3].map(|index| self.get_load_taint(instr.src[index]));
        let [a, b, c, d] = taints.map(|taint| &taint.map_or(UNTAINTED, |taint| &taint.by_lane).0);
        let value = |index: usize, lane: usize| self.read(instr.src[index]).0[lane];
        let mut result = LoadTaint::from_lanes(*UNTAINTED);
        match (use_info.byte_map, taints[0], semantics) {
            (Some(byte_map), Some(taint), _) => {
                result.by_byte = byte_map.0.map(|bytes| taint.get_byte_sources(bytes));
                let picked = result.get_byte_sources(u8::MAX);
                result.by_lane.blend(lanes, |lane| a[lane] & picked);
            }
            (_, _, OpSemantics::Select) => result.by_lane.set(lanes, |lane| {
                c[lane]
                    | if value(2, lane) & 1 != 0 {
                        a[lane]
                    } else {
                        b[lane]
                    }
            }),
            (_, _, OpSemantics::AndOr) => result.by_lane.set(lanes, |lane| {
                propagate_through_and_or(
                    function,
                    [value(0, lane), value(1, lane)],
                    [a[lane], b[lane]],
                )
            }),
            _ => (result.by_lane).blend(lanes, |lane| a[lane] | b[lane] | c[lane] | d[lane]),
        }
        let to = self.path.slot(instr.dst[0]);
        self.warp.load_taints.clear(lanes, |slot| slot == to);
        if use_info.is_certain {
            return self.use_values(&result.by_lane);
        }
        self.warp.load_taints.add_taint(to, lanes, &result);
        if self.warp.load_taints.is_empty() {
            self.untrack_dead_loads();
        }
        Ok(())
    }

    /// The optimiser moves a callee's load to its callers, and passes the value instead. It removes
    /// a parameter that is never read, so an argument for one is the program's own.
    fn propagate_through_arguments(
        &mut self,
        site: &CallSite,
        callee: &Function,
        lanes: u32,
    ) -> ExecResult {
        let live = &self.grid.program.get_use_info(callee.entry).1.live;
        let mut params = callee.params();
        for &argument in &site.arguments {
            let is_read = |param: &Reg| live.as_ref().is_some_and(|live| live.contains_key(param));
            match (self.get_load_taint(argument), params.next().filter(is_read)) {
                (Some(&taint), Some(param)) => {
                    let slot = self.path.slot(param) + site.caller_slots as usize;
                    self.warp.load_taints.add_taint(slot, lanes, &taint);
                }
                _ => self.use_register(argument, lanes, u8::MAX)?,
            }
        }
        Ok(())
    }

    #[inline]
    fn use_register(&mut self, register: Reg, lanes: u32, bytes: u8) -> ExecResult {
        let Some(taint) = self.get_load_taint(register) else {
            return Ok(());
        };
        let sources = taint.get_byte_sources(bytes);
        let used = Lanes::from_fn(|lane| {
            taint.by_lane.0[lane] & sources & broadcast_lane_bit(lanes, lane)
        });
        self.use_values(&used)
    }

    /// Each lane uses the values of the sources in its element of `used`.
    fn use_values(&mut self, used: &Lanes) -> ExecResult {
        let (any, sources) = (
            reduce_or(|lane| used.0[lane]),
            self.warp.load_taints.sources(),
        );
        for &(bit, source) in sources.iter().filter(|(bit, _)| any >> bit & 1 != 0) {
            let lanes = Lanes::from_fn(|lane| used.0[lane] >> bit).get_true_lanes();
            self.use_stale_load(source, bit, lanes);
            if let (Some(races), Some(block)) = (&mut self.worker.races, &mut self.block.races)
                && let Err(race) = races.use_load(block, (self.warp.index, bit), lanes)
            {
                return Err(self.diagnose_pending_race(source, &race));
            }
        }
        self.warp.load_taints.remove_sources(used);
        self.untrack_dead_loads();
        Ok(())
    }

    #[cold]
    fn diagnose_pending_race(
        &mut self,
        LoadSource { pc, base, .. }: LoadSource,
        pending: &PendingRace,
    ) -> Box<Diagnostic> {
        let location = self.describe_address(pending.address, pending.is_shared);
        let load = Path {
            pc,
            base,
            ..self.path
        };
        self.diagnose_race(&load, &pending.race, &location, pending.load_came_first)
    }

    fn untrack_dead_loads(&mut self) {
        if let (Some(races), Some(block)) = (&mut self.worker.races, &mut self.block.races) {
            for bit in self.warp.load_taints.remove_dead_sources() {
                races.untrack_load(block, (self.warp.index, bit));
            }
        }
    }
}
