//! Progress monitoring: detects spin loops, stalled blocks and livelock.

/// A poll that keeps reading the same value yields once in this many repeats, whatever else its
/// loop does. The first interval is for a load, the second for a failed atomic operation or a
/// sleep.
const YIELD_POLL_INTERVAL: [u32; 2] = [256, 32];
/// Spins without any change in memory after which a launch counts as hung even though its
/// registers never repeat, as when a spin counts its attempts. If its loops may be working,
/// each block needs this many.
const LIVELOCK_SPIN_LIMIT: u64 = 1 << 22;
/// Otherwise each needs only this many, and the rest may be any block's.
const LIVELOCK_SPINS_PER_BLOCK: u64 = 1 << 10;

/// Spins after which a block counts as waiting for another.
const WAITING_SPIN_THRESHOLD: u64 = 64;
/// Rounds between samples of the state of a block that changes no memory.
const STATE_SAMPLE_INTERVAL: u32 = 16;
/// Rounds without a change in memory after which starved lanes are scheduled round-robin.
const STARVATION_ROUND_LIMIT: u32 = 1 << 14;

/// A warp's latest polls: atomic or volatile reads that changed nothing.
#[derive(Default)]
pub(super) struct PollHistory {
    recent: [Poll; 8],
    oldest: usize,
    /// The sum of the addresses that the warp has touched and of the values that it has compared.
    progress_hash: u64,
}

#[derive(Clone, Copy, Default)]
struct Poll {
    signature: u64,
    progress_hash: u64,
    /// The change in `progress_hash` between the last two executions.
    stride: u64,
    repeats: u32,
}

/// The classification of a poll.
#[derive(Clone, Copy)]
pub(super) enum PollKind {
    /// It read a new value or address.
    New,
    /// It read the same value as before, but the loop has made other progress.
    Repeated,
    /// As `Repeated`, at a multiple of [`YIELD_POLL_INTERVAL`] repeats.
    Yield,
    /// Two consecutive iterations did the same work and read the same value.
    Spin,
}

impl PollHistory {
    /// Adds `word` to the progress hash: an address that the warp accesses, or a value that it
    /// compares.
    #[inline(always)]
    pub fn hash_progress(&mut self, word: u64) {
        self.progress_hash = self.progress_hash.wrapping_add(word);
    }

    /// Records and classifies a poll. `signature` hashes its pc, lanes, addresses and values.
    pub fn classify_poll(&mut self, signature: u64, is_wait_hint: bool) -> PollKind {
        let progress_hash = self.progress_hash;
        let Some(poll) = self
            .recent
            .iter_mut()
            .find(|poll| poll.signature == signature)
        else {
            self.recent[self.oldest] = Poll {
                signature,
                progress_hash,
                stride: u64::MAX,
                repeats: 0,
            };
            self.oldest = (self.oldest + 1) % self.recent.len();
            return PollKind::New;
        };
        let stride = progress_hash.wrapping_sub(poll.progress_hash);
        let before = std::mem::replace(
            poll,
            Poll {
                signature,
                progress_hash,
                stride,
                repeats: poll.repeats.wrapping_add(1),
            },
        );
        if stride == before.stride {
            PollKind::Spin
        } else if poll
            .repeats
            .is_multiple_of(YIELD_POLL_INTERVAL[usize::from(is_wait_hint)])
        {
            PollKind::Yield
        } else {
            PollKind::Repeated
        }
    }
}

/// The progress that a block made in one round.
#[derive(Clone, Copy, Default)]
pub(super) struct RoundSummary {
    /// Shared or global memory changed, or a thread exited.
    pub changed: bool,
    /// A warp used a whole time slice without spinning.
    pub worked: bool,
    /// A poll read the same value again, in a loop that may be working or waiting.
    pub has_ambiguous_poll: bool,
    /// How many polls yielded.
    pub spins: u64,
}

/// Monitors a block for as long as it changes no memory.
#[derive(Default)]
pub(super) struct ProgressMonitor {
    unchanged_rounds: u32,
    spins: u64,
    cycle: CycleDetector,
    /// Whether diverged paths run round-robin, instead of lowest pc first.
    pub is_fair: bool,
}

/// Brent's cycle detection on the block's state. It starts again whenever the device's memory
/// changes.
#[derive(Default)]
struct CycleDetector {
    epoch: u64,
    samples: u32,
    saved: u64,
    found: bool,
    spins: u64,
    /// The spins since the last round with an ambiguous poll.
    definite_spins: u64,
}

impl ProgressMonitor {
    /// `state` hashes all that the block's threads hold.
    pub fn record_round(&mut self, round: RoundSummary, epoch: u64, state: impl FnOnce() -> u64) {
        if round.changed {
            *self = Self {
                is_fair: self.is_fair,
                ..Self::default()
            };
            return;
        }
        let cycle = &mut self.cycle;
        if cycle.epoch != epoch {
            *cycle = CycleDetector {
                epoch,
                ..CycleDetector::default()
            };
        }
        for spins in [&mut self.spins, &mut cycle.spins] {
            *spins = if round.worked && !round.has_ambiguous_poll {
                0
            } else {
                *spins + round.spins
            };
        }
        cycle.definite_spins = if round.worked || round.has_ambiguous_poll {
            0
        } else {
            cycle.definite_spins + round.spins
        };
        self.unchanged_rounds = self.unchanged_rounds.wrapping_add(1);
        // A spin that counts its attempts never repeats, so the sampling interval grows.
        if !cycle.found
            && self
                .unchanged_rounds
                .is_multiple_of(STATE_SAMPLE_INTERVAL << (cycle.samples / 1024).min(16))
        {
            let state = state();
            cycle.found = cycle.samples > 0 && state == cycle.saved;
            cycle.samples += 1;
            if cycle.samples.is_power_of_two() {
                cycle.saved = state;
            }
        }
        // The state may repeat only because the lanes that would end the wait never run.
        if !self.is_fair
            && (cycle.found || (self.unchanged_rounds >= STARVATION_ROUND_LIMIT && round.worked))
        {
            self.is_fair = true;
            *cycle = CycleDetector {
                epoch,
                ..CycleDetector::default()
            };
        }
    }

    /// Whether the block has changed no memory for so long that it must be scheduled
    /// deterministically.
    pub fn is_stalled(&self) -> bool {
        self.unchanged_rounds >= STATE_SAMPLE_INTERVAL - 1
    }

    pub fn is_waiting(&self) -> bool {
        self.spins >= WAITING_SPIN_THRESHOLD || self.cycle.found
    }

    /// The evidence that the blocks of `monitors` cannot progress while memory stays as in `epoch`,
    /// or `None` if they may.
    pub fn detect_livelock<'a>(
        monitors: impl Iterator<Item = &'a Self> + Clone,
        epoch: u64,
    ) -> Option<&'static str> {
        let cycles = monitors.map(|monitor| &monitor.cycle);
        let all = |test: &dyn Fn(&CycleDetector) -> bool| {
            cycles
                .clone()
                .all(|cycle| cycle.epoch == epoch && (cycle.found || test(cycle)))
        };
        if all(&|_| false) {
            return Some("the threads' state repeats");
        }
        let is_certain = all(&|cycle| cycle.definite_spins > LIVELOCK_SPINS_PER_BLOCK)
            && cycles
                .clone()
                .map(|cycle| cycle.definite_spins)
                .sum::<u64>()
                > LIVELOCK_SPIN_LIMIT;
        (is_certain || all(&|cycle| cycle.spins > LIVELOCK_SPIN_LIMIT))
            .then_some("threads have polled millions of times")
    }
}
