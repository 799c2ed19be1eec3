//! Lowers `mbarrier` to loads, stores and atomic operations on its opaque 64-bit state.

use super::function::Lowering;
use super::operand::WORD;
use crate::alu::{Int, build_scalar_op};
use crate::code::{Memory, Op};
use crate::lanes::low_bit_mask;
use crate::modifiers::{Decoded, Modifiers};
use crate::{AtomicKind, Class, Order, Scope};
use warpomp_ptx::Operand;

const COUNT_BITS: u32 = 21;

#[derive(Clone, Copy)]
struct State {
    /// Arrivals that the current phase still needs.
    pending: u64,
    /// Arrivals that each later phase needs.
    expected: u64,
    /// Bytes of asynchronous transfers that the current phase still needs.
    transfers: u64,
    parity: u64,
}

impl State {
    fn unpack(bits: u64) -> Self {
        let [pending, expected, transfers, parity] =
            [0, 1, 2, 3].map(|field| bits >> (field * COUNT_BITS) & low_bit_mask(COUNT_BITS));
        Self {
            pending,
            expected,
            transfers,
            parity,
        }
    }

    fn pack(self) -> u64 {
        [self.parity, self.transfers, self.expected, self.pending]
            .iter()
            .fold(0, |bits, field| {
                bits << COUNT_BITS | field & low_bit_mask(COUNT_BITS)
            })
    }

    /// Counts arrivals and transfers, and starts the next phase if none are left.
    fn update(mut self, arrivals: u64, drops: bool, transfers: u64) -> Self {
        self.pending = self.pending.wrapping_sub(arrivals) & low_bit_mask(COUNT_BITS);
        self.transfers = self.transfers.wrapping_add(transfers) & low_bit_mask(COUNT_BITS);
        if drops {
            self.expected = self.expected.wrapping_sub(arrivals);
        }
        if self.pending == 0 && self.transfers == 0 {
            self.pending = self.expected;
            self.parity ^= 1;
        }
        self
    }
}

impl<'a> Lowering<'a, '_, '_> {
    pub fn lower_mbarrier(
        &mut self,
        modifiers: &mut Modifiers<'_>,
        operands: &[Operand<'a>],
    ) -> Decoded<()> {
        let names = [
            "init",
            "inval",
            "arrive",
            "arrive_drop",
            "test_wait",
            "try_wait",
            "pending_count",
            "expect_tx",
            "complete_tx",
        ];
        let name = modifiers.take_required(&names.map(|name| (name, name)))?;
        modifiers.take_type()?;
        let order = modifiers.take_order();
        let mut memory = Memory {
            scope: modifiers.take_scope().unwrap_or(Scope::Block),
            ..Memory::plain(modifiers.take_space(), 0, Int::unsigned(64))
        };
        match (name, operands) {
            ("init", [pointer, count]) => {
                let (base, count) = (
                    self.resolve_memory_operand(&mut memory, pointer)?,
                    self.resolve_source(count, WORD)?,
                );
                let fresh = build_scalar_op(|[count, ..]| {
                    State {
                        pending: count,
                        expected: count,
                        transfers: 0,
                        parity: 0,
                    }
                    .pack()
                });
                let state = self.emit_move_to_temporary(fresh, &[count]);
                self.emit(Op::Store(memory), Class::Store, &[], &[base, state]);
            }
            ("inval", [pointer]) => {
                let base = self.resolve_memory_operand(&mut memory, pointer)?;
                self.emit(Op::Store(memory), Class::Store, &[], &[base]);
            }
            ("arrive" | "arrive_drop", [to, pointer, count @ ..]) if count.len() <= 1 => {
                modifiers.take_flag("noComplete");
                let (drops, expects) = (name == "arrive_drop", modifiers.take_flag("expect_tx"));
                memory.order = order.unwrap_or(Order::Release);
                let count = self
                    .resolve_sources(count, WORD)?
                    .pop()
                    .unwrap_or_else(|| self.linker.intern_constant(1));
                let (to, base) = (
                    self.resolve_destination(to)?,
                    self.resolve_memory_operand(&mut memory, pointer)?,
                );
                let arrive = build_scalar_op(move |[state, count, ..]| {
                    let (arrivals, transfers) = if expects { (1, count) } else { (count, 0) };
                    State::unpack(state)
                        .update(arrivals, drops, transfers)
                        .pack()
                });
                self.emit(
                    Op::Atomic(memory, arrive),
                    Class::Atomic(AtomicKind::Mbarrier),
                    &[to],
                    &[base, count],
                );
            }
            ("expect_tx" | "complete_tx", [pointer, bytes]) => {
                memory.order = Order::Relaxed;
                let (base, bytes) = (
                    self.resolve_memory_operand(&mut memory, pointer)?,
                    self.resolve_source(bytes, WORD)?,
                );
                let sign = if name == "expect_tx" { 1 } else { u64::MAX };
                let count = build_scalar_op(move |[state, bytes, ..]| {
                    State::unpack(state)
                        .update(0, false, bytes.wrapping_mul(sign))
                        .pack()
                });
                self.emit(
                    Op::Atomic(memory, count),
                    Class::Atomic(AtomicKind::Mbarrier),
                    &[],
                    &[base, bytes],
                );
            }
            ("test_wait" | "try_wait", [to, pointer, phase] | [to, pointer, phase, _]) => {
                memory.order = order.unwrap_or(Order::Acquire);
                let (to, phase) = (
                    self.resolve_destination(to)?,
                    self.resolve_source(phase, WORD)?,
                );
                let (state, base) = (
                    self.allocate_temporary(),
                    self.resolve_memory_operand(&mut memory, pointer)?,
                );
                self.emit(
                    Op::Load(memory),
                    Class::Atomic(AtomicKind::Mbarrier),
                    &[state],
                    &[base],
                );
                let by_parity = modifiers.take_flag("parity");
                let is_over = build_scalar_op(move |[state, phase, ..]| {
                    State::unpack(state).parity
                        ^ if by_parity {
                            phase & 1
                        } else {
                            State::unpack(phase).parity
                        }
                });
                self.emit_move(is_over, to, &[state, phase]);
            }
            ("pending_count", [to, state]) => {
                let (to, state) = (
                    self.resolve_destination(to)?,
                    self.resolve_source(state, WORD)?,
                );
                self.emit_move(
                    build_scalar_op(|[state, ..]| State::unpack(state).pending),
                    to,
                    &[state],
                );
            }
            _ => return Err("invalid operands".into()),
        }
        Ok(())
    }
}
