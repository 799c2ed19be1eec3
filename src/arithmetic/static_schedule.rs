//! Static schedules: which iterations of a loop belong to one member of a team or league.
//!
//! Compiled code runs `lower..=upper`, adds `stride` to both, and repeats until `lower` exceeds the
//! loop's end. Unless the link step has made that addition saturate, it must not overflow, so near
//! the index type's maximum a chunked loop is partitioned differently. Every iteration still runs once.

use super::index::{Count, Index};
use num_traits::{CheckedAdd, CheckedMul, One, Saturating};

/// One of `count` threads or teams.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// From zero.
    pub rank: u32,
    /// At least one.
    pub count: u32,
}

/// A loop over `lower..=upper` in steps of one. Compilers pick a type that holds its trip count.
#[derive(Clone, Copy, Debug)]
pub struct Loop<T> {
    /// The first iteration.
    pub lower: T,
    /// The last iteration.
    pub upper: T,
}

/// The iterations that are assigned to one member.
#[derive(Clone, Copy, Debug)]
pub struct Partition<T: Index> {
    /// The start of its first chunk.
    pub lower: T,
    /// The end of its first chunk. Compiled code clamps it to the loop's end.
    pub upper: T,
    /// From one of its chunks to the next.
    pub stride: T::Count,
    /// Whether it runs the loop's last iteration.
    pub owns_last: bool,
}

impl<T: Index> Partition<T> {
    /// For a single-chunk partition of a combined `distribute` loop, which tests only `lower`: sets
    /// a stride from which the optimiser can prove that the loop never repeats.
    #[inline(always)]
    pub fn with_single_pass_stride(self) -> Self {
        Self {
            stride: self.lower.distance_to(T::max_value()),
            ..self
        }
    }
}

impl<T: Index> Loop<T> {
    /// The last iteration's offset.
    #[inline(always)]
    fn span(self) -> T::Count {
        self.lower.distance_to(self.upper)
    }

    /// How far an index can go past the loop's end.
    #[inline(always)]
    fn headroom(self) -> T::Count {
        self.upper.distance_to(T::max_value())
    }

    #[inline(always)]
    fn empty_partition(self) -> Partition<T> {
        let lower = self.upper.saturating_add(T::one());
        Partition {
            lower,
            upper: lower - T::one(),
            stride: One::one(),
            owns_last: false,
        }
    }

    /// A single-chunk partition: the offsets `first..=last`, clamped to the loop.
    #[inline(always)]
    fn partition_range(self, first: T::Count, last: T::Count) -> Partition<T> {
        if self.upper < self.lower || first > self.span() {
            return self.empty_partition();
        }
        Partition {
            lower: self.lower.advance(first),
            upper: self.lower.advance(last.min(self.span())),
            stride: (self.span() - first).saturating_add(One::one()),
            owns_last: last >= self.span(),
        }
    }

    /// The `rank`th range of `span + 1` iterations, a number that need not fit the type.
    #[inline(always)]
    fn partition_nth_range(self, rank: u32, span: T::Count) -> Partition<T> {
        let first = span
            .checked_mul(&rank.into())
            .and_then(|spans| spans.checked_add(&rank.into()));
        match first {
            Some(first) => self.partition_range(first, first.saturating_add(span)),
            None => self.empty_partition(),
        }
    }

    /// One contiguous range for each member; sizes differ by at most one.
    #[inline(always)]
    pub fn partition_static(self, member: Member) -> Partition<T> {
        let (rank, count) = (T::Count::from(member.rank), T::Count::from(member.count));
        if self.span() < count {
            // The host launches one team for each iteration when it can, and this avoids a
            // division.
            return self.partition_range(rank, rank);
        }
        // Members up to `last_larger_rank` get `base_size + 1` iterations.
        let (base_size, last_larger_rank) = (
            self.span().div_or_self(count),
            self.span().rem_or_zero(count),
        );
        let first = base_size * rank + rank.min(last_larger_rank + One::one());
        let size_minus_one = if rank <= last_larger_rank {
            base_size
        } else {
            base_size - One::one()
        };
        self.partition_range(first, first + size_minus_one)
    }

    /// One contiguous range for each member; all sizes but the last are multiples of `chunk`.
    #[inline(always)]
    pub fn partition_balanced_chunked(self, member: Member, chunk: T::Count) -> Partition<T> {
        let whole_chunks = self
            .span()
            .div_or_self(member.count.into())
            .div_or_self(chunk);
        self.partition_nth_range(
            member.rank,
            (whole_chunks * chunk).saturating_add(chunk - One::one()),
        )
    }

