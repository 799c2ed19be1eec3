//! `affinity-format-var`, of which the device has one, and the values of a format's fields.

use super::team;
use crate::fatal_error::fatal;
use crate::text::affinity;
use crate::text::sink::Sink;
use ptx_sys::atomic::RelaxedAtomic;
use ptx_sys::memory::Cell;
use ptx_sys::register;

const DEFAULT_FORMAT: &[u8] = b"team %t of %T, thread %n of %N, level %L";
const MAX_BYTES: usize = 512;

/// All accesses are atomic, since all threads of a team may set the same format.
static FORMAT: Cell<[u8; MAX_BYTES]> = Cell::zeroed();
/// One more than the format's length; zero while it is the initial one.
static LENGTH_PLUS_ONE: Cell<u32> = Cell::zeroed();

#[inline(never)]
pub fn set_format(format: &[u8]) {
    if format.len() > MAX_BYTES {
        fatal!(
            "omp_set_affinity_format: the format's length of %llu bytes exceeds the limit of %llu; \
             pass the format to omp_display_affinity or omp_capture_affinity",
            format.len(),
            MAX_BYTES,
        );
    }
    // SAFETY: both are statics, and the format fits.
    unsafe {
        for (index, &byte) in format.iter().enumerate() {
            u8::store_relaxed(FORMAT.element_ptr(index as u32), byte);
        }
        u32::store_relaxed(LENGTH_PLUS_ONE.as_ptr(), format.len() as u32 + 1);
    }
}

/// The format that was set last.
#[inline(always)]
pub fn get_format() -> &'static [u8] {
    // SAFETY: both are statics. A program that sets the format while it uses it has a race.
    unsafe {
        match u32::load_relaxed(LENGTH_PLUS_ONE.as_ptr()) {
            0 => DEFAULT_FORMAT,
            end => crate::bytes::slice_from_raw(FORMAT.element_ptr(0), end as usize - 1),
        }
    }
}

/// Appends this thread's affinity information. An empty `format` selects `affinity-format-var`.
#[inline(always)]
pub fn format_affinity(format: &[u8], sink: &mut impl Sink) {
    let (league, thread, nesting) = (
        team::get_team_in_league(),
        team::get_thread_in_team(),
        team::get_nesting(),
    );
    let parent = nesting.get_ancestor(nesting.level().wrapping_sub(1));
    let values = [
        league.rank.into(),
        league.count.into(),
        nesting.level().into(),
        thread.rank.into(),
        thread.count.into(),
        parent.map_or(-1, |parent| parent.rank.into()),
        register::get_thread_id().into(),
    ];
    affinity::expand_format(
        if format.is_empty() {
            get_format()
        } else {
            format
        },
        &values,
        sink,
    );
}
