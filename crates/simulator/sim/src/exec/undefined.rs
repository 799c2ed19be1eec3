//! Tracks undefined values until one reaches a branch, an address or a result.
//!
//! Copying an undefined value, or computing with it, is not an error: programs copy the padding of
//! structures, and reductions shuffle from inactive lanes and then discard the result.

use super::ExecResult;
use super::interpreter::WarpExecutor;
use super::resolve::{Action, AddressSpace};
use crate::alu::{Compute, OpSemantics};
use crate::check::{Derivation, Taint};
use crate::code::{Instr, Memory, Op, Reg};
use crate::lanes::{filter_lanes, first_lane, iter_lanes};
use crate::{Diagnostic, DiagnosticKind, ThreadSet};

/// The first of the taints that are most likely to be an error of the program.
fn select_origin(taints: [Option<Taint>; 4]) -> Option<Taint> {
    let taints = taints.into_iter().flatten();
    taints.rev().max_by_key(|taint| taint.get_derivation())
}

/// The bits of the result that change when each operand's undefined bits are all zeros or all ones.
fn evaluate_both_ways(
    function: &dyn Compute,
    values: [u64; 4],
    taints: [Option<Taint>; 4],
) -> Option<Taint> {
    let undefined = taints.map(|taint| taint.map_or(0, |taint| taint.bits));
    let compute_with = |ones: u32| {
        function.compute_lane([0, 1, 2, 3].map(|index| match ones >> index & 1 {
            0 => values[index] & !undefined[index],
            _ => values[index] | undefined[index],
        }))
    };
    let (choices, zeros) = (
        filter_lanes(0xF, |index| undefined[index] != 0),
        compute_with(0),
    );
    let bits = (1..16)
        .filter(|ones| ones & !choices == 0)
        .fold(0, |bits, ones| bits | compute_with(ones) ^ zeros);
    // An operand that `selp` discards is not the origin.
    let effective =
        [0, 1, 2, 3].map(|index| taints[index].filter(|_| compute_with(1 << index) != zeros));
    let origin = select_origin(effective).or(select_origin(taints))?;
    Some(Taint { bits, ..origin })
}

impl WarpExecutor<'_, '_> {
    #[inline]
    fn get_tainted_lanes(&self, register: Reg, lanes: u32) -> u32 {
        match &self.warp.taint {
            Some(taint) if !register.is_constant() => taint.lanes(self.path.slot(register)) & lanes,
            _ => 0,
        }
    }

    fn get_taint(&self, register: Reg, lane: usize) -> Option<Taint> {
        self.warp
            .taint
            .as_ref()
            .filter(|_| !register.is_constant())?
            .get(self.path.slot(register), lane)
    }

    fn set_taint(&mut self, register: Reg, lane: usize, value: Option<Taint>) {
        if let Some(taint) = &mut self.warp.taint {
            taint.set(self.path.slot(register), lane, value);
        }
    }

    fn clear_taint(&mut self, register: Reg, lanes: u32) {
        if let Some(taint) = &mut self.warp.taint {
            taint.clear(self.path.slot(register), lanes);
        }
    }

    fn require_defined(&self, registers: &[Reg], lanes: u32, action: &str) -> ExecResult {
        for &register in registers {
            let tainted = self.get_tainted_lanes(register, lanes);
            if tainted != 0
                && let Some(taint) = self.get_taint(register, first_lane(tainted))
            {
                return Err(self.diagnose_undefined_use(taint, first_lane(tainted), action));
            }
        }
        Ok(())
    }

    #[cold]
    fn diagnose_undefined_use(&self, taint: Taint, lane: usize, action: &str) -> Box<Diagnostic> {
        if let Some(source) = taint.source {
            return self.diagnose_uninitialized_read(taint, source, lane, action);
        }
        let (message, source) = match self.grid.program.code[taint.origin as usize].op {
            Op::Collective(_) => (
                "the value was shuffled from a lane that is outside the mask, or has exited",
                "the shuffle",
            ),
            _ => (
                "the value comes from shared memory to which no thread has written a defined value",
                "the read",
            ),
        };
        let mut diagnostic =
            self.diagnose_lanes(DiagnosticKind::UndefinedValue, 1 << lane, action, message);
        let stack = self
            .grid
            .program
            .get_location(taint.origin)
            .into_iter()
            .collect();
        diagnostic.thread_sets.push(ThreadSet {
            block: self.block.index,
            threads: Vec::new(),
            action: source.into(),
            stack,
        });
        diagnostic
    }

