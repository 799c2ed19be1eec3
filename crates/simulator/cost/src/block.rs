//! One block, timed as if it had its multiprocessor to itself.

use rustc_hash::FxHashMap;
use warpomp_sim::{Access, Class, Order, Scope, Step};

use crate::constants::*;
use crate::device::{BlockSummary, Slot};
use crate::memory::{self, GlobalMemory, L1Cache};
use crate::resource::Demand;
use crate::warp::Warp;
use crate::{Cycles, iter_set_bits};

/// Indices into [`Warp::last_write`].
const SHARED_SPACE: usize = 0;
const LOCAL_SPACE: usize = 1;
const GLOBAL_SPACE: usize = 2;

pub struct Block {
    pub id: u64,
    pub warps: Vec<Warp>,
    slot: Slot,
    l1: L1Cache,
    /// The resources that the warps had used at their last barrier.
    demand: Demand,
    /// When each shared flag or counter was last written.
    shared_words: FxHashMap<u64, Cycles>,
    /// When the block last ran each global atomic whose result it reads.
    atomic_times: FxHashMap<u32, Cycles>,
    /// When the per-address queues of its global atomics will have drained.
    atomics_served: Cycles,
}

impl Block {
    pub fn new(warps: usize, l1_bytes: u64) -> Self {
        Self {
            id: 0,
            warps: std::iter::repeat_with(Warp::default).take(warps).collect(),
            slot: Slot::default(),
            l1: L1Cache::new(l1_bytes),
            demand: Demand::default(),
            shared_words: FxHashMap::default(),
            atomic_times: FxHashMap::default(),
            atomics_served: 0,
        }
    }

    /// Resets this state for block `id`, which starts in `slot`.
    pub fn begin(&mut self, id: u64, slot: Slot) {
        (self.id, self.slot, self.demand, self.atomics_served) = (id, slot, Demand::default(), 0);
        self.warps
            .iter_mut()
            .for_each(|warp| warp.begin(slot.free_at));
        self.l1.invalidate();
        self.shared_words.clear();
        self.atomic_times.clear();
    }

