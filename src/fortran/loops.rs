//! Runs the body of one of flang's loops under a schedule.

use crate::arithmetic::index::{Count, Index};
use crate::arithmetic::static_schedule::{Loop, Member, for_each_chunk, for_each_strided};
use crate::omp::{dispatch, parallel, team};
use warpomp_abi::schedule::{self, Schedule};

/// The schedule of one level of a loop: the threads of a team, or the teams.
#[derive(Clone, Copy)]
pub struct LevelSchedule<C> {
    schedule_type: u32,
    /// Zero if the clause specifies no chunk size.
    chunk: C,
}

impl<C: Count> LevelSchedule<C> {
    /// `None` for a level that the construct lacks.
    #[inline(always)]
    pub fn new(schedule_type: u32, chunk: i64) -> Option<Self> {
        let chunk = C::saturate(chunk.max(0) as u64);
        (schedule_type != schedule::NONE).then_some(Self {
            schedule_type,
            chunk,
        })
    }

    #[inline(always)]
    fn is_schedule(self, schedule: Schedule) -> bool {
        Schedule::decode(self.schedule_type) == Some((schedule, false))
    }

    /// Calls `run_chunk` with the start and size of each chunk of `member` under a static schedule.
    #[inline(always)]
    fn for_each_static_chunk(self, trip_count: C, member: Member, mut run_chunk: impl FnMut(C, C))
    where
        C: Index<Count = C>,
    {
        if !self.is_schedule(Schedule::Static) {
            return for_each_chunk(trip_count, member, self.chunk.max(C::one()), run_chunk);
        }
        if C::truncate(member.rank.into()) < trip_count {
            let partition = create_loop(trip_count).partition_static(member);
            run_chunk(
                partition.lower,
                partition.upper - partition.lower + C::one(),
            );
        }
    }
}

#[inline(always)]
fn create_loop<C: Count + Index>(trip_count: C) -> Loop<C> {
    Loop {
        lower: C::zero(),
        upper: trip_count - C::one(),
    }
}

/// Distributes `trip_count` iterations, at least one, among the threads of this team.
#[inline(always)]
fn run_in_team<C: Count + Index<Count = C>>(
    trip_count: C,
    level: LevelSchedule<C>,
    mut body: impl FnMut(C),
) {
    if level.is_schedule(Schedule::StaticChunked) || level.is_schedule(Schedule::Static) {
        return level.for_each_static_chunk(
            trip_count,
            team::get_thread_in_team(),
            |start, size| {
                for_each_strided(start, C::one(), start + size, &mut body);
            },
        );
    }
    let is_ordered = matches!(Schedule::decode(level.schedule_type), Some((_, true)));
    dispatch::init_loop(create_loop(trip_count), level.schedule_type, level.chunk);
    while let Some((chunk, _)) = dispatch::get_next_chunk::<C>() {
        for_each_strided(chunk.lower, C::one(), chunk.upper + C::one(), |iteration| {
            body(iteration);
            if is_ordered {
                dispatch::complete_ordered_iteration();
            }
        });
    }
}

/// Calls `body` with this thread's iterations of `0..trip_count`.
#[inline(always)]
pub fn run_loop<C: Count + Index<Count = C>>(
    trip_count: C,
    threads: Option<LevelSchedule<C>>,
    teams: Option<LevelSchedule<C>>,
    mut body: impl FnMut(C),
) {
    team::mark_serialized_regions_used();
    let mut run_chunk = |start: C, size: C| match threads {
        Some(threads) => run_in_team(size, threads, |offset| body(start + offset)),
        None => for_each_strided(start, C::one(), start + size, &mut body),
    };
    let Some(mut teams) = teams else {
        if !trip_count.is_zero() {
            run_chunk(C::zero(), trip_count);
        }
        // flang emits no barrier after such a loop.
        return parallel::prepare_barrier().sync_divergent();
    };
    if let Some(threads) = threads
        && teams.chunk.is_zero()
    {
        teams.chunk = threads
            .chunk
            .max(C::one())
            .saturating_scale(team::get_thread_in_team().count);
    }
    teams.for_each_static_chunk(trip_count, team::get_team_in_league(), run_chunk);
}
