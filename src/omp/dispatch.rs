//! Loops that dispatch chunks at run time: `dynamic`, `guided`, `runtime`, `auto` and `ordered`.
//!
//! Threads fetch the tickets of a dynamic or guided loop from its [`LoopCounter`]. Each thread
//! gets exactly one ticket past the end, so the one with the last of those releases the counter.

use super::icv::{self, RunSchedule};
use super::loop_counter::{self, LoopCounter};
use super::team;
use crate::arithmetic::dynamic_schedule::ChunkDispatcher;
use crate::arithmetic::index::{Count, Index};
use crate::arithmetic::static_schedule::Loop;
use crate::collective::spin::spin_until;
use crate::fatal_error::fatal;
use crate::state::cold::cold_thread_vars;
use core::ffi::CStr;
use num_traits::{AsPrimitive, Bounded, One, Saturating};
use ptx_sys::atomic::{Block, RelaxedAtomic, ScopedAtomic};
use ptx_sys::shared;
use warpomp_abi::schedule::{Schedule, ScheduleModifiers};

/// The entry point that error messages name.
pub const ENTRY_POINT: &CStr = c"__kmpc_dispatch_init";
/// A loop of fewer chunks than this many bits hold has room in its counter for the excess tickets.
const MAX_TICKET_BITS: usize = 30;

shared! {
    /// The iterations of the region's ordered loops that are complete.
    static ORDERED_DONE: u32;
}

/// A thread's view of its team's loop.
#[derive(Clone, Copy)]
#[repr(C)]
struct TeamLoop<T: Index> {
    /// The iterations of the region's earlier ordered loops.
    prior_ordered_iterations: u32,
    /// The value of `ORDERED_DONE` at which the running iteration may enter its `ordered` region.
    ordered_index: u32,
    counter: LoopCounter,
    is_static: bool,
    is_ordered: bool,
    /// Whether the tickets come from the counter's wide word, as they may not fit the counter.
    is_wide: bool,
    /// Whether no thread can be late, and no later loop needs the counter. Each thread's first ticket
    /// is then its rank, which saves an atomic.
    is_whole_region: bool,
    /// In a static loop, which needs no counter: this thread's next ticket. In another, its reserved
    /// ticket, or the maximum once it has taken that.
    own_ticket: T::Count,
    lower: T,
    dispatcher: ChunkDispatcher<T::Count>,
}

/// A loop of a team of one, between its start and its only chunk. No user code runs in that
/// interval, so loops of serialized regions need no stack of these, however deeply they nest.
#[derive(Clone, Copy)]
struct SerializedLoop {
    is_pending: bool,
    lower: u64,
    upper: u64,
}

cold_thread_vars! {
    /// Holds a `TeamLoop` of any width.
    const TEAM_LOOP: TeamLoop<u64> = TeamLoop;
    const SERIALIZED_LOOP: SerializedLoop = SerializedLoop;
}

/// Initialises the loop state at the start of a kernel.
#[inline(always)]
pub fn init() {
    TEAM_LOOP.init();
    SERIALIZED_LOOP.init();
    loop_counter::init();
}

/// One thread calls this between the barrier that joins a region and the one that starts the next.
#[inline(always)]
pub fn reset_counters() {
    loop_counter::reset_ring();
    if TEAM_LOOP.is_used() {
        // SAFETY: the counter is a static, which no thread uses between those barriers.
        unsafe { ORDERED_DONE.as_ptr().write(0) }
    }
}

/// Every member calls this at the end of a region that has a team.
#[inline(always)]
pub fn reset_region_state() {
    // SAFETY: zero is every field's initial value.
    TEAM_LOOP.restore(unsafe { core::mem::zeroed() });
    loop_counter::reset_position();
}

#[inline(always)]
fn get_team_loop<'a, T: Index>() -> &'a mut TeamLoop<T> {
    // SAFETY: the variable is private to this thread and large enough for any `T`. Each function
    // here takes one reference and calls no user code.
    unsafe { &mut *TEAM_LOOP.as_ptr().cast() }
}

/// Starts a loop. All members of the team call it.
#[inline(always)]
pub fn init_loop<T: Index>(iteration_space: Loop<T>, schedule_type: u32, chunk: T::Count) {
    let is_empty = iteration_space.upper < iteration_space.lower;
    if !team::get_nesting().is_in_team() || is_empty {
        let (lower, upper) = (
            iteration_space.lower.to_bits().into(),
            iteration_space.upper.to_bits().into(),
        );
        SERIALIZED_LOOP.set(SerializedLoop {
            is_pending: true,
            lower,
            upper,
        });
        return;
    }
    let Some((schedule, is_ordered)) = Schedule::decode(schedule_type) else {
        fatal!(
            "%s: unsupported schedule type %llu",
            ENTRY_POINT.as_ptr(),
            schedule_type
        )
    };
    let (schedule, chunk) = resolve_schedule(schedule, chunk);
    let is_static = !matches!(schedule, Schedule::Dynamic | Schedule::Guided);
    let (thread, state) = (team::get_thread_in_team(), get_team_loop::<T>());
    let span = iteration_space.lower.distance_to(iteration_space.upper);
    let chunk = match schedule {
        Schedule::Static => span.div_or_self(thread.count.into()) + One::one(),
        _ => chunk.max(One::one()),
    };
    let guided_threads = if schedule == Schedule::Guided {
        thread.count
    } else {
        0
    };
    state.dispatcher = ChunkDispatcher::new(span, chunk, guided_threads);
    state.lower = iteration_space.lower;
    state.own_ticket = thread.rank.into();
    state.is_whole_region = schedule_type & ScheduleModifiers::WHOLE_REGION.bits() != 0;
    // Such a counter has its parity bit for tickets too, and clang's loops start at zero or above. So a
    // signed 32-bit loop compiles to no wide path.
    let narrow_span = match state.is_whole_region {
        true => span.min(T::max_value().to_bits()) >> 1,
        false => span,
    };
    state.is_wide = schedule == Schedule::Dynamic && narrow_span >> MAX_TICKET_BITS >= chunk;
    if !is_static {
        state.counter = LoopCounter::acquire();
    }
    if state.is_wide {
        state.counter.enter(|| 0);
    }
    state.is_static = is_static;
    state.is_ordered = is_ordered;
}

