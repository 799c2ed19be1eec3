//! A thread's execution mode, nesting level, team and league.
//!
//! At most one of the regions around a thread has a team. Its level and size are per-warp state.
//! Each other region is serialized; one lane can enter it alone, so that depth is per-thread state.
//! Only a generic kernel's main thread can form a team from inside a serialized region.

use crate::arithmetic::static_schedule::Member;
use crate::collective::group::BarrierGroup;
use crate::fatal_error::fatal;
use crate::state::variable::{PendingWarpSync, feature_flags, thread_vars, warp_vars};
use ptx_sys::register;
use ptx_sys::warp::WARP_SIZE;
use warpomp_abi::flags::ExecMode;

warp_vars! {
    const EXEC_MODE: u8;
    /// The level of the region that the warp entered together, else zero.
    const WARP_LEVEL: u8;
    /// That region's team size.
    const TEAM_SIZE: u16;
    /// Zero unless the main thread may form a team inside an inactive region; then the number of
    /// workers in a block that was launched for one.
    const MIN_WORKER_COUNT: u8;
}

thread_vars! {
    const SERIALIZED_DEPTH: u8;
}

feature_flags! {
    /// Kernels that are not SPMD.
    static NON_SPMD_KERNELS;
    /// Kernels with a nonzero `MIN_WORKER_COUNT`.
    static NESTED_TEAMS;
}

/// Initialises this thread outside any region. All lanes of a warp call it.
#[inline(always)]
pub fn init(mode: ExecMode, may_nest: bool, min_worker_count: u32) -> PendingWarpSync {
    if !mode.contains(ExecMode::SPMD) {
        NON_SPMD_KERNELS.mark_used();
    }
    if may_nest || !mode.contains(ExecMode::SPMD) {
        mark_serialized_regions_used();
    }
    SERIALIZED_DEPTH.restore(0);
    if min_worker_count != 0 {
        NESTED_TEAMS.mark_used();
    }
    let pending_sync = EXEC_MODE.set(mode.bits()) | WARP_LEVEL.set(0) | TEAM_SIZE.set(1);
    match has_nested_teams() {
        true => pending_sync | MIN_WORKER_COUNT.set(min_worker_count as u8),
        false => pending_sync,
    }
}

/// False if no kernel of the program forms a team inside an inactive region.
#[inline(always)]
pub fn has_nested_teams() -> bool {
    NESTED_TEAMS.may_be_used()
}

/// The mode of the running kernel.
#[inline(always)]
pub fn get_exec_mode() -> ExecMode {
    ExecMode::from_bits_retain(EXEC_MODE.get())
}

/// Whether all threads of the block run the kernel's sequential part.
#[inline(always)]
pub fn is_spmd() -> bool {
    !NON_SPMD_KERNELS.may_be_used() || get_exec_mode().contains(ExecMode::SPMD)
}

/// Records that the calling code may reach a serialized region. The kernel environment's nested
/// parallelism flag does not cover the tasks and loop bodies that only the runtime calls.
#[inline(always)]
pub fn mark_serialized_regions_used() {
    SERIALIZED_DEPTH.feature.mark_used();
}

/// False if every kernel of the program is SPMD, and the compiler has found that none nests
/// regions.
#[inline(always)]
pub fn has_serialized_regions() -> bool {
    SERIALIZED_DEPTH.feature.may_be_used()
}

/// Whether a kernel compiled as SPMD may have executed no barrier so far. The result is uniform
/// across the block.
#[inline(always)]
pub fn may_need_barrier() -> bool {
    get_exec_mode() == ExecMode::SPMD && get_nesting().level() == 0 && TEAM_SIZE.get() == 1
}

/// The regions around a thread.
#[derive(Clone, Copy)]
pub struct Nesting {
    warp_level: u32,
    serialized_depth: u32,
}

/// The only function that reads the nesting level.
#[inline(always)]
pub fn get_nesting() -> Nesting {
    Nesting {
        warp_level: WARP_LEVEL.get().into(),
        serialized_depth: SERIALIZED_DEPTH.get().into(),
    }
}

impl Nesting {
    /// The number of regions.
    #[inline(always)]
    pub fn level(self) -> u32 {
        self.warp_level + self.serialized_depth
    }

