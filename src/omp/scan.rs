//! `reduction(inscan)`: the buffer that holds a value for each iteration, which a team shares.

use super::allocator::{self, Allocator};
use super::team;
use ptx_sys::shared;
use warpomp_abi::layout::ScanVariable;

shared! {
    static ELEMENTS: *mut u8;
}

/// Allocates `count` elements, and returns their address. Only thread 0 records it in `variable`.
/// All members of the team call it; two barriers.
///
/// # Safety
/// Thread 0 can write `variable`.
#[inline(always)]
pub unsafe fn allocate_elements(
    variable: *mut ScanVariable,
    count: u64,
    element_bytes: usize,
    alignment: usize,
) -> *mut u8 {
    let group = team::get_barrier_group();
    // SAFETY: the caller guarantees that `variable` is valid, a predefined allocator is never
    // destroyed, and the barriers order the accesses to `ELEMENTS`.
    unsafe {
        if team::get_thread_in_team().rank == 0 {
            let elements = allocator::allocate_or_abort(
                c"__warpomp_begin_scan",
                Allocator::DEFAULT_MEMORY,
                (count as usize).saturating_mul(element_bytes).max(1),
                alignment,
            );
            ((*variable).elements, (*variable).count) = (elements, count);
            if group.size == 1 {
                return elements;
            }
            ELEMENTS.as_ptr().write(elements);
        }
        // Prevents a thread from reading the address before it is written.
        group.sync_divergent();
        let elements = ELEMENTS.as_ptr().read();
        // Prevents the next variable's address from replacing it before all threads have read it.
        group.sync_divergent();
        elements
    }
}
