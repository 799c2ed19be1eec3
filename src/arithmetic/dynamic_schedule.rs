//! Dynamic and guided schedules: the mapping from a ticket to a chunk of a loop.
//!
//! A ticket is a value of the team's atomic counter, and each thread maps its tickets to chunks
//! independently. A guided loop has rounds of one chunk for each thread, and each round covers up
//! to half of the remaining iterations.

use super::index::Count;
use num_traits::AsPrimitive;

/// One thread's view of the iterations that are not yet assigned.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ChunkDispatcher<C> {
    /// The offset of the first such iteration.
    start: C,
    /// The offset of the loop's last iteration.
    span: C,
    /// The smallest chunk.
    chunk: C,
    /// The ticket for the chunk at `start`.
    first_ticket: u32,
    /// Chunks in a round of a guided loop; zero once all chunks are the same size.
    chunks_per_round: u32,
}

impl<C: Count> ChunkDispatcher<C> {
    /// A loop over the offsets `0..=span`. If `guided_threads` is nonzero, chunk sizes decrease to
    /// `chunk`; otherwise all are `chunk`.
    #[inline(always)]
    pub fn new(span: C, chunk: C, guided_threads: u32) -> Self {
        Self {
            start: C::zero(),
            span,
            chunk,
            first_ticket: 0,
            chunks_per_round: guided_threads,
        }
    }

    /// The first and last offset for `ticket`, or `None` past the loop's end. Tickets must
    /// increase.
    #[inline(always)]
    pub fn get_chunk(&mut self, ticket: C) -> Option<(C, C)> {
        let mut size = self.chunk;
        while self.chunks_per_round != 0 {
            let shift = (u32::BITS + 1 - (self.chunks_per_round - 1).leading_zeros()) as usize;
            let guided_size = (self.span - self.start) >> shift;
            if guided_size <= self.chunk {
                self.chunks_per_round = 0;
            } else if AsPrimitive::<u32>::as_(ticket) - self.first_ticket < self.chunks_per_round {
                size = guided_size;
                break;
            } else {
                self.start = self.start + guided_size * self.chunks_per_round.into();
                self.first_ticket += self.chunks_per_round;
            }
        }
        let skipped = size.checked_mul(&(ticket - self.first_ticket.into()))?;
        let remaining = (self.span - self.start).checked_sub(&skipped)?;
        let first = self.start + skipped;
        Some((first, first + remaining.min(size - C::one())))
    }

    /// The ticket of the loop's last chunk. Valid once [`ChunkDispatcher::get_chunk`] has returned
    /// `None`.
    #[inline(always)]
    pub fn get_last_ticket(&self) -> C {
        (self.span - self.start).div_or_self(self.chunk) + self.first_ticket.into()
    }

    /// The offset of the loop's last iteration.
    #[inline(always)]
    pub fn span(&self) -> C {
        self.span
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Assigns every ticket to the thread that `thread_for_ticket` returns, and checks that the
    /// chunks cover each iteration once.
    fn assert_exact_cover(
        dispatcher: ChunkDispatcher<u32>,
        threads: usize,
        thread_for_ticket: impl Fn(u32) -> usize,
    ) {
        let mut dispatchers = vec![dispatcher; threads];
        let (mut ticket, mut next, mut previous_size) = (0, 0u64, u64::MAX);
        while let Some((first, last)) =
            dispatchers[thread_for_ticket(ticket) % threads].get_chunk(ticket)
        {
            let size = u64::from(last - first) + 1;
            assert_eq!(u64::from(first), next);
            assert!(
                size <= previous_size
                    && (size >= dispatcher.chunk.into() || last == dispatcher.span)
            );
            (ticket, next, previous_size) = (ticket.wrapping_add(1), next + size, size);
        }
        assert_eq!(next, u64::from(dispatcher.span) + 1);
        for (thread, dispatcher) in dispatchers.iter_mut().enumerate() {
            assert_eq!(
                dispatcher.get_chunk(ticket.wrapping_add(thread as u32 * 1000)),
                None
            );
            assert_eq!(dispatcher.get_last_ticket(), ticket - 1);
        }
    }

    proptest! {
        #![proptest_config(crate::test_support::create_seeded_config())]

        #[test]
        fn chunks_cover_exactly_and_never_grow(
            span in 0..3000u32, chunk in 1..20u32, threads in 1..50u32, guided: bool,
            multiplier in 1..99u32,
        ) {
            let dispatcher = ChunkDispatcher::new(span, chunk, if guided { threads } else { 0 });
            assert_exact_cover(dispatcher, threads as usize, |ticket| (ticket.wrapping_mul(multiplier) >> 2) as usize);
        }

        #[test]
        fn longest_guided_loop_is_covered_exactly(gap in 0..3u32, threads in 1..20u32) {
            assert_exact_cover(ChunkDispatcher::new(u32::MAX - gap, 1, threads), threads as usize, |t| t as usize);
        }

        #[test]
        fn longest_dynamic_loops_keep_their_chunk_size(span in (1u64 << 40)..u64::MAX, chunk in 1..1000u64) {
            let mut dispatcher = ChunkDispatcher::new(span, chunk, 0);
            let last_ticket = span / chunk;
            prop_assert_eq!(dispatcher.get_chunk(1), Some((chunk, 2 * chunk - 1)));
            prop_assert_eq!(dispatcher.get_chunk(last_ticket), Some((last_ticket * chunk, span)));
            prop_assert_eq!(dispatcher.get_chunk(last_ticket + 1), None);
        }
    }
}