    /// Chunks of `chunk` iterations, at least one, assigned round-robin. With `is_saturating`,
    /// compiled code adds the stride without overflow.
    #[inline(always)]
    pub fn partition_chunked(
        self,
        member: Member,
        chunk: T::Count,
        is_saturating: bool,
    ) -> Partition<T> {
        if chunk.is_one() && !is_saturating {
            return self.partition_cyclic(member.rank.into(), member.count.into());
        }
        if chunk.is_one() {
            let trip_count = self.lower.distance_to(self.upper.advance(One::one()));
            let partition = self.partition_strided(member.rank.into(), member.count.into());
            // A member without an iteration starts just beyond the loop, which cannot overflow.
            let lower = self.lower.advance(trip_count.min(member.rank.into()));
            return Partition {
                lower,
                upper: lower,
                ..partition
            };
        }
        let stride = chunk.saturating_scale(member.count);
        if stride > self.span() || self.upper < self.lower {
            return self.partition_nth_range(member.rank, chunk - One::one());
        }
        if !is_saturating && stride.saturating_add(chunk) > self.headroom() {
            return self.partition_balanced_chunked(member, chunk);
        }
        let lower = self.lower.advance(chunk * member.rank.into());
        Partition {
            lower,
            upper: lower.advance(chunk - One::one()),
            stride,
            owns_last: self
                .span()
                .div_or_self(chunk)
                .rem_or_zero(member.count.into())
                == member.rank.into(),
        }
    }

    /// Single iterations, assigned round-robin. Compiled code may ignore this partition's `upper`,
    /// so it stays cyclic near the type's maximum, and fewer members participate.
    #[inline(always)]
    fn partition_cyclic(self, rank: T::Count, count: T::Count) -> Partition<T> {
        let stride = count.min(self.headroom().max(One::one()));
        if rank >= stride {
            return self.empty_partition();
        }
        self.partition_strided(rank, stride)
    }

    #[inline(always)]
    fn partition_strided(self, first: T::Count, stride: T::Count) -> Partition<T> {
        let lower = self.lower.advance(first);
        let owns_last = self.lower <= self.upper && self.span().rem_or_zero(stride) == first;
        Partition {
            lower,
            upper: lower,
            stride,
            owns_last,
        }
    }

    /// Single iterations, assigned round-robin to every `thread` of every `team`. With
    /// `is_saturating`, the loop starts at zero, and compiled code compares its index as unsigned.
    #[inline(always)]
    pub fn partition_grid_stride(
        self,
        team: Member,
        thread: Member,
        is_saturating: bool,
    ) -> Partition<T> {
        let (rank, count) = get_position_in_grid(team, thread);
        if is_saturating {
            self.partition_strided(rank, count)
        } else {
            self.partition_cyclic(rank, count)
        }
    }

    /// The whole loop, for a `team` of `threads` that then call [`Loop::partition_grid_stride`].
    #[inline(always)]
    pub fn partition_whole_loop(
        self,
        team: Member,
        threads: u32,
        is_saturating: bool,
    ) -> Partition<T> {
        let (first_team, first_thread) = (
            Member { rank: 0, ..team },
            Member {
                rank: 0,
                count: threads,
            },
        );
        let first = self.partition_grid_stride(first_team, first_thread, is_saturating);
        let last_rank = self.span().rem_or_zero(first.stride);
        Partition {
            lower: self.lower,
            upper: self.upper,
            stride: self.span() + One::one(),
            owns_last: last_rank.div_or_self(threads.into()) == team.rank.into(),
        }
    }
}

/// A thread's rank among all threads of all teams, and their number.
#[inline(always)]
pub fn get_position_in_grid<C: Count>(team: Member, thread: Member) -> (C, C) {
    let threads = u64::from(thread.count);
    let rank = u64::from(team.rank) * threads + u64::from(thread.rank);
    (
        C::saturate(rank),
        C::saturate(u64::from(team.count) * threads),
    )
}

/// Calls `body` with each of `first`, `first + stride` and so on that is below `end`.
#[inline(always)]
pub fn for_each_strided<C: Count>(first: C, stride: C, end: C, mut body: impl FnMut(C)) {
    let mut index = first;
    while index < end {
        body(index);
        index = index.saturating_add(stride);
    }
}

