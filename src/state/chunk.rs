//! Chunks of global memory that warps acquire when their shared memory is full.
//!
//! They come from a pool, since the default heap of 8 MiB would not give each resident thread 32
//! bytes. Without the link step the pool is part of the image. With it, the host runtime provides
//! one; under libomptarget, which does not, each chunk is allocated on an enlarged heap at its first
//! use, and kept. A warp's chunk is reference-counted: its lanes call [`add_reference`] and
//! [`remove_reference`] in any order.

use super::heap::allocate_on_heap;
use super::variable::MAX_WARPS;
use crate::arithmetic::index::Count;
use crate::fatal_error::fatal;
use ptx_sys::atomic::{Block, Device, RelaxedAtomic, ScopedAtomic};
use ptx_sys::memory::Cell;
use ptx_sys::warp::{self, WARP_SIZE};
use ptx_sys::{register, shared};
use warpomp_abi::kernel_properties::{
    DATA_SHARING_CHUNK_ALIGNMENT, DATA_SHARING_CHUNK_BYTES, DataSharingPool,
    MAX_DATA_SHARING_CHUNKS,
};

const WARPS_PER_SM: u32 = 64;
/// A prime above every chunk count, so that probing reaches each chunk. It skips the chunks of the
/// same SM's warps.
const PROBE_STEP: u32 = 14_341;

#[repr(align(128))]
struct Chunk(
    #[expect(dead_code, reason = "reached by address")] [u8; DATA_SHARING_CHUNK_BYTES as usize],
);
const _: () = assert!(align_of::<Chunk>() == DATA_SHARING_CHUNK_ALIGNMENT as usize);

static STATIC_CHUNKS: Cell<[Chunk; MAX_DATA_SHARING_CHUNKS as usize]> = Cell::uninit();
#[unsafe(no_mangle)]
static __warpomp_data_sharing_pool: Cell<DataSharingPool<*mut Chunk>> =
    Cell::new(DataSharingPool {
        chunks: STATIC_CHUNKS.element_ptr(0),
        chunk_count: MAX_DATA_SHARING_CHUNKS as u64,
    });
static CHUNK_IN_USE: Cell<[u32; MAX_DATA_SHARING_CHUNKS as usize]> = Cell::zeroed();
static HEAP_CHUNKS: Cell<[*mut u8; MAX_DATA_SHARING_CHUNKS as usize]> = Cell::zeroed();

shared! {
    /// For each warp: its chunk's index plus one, times `CHUNK_INDEX_UNIT`, plus the reference
    /// count.
    static WARP_CHUNK_REFS: [u32; MAX_WARPS];
    /// For each warp: its chunk's address, valid while the reference word holds an index.
    static WARP_CHUNK_BASES: [*mut u8; MAX_WARPS];
}
const CHUNK_INDEX_UNIT: u32 = 256;

#[inline(always)]
fn get_warp_chunk_ref() -> *mut u32 {
    WARP_CHUNK_REFS.element_ptr(register::get_linear_thread_id() / WARP_SIZE)
}

#[inline(always)]
fn get_warp_chunk_base() -> *mut *mut u8 {
    WARP_CHUNK_BASES.element_ptr(register::get_linear_thread_id() / WARP_SIZE)
}

/// Records that `warp` has no chunk. A barrier must separate this from the warp's first
/// [`add_reference`].
#[inline(always)]
pub fn reset_warp(warp: u32) {
    // SAFETY: a block has at most `MAX_WARPS`.
    unsafe { u32::store_relaxed(WARP_CHUNK_REFS.element_ptr(warp), 0) }
}

