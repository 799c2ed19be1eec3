//! Byte ranges at raw addresses.

use core::ffi::c_char;

/// Copies in the widest aligned words. LLVM expands a `memcpy` of unknown length to byte copies.
///
/// # Safety
/// `to` and `from` are valid for `bytes`, and do not overlap.
#[inline(always)]
pub unsafe fn copy(to: *mut u8, from: *const u8, bytes: usize) {
    #[inline(always)]
    unsafe fn copy_words<Word>(to: *mut Word, from: *const Word, bytes: usize) {
        for index in 0..bytes / size_of::<Word>() {
            // SAFETY: the word is inside both ranges, and is aligned.
            unsafe { to.add(index).write(from.add(index).read()) }
        }
    }
    // SAFETY: the caller guarantees that `to` and `from` are valid for `bytes`.
    unsafe {
        match (to.addr() | from.addr() | bytes) % 8 {
            0 => copy_words::<u64>(to.cast(), from.cast(), bytes),
            4 => copy_words::<u32>(to.cast(), from.cast(), bytes),
            _ => copy_words::<u8>(to, from, bytes),
        }
    }
}

/// The `length` bytes at `start`, which may be null if there are none.
///
/// # Safety
/// `start` is readable for `length` bytes.
#[inline(always)]
pub unsafe fn slice_from_raw<'a>(start: *const u8, length: usize) -> &'a [u8] {
    if length == 0 {
        return &[];
    }
    // SAFETY: the caller guarantees that `start` is readable for `length` bytes.
    unsafe { core::slice::from_raw_parts(start, length) }
}

/// A C string without its NUL, or its first `limit` bytes.
///
/// # Safety
/// `start` is readable up to its NUL or `limit`.
#[inline(always)]
pub unsafe fn slice_from_c_string<'a>(start: *const c_char, limit: usize) -> &'a [u8] {
    let mut length = 0;
    // SAFETY: no byte after the NUL or the limit is read.
    unsafe {
        while length < limit && start.add(length).read() != 0 {
            length += 1;
        }
        slice_from_raw(start.cast(), length)
    }
}

/// Compares at most `limit` bytes, and none after one for which `is_end` holds.
///
/// # Safety
/// Both ranges are readable up to `limit` or that byte.
#[inline(always)]
pub unsafe fn compare(
    left: *const u8,
    right: *const u8,
    limit: usize,
    is_end: impl Fn(u8) -> bool,
) -> i32 {
    for index in 0..limit {
        // SAFETY: the caller guarantees that both ranges are readable up to `limit` or the end
        // byte.
        let (left, right) = unsafe { (left.add(index).read(), right.add(index).read()) };
        if left != right || is_end(left) {
            return i32::from(left) - i32::from(right);
        }
    }
    0
}
