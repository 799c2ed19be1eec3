//! Loads, stores and atomic operations.
//!
//! Other workers reach global memory at the same time, so every access is a host atomic. They all
//! acquire or release, which costs nothing on x86-64; whether the program asked for enough is for
//! the race detector to check.

use super::ExecResult;
use super::interpreter::{Flow, WarpExecutor};
use super::resolve::{Action, AddressSpace};
use crate::alu::Compute;
use crate::code::{Instr, Memory};
use crate::lanes::{Lanes, first_lane, for_each_lane, iter_lanes};
use crate::{Class, Order};
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};
use std::sync::{Mutex, PoisonError};

/// Runs `$body` with `$cell` naming a function from a host pointer to an atomic of `$bytes` bytes.
/// The pointer must be one that `resolve` has just checked, for at least that many bytes.
macro_rules! with_cell {
    ($bytes:expr, |$cell:ident| $body:expr) => {
        match $bytes {
            1 => with_cell!(@ AtomicU8, $cell, $body),
            2 => with_cell!(@ AtomicU16, $cell, $body),
            4 => with_cell!(@ AtomicU32, $cell, $body),
            _ => with_cell!(@ AtomicU64, $cell, $body),
        }
    };
    (@ $atomic:ty, $cell:ident, $body:expr) => {{
        // SAFETY: `resolve` found the pointer aligned and inside memory that the executor's view
        // keeps alive.
        let $cell = |host: *mut u8| unsafe { <$atomic>::from_ptr(host.cast()) };
        $body
    }};
}

/// The host has no 128-bit atomics, so these operations exclude each other.
static WIDE_ATOMICS: Mutex<()> = Mutex::new(());

#[allow(
    clippy::useless_conversion,
    clippy::unnecessary_cast,
    reason = "each body serves every width"
)]
impl WarpExecutor<'_, '_> {
    #[inline(always)]
    pub fn load(&mut self, instr: &Instr, memory: &Memory, lanes: u32) -> ExecResult<Flow> {
        self.resolve(instr.src[0], memory, Action::Read, lanes)?;
        let (element, resolved) = (memory.element, &*self.worker.resolved);
        for (index, &to) in (0..).zip(&instr.dst[..memory.count.into()]) {
            let (to, offset) = (
                &mut self.warp.registers[self.path.slot(to)],
                index * element.bytes(),
            );
            if !resolved.is_uniform {
                with_cell!(element.bytes(), |cell| to.set(lanes, |lane| element
                    .extend(
                        cell(resolved.get_host_address(lane, offset))
                            .load(Acquire)
                            .into()
                    )));
            } else if let Some((row, shift)) = resolved.get_local_row(offset) {
                let row = &self.warp.local[row];
                to.blend(lanes, |lane| element.extend(row.0[lane] >> shift));
            } else {
                let value = with_cell!(element.bytes(), |cell| element.extend(
                    cell(resolved.get_host_address(first_lane(lanes), offset))
                        .load(Acquire)
                        .into()
                ));
                to.blend(lanes, |_| value);
            }
        }
        self.finish_access(instr, memory, Action::Read, lanes, 0)
    }

    #[inline(always)]
    pub fn store(&mut self, instr: &Instr, memory: &Memory, lanes: u32) -> ExecResult<Flow> {
        self.resolve(instr.src[0], memory, Action::Write, lanes)?;
        let mut changed = 0;
        let (element, resolved) = (memory.element, &*self.worker.resolved);
        for (index, &from) in (0..).zip(&instr.src[1..=memory.count.into()]) {
            let offset = index * element.bytes();
            if let Some((row, shift)) = resolved.get_local_row(offset) {
                let (old, new) = (&self.warp.local[row], self.read(from));
                let merged = Lanes::from_fn(|lane| {
                    old.0[lane] & !(element.mask << shift) | (new.0[lane] & element.mask) << shift
                });
                self.warp.local[row].blend(lanes, |lane| merged.0[lane]);
                continue;
            }
            // Of lanes that write to one address, any may win.
            let (from, writers) = (
                self.read(from),
                if resolved.is_uniform {
                    1 << first_lane(lanes)
                } else {
                    lanes
                },
            );
            with_cell!(element.bytes(), |cell| for_each_lane(writers, |lane| {
                let (cell, value) = (cell(resolved.get_host_address(lane, offset)), from.0[lane]);
                changed |= u32::from(u64::from(cell.load(Acquire)) != value & element.mask) << lane;
                cell.store(value as _, Release);
            }));
        }
        self.finish_access(instr, memory, Action::Write, lanes, changed)
    }