    /// Checks and propagates the undefined bits of the operands, before `instr` runs.
    pub fn track_operands(&mut self, instr: &Instr, lanes: u32) -> ExecResult {
        if self
            .warp
            .taint
            .as_ref()
            .is_none_or(|taint| taint.are_registers_defined())
        {
            return Ok(());
        }
        if let Some((predicate, _)) = instr.guard {
            self.require_defined(&[predicate], self.path.lanes, "branches on it")?;
        }
        match &instr.op {
            Op::Compute {
                function,
                semantics,
            } => self.propagate(instr, Some((&**function, *semantics)), lanes),
            Op::LocalWindow { .. } => self.propagate(instr, None, lanes),
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::WideAtomic { .. } => {
                self.require_defined(&instr.src[..1], lanes, "uses it in an address")?
            }
            Op::Switch(_) | Op::Call(_) => {
                self.require_defined(&instr.src[..1], lanes, "branches on it")?
            }
            Op::Barrier(_) => {
                self.require_defined(&instr.src, lanes, "uses it as a barrier operand")?
            }
            Op::Collective(_) => self.require_defined(
                &[instr.src[0], instr.src[2], instr.src[3]],
                lanes,
                "uses it as a mask or lane index",
            )?,
            Op::Sleep => {}
            _ => {
                self.require_defined(&instr.src, lanes, "uses it as a size or pointer")?;
                self.clear_taint(instr.dst[0], lanes);
            }
        }
        Ok(())
    }

    /// Any undefined bit taints the whole result, unless the operation is bitwise or those bits may
    /// be padding. Then just those bits are undefined that change when the undefined ones are tried
    /// both ways.
    fn propagate(
        &mut self,
        instr: &Instr,
        operation: Option<(&dyn Compute, OpSemantics)>,
        lanes: u32,
    ) {
        let tainted = instr.src.iter().fold(0, |tainted, &source| {
            tainted | self.get_tainted_lanes(source, lanes)
        });
        self.clear_taint(instr.dst[0], lanes & !tainted);
        for lane in iter_lanes(tainted) {
            let taints = [0, 1, 2, 3].map(|index| self.get_taint(instr.src[index], lane));
            let taint = select_origin(taints).map(|taint| match operation {
                Some((function, semantics))
                    if matches!(
                        semantics,
                        OpSemantics::Bitwise | OpSemantics::Select | OpSemantics::AndOr
                    ) || taint.get_derivation() == Some(Derivation::Mixed) =>
                {
                    let values = [0, 1, 2, 3].map(|index| self.read(instr.src[index]).0[lane]);
                    let taint = evaluate_both_ways(function, values, taints).unwrap_or(taint);
                    match semantics {
                        OpSemantics::AndOr => {
                            taint.change_derivation(Derivation::Copied, Derivation::Mixed)
                        }
                        _ => taint,
                    }
                }
                _ => taint.spread(),
            });
            self.set_taint(instr.dst[0], lane, taint);
        }
    }

    /// What is undefined in an element of the latest access.
    fn load_taint(&self, memory: &Memory, lane: usize, index: usize) -> Option<Taint> {
        let (resolved, bytes) = (&*self.worker.resolved, memory.element.bytes() as usize);
        let at = resolved.addresses.0[lane] as usize + index * bytes;
        let taint = if resolved.lanes_in(AddressSpace::Shared) >> lane & 1 != 0 {
            let bits = self.block.undefined[at..at + bytes]
                .iter()
                .rev()
                .fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let first_byte = at + bits.trailing_zeros() as usize / 8;
            let stored = self.block.undefined_origins.get(&first_byte);
            (bits != 0).then_some(Taint {
                bits,
                origin: stored.map_or(self.path.pc, |taint| taint.origin),
                source: stored.and_then(|taint| taint.source),
            })
        } else if resolved.lanes_in(AddressSpace::Local) >> lane & 1 != 0 {
            self.warp
                .taint
                .as_ref()?
                .load(at, lane, memory.element.mask)
        } else if self.worker.loaded_states.undefined_lanes >> lane & 1 != 0 {
            self.load_object_taint(memory, lane, index)
        } else {
            None
        }?;
        Some(match taint.bits == memory.element.mask {
            true => taint,
            false => taint.change_derivation(Derivation::Copied, Derivation::Mixed),
        })
    }