/// Calls `body` with the start and size of each round-robin chunk of `0..trip_count` that is
/// assigned to `member`.
#[inline(always)]
pub fn for_each_chunk<C: Count>(
    trip_count: C,
    member: Member,
    chunk: C,
    mut body: impl FnMut(C, C),
) {
    for_each_strided(
        chunk.saturating_scale(member.rank),
        chunk.saturating_scale(member.count),
        trip_count,
        |start| {
            body(start, chunk.min(trip_count - start));
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// The ranges that compiled code executes for `partition`. Fails if `lower += stride`
    /// overflows.
    fn simulate_ranges<T: Index>(
        iteration_space: Loop<T>,
        partition: Partition<T>,
    ) -> Vec<(i128, i128)> {
        let widen = |index: T| index.to_i128().unwrap();
        let (mut lower, mut upper) = (widen(partition.lower), widen(partition.upper));
        let stride = i128::from(Into::<u64>::into(partition.stride));
        let mut ranges = vec![];
        while lower <= upper.min(widen(iteration_space.upper)) {
            ranges.push((lower, upper.min(widen(iteration_space.upper))));
            (lower, upper) = (lower + stride, upper + stride);
            assert!(lower <= widen(T::max_value()) || iteration_space.upper == T::max_value());
        }
        ranges
    }

    /// Checks that the members' ranges cover each iteration once, and that `owns_last` is correct.
    fn assert_exact_cover<T: Index>(
        iteration_space: Loop<T>,
        count: u32,
        partition: impl Fn(Member) -> Partition<T>,
    ) {
        let end = iteration_space.upper.to_i128().unwrap();
        let mut all = vec![];
        for rank in 0..count {
            let partition = partition(Member { rank, count });
            let ranges = simulate_ranges(iteration_space, partition);
            assert_eq!(
                partition.owns_last,
                ranges.iter().any(|range| range.1 == end),
                "member {rank}"
            );
            all.extend(ranges);
        }
        all.sort_unstable();
        let mut next = iteration_space.lower.to_i128().unwrap();
        for (first, last) in all {
            assert_eq!(first, next);
            next = last + 1;
        }
        assert_eq!(next, end + 1);
    }

    fn assert_all_schedules_cover<T: Index>(iteration_space: Loop<T>, count: u32, chunk: T::Count) {
        assert_exact_cover(iteration_space, count, |member| {
            iteration_space.partition_static(member)
        });
        assert_exact_cover(iteration_space, count, |member| {
            iteration_space.partition_balanced_chunked(member, chunk)
        });
        assert_exact_cover(iteration_space, count, |member| {
            iteration_space.partition_chunked(member, chunk, false)
        });
    }

    fn assert_cover_at_both_limits<T: Index>(gap: u32, trip_count: u32, count: u32, chunk: u32) {
        let lower = T::min_value().advance((gap + 1).into());
        let upper = lower.advance(trip_count.into()) - T::one();
        assert_all_schedules_cover(Loop { lower, upper }, count, chunk.into());
        let upper = T::max_value() - T::from_bits((gap + 1).into());
        let lower = upper - T::from_bits(trip_count.into()) + T::one();
        assert_all_schedules_cover(Loop { lower, upper }, count, chunk.into());
    }

    proptest! {
        #![proptest_config(crate::test_support::create_seeded_config())]

        #[test]
        fn short_loops_are_covered_exactly(gap in 0..300u32, trip_count in 0..400u32, count in 1..70u32, chunk in 1..12u32) {
            assert_cover_at_both_limits::<i32>(gap, trip_count, count, chunk);
            assert_cover_at_both_limits::<u32>(gap, trip_count, count, chunk);
            assert_cover_at_both_limits::<i64>(gap, trip_count, count, chunk);
            assert_cover_at_both_limits::<u64>(gap, trip_count, count, chunk);
        }

        #[test]
        fn longest_loops_are_covered_exactly(gap in 1..4u32, count in 1..70u32, chunk in (1u32 << 24)..(1 << 31)) {
            let long_chunk = u64::from(chunk) << 32;
            assert_all_schedules_cover(Loop { lower: 0, upper: u32::MAX - gap }, count, chunk);
            assert_all_schedules_cover(Loop { lower: 0, upper: i32::MAX - gap as i32 }, count, chunk);
            assert_all_schedules_cover(Loop { lower: 0, upper: u64::MAX - u64::from(gap) }, count, long_chunk);
            assert_all_schedules_cover(Loop { lower: i64::MIN, upper: i64::MAX - 1 }, count, long_chunk);
        }

        #[test]
        fn chunks_are_assigned_round_robin(trip_count in 1..500i32, count in 1..40u32, chunk in 1..9u32) {
            let iteration_space = Loop { lower: 0, upper: trip_count - 1 };
            for rank in 0..count {
                for (first, last) in simulate_ranges(iteration_space, iteration_space.partition_chunked(Member { rank, count }, chunk, false)) {
                    prop_assert_eq!(first as u32 / chunk % count, rank);
                    prop_assert_eq!(first as u32 / chunk, last as u32 / chunk);
                }
            }
        }

        #[test]
        fn saturating_loops_stay_round_robin_at_the_maximum(gap in 1..4u32, count in 1..70u32, chunk in (1u32 << 24)..u32::MAX) {
            let iteration_space = Loop { lower: 0, upper: u32::MAX - gap };
            let mut covered = 0u64;
            for rank in 0..count {
                let Partition { mut lower, mut upper, stride, .. } = iteration_space.partition_chunked(Member { rank, count }, chunk, true);
                while lower <= upper.min(iteration_space.upper) {
                    upper = upper.min(iteration_space.upper);
                    prop_assert_eq!((lower / chunk % count, upper / chunk), (rank, lower / chunk));
                    covered += u64::from(upper - lower) + 1;
                    (lower, upper) = (lower.saturating_add(stride), upper.saturating_add(stride));
                }
            }
            prop_assert_eq!(covered, u64::from(iteration_space.upper) + 1);
        }

        #[test]
        fn saturating_single_iterations_stay_round_robin_at_the_maximum(trip_count in 1..200u32, gap in 1..4u32, count in 1..70u32) {
            let upper = u32::MAX - gap;
            let iteration_space = Loop { lower: upper - (trip_count - 1), upper };
            for rank in 0..count {
                let partition = iteration_space.partition_chunked(Member { rank, count }, 1, true);
                prop_assert_eq!((partition.lower, partition.stride), (iteration_space.lower + rank.min(trip_count), count));
                prop_assert_eq!(partition.owns_last, (trip_count - 1) % count == rank);
            }
        }

        #[test]
        fn grid_stride_covers_exactly_and_both_levels_agree_on_last_iteration(trip_count in 1..900u32, teams in 1..9u32, threads in 1..40u32, is_saturating: bool) {
            let iteration_space = Loop { lower: 0, upper: trip_count - 1 };
            assert_exact_cover(iteration_space, teams * threads, |member| {
                let team = Member { rank: member.rank / threads, count: teams };
                let partition = iteration_space.partition_grid_stride(team, Member { rank: member.rank % threads, count: threads }, is_saturating);
                assert!(!partition.owns_last || iteration_space.partition_whole_loop(team, threads, is_saturating).owns_last);
                partition
            });
            let owners = (0..teams).filter(|&rank| iteration_space.partition_whole_loop(Member { rank, count: teams }, threads, is_saturating).owns_last);
            prop_assert_eq!(owners.count(), 1);
        }

        #[test]
        fn a_grid_of_more_threads_than_the_index_type_counts_runs_each_iteration_once(trip_count in 1..5000i32, team_rank in 0..u32::MAX >> 1, is_saturating: bool) {
            let iteration_space = Loop { lower: 0, upper: trip_count - 1 };
            for rank in [team_rank, team_rank % 8, 1 << 22] {
                let (team, thread) = (Member { rank, count: u32::MAX >> 1 }, Member { rank: 3, count: 1024 });
                let partition = iteration_space.partition_grid_stride(team, thread, is_saturating);
                let expected = Some(u64::from(rank) * 1024 + 3).filter(|&index| index < trip_count as u64);
                let actual = Some(u64::from(partition.lower as u32)).filter(|&index| index < trip_count as u64);
                prop_assert_eq!(actual, expected);
                prop_assert!(actual.is_none() || partition.stride >= trip_count as u32);
            }
        }

        #[test]
        fn callback_chunks_cover_the_longest_loop(gap in 0..9u32, count in 1..40u32, chunk in (1u32 << 24)..u32::MAX) {
            let mut covered = 0u64;
            for rank in 0..count {
                for_each_chunk(u32::MAX - gap, Member { rank, count }, chunk, |start, size| {
                    assert_eq!(start / chunk % count, rank);
                    covered += u64::from(size);
                });
            }
            prop_assert_eq!(covered, u64::from(u32::MAX - gap));
        }
    }
}
