//! Pending loads: weak loads that may be speculative, and whose values are not yet used.
//!
//! A pending load stays out of shadow memory, where it could evict the record of a real access. It
//! collects the earlier and later writes that race with it. A lane that uses its value then either
//! reports such a race, or records the load like any other access.

use super::access_record::AccessRecord;
use super::ordering::{Ordering, Race, WarpAccess};
use super::shadow::Shadow;
use crate::lanes::{Lanes, first_lane, iter_lanes, last_lane};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Identifies a pending load within its block: the warp, and the load's bit in that warp's taint
/// map.
pub(crate) type PendingLoadId = (u32, u32);

/// An element of a load, or one byte of that element.
#[derive(Clone, Copy)]
pub(crate) struct LoadPart {
    pub offset: u64,
    pub bytes: u64,
    pub byte: Option<usize>,
}

/// A race that is reported if the value is used.
#[derive(Clone, Copy)]
pub(crate) struct PendingRace {
    /// The lane that loaded, and the write.
    pub race: Race,
    pub load_came_first: bool,
    pub address: u64,
    pub is_shared: bool,
}

pub(super) struct PendingLoad {
    addresses: Lanes,
    bytes: u64,
    /// The byte of each element that it concerns, unless it concerns all.
    byte: Option<usize>,
    lanes: u32,
    span: Range<u64>,
    /// Whether two of its lanes can represent all.
    is_uniform: bool,
    is_shared: bool,
    /// The record of lane 0, without flags.
    record: AccessRecord,
    barrier_time: u32,
    /// At most one for each lane, and those lanes.
    races: Vec<PendingRace>,
    raced: u32,
}

fn get_address_span(addresses: &Lanes, bytes: u64, lanes: u32) -> Range<u64> {
    let starts = || iter_lanes(lanes).map(|lane| addresses.0[lane]);
    starts().min().unwrap_or(0)..starts().max().map_or(0, |start| start + bytes)
}

fn ranges_overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

/// The lanes, split into runs whose addresses are on one page.
fn group_by_page(addresses: &Lanes, mut lanes: u32) -> impl Iterator<Item = (u64, u32)> {
    std::iter::from_fn(move || {
        let page = |lane: usize| Shadow::get_page_number(addresses.0[lane]);
        let number = page(iter_lanes(lanes).next()?);
        let run = iter_lanes(lanes).take_while(|&lane| page(lane) == number);
        let run = run.fold(0, |run, lane| run | 1 << lane);
        lanes &= !run;
        Some((number, run))
    })
}

impl PendingLoad {
    #[inline]
    pub fn new(
        ordering: &Ordering,
        access: &WarpAccess<'_>,
        part: LoadPart,
        lanes: u32,
        is_shared: bool,
    ) -> Self {
        let addresses = Lanes::from_fn(|lane| access.addresses.0[lane].wrapping_add(part.offset));
        Self {
            addresses,
            bytes: part.bytes,
            byte: part.byte,
            lanes,
            span: get_address_span(&addresses, part.bytes, lanes),
            is_uniform: access.is_uniform && ordering.have_same_clock(access, lanes),
            is_shared,
            record: access.to_record(ordering, 0),
            barrier_time: ordering.barrier_time,
            races: Vec::new(),
            raced: 0,
        }
    }

    fn address(&self, lane: usize) -> u64 {
        self.addresses.0[lane] + self.byte.unwrap_or(0) as u64
    }

    fn to_record(&self, lane: usize) -> AccessRecord {
        AccessRecord {
            thread: self.record.thread + lane as u16,
            flags: AccessRecord::get_byte_mask(
                self.address(lane),
                self.byte.map_or(self.bytes, |_| 1),
            ),
            ..self.record
        }
    }

    #[cold]
    fn record_race(&mut self, lane: usize, write: &AccessRecord, load_came_first: bool) {
        self.raced |= 1 << lane;
        self.races.push(PendingRace {
            race: Race::new(lane, write),
            load_came_first,
            address: self.address(lane),
            is_shared: self.is_shared,
        });
    }
}

