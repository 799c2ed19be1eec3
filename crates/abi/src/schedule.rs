//! Schedule types: the values of libomp's `sched_type` that compilers pass to the loop entry points.

use bitflags::bitflags;

/// In `__warpomp_scheduled_loop_*`: the construct has no loop at this level (threads or teams).
pub const NONE: u32 = 0;
/// `schedule(static, chunk)`.
pub const STATIC_CHUNKED: u32 = 33;
/// `schedule(static)`.
pub const STATIC: u32 = 34;
/// `schedule(dynamic)`.
pub const DYNAMIC_CHUNKED: u32 = 35;
/// `schedule(guided)`.
pub const GUIDED_CHUNKED: u32 = 36;
/// `schedule(runtime)`.
pub const RUNTIME: u32 = 37;
/// `schedule(auto)`.
pub const AUTO: u32 = 38;
/// `schedule(simd: static, chunk)`: one contiguous range each, a multiple of the chunk size.
pub const STATIC_BALANCED_CHUNKED: u32 = 45;
/// `schedule(simd: guided)`.
pub const GUIDED_SIMD: u32 = 46;
/// `schedule(simd: runtime)`.
pub const RUNTIME_SIMD: u32 = 47;

/// Added to a type from [`STATIC_CHUNKED`] to [`AUTO`] for a loop with an `ordered` clause.
pub const ORDERED_OFFSET: u32 = 32;
/// [`STATIC_CHUNKED`] with `ordered`.
pub const ORDERED_STATIC_CHUNKED: u32 = STATIC_CHUNKED + ORDERED_OFFSET;
/// [`STATIC`] with `ordered`.
pub const ORDERED_STATIC: u32 = STATIC + ORDERED_OFFSET;
/// [`DYNAMIC_CHUNKED`] with `ordered`.
pub const ORDERED_DYNAMIC_CHUNKED: u32 = DYNAMIC_CHUNKED + ORDERED_OFFSET;
/// [`GUIDED_CHUNKED`] with `ordered`.
pub const ORDERED_GUIDED_CHUNKED: u32 = GUIDED_CHUNKED + ORDERED_OFFSET;
/// [`RUNTIME`] with `ordered`.
pub const ORDERED_RUNTIME: u32 = RUNTIME + ORDERED_OFFSET;
/// [`AUTO`] with `ordered`.
pub const ORDERED_AUTO: u32 = AUTO + ORDERED_OFFSET;

/// `dist_schedule(static, chunk)`.
pub const DISTRIBUTE_STATIC_CHUNKED: u32 = 91;
/// `dist_schedule(static)`.
pub const DISTRIBUTE_STATIC: u32 = 92;
/// A grid-stride loop: single iterations round-robin over all threads of all teams.
pub const GRID_STRIDE: u32 = 93;
/// The `distribute` loop around a [`GRID_STRIDE`] loop: every team gets the whole iteration space.
/// Only the link step emits it.
pub const DISTRIBUTE_WHOLE_LOOP: u32 = 94;

bitflags! {
    /// Modifiers in the high bits of a schedule type.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct ScheduleModifiers: u32 {
        /// The loop starts its region, which has no other that dispatches chunks. Only the link step
        /// sets it.
        const WHOLE_REGION = 1 << 27;
        /// Compiled code ends the loop where adding the stride would overflow. Only the link step
        /// sets it.
        const SATURATING = 1 << 28;
        /// Each thread gets its chunks in increasing order; true of every schedule in the runtime.
        const MONOTONIC = 1 << 29;
        /// Chunks may be assigned in any order.
        const NONMONOTONIC = 1 << 30;
    }
}

/// `schedule_type` without its [`ScheduleModifiers`].
#[inline(always)]
pub const fn strip_modifiers(schedule_type: u32) -> u32 {
    schedule_type & !ScheduleModifiers::all().bits()
}

/// How a loop's iterations are assigned to threads or teams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// Chunks of a given size, round-robin.
    StaticChunked,
    /// One contiguous range each.
    Static,
    /// One contiguous range each, a multiple of the chunk size.
    StaticBalancedChunked,
    /// Chunks of a given size, on demand.
    Dynamic,
    /// Chunks of decreasing size, on demand.
    Guided,
    /// The schedule in `run-sched-var`.
    Runtime,
    /// The runtime's choice.
    Auto,
    /// See [`GRID_STRIDE`].
    GridStride,
    /// See [`DISTRIBUTE_WHOLE_LOOP`].
    WholeLoop,
}

impl Schedule {
    /// The schedule that `schedule_type` encodes, and whether the loop is `ordered`.
    #[inline(always)]
    pub fn decode(schedule_type: u32) -> Option<(Self, bool)> {
        let base_type = strip_modifiers(schedule_type);
        let schedule = match base_type {
            STATIC_CHUNKED | ORDERED_STATIC_CHUNKED | DISTRIBUTE_STATIC_CHUNKED => {
                Self::StaticChunked
            }
            STATIC | ORDERED_STATIC | DISTRIBUTE_STATIC => Self::Static,
            DYNAMIC_CHUNKED | ORDERED_DYNAMIC_CHUNKED => Self::Dynamic,
            GUIDED_CHUNKED | GUIDED_SIMD | ORDERED_GUIDED_CHUNKED => Self::Guided,
            RUNTIME | RUNTIME_SIMD | ORDERED_RUNTIME => Self::Runtime,
            AUTO | ORDERED_AUTO => Self::Auto,
            STATIC_BALANCED_CHUNKED => Self::StaticBalancedChunked,
            GRID_STRIDE => Self::GridStride,
            DISTRIBUTE_WHOLE_LOOP => Self::WholeLoop,
            _ => return None,
        };
        let is_ordered = matches!(base_type, ORDERED_STATIC_CHUNKED..=ORDERED_AUTO);
        Some((schedule, is_ordered))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The inputs are literals from libomp's `kmp.h`, so they check the constants too.
    #[test]
    fn decode_matches_libomp_schedule_types() {
        for (schedule_type, expected) in [
            (33, Some((Schedule::StaticChunked, false))),
            (34, Some((Schedule::Static, false))),
            (35 | 1 << 30, Some((Schedule::Dynamic, false))),
            (45, Some((Schedule::StaticBalancedChunked, false))),
            (47, Some((Schedule::Runtime, false))),
            (65, Some((Schedule::StaticChunked, true))),
            (68 | 1 << 29, Some((Schedule::Guided, true))),
            (70, Some((Schedule::Auto, true))),
            (91, Some((Schedule::StaticChunked, false))),
            (92, Some((Schedule::Static, false))),
            (0, None),
            (39, None),
            (71, None),
        ] {
            assert_eq!(Schedule::decode(schedule_type), expected, "{schedule_type}");
        }
    }
}
