//! Schedules blocks on multiprocessors, and delays each by its contention for shared resources.
//!
//! Occupancy gives every multiprocessor a number of slots. A block takes the slot that is free
//! first. It ends when its own critical path does, or when each resource has served it and the
//! blocks before it, whichever is later.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use warpomp_cubin::h100;

use crate::constants::{BLOCK_DISPATCH, LAUNCH};
use crate::resource::{Demand, Resource};
use crate::{Cycles, Estimate};

/// A multiprocessor's slot for one resident block.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub free_at: Cycles,
    /// Consecutive slots lie on different multiprocessors.
    index: u64,
}

/// A block that has ended, as timed alone.
pub struct BlockSummary<'a> {
    pub slot: Slot,
    /// When its longest chain of instructions ends.
    pub path_end: Cycles,
    /// The same, or later if its own warps keep the multiprocessor busy.
    pub end: Cycles,
    pub demand: Demand,
    pub atomics_served: Cycles,
    /// By instruction, when the block last ran a global atomic whose result it reads.
    pub atomic_times: &'a FxHashMap<u32, Cycles>,
}

/// A set of resources that serve blocks in order.
#[derive(Clone, Copy, Default)]
struct Queues {
    /// When each has served the blocks so far, multiplied by its rate.
    drained: Demand,
    total: Demand,
}

impl Queues {
    /// When `resources` will have served a block that started at `start`.
    fn serve(&mut self, resources: &[Resource], start: Cycles, demand: &Demand) -> Cycles {
        let mut served = 0;
        for &r in resources.iter().filter(|&&r| demand[r] != 0) {
            self.total[r] += demand[r];
            self.drained[r] = self.drained[r].max(start * r.rate()) + demand[r];
            served = served.max(self.drained[r].div_ceil(r.rate()) + r.latency());
        }
        served
    }

    fn get_busy_cycles(
        &self,
        resources: &'static [Resource],
    ) -> impl Iterator<Item = (Cycles, Resource)> {
        resources.iter().map(|&r| (self.total[r] / r.rate(), r))
    }
}

pub struct Device {
    free: BinaryHeap<Reverse<Slot>>,
    next_dispatch: Cycles,
    sms: Vec<Queues>,
    shared: Queues,
    /// By instruction, the latest that any block has run a global atomic whose result it reads.
    last_atomic_times: FxHashMap<u32, Cycles>,
    /// The time by which queueing on atomics' addresses has held blocks back.
    atomics_served: Cycles,
    end: Cycles,
}

impl Device {
    pub fn new(slots: u64) -> Self {
        Self {
            free: (0..slots)
                .map(|index| {
                    Reverse(Slot {
                        free_at: LAUNCH,
                        index,
                    })
                })
                .collect(),
            next_dispatch: LAUNCH,
            sms: vec![Queues::default(); slots.min(h100::SM_COUNT.into()) as usize],
            shared: Queues::default(),
            last_atomic_times: FxHashMap::default(),
            atomics_served: LAUNCH,
            end: LAUNCH,
        }
    }

    /// The slot of the next block, with the time at which the block starts in it.
    pub fn admit(&mut self) -> Slot {
        let Reverse(slot) = self
            .free
            .pop()
            .expect("no more blocks are resident than fit");
        let free_at = slot.free_at.max(self.next_dispatch);
        self.next_dispatch = free_at + BLOCK_DISPATCH;
        Slot { free_at, ..slot }
    }

    pub fn retire(&mut self, block: BlockSummary) {
        let start = block.slot.free_at;
        let sm = &mut self.sms[(block.slot.index % u64::from(h100::SM_COUNT)) as usize];
        let unqueued = block
            .end
            .max(sm.serve(&Resource::PER_SM, start, &block.demand))
            .max(
                self.shared
                    .serve(&Resource::DEVICE_WIDE, start, &block.demand),
            );
        if block.atomics_served > unqueued {
            self.atomics_served = self.atomics_served.max(block.atomics_served);
        }
        let end = unqueued.max(block.atomics_served);
        self.free.push(Reverse(Slot {
            free_at: end,
            ..block.slot
        }));
        self.end = self.end.max(end);

        // Blocks that increment a shared counter give extra work to the last one to arrive. In the
        // simulator that is the last block run, but on a GPU it is the slowest. So the code after a
        // block's atomic is timed from the latest execution of that atomic in any block.
        let slowdown = (end - start) as f64 / (block.path_end - start).max(1) as f64;
        for (&pc, &executed_at) in block.atomic_times {
            let latest = self.last_atomic_times.entry(pc).or_default();
            self.end = self
                .end
                .max(*latest + block.path_end.saturating_sub(executed_at));
            *latest = (*latest).max(start + ((executed_at - start) as f64 * slowdown) as Cycles);
        }
    }

    pub fn estimate(&self) -> Estimate {
        let per_sm = self
            .sms
            .iter()
            .flat_map(|sm| sm.get_busy_cycles(&Resource::PER_SM));
        let busiest = per_sm
            .chain(self.shared.get_busy_cycles(&Resource::DEVICE_WIDE))
            .chain([(self.atomics_served - LAUNCH, Resource::Atomics)])
            .max_by_key(|&(busy, _)| busy)
            .filter(|&(busy, _)| 2 * busy > self.end - LAUNCH);
        Estimate {
            cycles: self.end,
            bottleneck: busiest.map(|(_, resource)| resource),
        }
    }
}
