//! The library calls for atomic operations on more than 8 bytes.

use crate::bytes;
use crate::omp::wide_atomic::with_address_lock;

/// A memory order. It is ignored: every operation here has the strongest.
type Order = i32;

#[unsafe(no_mangle)]
unsafe extern "C" fn __atomic_load(size: usize, value: *const u8, old: *mut u8, _: Order) {
    // SAFETY: the compiler guarantees that both objects have `size` bytes.
    with_address_lock(value, || unsafe { bytes::copy(old, value, size) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __atomic_store(size: usize, value: *mut u8, new: *const u8, _: Order) {
    // SAFETY: the compiler guarantees that both objects have `size` bytes.
    with_address_lock(value, || unsafe { bytes::copy(value, new, size) });
}

/// `new` and `old` may be the same object.
#[unsafe(no_mangle)]
unsafe extern "C" fn __atomic_exchange(
    size: usize,
    value: *mut u8,
    new: *const u8,
    old: *mut u8,
    _: Order,
) {
    with_address_lock(value, || {
        for index in 0..size {
            // SAFETY: the compiler guarantees that all three objects have `size` bytes.
            unsafe {
                old.add(index)
                    .write(value.add(index).replace(*new.add(index)))
            }
        }
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __atomic_compare_exchange(
    size: usize,
    value: *mut u8,
    expected: *mut u8,
    new: *const u8,
    _success: Order,
    _failure: Order,
) -> bool {
    // SAFETY: the compiler guarantees that all three objects have `size` bytes.
    with_address_lock(value, || unsafe {
        let is_expected = bytes::compare(value, expected, size, |_| false) == 0;
        match is_expected {
            true => bytes::copy(value, new, size),
            false => bytes::copy(expected, value, size),
        }
        is_expected
    })
}