    pub fn execute_atomic(
        &mut self,
        instr: &Instr,
        memory: &Memory,
        function: &dyn Compute,
        lanes: u32,
    ) -> ExecResult<Flow> {
        self.resolve(instr.src[0], memory, Action::Update, lanes)?;
        let (element, mut changed) = (memory.element, 0);
        for index in 0..usize::from(memory.count) {
            let operands = [instr.src[1 + index], instr.src[(2 + index).min(4)]];
            for lane in iter_lanes(lanes) {
                let [b, c] = operands.map(|operand| self.read(operand).0[lane]);
                let update = |old: u64| {
                    Some(function.compute_lane([old, b, c, 0]) & element.mask)
                        .filter(|&new| new != old)
                };
                let host = self
                    .worker
                    .resolved
                    .get_host_address(lane, index as u64 * element.bytes());
                let result = with_cell!(element.bytes(), |cell| {
                    cell(host)
                        .try_update(SeqCst, SeqCst, |old| update(old.into()).map(|new| new as _))
                        .map(u64::from)
                        .map_err(u64::from)
                });
                changed |= u32::from(result.is_ok()) << lane;
                let old = result.unwrap_or_else(|old| old);
                if self.is_instrumented {
                    self.worker.resolved.flipped.0[lane] = update(old).map_or(0, |new| new ^ old);
                }
                self.register_mut(instr.dst[index]).0[lane] = old;
            }
        }
        self.finish_access(instr, memory, Action::Update, lanes, changed)
    }

    pub fn execute_wide_atomic(
        &mut self,
        instr: &Instr,
        memory: &Memory,
        compare: bool,
        lanes: u32,
    ) -> ExecResult<Flow> {
        self.resolve(instr.src[0], memory, Action::Update, lanes)?;
        let exclusive = WIDE_ATOMICS.lock().unwrap_or_else(PoisonError::into_inner);
        let mut changed = 0;
        for lane in iter_lanes(lanes) {
            let halves = with_cell!(@ AtomicU64, cell, [0, 8].map(|offset| cell(self.worker.resolved.get_host_address(lane, offset))));
            let [new, expected] =
                [1, 3].map(|low| [low, low + 1].map(|index| self.read(instr.src[index]).0[lane]));
            let old = halves.map(|half| half.load(Acquire));
            if (!compare || old == expected) && old != new {
                halves
                    .iter()
                    .zip(new)
                    .for_each(|(half, value)| half.store(value, Release));
                changed |= 1 << lane;
            }
            for (&to, value) in instr.dst.iter().zip(old) {
                self.register_mut(to).0[lane] = value;
            }
        }
        drop(exclusive);
        self.finish_access(instr, memory, Action::Update, lanes, changed)
    }

    /// Reads one value at a generic address, for a function that the driver supplies.
    pub fn read_scalar(&mut self, lane: usize, address: u64, bytes: u32) -> ExecResult<u64> {
        let memory = Memory::plain(None, 0, crate::alu::Int::unsigned(bytes * 8));
        self.clear_resolved_access();
        self.resolve_lane(address, &memory, Action::Read, lane)?;
        self.check_scalar_read(&memory, lane)?;
        Ok(with_cell!(bytes, |cell| cell(
            self.worker.resolved.get_host_address(lane, 0)
        )
        .load(Acquire)
        .into()))
    }

    #[inline(always)]
    fn finish_access(
        &mut self,
        instr: &Instr,
        memory: &Memory,
        action: Action,
        lanes: u32,
        changed: u32,
    ) -> ExecResult<Flow> {
        if self.is_instrumented {
            self.after_access(instr, memory, action, lanes, changed)?;
        }
        let resolved = &*self.worker.resolved;
        let visible = lanes & !resolved.lanes_in(AddressSpace::Local);
        if visible == 0 {
            return Ok(Flow::Next);
        }
        let changed = changed & visible != 0;
        self.block.round.changed |= changed;
        self.warp
            .polls
            .hash_progress(resolved.addresses.0[first_lane(visible)]);
        Ok(if memory.order == Order::Weak {
            Flow::Next
        } else {
            self.after_strong_access(instr, action, visible, changed)
        })
    }

    fn after_strong_access(
        &mut self,
        instr: &Instr,
        action: Action,
        lanes: u32,
        changed: bool,
    ) -> Flow {
        let resolved = &*self.worker.resolved;
        if action == Action::Update {
            self.worker.counters.global_atomics +=
                u64::from(resolved.lanes_in(AddressSpace::Global).count_ones());
        }
        if changed {
            // This may be what lanes of the same warp spin for. If they go first, they catch up.
            return if self.warp.wake_spinning_paths() {
                self.suspend_path(0)
            } else {
                Flow::Next
            };
        }
        if action == Action::Write {
            return Flow::Next;
        }
        let values = self.read(instr.dst[0]);
        let mix = |seen: u64, word: u64| {
            (seen.rotate_left(23) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        };
        let distinct = if resolved.is_uniform {
            1 << first_lane(lanes)
        } else {
            lanes
        };
        let seen = iter_lanes(distinct).fold(0, |seen, lane| {
            mix(
                seen,
                resolved.addresses.0[lane] ^ values.0[lane].rotate_left(32),
            )
        });
        self.record_poll(seen, matches!(instr.class, Class::Atomic(_)))
    }
}