/// Resolves `runtime` and `auto` to a concrete schedule and chunk size.
#[inline(always)]
fn resolve_schedule<C: Count>(schedule: Schedule, chunk: C) -> (Schedule, C) {
    let cyclic = (Schedule::StaticChunked, C::one());
    match schedule {
        Schedule::Auto => cyclic,
        Schedule::Runtime => {
            let RunSchedule { kind, chunk } = icv::get_run_schedule();
            match kind & !RunSchedule::MONOTONIC {
                RunSchedule::STATIC if chunk == 0 => (Schedule::Static, C::zero()),
                RunSchedule::STATIC => (Schedule::StaticChunked, chunk.into()),
                RunSchedule::DYNAMIC => (Schedule::Dynamic, chunk.into()),
                RunSchedule::GUIDED => (Schedule::Guided, chunk.into()),
                _ => cyclic,
            }
        }
        _ => (schedule, chunk),
    }
}

/// This thread's next ticket of its team's loop.
#[inline(always)]
fn fetch_ticket<T: Index>(state: &mut TeamLoop<T>) -> T::Count {
    let thread_count = team::get_thread_in_team().count;
    if state.is_static {
        let next_ticket = state.own_ticket.saturating_add(thread_count.into());
        core::mem::replace(&mut state.own_ticket, next_ticket)
    } else if state.is_wide {
        // SAFETY: the word is a static.
        Count::saturate(unsafe { u64::add_relaxed(state.counter.get_wide_word(), 1) })
    } else if state.is_whole_region && state.own_ticket != Bounded::max_value() {
        core::mem::replace(&mut state.own_ticket, Bounded::max_value())
    } else {
        let reserved_count = if state.is_whole_region {
            thread_count
        } else {
            0
        };
        (state.counter.fetch_increment() + reserved_count).into()
    }
}

/// Releases the counter if `ticket`, which is past the loop's end, is the last that any thread gets.
#[inline(always)]
fn leave_loop<T: Index>(state: &TeamLoop<T>, ticket: T::Count) {
    if state.is_static || state.is_whole_region {
        return;
    }
    let thread_count = team::get_thread_in_team().count;
    let is_last = match state.is_wide {
        true => state.counter.leave(thread_count),
        false => ticket == state.dispatcher.get_last_ticket() + thread_count.into(),
    };
    if is_last {
        state.counter.release();
    }
}

/// This thread's next chunk, and whether it ends the loop.
#[inline(always)]
pub fn get_next_chunk<T: Index>() -> Option<(Loop<T>, bool)> {
    let serialized = SERIALIZED_LOOP.get();
    if serialized.is_pending {
        SERIALIZED_LOOP.restore(SerializedLoop {
            is_pending: false,
            ..serialized
        });
        let index = |bits| T::from_bits(T::Count::truncate(bits));
        let iteration_space = Loop {
            lower: index(serialized.lower),
            upper: index(serialized.upper),
        };
        return (iteration_space.lower <= iteration_space.upper).then_some((iteration_space, true));
    }
    if !team::get_nesting().is_in_team() {
        return None;
    }
    let state = get_team_loop::<T>();
    let ticket = fetch_ticket(state);
    let Some((first, last)) = state.dispatcher.get_chunk(ticket) else {
        leave_loop(state, ticket);
        if state.is_ordered {
            let iterations = AsPrimitive::<u32>::as_(state.dispatcher.span()).wrapping_add(1);
            state.prior_ordered_iterations =
                state.prior_ordered_iterations.wrapping_add(iterations);
        }
        return None;
    };
    state.ordered_index = state.prior_ordered_iterations.wrapping_add(first.as_());
    let chunk = Loop {
        lower: state.lower.advance(first),
        upper: state.lower.advance(last),
    };
    Some((chunk, last == state.dispatcher.span()))
}

/// Waits until all earlier iterations of an ordered loop are complete.
#[inline(always)]
pub fn wait_for_ordered_turn() {
    if team::get_nesting().is_in_team() {
        let ordered_index = get_team_loop::<u32>().ordered_index;
        // SAFETY: the counter is a static.
        spin_until(|| unsafe { Block::load_acquire(ORDERED_DONE.as_ptr()) } == ordered_index);
    }
}

/// Ends an iteration of an ordered loop, which need not have entered an `ordered` region.
#[inline(always)]
pub fn complete_ordered_iteration() {
    if team::get_nesting().is_in_team() {
        wait_for_ordered_turn();
        let state = get_team_loop::<u32>();
        state.ordered_index = state.ordered_index.wrapping_add(1);
        // SAFETY: the counter is a static.
        unsafe { Block::store_release(ORDERED_DONE.as_ptr(), state.ordered_index) }
    }
}