    fn store_taint(
        &mut self,
        memory: &Memory,
        lane: usize,
        index: usize,
        taint: Option<Taint>,
    ) -> ExecResult {
        let (resolved, mask, bytes) = (
            &*self.worker.resolved,
            memory.element.mask,
            memory.element.bytes() as usize,
        );
        let at = resolved.addresses.0[lane] as usize + index * bytes;
        if resolved.lanes_in(AddressSpace::Shared) >> lane & 1 != 0 {
            self.block.undefined[at..at + bytes]
                .copy_from_slice(&taint.map_or(0, |taint| taint.bits).to_le_bytes()[..bytes]);
            let origins = &mut self.block.undefined_origins;
            for offset in at..at + bytes {
                match taint.filter(|taint| taint.source.is_some()) {
                    Some(taint) => origins.insert(offset, taint),
                    None => origins.remove(&offset),
                };
            }
        } else if let Some(local) = self
            .warp
            .taint
            .as_mut()
            .filter(|_| resolved.lanes_in(AddressSpace::Local) >> lane & 1 != 0)
        {
            local.store(at, lane, mask, taint);
        } else if let Some(origin) = taint.and_then(|taint| Some((taint, taint.source?))) {
            self.store_object_taint(origin, lane, at as u64, memory)?;
        } else if let Some(taint) = taint.filter(|taint| taint.bits & mask == mask)
            && (taint.is_spread() || !self.may_be_padding(lane, at as u64, bytes as u64))
        {
            return Err(self.diagnose_undefined_use(taint, lane, "writes it to global memory"));
        }
        Ok(())
    }

    /// Whether an element of the latest store to global memory may be a structure's padding, which
    /// compilers copy in pieces. Padding never starts an aligned unit, and the member before it is
    /// not another lane's to write.
    fn may_be_padding(&self, own: usize, at: u64, bytes: u64) -> bool {
        let (resolved, unit) = (&*self.worker.resolved, (2 * bytes).max(8));
        !at.is_multiple_of(unit)
            && !iter_lanes(resolved.lanes_in(AddressSpace::Global))
                .any(|lane| resolved.addresses.0[lane] + bytes == at && lane != own)
    }

    /// Moves undefined bits between registers and memory, after an access.
    pub fn track_access(
        &mut self,
        instr: &Instr,
        memory: &Memory,
        action: Action,
        lanes: u32,
    ) -> ExecResult {
        let resolved = &*self.worker.resolved;
        let is_local_defined = self
            .warp
            .taint
            .as_ref()
            .is_none_or(|taint| taint.is_local_defined());
        let in_local = if is_local_defined {
            0
        } else {
            resolved.lanes_in(AddressSpace::Local)
        };
        let in_shared = resolved.lanes_in(AddressSpace::Shared);
        let is_undefined = |lane: usize| {
            self.block.undefined[resolved.addresses.0[lane] as usize..][..memory.bytes() as usize]
                .iter()
                .any(|&bits| bits != 0)
        };
        let tracked = in_local
            | self.worker.loaded_states.undefined_lanes
            | match in_shared {
                0 => 0,
                _ if resolved.is_uniform => {
                    if is_undefined(0) {
                        in_shared
                    } else {
                        0
                    }
                }
                _ => filter_lanes(in_shared, is_undefined),
            };
        for index in 0..usize::from(memory.count) {
            let (to, from) = (instr.dst[index], instr.src[1 + index]);
            let involved = tracked
                | if action == Action::Read {
                    0
                } else {
                    self.get_tainted_lanes(from, lanes)
                };
            for lane in iter_lanes(involved) {
                let (old, new) = (
                    self.load_taint(memory, lane, index),
                    self.get_taint(from, lane),
                );
                let kept = match &instr.op {
                    // An exchange is the operation whose result does not depend on the old value.
                    Op::Atomic(_, function) => old.filter(|_| {
                        function.compute_lane([0, 1, 1, 0]) != function.compute_lane([2, 1, 1, 0])
                            || function.compute_lane([0; 4]) != function.compute_lane([2, 0, 0, 0])
                    }),
                    _ => None,
                };
                if action != Action::Read {
                    self.store_taint(memory, lane, index, kept.map(Taint::spread).or(new))?;
                }
                if action != Action::Write {
                    self.set_taint(to, lane, old);
                }
            }
            if action != Action::Write {
                self.clear_taint(to, lanes & !involved);
            }
        }
        Ok(())
    }

    /// Checks what `printf` has just read.
    pub fn require_defined_memory(&self, memory: &Memory, lane: usize) -> ExecResult {
        self.load_taint(memory, lane, 0).map_or(Ok(()), |taint| {
            Err(self.diagnose_undefined_use(taint, lane, "prints it"))
        })
    }
}
