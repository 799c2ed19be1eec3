//! The race detector: checks each access against the shadow memory of its state space.

use super::access_record::Atomicity;
use super::clock::Clock;
use super::ordering::{Ordering, Race, Released, WarpAccess, releases};
use super::pending_load::{LoadPart, PendingLoad, PendingLoadId, PendingLoads, PendingRace};
use super::shadow::Shadow;
use crate::lanes::{FULL_MASK, first_lane, iter_lanes, last_lane};
use crate::{Order, Scope};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The history of one state space.
#[derive(Default)]
struct History {
    shadow: Shadow,
    pending: PendingLoads,
    released: BTreeMap<u64, Released>,
}

/// The state of a launch.
#[derive(Default)]
pub(crate) struct RaceDetector {
    global: History,
    /// For each load, the bytes whose values a loop has been seen to pile up, as in a sum.
    pub accumulated_bytes: FxHashMap<u32, u32>,
}

/// The state of a resident block.
pub(crate) struct BlockRaceState {
    ordering: Ordering,
    shared: History,
    /// For each barrier with a thread count, the joined clocks of the warps that have arrived.
    barriers: [Clock; 16],
}

impl RaceDetector {
    pub fn access_global(
        &mut self,
        block: &mut BlockRaceState,
        access: &WarpAccess<'_>,
        lanes: u32,
    ) -> Result<(), Race> {
        self.global.access(&mut block.ordering, access, lanes)
    }

    /// Starts to track `part` of a weak load. `lanes` holds the lanes that read global memory, then
    /// those that read shared memory.
    pub fn track_load(
        &mut self,
        block: &mut BlockRaceState,
        load_id: PendingLoadId,
        access: &WarpAccess<'_>,
        part: LoadPart,
        lanes: [u32; 2],
    ) {
        let ordering = &block.ordering;
        for (history, lanes, is_shared) in [
            (&mut self.global, lanes[0], false),
            (&mut block.shared, lanes[1], true),
        ] {
            if lanes != 0 {
                let load = PendingLoad::new(ordering, access, part, lanes, is_shared);
                history
                    .pending
                    .insert(&mut history.shadow, ordering, load_id, load);
            }
        }
    }

    /// Records that `lanes` use the value of the pending load `load_id`.
    pub fn use_load(
        &mut self,
        block: &mut BlockRaceState,
        load_id: PendingLoadId,
        lanes: u32,
    ) -> Result<(), PendingRace> {
        let index = block.ordering.block;
        for history in [&mut self.global, &mut block.shared] {
            history
                .pending
                .use_load(&mut history.shadow, index, load_id, lanes)?;
        }
        Ok(())
    }

    /// Stops tracking the pending load `load_id`, whose value no lane can use any more.
    pub fn untrack_load(&mut self, block: &mut BlockRaceState, load_id: PendingLoadId) {
        for history in [&mut self.global, &mut block.shared] {
            history.pending.remove(block.ordering.block, load_id);
        }
    }

    /// Discards the history of the freed allocation of `bytes` bytes at `address`.
    pub fn discard_history(&mut self, address: u64, bytes: u64) {
        if self.global.shadow.discard_history(address, bytes) {
            self.global
                .released
                .extract_if(address..address + bytes, |_, _| true)
                .for_each(drop);
        }
    }
}

impl History {
    fn access(
        &mut self,
        ordering: &mut Ordering,
        access: &WarpAccess<'_>,
        mut lanes: u32,
    ) -> Result<(), Race> {
        let (atomicity, mut lanes_near_pending_loads) = (access.atomicity(), 0);
        while lanes != 0 {
            let number = Shadow::get_page_number(access.addresses.0[first_lane(lanes)]);
            let (page, pool) = self.shadow.get_or_create_page(number, access.bytes);
            // Of lanes with the same access and the same clock, two represent all.
            let is_sampled = access.is_uniform
                && !page.has_releases
                && !releases(access.order)
                && ordering.have_same_clock(access, lanes);
            if is_sampled {
                lanes &= 1 << first_lane(lanes) | 1 << last_lane(lanes);
            }
            while lanes != 0
                && Shadow::get_page_number(access.addresses.0[first_lane(lanes)]) == number
            {
                let lane = first_lane(lanes);
                lanes &= lanes - 1;
                let (address, thread) = (access.addresses.0[lane], access.warp * 32 + lane as u32);
                if page.has_releases
                    && access.reads
                    && atomicity != Atomicity::Weak
                    && let Some(released) = self.released.get(&address)
                {
                    ordering.observe(thread, released, access);
                }
                let record = access.to_record(ordering, lane);
                page.record(
                    pool,
                    address,
                    access.bytes,
                    record,
                    access.reads,
                    |earlier| ordering.has_happened(earlier, thread),
                )
                .map_err(|other| Race::new(lane, &other))?;
                if !access.writes {
                    if is_sampled && atomicity != Atomicity::Weak {
                        page.mark_observer_evicted(pool, address, access.bytes, &record);
                    }
                    continue;
                }
                lanes_near_pending_loads |= u32::from(page.has_pending_loads) << lane;
                // Only atomic updates, and the releaser's own strong writes, continue a release sequence.
                let continues = |released: &Released| {
                    atomicity != Atomicity::Weak && released.releaser == (ordering.block, thread)
                };
                if page.has_releases
                    && !access.reads
                    && !self.released.get(&address).is_none_or(continues)
                {
                    self.released.remove(&address);
                }
                if atomicity != Atomicity::Weak
                    && (releases(access.order) || ordering.has_fenced(thread))
                {
                    page.has_releases = true;
                    ordering.publish(thread, self.released.entry(address).or_default(), access);
                }
            }
        }
        if lanes_near_pending_loads != 0 && !self.pending.is_empty() {
            self.pending
                .check_write(ordering, access, lanes_near_pending_loads);
        }
        Ok(())
    }
}

impl BlockRaceState {
    pub fn new(block: u64, blocks: u64, threads: u32) -> Self {
        Self {
            ordering: Ordering::new(block, blocks, threads),
            shared: History::default(),
            barriers: Default::default(),
        }
    }

    pub fn access_shared(&mut self, access: &WarpAccess<'_>, lanes: u32) -> Result<(), Race> {
        self.shared.access(&mut self.ordering, access, lanes)
    }

    pub fn fence(&mut self, warp: u32, lanes: u32, order: Order, scope: Scope) {
        self.ordering.fence(warp, lanes, order, scope);
    }

    pub fn synchronise_block(&mut self) {
        self.ordering.synchronise_block();
    }

    /// A warp barrier.
    pub fn synchronise_lanes(&mut self, warp: u32, lanes: u32) {
        let mut clock = Clock::default();
        self.ordering.gather(warp, lanes, &mut clock);
        self.ordering.scatter(warp, lanes, &clock);
    }

    /// A warp arrives at a barrier that has a thread count.
    pub fn arrive(&mut self, id: usize, warp: u32) {
        self.ordering
            .gather(warp, FULL_MASK, &mut self.barriers[id]);
    }

    /// That barrier releases `warps`.
    pub fn depart(&mut self, id: usize, warps: u32) {
        let clock = std::mem::take(&mut self.barriers[id]);
        iter_lanes(warps).for_each(|warp| self.ordering.scatter(warp as u32, FULL_MASK, &clock));
    }
}