/// Marks one of `chunk_count` chunks as in use, and returns its index. Probing starts at an index
/// derived from the warp's position, which is nearly always free, so warps do not contend as they
/// would for the head of a free list.
#[inline(always)]
fn acquire_index(chunk_count: u32) -> u32 {
    let warps_per_block = register::get_total_block_size().div_ceil(WARP_SIZE);
    // A pool that is sized for a small launch has fewer chunks than the SMs have warp slots.
    let preferred_index =
        match register::get_grid_size().saturating_mul(warps_per_block) <= chunk_count {
            true => {
                register::get_block_id() * warps_per_block
                    + register::get_linear_thread_id() / WARP_SIZE
            }
            false => register::get_sm_id() * WARPS_PER_SM + register::get_warp_id_in_sm(),
        };
    for attempt in 0..4 * MAX_DATA_SHARING_CHUNKS {
        let index = (preferred_index + attempt * PROBE_STEP).rem_or_zero(chunk_count);
        // SAFETY: the index is in range. The acquire orders our accesses after the previous
        // owner's.
        if unsafe { Device::compare_swap_acquire(CHUNK_IN_USE.element_ptr(index), 0, 1) } == 0 {
            return index;
        }
    }
    fatal!(
        "__kmpc_alloc_shared: out of data-sharing stack: all %llu chunks are in use by other warps; \
         launch fewer teams with num_teams",
        chunk_count,
    )
}

/// The heap's memory for the chunk `index`, which the caller has acquired.
#[cold]
#[inline(never)]
fn get_or_allocate_heap_chunk(index: u32) -> *mut u8 {
    // SAFETY: the index is in range, and only the chunk's owner accesses its entry.
    let chunk = unsafe { &mut *HEAP_CHUNKS.element_ptr(index) };
    if chunk.is_null() {
        *chunk = allocate_on_heap(c"__kmpc_alloc_shared", DATA_SHARING_CHUNK_BYTES as usize);
    }
    *chunk
}

/// Acquires a free chunk, and returns its index and address.
fn allocate_chunk() -> (u32, *mut u8) {
    // SAFETY: the host writes the pool only while no kernel that uses it runs.
    let pool = unsafe { __warpomp_data_sharing_pool.as_ptr().read() };
    if pool.chunk_count == 0 {
        let index = acquire_index(MAX_DATA_SHARING_CHUNKS);
        return (index, get_or_allocate_heap_chunk(index));
    }
    let index = acquire_index(pool.chunk_count as u32);
    (index, pool.chunks.wrapping_add(index as usize).cast())
}

/// Adds this lane's reference to its warp's chunk, and allocates one if the warp has none.
#[inline(never)]
pub fn add_reference() {
    // SAFETY: the reference word is this warp's slot in shared memory.
    unsafe {
        let mut observed = Block::add_acquire(get_warp_chunk_ref(), 1);
        if observed == 0 {
            let (index, base) = allocate_chunk();
            get_warp_chunk_base().write(base);
            // The release keeps other lanes from reading the base before it is written.
            Block::add_acquire_release(get_warp_chunk_ref(), (index + 1) * CHUNK_INDEX_UNIT);
            return;
        }
        while observed < CHUNK_INDEX_UNIT {
            warp::sleep(32);
            observed = Block::load_acquire(get_warp_chunk_ref());
        }
    }
}

/// Removes this lane's reference to the chunk, and frees the chunk if it was the last.
#[inline(never)]
pub fn remove_reference() {
    // SAFETY: the reference word is this warp's slot in shared memory, and holds a chunk index
    // while the count is nonzero.
    unsafe {
        let remaining = Block::add_acquire_release(get_warp_chunk_ref(), u32::MAX) - 1;
        // The swap fails if another lane has added a reference since, which keeps the chunk.
        if remaining.is_multiple_of(CHUNK_INDEX_UNIT)
            && Block::compare_swap_acquire(get_warp_chunk_ref(), remaining, 0) == remaining
        {
            Device::store_release(
                CHUNK_IN_USE.element_ptr(remaining / CHUNK_INDEX_UNIT - 1),
                0,
            );
        }
    }
}

/// The base address of the chunk to which this lane holds a reference.
#[inline(always)]
pub fn get_base() -> *mut u8 {
    // SAFETY: the slot is this warp's, and does not change while a lane holds a reference.
    unsafe { get_warp_chunk_base().read() }
}

/// The offset of `address` in the chunk to which this lane holds a reference, if it is in that one.
#[inline(always)]
pub fn find_offset(address: *mut u8) -> Option<u32> {
    let offset = address.addr().wrapping_sub(get_base().addr());
    (offset < DATA_SHARING_CHUNK_BYTES as usize).then_some(offset as u32)
}
