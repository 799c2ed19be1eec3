//! Guards: where all threads execute a kernel's sequential part, thread 0 performs its side effects.
//!
//! `address` is null, or the one address that the guarded code writes. A guard does not apply to a
//! write to the thread's own stack, in a parallel region, or in a kernel that is not SPMDized.

use super::team;
use core::ptr::copy_nonoverlapping;
use ptx_sys::{barrier, memory, register};
use warpomp_abi::flags::ExecMode;

#[inline(always)]
fn is_guarded(address: *const u8) -> bool {
    team::get_exec_mode().contains(ExecMode::GENERIC_SPMD)
        && team::get_nesting().level() == 0
        && (address.is_null() || !memory::is_thread_local(address))
}

/// Returns whether this thread executes the guarded code.
#[inline(always)]
pub fn begin(address: *const u8) -> bool {
    if !is_guarded(address) {
        return true;
    }
    // Prevents thread 0 from overwriting what a slower warp has yet to read.
    barrier::sync_block_aligned();
    register::get_thread_id() == 0
}

/// Gives every thread the `results` of the thread that executed the guarded code.
///
/// # Safety
/// `results` points to `word_count` words of this thread's, and `shared_results` to as many that
/// only this guard uses.
#[inline(always)]
pub unsafe fn end(
    address: *const u8,
    results: *mut u64,
    shared_results: *mut u64,
    word_count: usize,
) {
    if !is_guarded(address) {
        return;
    }
    // SAFETY: the barrier in `begin` follows the reads of this guard's previous results.
    unsafe {
        if register::get_thread_id() == 0 {
            copy_nonoverlapping(results, shared_results, word_count);
        }
        // Prevents a thread from reading a result, or the guarded writes, too early.
        barrier::sync_block_aligned();
        copy_nonoverlapping(shared_results, results, word_count);
    }
}
