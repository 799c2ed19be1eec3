//! `lastprivate(conditional:)`: selects the value of the last iteration that assigned the variable.

use crate::collective::group::BarrierGroup;
use ptx_sys::atomic::RelaxedAtomic;
use ptx_sys::{register, shared};
use warpomp_abi::layout::ConditionalLastprivate;

shared! {
    /// One more than the team's last iteration that assigned the variable; zero if none did.
    static LAST_ITERATION: u64;
    static LAST_VALUE: [u64; 4];
}

/// Sets `record.value` to that of the last assignment in `group`, and resets `record` for the next
/// execution of the loop. Returns false if there was none. All members call it; three barriers.
#[inline(always)]
pub fn select_last_value(record: &mut ConditionalLastprivate, group: BarrierGroup) -> bool {
    let thread_iteration =
        core::mem::take(&mut record.iteration) + core::mem::take(&mut record.is_assigned);
    if group.size == 1 {
        return thread_iteration != 0;
    }
    // SAFETY: both cells are statics, and the barriers order their plain accesses.
    unsafe {
        if register::get_thread_id() == 0 {
            u64::store_relaxed(LAST_ITERATION.as_ptr(), 0);
        }
        // Prevents thread 0's reset from overwriting another thread's iteration.
        group.sync_divergent();
        u64::max_relaxed(LAST_ITERATION.as_ptr(), thread_iteration);
        // Prevents a thread from reading the maximum before all have contributed.
        group.sync_divergent();
        let last_iteration = u64::load_relaxed(LAST_ITERATION.as_ptr());
        if thread_iteration != 0 && thread_iteration == last_iteration {
            LAST_VALUE.as_ptr().write(record.value);
        }
        // Prevents a thread from reading the value before it is written.
        group.sync_divergent();
        if last_iteration != 0 {
            record.value = LAST_VALUE.as_ptr().read();
        }
        last_iteration != 0
    }
}
