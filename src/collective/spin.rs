//! Spin-waiting that is safe between the lanes of one warp.

/// Waits until `is_ready` returns true. Sleeping yields to the lane that will make it true, even if
/// that lane is in the same warp.
#[inline(always)]
pub fn spin_until(mut is_ready: impl FnMut() -> bool) {
    while !is_ready() {
        ptx_sys::warp::sleep(32);
    }
}