    /// Whether the innermost region is one that the warp entered together.
    #[inline(always)]
    pub fn is_in_team(self) -> bool {
        self.warp_level != 0 && self.serialized_depth == 0
    }

    /// In a generic kernel: whether this is the main thread, and its workers can run a region here.
    #[inline(always)]
    pub fn can_use_workers(self) -> bool {
        self.level() == 0
            || (has_nested_teams()
                && MIN_WORKER_COUNT.get() != 0
                && self.warp_level == 0
                && self.serialized_depth < u8::MAX.into())
    }

    /// The number of regions with more than one thread.
    #[inline(always)]
    pub fn active_level(self) -> u32 {
        u32::from(self.warp_level != 0 && TEAM_SIZE.get() > 1)
    }

    /// This thread's ancestor in the team at `level`, if there is such a level.
    #[inline(always)]
    pub fn get_ancestor(self, level: u32) -> Option<Member> {
        (level <= self.level()).then(|| select_member(level != 0 && level == self.warp_level))
    }
}

#[inline(always)]
fn select_member(is_in_team: bool) -> Member {
    // Loaded unconditionally, so that the choice compiles to a select.
    let member = Member {
        rank: register::get_thread_id(),
        count: TEAM_SIZE.get().into(),
    };
    if is_in_team {
        member
    } else {
        Member { rank: 0, count: 1 }
    }
}

/// This thread in its innermost team.
#[inline(always)]
pub fn get_thread_in_team() -> Member {
    select_member(get_nesting().is_in_team())
}

/// This thread's team in the league.
#[inline(always)]
pub fn get_team_in_league() -> Member {
    Member {
        rank: register::get_block_id(),
        count: register::get_grid_size(),
    }
}

/// The threads of a team of `size`.
#[inline(always)]
pub fn create_barrier_group(size: u32) -> BarrierGroup {
    // A generic kernel's team is never its block, as it leaves out the main thread.
    BarrierGroup {
        size,
        is_block: size == register::get_block_size(),
    }
}

/// The threads of the innermost team.
#[inline(always)]
pub fn get_barrier_group() -> BarrierGroup {
    if get_nesting().is_in_team() {
        create_barrier_group(TEAM_SIZE.get().into())
    } else {
        BarrierGroup::SINGLE_THREAD
    }
}

/// The number of worker threads of a generic kernel: the block without the main thread's warp.
#[inline(always)]
pub fn get_worker_count() -> u32 {
    match register::get_block_size().saturating_sub(WARP_SIZE) {
        // The host asks for one thread if the outermost region is inactive. The main thread has a
        // warp of its own, so the other lanes of the first warp exist nevertheless.
        1 if has_nested_teams() => MIN_WORKER_COUNT.get().max(1).into(),
        count => count,
    }
}

/// The largest team that this kernel can form.
#[inline(always)]
pub fn get_thread_limit() -> u32 {
    if is_spmd() {
        register::get_block_size()
    } else {
        get_worker_count().max(1)
    }
}

/// Enters the region at `level` with a team of `size`, after a barrier.
#[inline(always)]
pub fn enter_parallel_region(level: u32, size: u32) -> PendingWarpSync {
    WARP_LEVEL.set(level as u8) | TEAM_SIZE.set(size as u16)
}

/// Leaves that region, after a barrier.
#[inline(always)]
pub fn exit_parallel_region() -> PendingWarpSync {
    WARP_LEVEL.set(0)
}

/// Enters a serialized region inside `outer`.
#[inline(always)]
pub fn enter_serialized_region(outer: Nesting) {
    if outer.serialized_depth == u8::MAX.into() {
        fatal!(
            "__kmpc_parallel: nesting depth %llu of serialized regions exceeds the limit of %llu; \
             test omp_get_level() to stop opening regions in the recursion",
            u32::from(u8::MAX) + 1,
            u8::MAX,
        );
    }
    SERIALIZED_DEPTH.restore(outer.serialized_depth as u8 + 1);
}

/// Leaves a serialized region for `outer`.
#[inline(always)]
pub fn exit_serialized_region(outer: Nesting) {
    SERIALIZED_DEPTH.restore(outer.serialized_depth as u8);
}
