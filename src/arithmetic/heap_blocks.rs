//! The layout of an allocator's block in a heap allocation, and pool accounting.

/// The alignment of every heap allocation.
pub const HEAP_ALIGNMENT: usize = 16;
/// The size of the header that precedes each block.
pub const HEADER_BYTES: usize = 32;

/// The allocation size that fits a header and an aligned block. `alignment` is a power of two.
#[inline(always)]
pub fn compute_heap_bytes(bytes: usize, alignment: usize) -> Option<usize> {
    bytes.checked_add(HEADER_BYTES + alignment.saturating_sub(HEAP_ALIGNMENT))
}

/// The block's offset in the heap memory at `address`.
#[inline(always)]
pub fn compute_offset(address: usize, alignment: usize) -> usize {
    HEADER_BYTES + ((address + HEADER_BYTES).wrapping_neg() & (alignment - 1))
}

/// A pool's `used` bytes after `bytes` more, if that is within its `size`.
#[inline(always)]
pub fn charge_pool(used: u64, bytes: u64, size: u64) -> Option<u64> {
    used.checked_add(bytes).filter(|&total| total <= size)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::test_support::create_seeded_config())]

        #[test]
        fn block_is_aligned_and_within_its_allocation(
            unit in 1..1usize << 43,
            bytes in prop_oneof![1..5000usize, usize::MAX - 5000..],
            power in 0..64u32,
        ) {
            let (address, alignment) = (unit * HEAP_ALIGNMENT, 1usize << power);
            let start = compute_offset(address, alignment);
            prop_assert!(start >= HEADER_BYTES);
            prop_assert_eq!((address + start) % alignment.max(HEAP_ALIGNMENT), 0);
            match compute_heap_bytes(bytes, alignment) {
                Some(total) => prop_assert!(start + bytes <= total),
                None => prop_assert!(bytes > usize::MAX / 2),
            }
        }

        #[test]
        fn pool_accepts_exactly_the_requests_that_fit(
            size in 0..2000u64,
            requests in prop::collection::vec(prop_oneof![0..500u64, any::<u64>()], 0..20),
        ) {
            let mut used = 0;
            for bytes in requests {
                let after = charge_pool(used, bytes, size);
                prop_assert_eq!(after, (bytes <= size - used).then(|| used + bytes));
                used = after.unwrap_or(used);
            }
        }
    }
}
