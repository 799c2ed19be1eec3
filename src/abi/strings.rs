//! `string.h`. NVPTX expands LLVM's memory intrinsics inline, so none of these recurses.

use crate::bytes::{self, slice_from_c_string};
use core::ffi::c_char;
use core::ptr::null;

#[unsafe(no_mangle)]
unsafe extern "C" fn memcpy(to: *mut u8, from: *const u8, count: usize) -> *mut u8 {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { bytes::copy(to, from, count) }
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memmove(to: *mut u8, from: *const u8, count: usize) -> *mut u8 {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { to.copy_from(from, count) }
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memset(to: *mut u8, byte: i32, count: usize) -> *mut u8 {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { to.write_bytes(byte as u8, count) }
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, count: usize) -> i32 {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { bytes::compare(left, right, count, |_| false) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memchr(start: *const u8, byte: i32, count: usize) -> *const u8 {
    let mut addresses = (0..count).map(|index| start.wrapping_add(index));
    // SAFETY: the program guarantees that `start` is readable up to the first match.
    let found = addresses.find(|address| unsafe { address.read() } == byte as u8);
    found.unwrap_or(null())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strnlen(text: *const c_char, limit: usize) -> usize {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { slice_from_c_string(text, limit) }.len()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strlen(text: *const c_char) -> usize {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { strnlen(text, usize::MAX) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strncmp(left: *const u8, right: *const u8, limit: usize) -> i32 {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { bytes::compare(left, right, limit, |byte| byte == 0) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strcmp(left: *const u8, right: *const u8) -> i32 {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { strncmp(left, right, usize::MAX) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strchr(text: *const c_char, byte: i32) -> *const u8 {
    // SAFETY: the program passes a C string.
    unsafe { memchr(text.cast(), byte, strlen(text) + 1) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strcpy(to: *mut u8, from: *const c_char) -> *mut u8 {
    // SAFETY: the program guarantees that `from` is a C string that fits in `to`.
    unsafe { memcpy(to, from.cast(), strlen(from) + 1) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strncpy(to: *mut u8, from: *const c_char, size: usize) -> *mut u8 {
    // SAFETY: the program guarantees that `to` has `size` writable bytes.
    unsafe {
        let length = strnlen(from, size);
        memset(to.add(length), 0, size - length);
        memcpy(to, from.cast(), length)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strcat(to: *mut u8, from: *const c_char) -> *mut u8 {
    // SAFETY: the program guarantees that both are C strings, and that their concatenation fits in
    // `to`.
    unsafe { strcpy(to.add(strlen(to.cast())), from) };
    to
}
