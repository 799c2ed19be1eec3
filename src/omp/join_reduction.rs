//! Reductions of scalars that end a parallel region, and use its join barrier.
//!
//! Each warp publishes its value in shared memory. After the join, every thread of the sequential
//! part combines those into its own copy of the original variable, so that needs no globalization.
//! The barrier at the next fork prevents a warp from overwriting a value that is yet to be read.

use super::team;
use crate::collective::element::ElementType;
use ptx_sys::register;
use ptx_sys::warp::WARP_SIZE;

/// Up to this many values, a thread adds them faster alone than with its warp.
const MAX_SERIAL_VALUES: u32 = 8;

/// Stores the reduction of this warp's `value`s in its element of `warp_values`.
///
/// # Safety
/// All members of the team call it. `warp_values` has an element for each warp, in shared memory.
#[inline(always)]
pub unsafe fn publish_value(ty: ElementType, warp_values: *mut u8, value: u64) {
    let thread = team::get_thread_in_team();
    let value = ty.reduce_in_warp(value, thread.count);
    if thread.rank.is_multiple_of(WARP_SIZE) {
        // SAFETY: only this lane writes its warp's element.
        unsafe { ty.write(warp_values, thread.rank / WARP_SIZE, value) }
    }
}

/// Ends the region, and stores the number of published values in `value_count`. The compiler skips
/// the reduction of a loop without iterations, and then `has_published` is false.
///
/// # Safety
/// `value_count` is in shared memory.
#[inline(always)]
pub unsafe fn publish_count(value_count: *mut u32, has_published: bool) {
    let thread = team::get_thread_in_team();
    if thread.rank == 0 {
        // SAFETY: only this thread writes the count.
        unsafe { value_count.write(u32::from(has_published) * thread.count.div_ceil(WARP_SIZE)) }
    }
}

/// Returns `value` combined with the published values.
///
/// # Safety
/// The region that published `value_count` elements of `warp_values` has joined.
#[inline(always)]
pub unsafe fn combine_values(
    ty: ElementType,
    warp_values: *mut u8,
    value_count: u32,
    mut value: u64,
) -> u64 {
    // All threads must add in the same order, so the choice is the same in every warp.
    let block_size = register::get_block_size();
    let has_full_warps = team::is_spmd() && block_size.is_multiple_of(WARP_SIZE);
    if has_full_warps
        && block_size > MAX_SERIAL_VALUES * WARP_SIZE
        && value_count > MAX_SERIAL_VALUES
    {
        // SAFETY: all threads of an SPMDized kernel run its sequential part.
        return (ty.combine)(value, unsafe {
            ty.reduce_array_in_warp(warp_values, value_count)
        });
    }
    let mut index = 0;
    // SAFETY: each index is below `value_count`.
    unsafe {
        // The four loads become vector loads.
        while index + 4 <= value_count {
            let batch = ty.get_address(warp_values, index);
            let low = (ty.combine)(ty.read(batch, 0), ty.read(batch, 1));
            let high = (ty.combine)(ty.read(batch, 2), ty.read(batch, 3));
            value = (ty.combine)(value, (ty.combine)(low, high));
            index += 4;
            ptx_sys::optimiser::prevent_unrolling();
        }
        while index < value_count {
            value = (ty.combine)(value, ty.read(warp_values, index));
            index += 1;
            ptx_sys::optimiser::prevent_unrolling();
        }
    }
    value
}
