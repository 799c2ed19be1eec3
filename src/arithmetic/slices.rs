//! How a warp's data-sharing memory is divided among its lanes.
//!
//! Lane 0 gets a larger slice, since it allocates for others: for its warp in a collective push,
//! and for its team as a kernel's main thread.

use warpomp_abi::kernel_properties::DATA_SHARING_CHUNK_BYTES;
use warpomp_abi::limits::{DATA_SHARING_ALIGNMENT, WARP_SIZE};

/// Every frame's alignment, and the unit of its size.
pub const FRAME_ALIGNMENT: u32 = DATA_SHARING_ALIGNMENT;
/// The shared memory that a block's warps divide.
pub const SHARED_BYTES: u32 = 8192;
/// The start of each lane's slice of a chunk, kept for state that few kernels need.
pub const RESERVED_BYTES: u32 = 128;
/// The slice of a chunk for each lane but lane 0.
const CHUNK_LANE_BYTES: u32 = 512;

/// One lane's range of a memory region.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    /// Its offset.
    pub start: u32,
    /// Its size.
    pub bytes: u32,
}

impl Slice {
    /// Slices are in decreasing lane order, so that lane 0 is last and gets the remainder.
    #[inline(always)]
    fn of_lane(lane: u32, lane_bytes: u32, warp_bytes: u32) -> Self {
        let start = (WARP_SIZE - 1 - lane) * lane_bytes;
        Self {
            start,
            bytes: if lane == 0 {
                warp_bytes - start
            } else {
                lane_bytes
            },
        }
    }

    /// The slice of the block's shared memory for one of its `threads`.
    #[inline(always)]
    pub fn in_shared(thread: u32, threads: u32) -> Self {
        let warp_bytes = SHARED_BYTES >> (u32::BITS - ((threads - 1) / WARP_SIZE).leading_zeros());
        let lane_bytes = (warp_bytes * 3 / 4 / WARP_SIZE) & !(FRAME_ALIGNMENT - 1);
        let slice = Self::of_lane(thread % WARP_SIZE, lane_bytes, warp_bytes);
        Self {
            start: thread / WARP_SIZE * warp_bytes + slice.start,
            ..slice
        }
    }

    /// The slice of its warp's chunk for `thread`, reserved bytes included.
    #[inline(always)]
    pub fn in_chunk(thread: u32) -> Self {
        Self::of_lane(
            thread % WARP_SIZE,
            CHUNK_LANE_BYTES,
            DATA_SHARING_CHUNK_BYTES,
        )
    }

    /// The bytes in use after a frame of `bytes` is pushed onto `used` bytes, if it fits.
    #[inline(always)]
    pub fn try_push(self, used: u32, bytes: usize) -> Option<u32> {
        // An empty frame also occupies space, so that its address is inside the slice.
        let bytes = bytes.max(1);
        (bytes <= (self.bytes - used) as usize)
            .then(|| (used + bytes as u32 + FRAME_ALIGNMENT - 1) & !(FRAME_ALIGNMENT - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn assert_disjoint(mut slices: Vec<Slice>, total: u32) {
        slices.sort_by_key(|slice| (slice.start, slice.bytes));
        let mut free_from = 0;
        for slice in slices {
            assert!(
                slice.start >= free_from
                    && slice.start % FRAME_ALIGNMENT == 0
                    && slice.bytes % FRAME_ALIGNMENT == 0
            );
            free_from = slice.start + slice.bytes;
        }
        assert!(free_from <= total);
    }

    #[test]
    fn slices_are_aligned_and_disjoint_at_every_block_size() {
        for threads in 1..=1024 {
            let slices = (0..threads)
                .map(|thread| Slice::in_shared(thread, threads))
                .collect();
            assert_disjoint(slices, SHARED_BYTES);
        }
        assert_disjoint(
            (0..WARP_SIZE).map(Slice::in_chunk).collect(),
            DATA_SHARING_CHUNK_BYTES,
        );
    }

    proptest! {
        #![proptest_config(crate::test_support::create_seeded_config())]

        #[test]
        fn frames_stay_inside_their_slice(
            thread in 0..64u32,
            sizes in prop::collection::vec(prop_oneof![0..200usize, any::<usize>()], 0..40),
        ) {
            let (slice, mut used) = (Slice::in_chunk(thread), RESERVED_BYTES);
            for bytes in sizes {
                match slice.try_push(used, bytes) {
                    Some(after) => {
                        prop_assert!(after % FRAME_ALIGNMENT == 0 && after <= slice.bytes);
                        prop_assert!(after > used && (after - used) as usize >= bytes);
                        used = after;
                    }
                    None => prop_assert!(bytes.max(1) > (slice.bytes - used) as usize),
                }
            }
        }
    }
}
