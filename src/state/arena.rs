//! A lock-free allocator for small blocks, which the driver's heap would serve one at a time.
//!
//! Blocks are carved from an arena in the image, in sizes that are powers of two. A freed block
//! returns to the free list that it was requested from. Each size has many lists, so that threads
//! seldom contend for one. Larger requests, and any once the arena is used up, go to the driver's
//! heap.

use super::heap::report_exhausted_heap;
use crate::arithmetic::size_classes::{FREE_LIST_COUNT, SizeClass};
use core::ffi::CStr;
use core::ptr::null_mut;
use ptx_sys::atomic::{Device, RelaxedAtomic, ScopedAtomic};
use ptx_sys::memory::Cell;
use ptx_sys::{driver, register};

const ARENA_BYTES: usize = 32 << 20;
/// The low half of a free list's head is the offset of its first block from the head, or zero. The
/// high half counts removals, so that a swap fails if that block has been reused meanwhile.
const REMOVAL_INCREMENT: u64 = 1 << 32;

/// Precedes each block.
#[repr(C, align(16))]
struct Prefix {
    /// The head of the block's free list, which may be in another image. Null for a heap block.
    free_list: *mut u64,
    /// In a free list: the offset of the next block. A thread that is about to fail its swap may
    /// read it at any time, so all accesses are atomic.
    next: u32,
}

#[repr(C, align(16))]
struct Arena {
    free_lists: [u64; FREE_LIST_COUNT as usize],
    blocks: [u8; ARENA_BYTES],
}

static ARENA: Cell<Arena> = Cell::zeroed();
/// May exceed `ARENA_BYTES`, by the requests that did not fit.
static CARVED_BYTES: Cell<u64> = Cell::zeroed();

/// Removes the first block of `free_list`; null if there is none.
#[inline(always)]
unsafe fn pop_block(free_list: *mut u64) -> *mut Prefix {
    // SAFETY: the caller guarantees that `free_list` is a head, and blocks stay in the arena. The
    // acquires order our accesses to a block after its previous owner's.
    unsafe {
        let mut head = Device::load_acquire(free_list);
        while head as u32 != 0 {
            let prefix = free_list
                .wrapping_byte_add(head as u32 as usize)
                .cast::<Prefix>();
            let removals = (head & !u64::from(u32::MAX)).wrapping_add(REMOVAL_INCREMENT);
            let next = u32::load_relaxed(&raw mut (*prefix).next);
            match Device::compare_swap_acquire(free_list, head, removals | u64::from(next)) {
                observed if observed == head => return prefix,
                observed => head = observed,
            }
        }
    }
    null_mut()
}

/// A new block of `class` with its prefix set, or null.
#[inline(always)]
fn allocate_in_arena(class: SizeClass) -> *mut Prefix {
    let arena = ARENA.as_ptr();
    let index = class.get_free_list_index(register::get_block_id(), register::get_thread_id());
    // SAFETY: the index is in range, and the atomic addition gives this thread the bytes.
    unsafe {
        let free_list = (&raw mut (*arena).free_lists)
            .cast::<u64>()
            .add(index as usize);
        let reused = pop_block(free_list);
        if !reused.is_null() {
            return reused;
        }
        let offset = u64::add_relaxed(CARVED_BYTES.as_ptr(), class.bytes().into());
        if offset + u64::from(class.bytes()) > ARENA_BYTES as u64 {
            return null_mut();
        }
        let prefix = (&raw mut (*arena).blocks)
            .byte_add(offset as usize)
            .cast::<Prefix>();
        (*prefix).free_list = free_list;
        prefix
    }
}

/// Allocates `bytes` with the alignment of the heap. Returns null on failure.
#[inline(never)]
pub fn try_allocate(bytes: usize) -> *mut u8 {
    let Some(total) = bytes.checked_add(size_of::<Prefix>()) else {
        return null_mut();
    };
    let mut prefix = SizeClass::find(total).map_or(null_mut(), allocate_in_arena);
    if prefix.is_null() {
        prefix = driver::malloc(total).cast();
        if prefix.is_null() {
            return null_mut();
        }
        // SAFETY: the allocation starts with room for a prefix.
        unsafe { (*prefix).free_list = null_mut() }
    }
    prefix.wrapping_add(1).cast()
}

/// Like [`try_allocate`]. A failure is fatal, and its message names `entry_point`.
#[inline(always)]
pub fn allocate(entry_point: &CStr, bytes: usize) -> *mut u8 {
    let memory = try_allocate(bytes);
    if memory.is_null() {
        report_exhausted_heap(entry_point, bytes);
    }
    memory
}

/// # Safety
/// `memory` is from this module, and is not used again.
#[inline(never)]
pub unsafe fn free(memory: *mut u8) {
    let prefix = memory.cast::<Prefix>().wrapping_sub(1);
    // SAFETY: the caller guarantees that a prefix precedes `memory`. The release orders our accesses
    // to the block before its next owner's.
    unsafe {
        let free_list = (*prefix).free_list;
        if free_list.is_null() {
            return driver::free(prefix.cast());
        }
        let offset = (prefix.addr() - free_list.addr()) as u64;
        let mut head = u64::load_relaxed(free_list);
        loop {
            u32::store_relaxed(&raw mut (*prefix).next, head as u32);
            let removals = head & !u64::from(u32::MAX);
            match Device::compare_swap_release(free_list, head, removals | offset) {
                observed if observed == head => return,
                observed => head = observed,
            }
        }
    }
}
