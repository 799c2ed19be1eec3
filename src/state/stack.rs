//! The data-sharing stack: memory of one thread that the others of its team can access.
//!
//! Each warp has a region of shared memory and, once that is full, a chunk of global memory. Each
//! lane has its own slice of both and its own cursor, since diverged lanes push and pop in any
//! order. A frame that fits neither slice comes from the heap.

use super::chunk;
use super::variable::{get_warp_mask, thread_vars};
use crate::arithmetic::slices::{FRAME_ALIGNMENT, RESERVED_BYTES, SHARED_BYTES, Slice};
use crate::fatal_error::fatal;
use ptx_sys::atomic::RelaxedAtomic;
use ptx_sys::register::{get_linear_thread_id, get_total_block_size};
use ptx_sys::warp::WARP_SIZE;
use ptx_sys::{driver, shared};

shared! {
    static SHARED: [u128; (SHARED_BYTES / FRAME_ALIGNMENT) as usize];
}

thread_vars! {
    const CURSOR: u32;
}

/// How much of its slices a lane uses.
#[derive(Clone, Copy)]
struct Cursor {
    shared_used: u32,
    /// Zero unless the lane holds a reference to its warp's chunk.
    chunk_used: u32,
    /// Whether the thread may exit without [`release_chunk`], so that an empty chunk must be
    /// released immediately.
    lacks_deinit: bool,
}

impl Cursor {
    const NO_DEINIT: u32 = 1 << 31;

    #[inline(always)]
    fn load() -> Self {
        let bits = CURSOR.get();
        Self {
            shared_used: bits & 0xffff,
            chunk_used: (bits & !Self::NO_DEINIT) >> 16,
            lacks_deinit: bits & Self::NO_DEINIT != 0,
        }
    }

    #[inline(always)]
    fn to_bits(self) -> u32 {
        self.shared_used | self.chunk_used << 16 | (u32::from(self.lacks_deinit) * Self::NO_DEINIT)
    }

    /// Acquires a reference to the warp's chunk if necessary, and returns this lane's slice of it.
    #[inline(always)]
    fn acquire_chunk_slice(&mut self) -> *mut u8 {
        let is_new = self.chunk_used == 0;
        if is_new {
            chunk::add_reference();
            self.chunk_used = RESERVED_BYTES;
        }
        let slice = get_chunk_slice();
        if is_new {
            // SAFETY: the slice is this lane's, aligned, and starts with the reserved bytes.
            unsafe {
                slice
                    .cast::<[u128; (RESERVED_BYTES / FRAME_ALIGNMENT) as usize]>()
                    .write([0; _])
            }
        }
        slice
    }
}

#[inline(always)]
fn get_shared_slice() -> Slice {
    Slice::in_shared(get_linear_thread_id(), get_total_block_size())
}

#[inline(always)]
fn get_chunk_slice() -> *mut u8 {
    chunk::get_base().wrapping_add(Slice::in_chunk(get_linear_thread_id()).start as usize)
}

#[inline(always)]
fn reset_warp(cursor: u32) {
    CURSOR.restore(cursor);
    if CURSOR.is_shared() {
        chunk::reset_warp(get_linear_thread_id() / WARP_SIZE);
        // Prevents a slower lane's reset from overwriting a faster lane's chunk reference.
        get_warp_mask().sync();
    }
}

/// Empties the stack at the start of a kernel whose threads will call [`release_chunk`].
/// All lanes of a warp call it.
#[inline(always)]
pub fn init() {
    reset_warp(0);
}

/// Like [`init`], for a kernel whose threads may end at any time.
#[inline(always)]
pub fn init_without_deinit() {
    reset_warp(Cursor::NO_DEINIT);
}

/// Like [`init_without_deinit`], by one thread for the whole block. A barrier must follow.
#[inline(never)]
pub fn init_for_block() {
    if CURSOR.is_shared() {
        for thread in 0..get_total_block_size() {
            // SAFETY: the array has a slot for each thread.
            unsafe { u32::store_relaxed(CURSOR.slots.element_ptr(thread), Cursor::NO_DEINIT) }
            chunk::reset_warp(thread / WARP_SIZE);
        }
    }
}

