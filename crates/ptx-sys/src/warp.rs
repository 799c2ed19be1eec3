//! Operations among the lanes of one warp.
//!
//! Every live lane of a [`LaneMask`] must make the same call with the same mask, though not at the
//! same instruction. Only [`LaneMask::sync`] orders memory.

/// Lanes in a warp.
pub const WARP_SIZE: u32 = warpomp_abi::limits::WARP_SIZE;

unsafe extern "C" {
    #[link_name = "llvm.nvvm.activemask"]
    safe fn active_mask() -> u32;
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    safe fn sync(mask: u32);
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    safe fn ballot(mask: u32, predicate: bool) -> u32;
    #[link_name = "llvm.nvvm.match.any.sync.i32"]
    safe fn match_any(mask: u32, value: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.down.i32"]
    safe fn shuffle_down(mask: u32, value: u32, delta: u32, bounds: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    safe fn shuffle_from(mask: u32, value: u32, lane: u32, bounds: u32) -> u32;
    #[link_name = "llvm.nvvm.nanosleep"]
    safe fn nanosleep(nanoseconds: u32);
}

/// A value that can be shuffled between lanes, as 32-bit words.
pub trait ShuffleValue: Copy {
    /// Applies `shuffle` to each 32-bit word.
    fn map_words(self, shuffle: impl Fn(u32) -> u32) -> Self;
}

impl ShuffleValue for u32 {
    #[inline(always)]
    fn map_words(self, shuffle: impl Fn(u32) -> u32) -> Self {
        shuffle(self)
    }
}

impl ShuffleValue for u64 {
    #[inline(always)]
    fn map_words(self, shuffle: impl Fn(u32) -> u32) -> Self {
        let (low, high) = (shuffle(self as u32), shuffle((self >> 32) as u32));
        let joined;
        // SAFETY: `mov.b64` only packs two registers; shifts and an `or` would hide that from
        // ptxas.
        unsafe {
            core::arch::asm!(
                "mov.b64 {}, {{{}, {}}};", lateout(reg64) joined, in(reg32) low, in(reg32) high,
                options(pure, nomem, nostack),
            );
        }
        joined
    }
}

/// A set of lanes, one bit each.
#[derive(Clone, Copy)]
pub struct LaneMask(pub u32);

impl LaneMask {
    /// The first `count` lanes, for a count from 1 to 32.
    #[inline(always)]
    pub fn first(count: u32) -> Self {
        Self(u32::MAX >> (WARP_SIZE - count))
    }

    /// The lanes that are converged at this instruction.
    #[inline(always)]
    pub fn active() -> Self {
        Self(active_mask())
    }

    /// Waits for these lanes, and orders their memory accesses.
    #[inline(always)]
    pub fn sync(self) {
        sync(self.0);
    }

    /// The lanes whose `predicate` is true.
    #[inline(always)]
    pub fn ballot(self, predicate: bool) -> Self {
        Self(ballot(self.0, predicate))
    }

    /// The lanes that pass the same `value` as this one.
    #[inline(always)]
    pub fn match_any(self, value: u32) -> Self {
        Self(match_any(self.0, value))
    }

    /// The `value` of `lane`.
    #[inline(always)]
    pub fn broadcast<T: ShuffleValue>(self, value: T, lane: u32) -> T {
        value.map_words(|word| shuffle_from(self.0, word, lane, WARP_SIZE - 1))
    }

    /// The `value` of the lane `delta` above. The warp is divided into segments of `width` lanes, a
    /// power of two; a lane whose source is beyond `last_lane` of its segment keeps its own value.
    #[inline(always)]
    pub fn shuffle_down<T: ShuffleValue>(
        self,
        value: T,
        delta: u32,
        width: u32,
        last_lane: u32,
    ) -> T {
        value.map_words(|word| {
            shuffle_down(self.0, word, delta, (WARP_SIZE - width) << 8 | last_lane)
        })
    }
}

/// Suspends this thread for about `nanoseconds`, so that other lanes of its warp can run.
#[inline(always)]
pub fn sleep(nanoseconds: u32) {
    nanosleep(nanoseconds);
}
