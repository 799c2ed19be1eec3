//! Atomic access to a value that is too large for the hardware's atomics, such as a complex number.
//!
//! Each access holds a lock from a table that is indexed by the value's address. Acquiring and
//! releasing the lock orders it as strongly as any `atomic` construct requires.

use super::lock::Lock;
use ptx_sys::memory::Cell;

const LOCK_COUNT: usize = 1024;
/// The usual size of such a value, so that neighbours in an array get different locks.
const VALUE_BYTES: usize = 16;

static LOCKS: Cell<[u64; LOCK_COUNT]> = Cell::zeroed();

/// The lock that protects `value`.
#[inline(always)]
pub fn get_lock(value: *const u8) -> Lock {
    Lock(LOCKS.element_ptr((value.addr() / VALUE_BYTES % LOCK_COUNT) as u32))
}

/// Runs `access` while no other thread is in such a call for `value`.
#[inline(always)]
pub fn with_address_lock<T>(value: *const u8, access: impl FnOnce() -> T) -> T {
    let lock = get_lock(value);
    lock.set();
    let result = access();
    lock.unset();
    result
}
