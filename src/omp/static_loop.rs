//! Statically scheduled loops: each thread or team computes its iterations independently.

use super::team;
use crate::arithmetic::index::{Count, Index};
use crate::arithmetic::static_schedule::{
    Loop, Member, Partition, for_each_chunk, for_each_strided, get_position_in_grid,
};
use crate::fatal_error::fatal;
use core::ffi::CStr;
use num_traits::One;
use ptx_sys::register;
use warpomp_abi::flags::ExecMode;
use warpomp_abi::schedule::{self, Schedule, ScheduleModifiers};

/// The entry points that error messages name.
pub const FOR_ENTRY_POINT: &CStr = c"__kmpc_for_static_init";
pub const DISTRIBUTE_ENTRY_POINT: &CStr = c"__kmpc_distribute_static_init";

#[inline(always)]
fn is_saturating(schedule_type: u32) -> bool {
    schedule_type & ScheduleModifiers::SATURATING.bits() != 0
}

#[inline(always)]
fn has_private_team_variables() -> bool {
    team::is_spmd() && !team::get_exec_mode().contains(ExecMode::GENERIC)
}

/// This thread's part of a worksharing loop.
#[inline(always)]
pub fn partition_for_thread<T: Index>(
    iteration_space: Loop<T>,
    schedule_type: u32,
    chunk: T::Count,
) -> Partition<T> {
    partition_for_member(
        FOR_ENTRY_POINT,
        iteration_space,
        team::get_thread_in_team(),
        schedule_type,
        chunk,
    )
}

/// This team's part of a `distribute` loop.
#[inline(always)]
pub fn partition_for_team<T: Index>(
    iteration_space: Loop<T>,
    schedule_type: u32,
    chunk: T::Count,
) -> Partition<T> {
    let mut partition = match Schedule::decode(schedule_type) {
        Some((Schedule::WholeLoop, _)) => {
            return iteration_space
                .partition_whole_loop(
                    team::get_team_in_league(),
                    register::get_block_size(),
                    is_saturating(schedule_type),
                )
                .with_single_pass_stride();
        }
        Some((Schedule::StaticBalancedChunked, _)) => {
            return partition_for_member(
                DISTRIBUTE_ENTRY_POINT,
                iteration_space,
                team::get_team_in_league(),
                schedule_type,
                chunk,
            )
            .with_single_pass_stride();
        }
        _ => partition_for_member(
            DISTRIBUTE_ENTRY_POINT,
            iteration_space,
            team::get_team_in_league(),
            schedule_type,
            chunk,
        ),
    };
    // Without the link step each thread has its own copy of a `lastprivate` variable. The best
    // approximation is the thread that has the last iteration under the default schedule.
    if schedule::strip_modifiers(schedule_type) == schedule::DISTRIBUTE_STATIC_CHUNKED
        && has_private_team_variables()
    {
        let in_chunk = iteration_space
            .lower
            .distance_to(iteration_space.upper)
            .rem_or_zero(chunk);
        let thread = in_chunk.rem_or_zero(register::get_block_size().into());
        partition.owns_last &= thread == register::get_thread_id().into();
    }
    partition
}

/// The iterations of `iteration_space` that `schedule_type` assigns to `member`.
#[inline(always)]
fn partition_for_member<T: Index>(
    entry_point: &CStr,
    iteration_space: Loop<T>,
    member: Member,
    schedule_type: u32,
    chunk: T::Count,
) -> Partition<T> {
    let chunk = chunk.max(One::one());
    match Schedule::decode(schedule_type) {
        Some((Schedule::StaticChunked, _)) => {
            iteration_space.partition_chunked(member, chunk, is_saturating(schedule_type))
        }
        Some((Schedule::Static, _)) => iteration_space.partition_static(member),
        Some((Schedule::StaticBalancedChunked, _)) => {
            iteration_space.partition_balanced_chunked(member, chunk)
        }
        Some((Schedule::GridStride, _)) => iteration_space.partition_grid_stride(
            team::get_team_in_league(),
            member,
            is_saturating(schedule_type),
        ),
        _ => fatal!(
            "%s: unsupported schedule type %llu",
            entry_point.as_ptr(),
            schedule_type
        ),
    }
}

/// Calls `body` with `member`'s iterations of `0..trip_count`. A `chunk` of zero means one.
#[inline(always)]
pub fn for_each_iteration<C: Count>(
    trip_count: C,
    member: Member,
    chunk: C,
    mut body: impl FnMut(C),
) {
    team::mark_serialized_regions_used();
    if chunk <= C::one() {
        return for_each_strided(member.rank.into(), member.count.into(), trip_count, body);
    }
    for_each_chunk(trip_count, member, chunk, |start, size| {
        for_each_strided(start, C::one(), start + size, &mut body);
    });
}

/// Calls `body` with this thread's iterations of a loop that is spread over teams and then threads.
#[inline(always)]
pub fn for_each_in_grid<C: Count>(trip_count: C, team_chunk: C, chunk: C, mut body: impl FnMut(C)) {
    team::mark_serialized_regions_used();
    let (league, thread) = (team::get_team_in_league(), team::get_thread_in_team());
    if team_chunk.is_zero() && chunk <= C::one() {
        let (rank, count) = get_position_in_grid(league, thread);
        return for_each_strided(rank, count, trip_count, body);
    }
    let team_chunk = if team_chunk.is_zero() {
        chunk.saturating_scale(thread.count)
    } else {
        team_chunk
    };
    for_each_chunk(trip_count, league, team_chunk, |start, size| {
        for_each_iteration(size, thread, chunk, |offset| body(start + offset));
    });
}
