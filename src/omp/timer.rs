//! The wall clock.

use ptx_sys::atomic::{Device, RelaxedAtomic, ScopedAtomic};
use ptx_sys::memory::Cell;
use ptx_sys::register;

/// `%globaltimer` advances in steps of 1,024 ns before sm_90, and of 32 ns from then on.
const NANOSECONDS_PER_TICK: u64 = 1024;
pub const SECONDS_PER_TICK: f64 = NANOSECONDS_PER_TICK as f64 * 1e-9;

/// The origin is a multiple of this many ticks (13 days), so that a program's images nearly always
/// choose the same one.
const ORIGIN_ALIGNMENT: u64 = 1 << 40;

/// The tick from which times are counted, plus one; zero before the first reading. `%globaltimer`
/// counts from 1970, and a `double` holds so many seconds only to a quarter of a tick.
static ORIGIN_PLUS_ONE: Cell<u64> = Cell::zeroed();

/// The seconds since a time in the past that is the same for all kernels of the image.
#[inline(always)]
pub fn get_seconds() -> f64 {
    let tick = register::get_global_timer() / NANOSECONDS_PER_TICK;
    // SAFETY: the word is a static, and all accesses to it are atomic.
    let origin_plus_one = unsafe {
        if u64::load_relaxed(ORIGIN_PLUS_ONE.as_ptr()) == 0 {
            let origin = tick - tick % ORIGIN_ALIGNMENT;
            Device::compare_swap_acquire(ORIGIN_PLUS_ONE.as_ptr(), 0, origin + 1);
        }
        u64::load_relaxed(ORIGIN_PLUS_ONE.as_ptr())
    };
    (tick + 1).wrapping_sub(origin_plus_one) as i64 as f64 * SECONDS_PER_TICK
}