/// The pending loads of one state space, by block index and load id.
#[derive(Default)]
pub(super) struct PendingLoads(FxHashMap<(u32, PendingLoadId), Box<PendingLoad>>);

impl PendingLoads {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn remove(&mut self, block: u32, load_id: PendingLoadId) {
        self.0.remove(&(block, load_id));
    }

    /// Adds `load`, with the earlier writes in `shadow` that race with it.
    pub fn insert(
        &mut self,
        shadow: &mut Shadow,
        ordering: &Ordering,
        load_id: PendingLoadId,
        mut load: PendingLoad,
    ) {
        let addresses = load.addresses;
        for (number, run) in group_by_page(&addresses, load.lanes) {
            let (page, pool) = shadow.get_or_create_page(number, load.bytes);
            page.has_pending_loads = true;
            for lane in iter_lanes(run) {
                let record = load.to_record(lane);
                let is_ordered =
                    |write: &AccessRecord| ordering.has_happened(write, record.thread.into());
                let write = page.find_conflicting_access(
                    pool,
                    addresses.0[lane],
                    load.bytes,
                    &record,
                    is_ordered,
                );
                write.inspect(|write| load.record_race(lane, write, false));
            }
        }
        self.0.insert((ordering.block, load_id), load.into());
    }

    /// Checks a write by `lanes` for races with the pending loads.
    pub fn check_write(&mut self, ordering: &Ordering, access: &WarpAccess<'_>, lanes: u32) {
        let written = get_address_span(access.addresses, access.bytes, lanes);
        for load in self.0.values_mut() {
            let is_past =
                load.record.block == ordering.block && load.record.time <= ordering.barrier_time;
            if is_past || !ranges_overlap(&load.span, &written) {
                continue;
            }
            for writer in iter_lanes(lanes) {
                let (at, write) = (
                    access.addresses.0[writer],
                    access.to_record(ordering, writer),
                );
                let starts = load.addresses.0;
                let is_hit = |lane: usize| {
                    let read = starts[lane]..starts[lane].wrapping_add(load.bytes);
                    ranges_overlap(&read, &(at..at + access.bytes)).into()
                };
                for lane in
                    iter_lanes(Lanes::from_fn(is_hit).get_true_lanes() & load.lanes & !load.raced)
                {
                    let read = load.to_record(lane);
                    if write.conflicts_with(&read)
                        && !ordering.has_happened(&read, write.thread.into())
                    {
                        load.record_race(lane, &write, true);
                    }
                }
            }
        }
    }

    pub fn use_load(
        &mut self,
        shadow: &mut Shadow,
        block: u32,
        load_id: PendingLoadId,
        lanes: u32,
    ) -> Result<(), PendingRace> {
        let Some(load) = self.0.get(&(block, load_id)) else {
            return Ok(());
        };
        if let Some(race) = (load.races.iter()).rfind(|pending| lanes >> pending.race.lane & 1 != 0)
        {
            return Err(*race);
        }
        let mut lanes = lanes & load.lanes;
        if load.is_uniform {
            lanes &= 1 << first_lane(lanes) | 1 << last_lane(lanes);
        }
        for (number, run) in group_by_page(&load.addresses, lanes) {
            // The memory may have been freed since.
            let Some((page, pool)) = shadow.get_existing_page(number) else {
                continue;
            };
            for lane in iter_lanes(run) {
                let (mut record, address) = (load.to_record(lane), load.addresses.0[lane]);
                // The bytes of an element share one record, so that they do not evict others.
                if load.byte.is_some() {
                    record.flags |= page.get_recorded_bytes(pool, address, &record);
                }
                // The writes have all been checked, and only a read that came before is superseded.
                let is_ordered = |other: &AccessRecord| {
                    let time = if other.thread == record.thread {
                        record.time
                    } else {
                        load.barrier_time
                    };
                    other.writes() || (other.block == block && other.time <= time)
                };
                _ = page.record(pool, address, load.bytes, record, true, is_ordered);
            }
        }
        Ok(())
    }
}
