//! The time line of one warp.
//!
//! `ptxas` reorders the instructions between two branches, and the warp then issues them in that
//! order. So within such a *scheduling region* an instruction starts as soon as its operands are
//! ready, and the next region begins once they have all started. Results may arrive later than
//! that, which lets a load overlap the branches that follow it.
//!
//! The paths of a diverged warp share this one time line: they run one after another.

use warpomp_sim::{Class, Step};

use crate::Cycles;
use crate::constants::*;
use crate::resource::{Demand, Resource};

#[derive(Default)]
pub struct Warp {
    registers: Vec<Register>,
    clock: Clock,
    /// What the warp has used since its last barrier.
    pub demand: Demand,
    /// When it left its last barrier.
    pub phase_start: Cycles,
    /// When it reached the barrier that it is at.
    pub arrival: Cycles,
    /// When its last write to shared, local and global memory started. Each may alias later reads.
    pub last_write: [Cycles; 3],
    pub last_pc: u32,
    spin: Option<Spin>,
}

#[derive(Clone, Copy, Default)]
struct Register {
    /// When its value is ready.
    ready: Cycles,
    /// The lanes that wrote it last.
    lanes: u32,
}

#[derive(Clone, Copy, Default)]
struct Clock {
    region_start: Cycles,
    /// The region's start plus the instructions in it: a warp issues one in a cycle at most.
    issued: Cycles,
    /// The latest start of an instruction.
    started: Cycles,
}

/// The state after the first unsuccessful poll of a spin.
struct Spin {
    pc: u32,
    clock: Clock,
    demand: Demand,
    latest_result: Cycles,
}

/// What an arithmetic instruction becomes in machine code.
struct Arithmetic {
    instructions: u64,
    latency: Cycles,
    fp64: u64,
    sfu: u64,
}

impl Arithmetic {
    #[inline]
    fn of(class: Class) -> Option<Self> {
        let (instructions, latency, fp64, sfu) = match class {
            Class::Integer { bits: ..=32 }
            | Class::Multiply { bits: ..=32 }
            | Class::Float { bits: ..=32 } => (1, ALU, 0, 0),
            // The high half waits for the low half's carry.
            Class::Integer { .. } => (2, 2 * ALU, 0, 0),
            Class::Multiply { .. } => (MULTIPLY64_INSTRUCTIONS, 3 * ALU, 0, 0),
            Class::Float { .. } => (1, FP64, 1, 0),
            Class::Divide { bits: ..=32 } => (DIVIDE32_INSTRUCTIONS, DIVIDE32, 0, 3),
            Class::Divide { .. } => (DIVIDE64_INSTRUCTIONS, DIVIDE64, 0, 3),
            Class::FloatDivide { bits: ..=32 } => {
                (FLOAT_DIVIDE32_INSTRUCTIONS, FLOAT_DIVIDE32, 0, 1)
            }
            Class::FloatDivide { .. } => (FLOAT_DIVIDE64_INSTRUCTIONS, FLOAT_DIVIDE64, 8, 1),
            Class::Approximate | Class::Convert { .. } | Class::BitCount => (1, SFU, 0, 1),
            Class::Special => (1, SFU, 0, 0),
            Class::Vote => (1, VOTE, 0, 0),
            _ => return None,
        };
        Some(Self {
            instructions,
            latency,
            fp64,
            sfu,
        })
    }
}

impl Warp {
    /// Resets this state for a new warp that starts at `start`.
    pub fn begin(&mut self, start: Cycles) {
        self.registers.clear();
        *self = Self {
            registers: std::mem::take(&mut self.registers),
            phase_start: start,
            ..Self::default()
        };
        self.stall_until(start);
    }

    /// When everything so far has been issued.
    #[inline]
    pub fn now(&self) -> Cycles {
        self.clock.issued.max(self.clock.started)
    }

    /// The earliest start of an instruction that reads `registers`.
    #[inline]
    pub fn get_earliest_start(&self, registers: &[u32]) -> Cycles {
        self.get_operand_time(registers)
            .max(self.clock.region_start)
    }

    #[inline]
    fn get_operand_time(&self, registers: &[u32]) -> Cycles {
        registers
            .iter()
            .filter_map(|&r| self.registers.get(r as usize))
            .map(|r| r.ready)
            .fold(0, u64::max)
    }

    #[inline]
    pub fn issue(&mut self, start: Cycles, instructions: u64) {
        self.clock.issued += instructions;
        self.clock.started = self.clock.started.max(start);
        self.demand[Resource::Issue] += instructions;
    }

