//! Barriers for a prefix of the threads of a block.
//!
//! A hardware barrier counts whole warps. When a group ends inside a warp, the inactive lanes of
//! that warp must therefore arrive too. Each barrier is then an OR reduction (`barrier.red.or`),
//! and the inactive lanes arrive repeatedly until the group passes true.

use ptx_sys::warp::{LaneMask, WARP_SIZE};
use ptx_sys::{barrier, register};

/// The threads `0..size` of the block; or, with a size of one, any thread alone.
#[derive(Clone, Copy)]
pub struct BarrierGroup {
    /// At least one.
    pub size: u32,
    /// Whether the group is the whole block.
    pub is_block: bool,
}

impl BarrierGroup {
    /// The calling thread.
    pub const SINGLE_THREAD: Self = Self {
        size: 1,
        is_block: false,
    };

    /// All threads of the block.
    #[inline(always)]
    pub fn whole_block() -> Self {
        Self {
            size: register::get_block_size(),
            is_block: true,
        }
    }

    /// The number of warps that contain a member.
    #[inline(always)]
    pub fn warp_count(self) -> u32 {
        self.size.div_ceil(WARP_SIZE)
    }

    #[inline(always)]
    fn has_inactive_lanes(self) -> bool {
        !self.is_block && self.size > WARP_SIZE && !self.size.is_multiple_of(WARP_SIZE)
    }

    /// A barrier that all members reach at the same instruction.
    #[inline(always)]
    pub fn sync_aligned(self) {
        if self.is_block {
            barrier::sync_block_aligned()
        } else {
            self.sync_partial_block()
        }
    }

    /// A barrier that members may reach at different instructions.
    #[inline(always)]
    pub fn sync_divergent(self) {
        if self.is_block {
            barrier::sync_block_divergent()
        } else {
            self.sync_partial_block()
        }
    }

    #[inline(always)]
    fn sync_partial_block(self) {
        if self.has_inactive_lanes() {
            barrier::sync_warps_any(self.warp_count(), false);
        } else if self.size > WARP_SIZE {
            barrier::sync_warps(self.warp_count());
        } else if self.size > 1 {
            LaneMask::first(self.size).sync();
        }
    }

    /// Every thread outside the group calls this when the group forms.
    #[inline(always)]
    pub fn wait_as_inactive_lane(self) {
        if self.has_inactive_lanes() && register::get_thread_id() / WARP_SIZE < self.warp_count() {
            while !barrier::sync_warps_any(self.warp_count(), false) {}
        }
    }

    /// Every member calls this after the group's last barrier, to release the inactive lanes.
    #[inline(always)]
    pub fn release_inactive_lanes(self) {
        if self.has_inactive_lanes() {
            barrier::sync_warps_any(self.warp_count(), true);
        }
    }
}
