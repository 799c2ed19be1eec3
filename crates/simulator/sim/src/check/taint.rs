//! Which bits of a warp's registers and local memory are undefined. Few ever are.

use crate::lanes::iter_lanes;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The undefined part of one lane's value.
#[derive(Clone, Copy)]
pub(crate) struct Taint {
    pub bits: u64,
    /// The pc of the instruction that produced the undefined bits.
    pub origin: u32,
    /// Present if that instruction read them from a declared object.
    pub source: Option<GlobalSource>,
}

/// The undefined byte of global memory from which a value derives.
#[derive(Clone, Copy)]
pub(crate) struct GlobalSource {
    pub address: u64,
    /// A kernel or the host had copied another undefined byte there.
    pub is_copy: bool,
    pub derivation: Derivation,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Derivation {
    /// Defined bits are next to the undefined ones, which may be a structure's padding.
    Mixed,
    Copied,
    Computed,
}

impl Taint {
    /// The taint of a result that depends on this value in every bit.
    pub fn spread(self) -> Self {
        Self {
            bits: u64::MAX,
            ..self.change_derivation(Derivation::Copied, Derivation::Computed)
        }
    }

    pub fn get_derivation(self) -> Option<Derivation> {
        self.source.map(|source| source.derivation)
    }

    /// Replaces the derivation with `new` if it is `old`.
    pub fn change_derivation(mut self, old: Derivation, new: Derivation) -> Self {
        if let Some(source) = self
            .source
            .as_mut()
            .filter(|source| source.derivation == old)
        {
            source.derivation = new;
        }
        self
    }

    pub fn is_spread(self) -> bool {
        self.bits == u64::MAX
    }
}

#[derive(Default)]
pub(crate) struct WarpTaint {
    /// For each slot, the lanes that are in `registers`.
    lanes: Vec<u32>,
    registers: FxHashMap<(usize, usize), Taint>,
    /// By eight-byte word and lane.
    local: FxHashMap<(usize, usize), Taint>,
}

impl WarpTaint {
    pub fn are_registers_defined(&self) -> bool {
        self.registers.is_empty()
    }

    pub fn is_local_defined(&self) -> bool {
        self.local.is_empty()
    }

    pub fn lanes(&self, slot: usize) -> u32 {
        self.lanes.get(slot).copied().unwrap_or(0)
    }

    pub fn get(&self, slot: usize, lane: usize) -> Option<Taint> {
        (self.lanes(slot) >> lane & 1 != 0).then(|| self.registers[&(slot, lane)])
    }

    pub fn set(&mut self, slot: usize, lane: usize, taint: Option<Taint>) {
        let Some(taint) = taint.filter(|taint| taint.bits != 0) else {
            return self.clear(slot, 1 << lane);
        };
        self.lanes.resize(self.lanes.len().max(slot + 1), 0);
        self.lanes[slot] |= 1 << lane;
        self.registers.insert((slot, lane), taint);
    }

    #[inline]
    pub fn clear(&mut self, slot: usize, lanes: u32) {
        for lane in iter_lanes(self.lanes(slot) & lanes) {
            self.lanes[slot] &= !(1 << lane);
            self.registers.remove(&(slot, lane));
        }
    }

    /// `from` is `None` for a constant.
    pub fn copy(&mut self, from: Option<usize>, to: usize, lanes: u32) {
        self.clear(to, lanes);
        if let Some(from) = from {
            iter_lanes(self.lanes(from) & lanes)
                .for_each(|lane| self.set(to, lane, self.get(from, lane)));
        }
    }

    /// Clears the taint that earlier calls left in a new frame's `slots`, and in local memory from
    /// `local` up.
    pub fn clear_frame(&mut self, slots: Range<usize>, local: u32, lanes: u32) {
        if !self.are_registers_defined() {
            slots.for_each(|slot| self.clear(slot, lanes));
        }
        if !self.is_local_defined() {
            self.local
                .retain(|&(word, lane), _| word * 8 < local as usize || lanes >> lane & 1 == 0);
        }
    }

    /// The taint of the bits `mask` at local address `at`.
    pub fn load(&self, at: usize, lane: usize, mask: u64) -> Option<Taint> {
        let word = self.local.get(&(at / 8, lane))?;
        Some(Taint {
            bits: word.bits >> (at % 8 * 8) & mask,
            ..*word
        })
        .filter(|taint| taint.bits != 0)
    }

    pub fn store(&mut self, at: usize, lane: usize, mask: u64, taint: Option<Taint>) {
        let (key, shift) = ((at / 8, lane), at % 8 * 8);
        let kept = self.local.remove(&key).map(|word| Taint {
            bits: word.bits & !(mask << shift),
            ..word
        });
        let added = taint.map(|taint| Taint {
            bits: (taint.bits & mask) << shift,
            ..taint
        });
        let word = added.into_iter().chain(kept).reduce(|a, b| Taint {
            bits: a.bits | b.bits,
            ..a
        });
        self.local
            .extend(word.filter(|word| word.bits != 0).map(|word| (key, word)));
    }
}