    /// Records that the results of `step` are ready at `time`.
    #[inline]
    pub fn set_result_time(&mut self, step: &Step, time: Cycles) {
        for &index in step.writes {
            let index = index as usize;
            if index >= self.registers.len() {
                self.registers.resize(index + 1, Register::default());
            }
            let register = &mut self.registers[index];
            // Lanes on another path may have a value of their own still in flight.
            let others = if register.lanes & !step.lanes == 0 {
                0
            } else {
                register.ready
            };
            *register = Register {
                ready: time.max(others),
                lanes: step.lanes,
            };
        }
    }

    /// Ends the scheduling region. The next begins no earlier than `time`.
    #[inline]
    pub fn stall_until(&mut self, time: Cycles) {
        let start = self.now().max(time);
        self.clock = Clock {
            region_start: start,
            issued: start,
            started: start,
        };
    }

    /// Issues an instruction that nothing moves across, and that takes `duration`.
    pub fn issue_blocking(&mut self, reads: &[u32], duration: Cycles) {
        let start = self.get_earliest_start(reads).max(self.now());
        self.issue(start, 1);
        self.stall_until(start + duration);
    }

    /// Runs an instruction that involves only this warp.
    #[inline]
    pub fn execute(&mut self, step: &Step) {
        let start = self.get_earliest_start(step.reads);
        if let Some(Arithmetic {
            instructions,
            latency,
            fp64,
            sfu,
        }) = Arithmetic::of(step.class)
        {
            self.issue(start, instructions);
            self.demand[Resource::Fp64] += fp64 * FP64_INTERVAL;
            self.demand[Resource::Sfu] += sfu * SFU_INTERVAL;
            return self.set_result_time(step, start + latency);
        }
        let lanes = u64::from(step.lanes.count_ones());
        match step.class {
            // Register allocation removes copies, and parameters are operands of their users.
            Class::Move | Class::Param => {
                self.set_result_time(step, self.get_operand_time(step.reads))
            }
            // Laying out the code removes nearly every jump that has no condition.
            Class::Branch if step.reads.is_empty() => {}
            Class::Branch => {
                self.issue(start, 1);
                self.stall_until(self.get_operand_time(step.reads) + BRANCH);
            }
            Class::Shuffle => {
                self.issue(start, 1);
                self.demand[Resource::LoadStore] += 1;
                self.set_result_time(step, start + SHUFFLE);
            }
            _ if lanes == 0 => self.issue(start, 1),
            Class::Call { indirect: true } => self.issue_call(step, CALL + INDIRECT_CALL),
            Class::Call { .. } | Class::Return | Class::Print => self.issue_call(step, CALL),
            Class::Malloc => self.call_heap(step, lanes, MALLOC),
            Class::Free => self.call_heap(step, lanes, FREE),
            Class::Sleep { nanoseconds } => {
                self.issue_blocking(step.reads, u64::from(nanoseconds) * CLOCK_MHZ / 1000);
            }
            Class::WarpBarrier => self.issue_blocking(step.reads, WARP_BARRIER),
            Class::Barrier => {
                self.issue_blocking(step.reads, 0);
                self.arrival = self.now();
                self.clear_spin();
            }
            _ => self.issue_blocking(step.reads, 0),
        }
    }

    /// A call or return, with a move for each value that the calling convention places.
    fn issue_call(&mut self, step: &Step, duration: Cycles) {
        self.issue(0, step.writes.len() as u64);
        self.issue_blocking(step.reads, duration);
    }

    fn call_heap(&mut self, step: &Step, lanes: u64, per_lane: Cycles) {
        self.issue_blocking(step.reads, lanes * per_lane);
        self.demand[Resource::Heap] += lanes * HEAP_INTERVAL;
        self.clear_spin();
    }

    /// Records that the last instruction was an unsuccessful poll.
    ///
    /// How often the simulator polls depends only on its scheduler, so every poll but the first is
    /// rolled back. The poll that succeeds then waits for the write that it sees.
    pub fn record_spin(&mut self) {
        match &self.spin {
            Some(spin) if spin.pc == self.last_pc => {
                (self.clock, self.demand) = (spin.clock, spin.demand);
                let latest = spin.latest_result;
                self.registers
                    .iter_mut()
                    .for_each(|r| r.ready = latest.min(r.ready));
            }
            _ => {
                let latest_result = self.registers.iter().map(|r| r.ready).fold(0, u64::max);
                let (pc, clock, demand) = (self.last_pc, self.clock, self.demand);
                self.spin = Some(Spin {
                    pc,
                    clock,
                    demand,
                    latest_result,
                });
            }
        }
    }

    pub fn is_spinning(&self) -> bool {
        self.spin.is_some()
    }

    /// Ends spin tracking: the warp had a visible side effect, so the earlier polls are not rolled
    /// back.
    pub fn clear_spin(&mut self) {
        self.spin = None;
    }
}
