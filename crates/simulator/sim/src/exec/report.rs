//! Describes the threads of a block for a diagnostic: what each does, and its call stack.

use super::Grid;
use super::warp::{Path, State, Warp};
use crate::ThreadSet;
use crate::code::Op;
use crate::lanes::{first_lane, iter_lanes};
use crate::program::Program;

/// Groups the threads of `warps` by state and call stack. Runnable threads come first, since the
/// others only wait for them.
#[cold]
pub(super) fn describe_threads(grid: &Grid<'_>, block: u64, warps: &[Warp]) -> Vec<ThreadSet> {
    let paths = warps
        .iter()
        .flat_map(|warp| warp.paths.iter().map(move |path| (warp, path)));
    let mut threads: Vec<_> = paths
        .flat_map(|(warp, path)| iter_lanes(path.lanes).map(move |lane| (warp, path, lane)))
        .collect();
    threads.sort_by_key(|&(warp, path, lane)| (!path.can_run(), warp.index, lane));
    let mut thread_sets: Vec<ThreadSet> = Vec::new();
    for (warp, path, lane) in threads {
        let single_lane = Path {
            pc: path.pc - u32::from(path.state == State::Spinning),
            lanes: 1 << lane,
            ..*path
        };
        let thread_set = warp.describe_lanes(
            grid.program,
            block,
            &single_lane,
            describe_state(grid, warp, path, lane),
        );
        match thread_sets
            .iter_mut()
            .find(|known| known.action == thread_set.action && known.stack == thread_set.stack)
        {
            Some(known) => known.threads.extend(thread_set.threads),
            None => thread_sets.push(thread_set),
        }
    }
    thread_sets
}

fn describe_state(grid: &Grid<'_>, warp: &Warp, path: &Path, lane: usize) -> String {
    let instr = &grid.program.code[path.pc as usize];
    let aligned = if matches!(instr.op, Op::Barrier(barrier) if barrier.aligned) {
        "aligned "
    } else {
        ""
    };
    match path.state {
        State::Ready => "running".into(),
        State::Spinning => "polling memory that does not change".into(),
        State::AtBarrier { id, threads: 0 } => {
            format!("waiting at {aligned}barrier {id} for the whole team")
        }
        State::AtBarrier { id, threads } => {
            format!("waiting at {aligned}barrier {id} for {threads} threads")
        }
        State::AtCollective => format!(
            "waiting for the lanes of mask {:#010x}",
            warp.read(grid.program, path, instr.src[0]).0[lane] as u32
        ),
    }
}

impl Warp {
    /// The lanes of `path`, with the call stack of the first.
    #[cold]
    pub fn describe_lanes(
        &self,
        program: &Program,
        block: u64,
        path: &Path,
        action: String,
    ) -> ThreadSet {
        ThreadSet {
            block,
            threads: iter_lanes(path.lanes)
                .map(|lane| self.index * 32 + lane as u32)
                .collect(),
            action,
            stack: self
                .get_call_stack(program, path, first_lane(path.lanes))
                .filter_map(|pc| program.get_location(pc))
                .collect(),
        }
    }
}