/// Reserves `bytes` for this thread, 16-byte aligned.
#[inline(never)]
pub fn push(bytes: usize) -> *mut u8 {
    let mut cursor = Cursor::load();
    let (shared, chunk) = (get_shared_slice(), Slice::in_chunk(get_linear_thread_id()));
    let frame;
    if let Some(used) = shared.try_push(cursor.shared_used, bytes) {
        let offset = shared.start + cursor.shared_used;
        frame = SHARED.as_ptr().cast::<u8>().wrapping_add(offset as usize);
        cursor.shared_used = used;
    } else if let Some(used) = chunk.try_push(cursor.chunk_used.max(RESERVED_BYTES), bytes) {
        frame = cursor
            .acquire_chunk_slice()
            .wrapping_add(cursor.chunk_used as usize);
        cursor.chunk_used = used;
    } else {
        return allocate_overflow_frame(bytes);
    }
    CURSOR.set(cursor.to_bits());
    frame
}

#[cold]
#[inline(never)]
fn allocate_overflow_frame(bytes: usize) -> *mut u8 {
    let frame = driver::malloc(bytes);
    if frame.is_null() {
        fatal!(
            "__kmpc_alloc_shared: out of data-sharing stack and device heap for size = %llu; \
             raise LIBOMPTARGET_HEAP_SIZE (in bytes; the default is 8 MiB)",
            bytes,
        );
    }
    frame
}

/// Pops `frame`.
///
/// # Safety
/// `frame` is the latest frame from [`push`] that this thread has not popped.
#[inline(never)]
pub unsafe fn pop(frame: *mut u8) {
    let mut cursor = Cursor::load();
    let shared_offset = frame.addr().wrapping_sub(SHARED.as_ptr().addr());
    if shared_offset < SHARED_BYTES as usize {
        cursor.shared_used = shared_offset as u32 - get_shared_slice().start;
    } else if cursor.chunk_used != 0
        && let Some(offset) = chunk::find_offset(frame)
    {
        cursor.chunk_used = offset - Slice::in_chunk(get_linear_thread_id()).start;
        if cursor.lacks_deinit && cursor.chunk_used == RESERVED_BYTES {
            chunk::remove_reference();
            cursor.chunk_used = 0;
        }
    } else {
        // SAFETY: a frame in neither slice came from `allocate_overflow_frame`.
        return unsafe { driver::free(frame) };
    }
    CURSOR.restore(cursor.to_bits());
}

/// Reserves `bytes` for the warp. All its live lanes call it, lane 0 among them, and all get the
/// same address.
#[inline(always)]
pub fn push_for_warp(bytes: usize) -> *mut u8 {
    let is_first = get_linear_thread_id().is_multiple_of(WARP_SIZE);
    let frame = if is_first {
        push(bytes).expose_provenance()
    } else {
        0
    };
    // Orders the other lanes' use of the frame after lane 0's earlier use of that memory.
    get_warp_mask().sync();
    core::ptr::with_exposed_provenance_mut(get_warp_mask().broadcast(frame as u64, 0) as usize)
}

/// Pops the warp's latest frame. All its live lanes call it.
///
/// # Safety
/// Lane 0 passes the latest address that [`push_for_warp`] gave it.
#[inline(always)]
pub unsafe fn pop_for_warp(frame: *mut u8) {
    // Keeps lane 0 from reusing the frame while another lane still uses it.
    get_warp_mask().sync();
    if get_linear_thread_id().is_multiple_of(WARP_SIZE) {
        // SAFETY: the caller guarantees that lane 0's `frame` is its latest.
        unsafe { pop(frame) }
    }
}

/// The bytes reserved in this lane's slice of its warp's chunk, if it has one.
#[inline(always)]
pub fn find_reserved_bytes() -> Option<*mut u8> {
    (Cursor::load().chunk_used != 0).then(get_chunk_slice)
}

/// Like [`find_reserved_bytes`], but acquires the chunk if necessary. The bytes start as zero and
/// persist until [`release_chunk`].
#[inline(never)]
pub fn get_or_create_reserved_bytes() -> *mut u8 {
    let mut cursor = Cursor {
        lacks_deinit: false,
        ..Cursor::load()
    };
    let slice = cursor.acquire_chunk_slice();
    CURSOR.set(cursor.to_bits());
    slice
}

/// Releases this lane's chunk reference. A thread calls it with an empty stack, before it exits.
#[inline(always)]
pub fn release_chunk() {
    let cursor = Cursor::load();
    if cursor.chunk_used != 0 {
        chunk::remove_reference();
        CURSOR.restore(
            Cursor {
                chunk_used: 0,
                ..cursor
            }
            .to_bits(),
        );
    }
}
