//! Updates of arrays in shared memory, in an order that does not depend on scheduling.
//!
//! Atomics would add floating-point values in a different order in each run. Here the `k`th updates
//! of all threads form round `k`, at whichever instructions they are. In a round, the lanes that
//! update one element combine their values in a fixed tree, and the warps that share a copy of the
//! arrays take turns. A thread that has finished takes part in rounds until all others have.

use super::element::ElementType;
use crate::arithmetic::index::Count;
use crate::state::variable::get_warp_mask;
use ptx_sys::warp::WARP_SIZE;
use ptx_sys::{barrier, register};

/// The key of a lane that has no update. Those of the others are offsets in shared memory.
const NO_UPDATE: u32 = u32::MAX;

/// The index of this warp's copy, among `copy_count`.
#[inline(always)]
pub fn get_copy_index(copy_count: u32) -> u32 {
    (register::get_thread_id() / WARP_SIZE).rem_or_zero(copy_count)
}

/// Combines `value` into `element`, which is in this warp's copy. `copies` is the start of all
/// `copy_count` copies.
///
/// # Safety
/// Every thread of the block calls [`finish_updates`] after its last update, and waits for no other
/// thread before that. Nothing else accesses the copies meanwhile.
#[inline(always)]
pub unsafe fn update(
    ty: ElementType,
    element: *mut u8,
    value: u64,
    copies: *mut u8,
    copy_count: u32,
) {
    let key = (element.addr() as u32).wrapping_sub(copies.addr() as u32);
    // SAFETY: the caller's arguments satisfy the callee's contract.
    unsafe { run_round(Some((ty, element)), key, value, copy_count) };
}

/// Takes part in rounds until no thread that this one could delay has an update left.
#[inline(always)]
pub fn finish_updates(copy_count: u32) {
    // SAFETY: a round without an update accesses no memory.
    while unsafe { run_round(None, NO_UPDATE, 0, copy_count) } {}
}

/// Returns whether any participant had an update. Each executes the same sequence of warp
/// operations and barriers, whatever its arguments.
#[inline(always)]
unsafe fn run_round(
    target: Option<(ElementType, *mut u8)>,
    key: u32,
    mut value: u64,
    copy_count: u32,
) -> bool {
    let (thread, warp) = (register::get_thread_id(), get_warp_mask());
    let (lane, peers) = (thread % WARP_SIZE, warp.match_any(key).0);
    let mut rank = (peers & ((1 << lane) - 1)).count_ones();
    let is_leader = rank == 0;
    let mut higher_peers = target.map_or(0, |_| peers & (u32::MAX << 1 << lane));
    while warp.ballot(higher_peers != 0).0 != 0 {
        let other = warp.broadcast(value, (higher_peers | 1 << 31).trailing_zeros());
        if let Some((ty, _)) = target
            && higher_peers != 0
        {
            value = (ty.combine)(value, other);
        }
        // The value of each peer with an odd rank is now part of the peer's below it.
        higher_peers &= !warp.ballot(rank % 2 == 1).0;
        rank /= 2;
    }
    let threads_per_turn = copy_count * WARP_SIZE;
    let mut first_thread = 0;
    loop {
        if let Some((ty, element)) = target
            && is_leader
            && thread.wrapping_sub(first_thread) < threads_per_turn
        {
            // SAFETY: one lane leads the updates of an element, and one warp has its copy's turn.
            unsafe { ty.update(element, 0, value) }
        }
        // Either barrier prevents the next update of an element from racing with this one.
        if register::get_block_size() <= threads_per_turn {
            warp.sync();
            return target.is_some() || peers != warp.0;
        }
        let update_count = barrier::sync_block_count(target.is_some());
        first_thread += threads_per_turn;
        if first_thread >= register::get_block_size() {
            return update_count != 0;
        }
    }
}
