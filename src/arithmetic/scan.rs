//! The schedule of an in-place parallel prefix sum (Brent-Kung), in rounds with a barrier before each.
//!
//! Round 0 combines the original variable, at index -1, into element 0. Then the distance between
//! the operands doubles in each round, and halves again. The last round is empty.

use super::static_schedule::Member;
use warpomp_abi::layout::ScanRound;

/// The part of `thread` in round `round_index` of a scan over `count` elements, and whether another
/// round follows.
#[inline(always)]
pub fn get_round(count: u64, round_index: u32, thread: Member) -> (ScanRound, bool) {
    let levels = (count | 1).ilog2();
    let (distance, first) = match round_index.checked_sub(1) {
        None => {
            let round = ScanRound {
                first: if thread.rank == 0 { 0 } else { count },
                stride: count,
                distance: 1,
            };
            return (round, true);
        }
        Some(level) if level < levels => (1_u64 << level, (2 << level) - 1),
        Some(level) if level < 2 * levels => {
            let distance = 1 << (2 * levels - 1 - level);
            (distance, 3 * distance - 1)
        }
        Some(_) => (0, count),
    };
    let round = ScanRound {
        first: first + 2 * distance * u64::from(thread.rank),
        stride: 2 * distance * u64::from(thread.count),
        distance,
    };
    (round, distance != 0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::test_support::create_seeded_config())]

        #[test]
        fn each_element_gets_its_prefix_without_a_race(count in 0..600u64, thread_count in 1..70u32) {
            // The first index of the range that each element holds the sum of.
            let mut range_starts: Vec<_> = (0..count as i64).collect();
            for round_index in 0.. {
                let (mut accesses, mut has_next) = (vec![], false);
                for rank in 0..thread_count {
                    let round;
                    (round, has_next) = get_round(count, round_index, Member { rank, count: thread_count });
                    let mut index = round.first;
                    while index < count {
                        let source = index as i64 - round.distance as i64;
                        prop_assert_eq!(range_starts[index as usize], source + 1);
                        range_starts[index as usize] = usize::try_from(source).map_or(-1, |source| range_starts[source]);
                        accesses.extend([source, index as i64]);
                        index += round.stride;
                    }
                }
                let access_count = accesses.len();
                accesses.sort_unstable();
                accesses.dedup();
                prop_assert_eq!(accesses.len(), access_count);
                if !has_next {
                    prop_assert_eq!(access_count, 0);
                    break;
                }
            }
            prop_assert!(range_starts.iter().all(|&start| start == -1));
        }
    }
}
