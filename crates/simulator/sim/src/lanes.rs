//! A value in each of a warp's 32 lanes, and masks of lanes.

/// One register of a warp.
///
/// Every register is 64 bits wide here. Whoever reads a narrower one ignores the upper bits,
/// and a predicate is bit 0.
#[derive(Clone, Copy, Debug, Hash)]
#[repr(align(64))]
pub(crate) struct Lanes(pub [u64; 32]);

/// The mask of a whole warp.
pub(crate) const FULL_MASK: u32 = u32::MAX;

/// Up to this many lanes are quicker one by one than in vectors.
pub(crate) const MAX_SCALAR_LANES: u32 = 4;

/// The pattern in uninitialised memory. It is implausible as a pointer, a size or a float.
pub(crate) const POISON: u64 = u64::from_ne_bytes([0xCB; 8]);

/// The lanes of `mask`, ascending.
#[inline(always)]
pub(crate) fn iter_lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| first_lane(mask));
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The lowest lane of a mask that is not empty.
#[inline(always)]
pub(crate) fn first_lane(mask: u32) -> usize {
    mask.trailing_zeros() as usize % 32
}

/// The highest lane of a mask that is not empty.
#[inline(always)]
pub(crate) fn last_lane(mask: u32) -> usize {
    (mask | 1).ilog2() as usize
}

/// All ones if `lane` is in `mask`, else zero.
#[inline(always)]
pub(crate) fn broadcast_lane_bit(mask: u32, lane: usize) -> u64 {
    (u64::from(mask) >> lane & 1).wrapping_neg()
}

/// The lanes of `mask` that pass `test`.
#[inline(always)]
pub(crate) fn filter_lanes(mask: u32, test: impl Fn(usize) -> bool) -> u32 {
    iter_lanes(mask).fold(0, |chosen, lane| chosen | u32::from(test(lane)) << lane)
}

/// Calls `visit` for each lane of `mask`, in a loop that the compiler unrolls for a whole warp.
#[inline(always)]
pub(crate) fn for_each_lane(mask: u32, mut visit: impl FnMut(usize)) {
    if mask == FULL_MASK {
        for lane in 0..32 {
            visit(lane);
        }
    } else {
        for lane in iter_lanes(mask) {
            visit(lane);
        }
    }
}

/// The union of some bits from every lane. It is a plain loop because `fold` may be left as a
/// call, and then lacks the caller's vector instructions.
#[inline(always)]
pub(crate) fn reduce_or(bits: impl Fn(usize) -> u64) -> u64 {
    let mut union = 0;
    for lane in 0..32 {
        union |= bits(lane);
    }
    union
}

/// The low `bits` bits set, for 1 to 64 bits.
#[inline(always)]
pub(crate) const fn low_bit_mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

impl Lanes {
    #[inline(always)]
    pub const fn splat(value: u64) -> Self {
        Self([value; 32])
    }

    #[inline(always)]
    pub fn from_fn(value: impl Fn(usize) -> u64) -> Self {
        let mut lanes = Self::splat(0);
        for (lane, slot) in lanes.0.iter_mut().enumerate() {
            *slot = value(lane);
        }
        lanes
    }

    /// Sets the lanes of `mask`.
    #[inline(always)]
    pub fn set(&mut self, mask: u32, value: impl Fn(usize) -> u64) {
        for_each_lane(mask, |lane| self.0[lane] = value(lane));
    }

    /// Like [`set`](Self::set), for a cheap function that may be run on any lane.
    #[inline(always)]
    pub fn blend(&mut self, mask: u32, value: impl Fn(usize) -> u64) {
        if mask == FULL_MASK || mask.count_ones() <= MAX_SCALAR_LANES {
            return self.set(mask, value);
        }
        for (lane, slot) in self.0.iter_mut().enumerate() {
            *slot ^= (*slot ^ value(lane)) & broadcast_lane_bit(mask, lane);
        }
    }

    /// The lanes in which this predicate holds.
    #[inline(always)]
    pub fn get_true_lanes(&self) -> u32 {
        reduce_or(|lane| (self.0[lane] & 1) << lane) as u32
    }
}
