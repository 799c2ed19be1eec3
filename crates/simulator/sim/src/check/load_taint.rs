//! Taint tracking for pending loads: which registers of a warp depend on which of them.

use crate::lanes::{FULL_MASK, Lanes, broadcast_lane_bit, iter_lanes, reduce_or};

/// The most sources that a warp can have at once: one for each bit.
const MAX_PENDING_LOADS: usize = u64::BITS as usize;

/// An element of one load by a warp, or a byte of one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct LoadSource {
    pub pc: u32,
    /// The first register of the frame that loaded it.
    pub base: u32,
    /// Its bytes among those of the load.
    pub bytes: u32,
}

/// The sources that a register's value depends on, one bit for each.
#[derive(Clone, Copy)]
pub(crate) struct LoadTaint {
    pub by_lane: Lanes,
    /// A byte of a lane depends on the sources that both name.
    pub by_byte: [u64; 8],
}

impl LoadTaint {
    /// A taint in which each byte depends on all of a lane's sources.
    pub fn from_lanes(by_lane: Lanes) -> Self {
        Self {
            by_lane,
            by_byte: [u64::MAX; 8],
        }
    }

    /// The sources on which any byte in the mask `bytes` depends.
    pub fn get_byte_sources(&self, bytes: u8) -> u64 {
        iter_lanes(bytes.into()).fold(0, |all, byte| all | self.by_byte[byte])
    }
}

struct TaintedRegister {
    slot: usize,
    taint: Box<LoadTaint>,
    /// The sources of all lanes.
    union: u64,
}

impl TaintedRegister {
    /// Changes each lane's sources, and returns whether any are left.
    fn update(&mut self, new: impl Fn(usize, u64) -> u64) -> bool {
        let LoadTaint { by_lane, by_byte } = &mut *self.taint;
        for (lane, bits) in by_lane.0.iter_mut().enumerate() {
            *bits = new(lane, *bits);
        }
        self.union = reduce_or(|lane| by_lane.0[lane]);
        *by_byte = by_byte.map(|bits| bits & self.union);
        self.union != 0
    }
}

#[derive(Default)]
pub(crate) struct RegisterTaintMap {
    registers: Vec<TaintedRegister>,
    /// The pending loads with their bits, oldest first.
    sources: Vec<(u32, LoadSource)>,
}

impl RegisterTaintMap {
    /// A bit that no source has.
    pub const SPARE_BIT: u32 = u64::BITS;

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.registers.is_empty()
    }

    pub fn sources(&self) -> &[(u32, LoadSource)] {
        &self.sources
    }

    #[inline]
    pub fn get(&self, slot: usize) -> Option<&LoadTaint> {
        let found = self.registers.iter().find(|register| register.slot == slot);
        found.map(|register| &*register.taint)
    }

    /// Adds the sources in `more` to the taint of `lanes` of `slot`.
    pub fn add_taint(&mut self, slot: usize, lanes: u32, more: &LoadTaint) {
        let any = reduce_or(|lane| more.by_lane.0[lane] & broadcast_lane_bit(lanes, lane));
        if any == 0 {
            return;
        }
        let found = (self.registers.iter()).position(|register| register.slot == slot);
        let index = found.unwrap_or_else(|| {
            let taint = Box::new(LoadTaint {
                by_lane: Lanes::splat(0),
                by_byte: [0; 8],
            });
            self.registers.push(TaintedRegister {
                slot,
                taint,
                union: 0,
            });
            self.registers.len() - 1
        });
        let register = &mut self.registers[index];
        for (bits, more) in register.taint.by_byte.iter_mut().zip(more.by_byte) {
            *bits |= more & any;
        }
        register.update(|lane, old| old | more.by_lane.0[lane] & broadcast_lane_bit(lanes, lane));
    }

    /// Clears the taint of `lanes` in each slot for which `is_dead` holds.
    #[inline]
    pub fn clear(&mut self, lanes: u32, is_dead: impl Fn(usize) -> bool) {
        self.registers.retain_mut(|register| {
            !is_dead(register.slot)
                || (lanes != FULL_MASK
                    && register.update(|lane, old| old & !broadcast_lane_bit(lanes, lane)))
        });
    }

    /// Stops tracking the sources in each lane's `committed`.
    pub fn remove_sources(&mut self, committed: &Lanes) {
        let any = reduce_or(|lane| committed.0[lane]);
        self.registers.retain_mut(|register| {
            register.union & any == 0 || register.update(|lane, old| old & !committed.0[lane])
        });
    }

    /// Removes the sources on which no register depends any more, and returns their bits.
    pub fn remove_dead_sources(&mut self) -> impl Iterator<Item = u32> {
        let live_bits = (self.registers.iter()).fold(0, |all, register| all | register.union);
        let dead = (self.sources).extract_if(.., move |(bit, _)| live_bits >> *bit & 1 == 0);
        dead.map(|(bit, _)| bit)
    }

    fn get_lane_sources(&self, lane: usize) -> u64 {
        (self.registers.iter()).fold(0, |all, register| all | register.taint.by_lane.0[lane])
    }

    /// Whether `lane` still depends on `source` from two earlier loop iterations, or from one if
    /// there is no room for more.
    pub fn is_accumulating(&self, source: LoadSource, lane: usize) -> bool {
        let live_bits = self.get_lane_sources(lane);
        let is_same_load =
            |&&(bit, other): &&(u32, LoadSource)| other == source && live_bits >> bit & 1 != 0;
        self.sources.iter().filter(is_same_load).count()
            > usize::from(self.sources.len() < MAX_PENDING_LOADS)
    }

    /// If there is no room for another source: the one to evict, in each lane that depends on it.
    /// It is the middle one, as a speculated value is either dropped soon or was loaded far ahead.
    pub fn select_source_to_evict(&self) -> Option<Lanes> {
        let (bit, _) = self.sources.get(..MAX_PENDING_LOADS)?[MAX_PENDING_LOADS / 2];
        Some(Lanes::from_fn(|lane| {
            self.get_lane_sources(lane) & 1 << bit
        }))
    }

    /// Starts to track what `lanes` have loaded into `bytes` of `slot`, and returns its bit. There
    /// must be room.
    pub fn add_source(&mut self, source: LoadSource, slot: usize, lanes: u32, bytes: u8) -> u32 {
        let used_bits = (self.sources.iter()).fold(0u64, |all, (bit, _)| all | 1 << bit);
        let bit = used_bits.trailing_ones();
        self.sources.push((bit, source));
        let taint = LoadTaint {
            by_lane: Lanes::splat(1 << bit),
            by_byte: std::array::from_fn(|byte| u64::from(bytes >> byte & 1) << bit),
        };
        self.add_taint(slot, lanes, &taint);
        bit
    }
}
