//! Locks. They provide mutual exclusion across the device, including between the lanes of a warp.

use super::{environment, team};
use crate::fatal_error::fatal;
use ptx_sys::atomic::{Device, RelaxedAtomic, ScopedAtomic};
use ptx_sys::{memory, register, warp};

const UNLOCKED: u64 = 0;
/// A nestable lock stores its nesting count in this many low bits, and its owner above them.
const COUNT_BITS: u32 = 12;
const MAX_COUNT: u64 = (1 << COUNT_BITS) - 1;
/// In nanoseconds. A warp's waiting lanes sleep together, and only one wins each time that they
/// wake.
const MAX_BACKOFF_NANOSECONDS: u32 = 64;

/// The address of a lock's 8 bytes, zero while it is free. A program that uses a lock keeps them
/// alive, which is what makes the accesses here sound.
///
/// Atomics cannot access local memory, but no other thread can access a lock there.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Lock(pub(super) *mut u64);

impl Lock {
    #[inline(always)]
    pub fn init(self) {
        // SAFETY: the lock is live and not yet in use.
        unsafe { self.0.write(UNLOCKED) }
    }

    #[inline(always)]
    fn load(self) -> u64 {
        // SAFETY: the lock is live.
        unsafe {
            if memory::is_thread_local(self.0) {
                self.0.read()
            } else {
                u64::load_relaxed(self.0)
            }
        }
    }

    /// Stores `value` in a lock that the caller holds.
    #[inline(always)]
    fn store(self, value: u64) {
        // SAFETY: the lock is live.
        unsafe {
            if memory::is_thread_local(self.0) {
                self.0.write(value);
            } else {
                Device::store_release(self.0, value);
            }
        }
    }

    #[inline(always)]
    fn try_acquire(self, value: u64) -> bool {
        if !memory::is_thread_local(self.0) {
            // SAFETY: the lock is live, and in shared or global memory.
            return unsafe { Device::compare_swap_acquire(self.0, UNLOCKED, value) } == UNLOCKED;
        }
        let is_free = self.load() == UNLOCKED;
        if is_free {
            self.store(value);
        }
        is_free
    }

    /// Waiters back off, so that their atomics do not delay the holder's memory accesses.
    #[inline(always)]
    fn acquire(self, value: u64) {
        let mut backoff = 16;
        while !self.try_acquire(value) {
            warp::sleep(backoff);
            backoff = (backoff * 2).min(MAX_BACKOFF_NANOSECONDS);
        }
    }

    #[inline(always)]
    pub fn set(self) {
        self.acquire(1);
    }

    #[inline(always)]
    pub fn test(self) -> bool {
        self.try_acquire(1)
    }

    #[inline(always)]
    pub fn unset(self) {
        self.store(UNLOCKED);
    }

    /// Increments the nesting count if the running task owns this nestable lock, and returns it.
    #[inline(always)]
    fn try_reenter(self) -> Option<u32> {
        let word = self.load();
        if word >> COUNT_BITS != get_owner_id() || word == UNLOCKED {
            return None;
        }
        if word & MAX_COUNT == MAX_COUNT {
            fatal!(
                "omp_set_nest_lock: nesting count %llu exceeds the limit of %llu; \
                 unset the lock before setting it again",
                MAX_COUNT + 1,
                MAX_COUNT,
            );
        }
        self.store(word + 1);
        Some((word & MAX_COUNT) as u32 + 1)
    }

    #[inline(always)]
    pub fn set_nested(self) {
        if self.try_reenter().is_none() {
            self.acquire(get_owner_id() << COUNT_BITS | 1);
        }
    }

    /// The new count, or zero if another task holds the lock.
    #[inline(always)]
    pub fn test_nested(self) -> u32 {
        self.try_reenter()
            .unwrap_or_else(|| self.try_acquire(get_owner_id() << COUNT_BITS | 1).into())
    }

    #[inline(always)]
    pub fn unset_nested(self) {
        let word = self.load();
        self.store(if word & MAX_COUNT == 1 {
            UNLOCKED
        } else {
            word - 1
        });
    }
}

/// Identifies the running task by its thread and its nesting depth in that thread.
#[inline(always)]
fn get_owner_id() -> u64 {
    let depth = (team::get_nesting().level() + environment::get_task_depth()) % (1 << 11);
    // Concurrent kernels differ in the low bits of their grid IDs, and block IDs leave the high
    // bits free.
    let block = register::get_block_id() ^ register::get_grid_id().reverse_bits() >> 1;
    let thread = u64::from(block) << 10 | u64::from(register::get_thread_id());
    thread << 11 | u64::from(depth)
}
