//! The counters through which a team's threads share a loop without a barrier.
//!
//! The loops of a region take a ring of counters in turn, and the last thread to leave a loop resets
//! its counter. So a thread waits only if it is a whole ring ahead of the slowest one, which needs
//! that many `nowait` loops in a row.

use crate::collective::spin::spin_until;
use crate::state::cold::cold_thread_vars;
use core::num::NonZeroU32;
use ptx_sys::atomic::{Block, RelaxedAtomic, ScopedAtomic};
use ptx_sys::warp::{LaneMask, WARP_SIZE};
use ptx_sys::{register, shared};

/// The number of counters. libomp has 7.
pub const RING_SIZE: u32 = 8;
/// The bit of a counter that alternates between the successive loops that use it.
const PARITY_SHIFT: u32 = 31;
/// The fields of a counter under [`LoopCounter::enter`]: the threads that have arrived, those that
/// have left, and whether the wide word is set.
const ARRIVAL: u32 = 1;
const DEPARTURE: u32 = 1 << 12;
const INITIALISED: u32 = 1 << 24;

/// Four counters in each element, so that few stores reset them all.
type Ring = [u128; RING_SIZE as usize / 4];

shared! {
    static RING: Ring;
    static WIDE_WORDS: [u64; RING_SIZE as usize];
}

cold_thread_vars! {
    /// The position of this thread's next loop.
    const NEXT_POSITION: u32 = LoopPosition;
}

/// Initialises this thread's position at the start of a kernel.
#[inline(always)]
pub fn init() {
    NEXT_POSITION.init();
}

/// Every member calls this at the end of a region.
#[inline(always)]
pub fn reset_position() {
    NEXT_POSITION.restore(0);
}

/// One thread calls this between the barrier that joins a region and the one that starts the next.
#[inline(always)]
pub fn reset_ring() {
    if NEXT_POSITION.is_used() {
        // SAFETY: the ring is a static, which no thread uses between those barriers.
        unsafe { RING.as_ptr().write(Ring::default()) }
    }
}

/// The counter of one loop. It starts at zero, and its value has 31 bits.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct LoopCounter {
    /// Counts the loops of the region. After the first pass over the ring it cycles through two more.
    position: u32,
}

impl LoopCounter {
    /// The counter of this thread's next loop.
    #[inline(always)]
    pub fn acquire() -> Self {
        let position = NEXT_POSITION.get();
        NEXT_POSITION.set(match position + 1 {
            next if next == 3 * RING_SIZE => RING_SIZE,
            next => next,
        });
        let counter = Self { position };
        if position >= RING_SIZE {
            // SAFETY: the counter is a static.
            let load = || unsafe { u32::load_relaxed(counter.as_ptr()) };
            spin_until(|| (load() ^ counter.get_origin()) >> PARITY_SHIFT == 0);
        }
        counter
    }

    /// Passes the counter on to a later loop. The thread that accessed it last calls this.
    #[inline(always)]
    pub fn release(self) {
        // SAFETY: the counter is a static.
        unsafe { u32::store_relaxed(self.as_ptr(), self.get_origin() ^ 1 << PARITY_SHIFT) }
    }

    /// Which of the ring's counters this is.
    #[inline(always)]
    pub fn get_ring_index(self) -> u32 {
        self.position % RING_SIZE
    }

    #[inline(always)]
    fn as_ptr(self) -> *mut u32 {
        let first = RING.as_ptr().cast::<u32>();
        first.wrapping_add(self.get_ring_index() as usize)
    }

    /// The word that stands for the value zero.
    #[inline(always)]
    fn get_origin(self) -> u32 {
        (self.position / RING_SIZE) << PARITY_SHIFT
    }

    /// Adds one, and returns the old value. Converged lanes share one atomic, and get adjacent values.
    #[inline(always)]
    pub fn fetch_increment(self) -> u32 {
        // Lanes in different loops may have converged. The first position needs no comparison, as
        // only its lanes take that branch.
        let lanes = match self.position {
            0 => LaneMask::active(),
            position => LaneMask::active().match_any(position),
        };
        let lane = register::get_thread_id() % WARP_SIZE;
        // SAFETY: the mask includes this lane.
        let leader = unsafe { NonZeroU32::new_unchecked(lanes.0) }.ilog2();
        let lower_lane_count = (lanes.0 & !(u32::MAX << lane)).count_ones();
        let mut first = 0;
        if lane == leader {
            // SAFETY: the counter is a static.
            first = unsafe { u32::add_relaxed(self.as_ptr(), lower_lane_count + 1) };
        }
        lanes.broadcast(first, leader) - self.get_origin() + lower_lane_count
    }

    /// For a loop that uses the counter only through this and [`LoopCounter::leave`]: the first
    /// thread to arrive sets the loop's wide word to the result of `init`, and the others wait for it.
    #[inline(always)]
    pub fn enter(self, init: impl FnOnce() -> u64) {
        // SAFETY: the counter and the wide word are statics.
        unsafe {
            if Block::add_acquire(self.as_ptr(), ARRIVAL) == self.get_origin() {
                u64::store_relaxed(self.get_wide_word(), init());
                Block::add_acquire_release(self.as_ptr(), INITIALISED);
            }
            spin_until(|| Block::load_acquire(self.as_ptr()) & INITIALISED != 0);
        }
    }

    /// True for the last of `thread_count` threads to leave the loop, which must release the counter.
    #[inline(always)]
    pub fn leave(self, thread_count: u32) -> bool {
        // SAFETY: the counter is a static.
        let old = unsafe { Block::add_acquire_release(self.as_ptr(), DEPARTURE) };
        old % INITIALISED / DEPARTURE == thread_count - 1
    }

    /// A word of shared memory that belongs to the loop after [`LoopCounter::enter`], for atomics.
    #[inline(always)]
    pub fn get_wide_word(self) -> *mut u64 {
        WIDE_WORDS.element_ptr(self.get_ring_index())
    }
}
