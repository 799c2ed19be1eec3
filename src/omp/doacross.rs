//! `ordered(n)` loops, whose iterations wait for particular earlier ones.
//!
//! The team keeps a bit for each iteration of the nest. The first thread to arrive allocates the
//! bits and the last to leave frees them, so the loop has no barrier. A team of one needs nothing,
//! as it runs the iterations in order.

use super::loop_counter::{LoopCounter, RING_SIZE};
use super::team;
use crate::arithmetic::index::Count;
use crate::collective::spin::spin_until;
use crate::state::cold::cold_thread_vars;
use crate::state::heap::allocate_on_heap;
use ptx_sys::atomic::{Block, RelaxedAtomic, ScopedAtomic};
use ptx_sys::{driver, shared};
use warpomp_abi::layout::DoacrossDimension;

/// The start of a block, which also holds the dimensions and the bits.
#[derive(Clone, Copy)]
struct LoopNest {
    dimensions: *mut DoacrossDimension,
    depth: usize,
    posted: *mut u32,
}

/// The largest block that needs no heap: one loop of 1,663 iterations.
const SMALL_BLOCK_BYTES: usize = 256;

shared! {
    /// One for each counter, as that many nests can be running.
    static SMALL_BLOCKS: [[u64; SMALL_BLOCK_BYTES / 8]; RING_SIZE as usize];
}

#[inline(always)]
fn get_small_block(counter: LoopCounter) -> *mut LoopNest {
    SMALL_BLOCKS.element_ptr(counter.get_ring_index()).cast()
}

cold_thread_vars! {
    /// Its wide word is the nest's address.
    const COUNTER: LoopCounter = DoacrossCounter;
}

/// The nest that this thread is in.
#[inline(always)]
fn get_nest() -> *mut LoopNest {
    // SAFETY: the word is a static.
    let address = unsafe { u64::load_relaxed(COUNTER.get().get_wide_word()) };
    core::ptr::with_exposed_provenance_mut(address as usize)
}

/// The position of `index` in a dimension, if it lies inside.
#[inline(always)]
fn find_position(dimension: &DoacrossDimension, index: i64) -> Option<u64> {
    let DoacrossDimension {
        lower,
        upper,
        stride,
    } = *dimension;
    let is_inside = (lower.min(upper)..=lower.max(upper)).contains(&index);
    is_inside.then(|| index.abs_diff(lower).div_or_self(stride.unsigned_abs()))
}

#[inline(always)]
fn get_extent(dimension: &DoacrossDimension) -> u64 {
    find_position(dimension, dimension.upper).map_or(0, |last| last.saturating_add(1))
}

#[inline(always)]
fn allocate_nest(dimensions: &[DoacrossDimension], counter: LoopCounter) -> *mut LoopNest {
    let iterations = dimensions
        .iter()
        .map(get_extent)
        .fold(1, u64::saturating_mul);
    let word_count = (iterations / u64::from(u32::BITS) + 1) as usize;
    let bytes = size_of::<LoopNest>() + size_of_val(dimensions) + word_count * size_of::<u32>();
    let nest = match bytes <= SMALL_BLOCK_BYTES {
        true => get_small_block(counter),
        false => allocate_on_heap(c"__kmpc_doacross_init", bytes).cast(),
    };
    // SAFETY: the block has room for all three parts, and no other thread knows it yet.
    unsafe {
        let (copy, depth) = (nest.add(1).cast::<DoacrossDimension>(), dimensions.len());
        let posted = copy.add(depth).cast::<u32>();
        copy.copy_from_nonoverlapping(dimensions.as_ptr(), depth);
        posted.write_bytes(0, word_count);
        nest.write(LoopNest {
            dimensions: copy,
            depth,
            posted,
        });
    }
    nest
}

/// Starts a nest. All members of the team call it.
#[inline(always)]
pub fn init_nest(dimensions: &[DoacrossDimension]) {
    if team::get_barrier_group().size == 1 {
        return;
    }
    let counter = LoopCounter::acquire();
    COUNTER.set(counter);
    counter.enter(|| allocate_nest(dimensions, counter).expose_provenance() as u64);
}

/// The word and the bit of an iteration; none for one outside the nest, or in a team of one.
#[inline(always)]
unsafe fn find_flag(iteration: *const i64) -> Option<(*mut u32, u32)> {
    if team::get_barrier_group().size == 1 {
        return None;
    }
    // SAFETY: the nest has started, and the compiler passes an index for each dimension.
    unsafe {
        let (nest, mut linear_index) = (get_nest().read(), 0);
        for level in 0..nest.depth {
            let dimension = &*nest.dimensions.add(level);
            linear_index = linear_index * get_extent(dimension)
                + find_position(dimension, iteration.add(level).read())?;
        }
        let bits = u64::from(u32::BITS);
        Some((
            nest.posted.add((linear_index / bits) as usize),
            1 << (linear_index % bits),
        ))
    }
}

/// Waits until `iteration` has posted.
///
/// # Safety
/// A nest has started, and `iteration` has an index for each of its dimensions.
#[inline(always)]
pub unsafe fn wait(iteration: *const i64) {
    // SAFETY: the caller guarantees that the nest is initialised. Its words are in shared or global
    // memory.
    unsafe {
        if let Some((word, bit)) = find_flag(iteration) {
            spin_until(|| Block::load_acquire(word) & bit != 0);
        }
    }
}

/// Releases the threads that wait for `iteration`, which is the caller's.
///
/// # Safety
/// As for [`wait`].
#[inline(always)]
pub unsafe fn post(iteration: *const i64) {
    // SAFETY: as in `wait`. Only this thread sets the bit, so adding it once sets it.
    unsafe {
        if let Some((word, bit)) = find_flag(iteration)
            && Block::load_acquire(word) & bit == 0
        {
            Block::add_acquire_release(word, bit);
        }
    }
}

/// Ends a nest. All members of the team call it.
#[inline(always)]
pub fn destroy_nest() {
    let thread_count = team::get_barrier_group().size;
    if thread_count == 1 {
        return;
    }
    let counter = COUNTER.get();
    if counter.leave(thread_count) {
        if get_nest() != get_small_block(counter) {
            // SAFETY: all other threads have left the nest.
            unsafe { driver::free(get_nest().cast()) }
        }
        counter.release();
    }
}