    /// The timing and resource usage of the block, once it has ended.
    pub fn summarize(&mut self) -> BlockSummary<'_> {
        let all = u32::MAX >> (u32::BITS - self.warps.len() as u32);
        let path_end = self.warps.iter().map(Warp::now).fold(0, u64::max);
        let end = self.end_phase(all).max(path_end);
        let Self {
            slot,
            demand,
            atomics_served,
            ref atomic_times,
            ..
        } = *self;
        BlockSummary {
            slot,
            path_end,
            end,
            demand,
            atomics_served,
            atomic_times,
        }
    }

    pub fn complete_barrier(&mut self, arrived: u32, released: u32) {
        let latest = iter_set_bits(arrived)
            .map(|warp| self.warps[warp].arrival)
            .fold(0, u64::max);
        let latency = BARRIER + BARRIER_PER_WARP * u64::from(arrived.count_ones());
        let release = latest.max(self.end_phase(released)) + latency;
        for warp in iter_set_bits(released) {
            self.warps[warp].stall_until(release);
            self.warps[warp].phase_start = release;
        }
    }

    /// Collects what some warps have used since their last barrier, and returns the earliest that
    /// one multiprocessor can have served it.
    fn end_phase(&mut self, warps: u32) -> Cycles {
        let mut used = Demand::default();
        iter_set_bits(warps).for_each(|warp| used += std::mem::take(&mut self.warps[warp].demand));
        self.demand += used;
        let start = iter_set_bits(warps)
            .map(|warp| self.warps[warp].phase_start)
            .min();
        start.unwrap_or(0) + used.cycles_on_one_sm()
    }

    #[inline]
    pub fn step(&mut self, step: &Step, global: &mut GlobalMemory) {
        let warp = &mut self.warps[step.warp.warp as usize];
        warp.last_pc = step.pc;
        match (step.class, &step.access) {
            _ if step.lanes == 0 => warp.execute(step),
            (Class::Fence(order, scope), _) => {
                if order != Order::Acquire {
                    fence(warp, scope);
                }
                if scope > Scope::Block {
                    self.l1.invalidate();
                }
            }
            (Class::Load | Class::Store | Class::Atomic(_), Some(access)) => {
                self.access(step, access, global);
            }
            _ => warp.execute(step),
        }
    }

    fn access(&mut self, step: &Step, access: &Access, global: &mut GlobalMemory) {
        let warp = &mut self.warps[step.warp.warp as usize];
        let atomic = if let Class::Atomic(kind) = step.class {
            Some(kind)
        } else {
            None
        };
        let is_strong = access.order != Order::Weak;
        let writes = step.class != Class::Load;
        let spaces = [access.shared, access.local, access.global].map(|lanes| lanes != 0);
        if writes && matches!(access.order, Order::Release | Order::AcqRel) {
            fence(warp, access.scope);
        }

        let mut start = warp.get_earliest_start(step.reads);
        for space in (0..spaces.len()).filter(|&space| spaces[space]) {
            start = start.max(warp.last_write[space]);
        }
        if atomic.is_some() {
            start = start.max(warp.now());
        }
        warp.issue(start, 1);

        let demand = &mut warp.demand;
        // What remains is constant memory, which has a cache of its own.
        let mut done = start + SHARED;
        if spaces[SHARED_SPACE] {
            done = start + memory::access_shared(access, atomic, demand);
        }
        if spaces[LOCAL_SPACE] {
            done = done.max(start + memory::access_local(access, demand));
        }
        if spaces[GLOBAL_SPACE] {
            if let Some(kind) = atomic {
                done = done.max(start + global.atomic(access, demand));
                let served = global.enqueue_atomic(access, kind, self.slot.free_at);
                self.atomics_served = self.atomics_served.max(served);
                if !step.writes.is_empty() {
                    let atomic_time = self.atomic_times.entry(step.pc).or_default();
                    *atomic_time = start.max(*atomic_time);
                }
            } else if writes {
                global.store(access, &mut self.l1, demand);
            } else {
                let l1 = (!is_strong || access.scope == Scope::Block).then_some(&mut self.l1);
                done = done.max(global.load(access, l1, start, demand));
            }
        }
        if is_strong {
            let delay = self.synchronise(step, access, start, global);
            done += delay;
        }

        let warp = &mut self.warps[step.warp.warp as usize];
        warp.set_result_time(step, done);
        if writes {
            for space in (0..spaces.len()).filter(|&space| spaces[space]) {
                warp.last_write[space] = start;
            }
            if access.changed & !access.local != 0 {
                warp.clear_spin();
            }
        }
        if matches!(access.order, Order::Acquire | Order::AcqRel) && !step.writes.is_empty() {
            warp.stall_until(done);
            if access.scope > Scope::Block {
                self.l1.invalidate();
            }
        }
    }

    /// Records when a flag or counter is written, and returns how long a read that starts at
    /// `start` must wait for the write that it sees.
    ///
    /// The simulator runs one block after another, so another block's write usually comes first
    /// by accident. It counts only if this warp was spinning for it.
    fn synchronise(
        &mut self,
        step: &Step,
        access: &Access,
        start: Cycles,
        global: &mut GlobalMemory,
    ) -> Cycles {
        let is_spinning = self.warps[step.warp.warp as usize].is_spinning();
        let reads = !step.writes.is_empty();
        let writes = access.changed != 0;
        let mut seen = start;
        memory::for_each_address(access, access.shared, |address, _| {
            let written = self
                .shared_words
                .get(&address)
                .copied()
                .unwrap_or(0)
                .max(start);
            seen = seen.max(written);
            if writes {
                self.shared_words.insert(address, written);
            }
        });
        memory::for_each_address(access, access.global, |address, _| {
            let word = global.words.get_or_insert(address);
            if is_spinning || word.writer == self.id {
                seen = seen.max(word.written);
            }
            if writes && start >= word.written {
                (word.written, word.writer) = (start, self.id);
            }
        });
        if reads { seen - start } else { 0 }
    }
}

/// Waits for the warp's earlier writes to become visible within `scope`.
fn fence(warp: &mut Warp, scope: Scope) {
    let duration = match scope {
        Scope::Block => return warp.issue_blocking(&[], FENCE_BLOCK),
        Scope::Device => FENCE_DEVICE,
        Scope::System => FENCE_SYSTEM,
    };
    if warp.last_write[GLOBAL_SPACE] != 0 {
        warp.stall_until(warp.last_write[GLOBAL_SPACE] + L2);
    }
    warp.issue_blocking(&[], duration);
}
