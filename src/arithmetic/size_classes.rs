//! The sizes of the arena's blocks, and the free lists of each.

const MIN_POWER: u32 = 6;
const MAX_POWER: u32 = 17;
const MAX_LISTS_PER_CLASS: u32 = 4096;
/// A class has fewer lists if one block in each would take more than two to this power of bytes.
const MAX_CLASS_POWER: u32 = 22;
/// An odd number, so that the first threads of neighbouring blocks use different lists.
const LISTS_PER_BLOCK: u32 = 161;

/// The number of indices that [`SizeClass::get_free_list_index`] chooses from.
pub const FREE_LIST_COUNT: u32 = (MAX_POWER - MIN_POWER + 1) * MAX_LISTS_PER_CLASS;

/// The blocks of one size, from 64 bytes to 128 KiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SizeClass {
    power: u32,
}

impl SizeClass {
    /// The smallest class whose blocks hold `bytes`.
    #[inline(always)]
    pub fn find(bytes: usize) -> Option<Self> {
        let power = usize::BITS - (bytes.max(1 << MIN_POWER) - 1).leading_zeros();
        (power <= MAX_POWER).then_some(Self { power })
    }

    /// The size of a block.
    #[inline(always)]
    pub fn bytes(self) -> u32 {
        1 << self.power
    }

    /// The free list that `thread` of `block` allocates from.
    #[inline(always)]
    pub fn get_free_list_index(self, block: u32, thread: u32) -> u32 {
        let list_count = MAX_LISTS_PER_CLASS.min(1 << (MAX_CLASS_POWER - self.power));
        let list = block.wrapping_mul(LISTS_PER_BLOCK).wrapping_add(thread) & (list_count - 1);
        (self.power - MIN_POWER) * MAX_LISTS_PER_CLASS + list
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::test_support::create_seeded_config())]

        #[test]
        fn class_is_the_smallest_that_fits(
            bytes in prop_oneof![0..300usize, 0..300_000usize, any::<usize>()],
        ) {
            let expected = (6..=17).map(|power| 1u32 << power).find(|&size| size as usize >= bytes);
            prop_assert_eq!(SizeClass::find(bytes).map(SizeClass::bytes), expected);
        }

        #[test]
        fn classes_share_no_free_list(
            powers in [6..=17u32, 6..=17u32],
            blocks: [u32; 2],
            threads in [0..1024u32, 0..1024u32],
        ) {
            let [first, second] = [0, 1].map(|side| {
                let class = SizeClass::find(1 << powers[side]).unwrap();
                class.get_free_list_index(blocks[side], threads[side])
            });
            prop_assert!(first < FREE_LIST_COUNT);
            prop_assert!(powers[0] == powers[1] || first != second);
        }
    }
}
