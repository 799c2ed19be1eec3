//! The internal control variables that a task can set and its children inherit.

use crate::state::cold::cold_thread_vars;

cold_thread_vars! {
    const PACKED_ICVS: u64 = PackedIcvs;
    /// The default allocator's handle; zero until one is set.
    const ALLOCATOR: u64 = Allocator;
}

/// A range of bits in `PACKED_ICVS`. Zero is each one's initial value.
#[derive(Clone, Copy)]
struct BitField {
    shift: u32,
    bits: u32,
}

const CHUNK: BitField = BitField { shift: 0, bits: 32 };
/// The low bits of an `omp_sched_t`.
const KIND: BitField = BitField { shift: 32, bits: 3 };
const MONOTONIC: BitField = BitField { shift: 35, bits: 1 };
const NO_ACTIVE_LEVELS: BitField = BitField { shift: 36, bits: 1 };
const NUM_THREADS: BitField = BitField {
    shift: 37,
    bits: 27,
};

impl BitField {
    #[inline(always)]
    fn max(self) -> u64 {
        (1 << self.bits) - 1
    }

    #[inline(always)]
    fn get(self) -> u32 {
        (PACKED_ICVS.get() >> self.shift & self.max()) as u32
    }

    #[inline(always)]
    fn set(self, value: u32) {
        let others = PACKED_ICVS.get() & !(self.max() << self.shift);
        PACKED_ICVS.set(others | u64::from(value).min(self.max()) << self.shift);
    }
}

/// `nthreads-var`, if `omp_set_num_threads` has set it.
#[inline(always)]
pub fn get_num_threads() -> Option<u32> {
    Some(NUM_THREADS.get()).filter(|&threads| threads != 0)
}

#[inline(always)]
pub fn set_num_threads(threads: u32) {
    NUM_THREADS.set(threads);
}

/// Zero or one.
#[inline(always)]
pub fn get_max_active_levels() -> u32 {
    1 - NO_ACTIVE_LEVELS.get()
}

#[inline(always)]
pub fn set_max_active_levels(levels: u32) {
    NO_ACTIVE_LEVELS.set(u32::from(levels == 0));
}

/// `run-sched-var`: the schedule that `schedule(runtime)` selects.
#[derive(Clone, Copy)]
pub struct RunSchedule {
    /// An `omp_sched_t`.
    pub kind: u32,
    /// Zero for the kind's default.
    pub chunk: u32,
}

impl RunSchedule {
    pub const STATIC: u32 = 1;
    pub const DYNAMIC: u32 = 2;
    pub const GUIDED: u32 = 3;
    pub const AUTO: u32 = 4;
    pub const MONOTONIC: u32 = 1 << 31;
}

/// Initially `static, 1`, under which a warp's accesses coalesce.
#[inline(always)]
pub fn get_run_schedule() -> RunSchedule {
    match KIND.get() {
        0 => RunSchedule {
            kind: RunSchedule::STATIC,
            chunk: 1,
        },
        kind => RunSchedule {
            kind: kind | (MONOTONIC.get() * RunSchedule::MONOTONIC),
            chunk: CHUNK.get(),
        },
    }
}

#[inline(always)]
pub fn set_run_schedule(schedule: RunSchedule) {
    KIND.set(schedule.kind & !RunSchedule::MONOTONIC);
    MONOTONIC.set(schedule.kind / RunSchedule::MONOTONIC);
    CHUNK.set(schedule.chunk);
}

/// The handle that `omp_set_default_allocator` set, or zero.
#[inline(always)]
pub fn get_default_allocator() -> usize {
    ALLOCATOR.get() as usize
}

#[inline(always)]
pub fn set_default_allocator(handle: usize) {
    ALLOCATOR.set(handle as u64);
}

/// Gives every variable its initial value, at the start of a kernel.
#[inline(always)]
pub fn init() {
    PACKED_ICVS.init();
    ALLOCATOR.init();
}

/// Whether the program contains code that sets any ICV.
#[inline(always)]
pub fn may_be_modified() -> bool {
    PACKED_ICVS.is_used() || ALLOCATOR.is_used()
}

/// All the ICVs of one task.
#[derive(Clone, Copy)]
pub struct Snapshot {
    packed_icvs: u64,
    allocator: u64,
}

impl Snapshot {
    #[inline(always)]
    pub fn capture() -> Self {
        Self {
            packed_icvs: PACKED_ICVS.get(),
            allocator: ALLOCATOR.get(),
        }
    }

    /// Installs these ICVs in the calling thread.
    #[inline(always)]
    pub fn apply(self) {
        PACKED_ICVS.inherit(self.packed_icvs);
        ALLOCATOR.inherit(self.allocator);
    }
}
