//! A warp: its registers, its local memory, and its divergent paths.

use super::progress::PollHistory;
use crate::check::{RegisterTaintMap, StaleLoad, WarpTaint};
use crate::code::Reg;
use crate::lanes::{Lanes, POISON};
use crate::program::Program;
use std::cmp::Reverse;
use std::hash::{Hash, Hasher};

/// Lanes that are at one instruction in one frame.
///
/// Frames of different paths may overlap, since no lane is on two paths.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Path {
    pub pc: u32,
    pub lanes: u32,
    /// The frame's first register.
    pub base: u32,
    /// Where the frame's local memory starts.
    pub local: u32,
    /// Where it ends.
    pub top: u32,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum State {
    Ready,
    /// The instruction before `pc` was an unsuccessful poll, so other paths go first.
    Spinning,
    /// `pc` is a block barrier. `threads` is 0 if it is for the whole block.
    AtBarrier {
        id: u8,
        threads: u16,
    },
    /// `pc` is a warp collective.
    AtCollective,
}

impl Path {
    pub fn can_run(&self) -> bool {
        matches!(self.state, State::Ready | State::Spinning)
    }

    pub fn shares_frame(&self, other: &Self) -> bool {
        (self.base, self.local) == (other.base, other.local)
    }

    /// The same lanes, ready at the next instruction.
    pub fn at_next_instruction(self) -> Self {
        Self {
            pc: self.pc + 1,
            state: State::Ready,
            ..self
        }
    }

    /// Where a register of this path's frame is.
    #[inline(always)]
    pub fn slot(&self, register: Reg) -> usize {
        self.base as usize + register.index()
    }
}

#[derive(Default)]
pub(super) struct Warp {
    pub index: u32,
    /// The lanes that exist and have not exited.
    pub live: u32,
    /// All paths but the one that is running.
    pub paths: Vec<Path>,
    pub registers: Vec<Lanes>,
    /// Element `i` holds bytes `8 i` to `8 i + 7` of each lane.
    pub local: Vec<Lanes>,
    pub polls: PollHistory,
    /// Present under `check`.
    pub taint: Option<WarpTaint>,
    /// Filled only under `check`, and only while lanes live.
    pub load_taints: RegisterTaintMap,
    /// For the sources of `load_taints`. An entry lasts until its bit is reused.
    pub stale_loads: Vec<StaleLoad>,
    /// With a seed, the warp runs in only one of `2 ^ throttle` rounds.
    pub throttle: u8,
    /// Lanes that have already yielded at their current atomic operation.
    pub yielded_lanes: u32,
}

impl Warp {
    pub fn can_run(&self) -> bool {
        self.paths.iter().any(Path::can_run)
    }

    /// Makes room for a frame's registers and local memory.
    #[inline]
    pub fn reserve(&mut self, registers: u32, local_bytes: u32) {
        for (rows, required) in [
            (&mut self.registers, registers),
            (&mut self.local, local_bytes.div_ceil(8)),
        ] {
            if rows.len() < required as usize {
                rows.resize(required as usize, Lanes::splat(POISON));
            }
        }
    }

    /// Adds a path. Lanes that can run join any others at the same pc and frame.
    #[inline]
    pub fn add_path(&mut self, path: Path) {
        if path.lanes == 0 {
            return;
        }
        let joins = |other: &&mut Path| {
            other.pc == path.pc && other.shares_frame(&path) && other.can_run() && path.can_run()
        };
        match self.paths.iter_mut().find(joins) {
            Some(other) => {
                other.lanes |= path.lanes;
                other.top = other.top.max(path.top);
                if path.state == State::Ready {
                    other.state = State::Ready;
                }
            }
            None => self.paths.push(path),
        }
    }

    pub fn ready_paths(&self) -> impl Iterator<Item = (usize, &Path)> {
        self.paths
            .iter()
            .enumerate()
            .filter(|(_, path)| path.state == State::Ready)
    }

    /// The ready path to run for reconvergence: the one with the deepest frame, then the lowest pc.
    #[inline]
    pub fn find_min_pc_path(&self) -> Option<usize> {
        self.ready_paths()
            .min_by_key(|(_, path)| (Reverse(path.base), path.pc))
            .map(|(index, _)| index)
    }

    /// Lets spinning paths poll again, and returns whether there were any.
    #[inline]
    pub fn wake_spinning_paths(&mut self) -> bool {
        let spinning = self
            .paths
            .iter_mut()
            .filter(|path| path.state == State::Spinning);
        spinning.map(|path| path.state = State::Ready).count() > 0
    }

    #[inline(always)]
    pub fn read<'a>(&'a self, program: &'a Program, path: &Path, register: Reg) -> &'a Lanes {
        if register.is_constant() {
            &program.constants[register.index()]
        } else {
            &self.registers[path.slot(register)]
        }
    }

    /// Writes a defined value to the lanes of `path`.
    #[inline(always)]
    pub fn write(&mut self, path: &Path, register: Reg, value: impl Fn(usize) -> u64) {
        self.registers[path.slot(register)].blend(path.lanes, value);
        if let Some(taint) = &mut self.taint {
            taint.clear(path.slot(register), path.lanes);
        }
    }

    pub fn hash_state(&self, hasher: &mut impl Hasher) {
        (
            &self.paths,
            self.yielded_lanes,
            &self.registers,
            &self.local,
        )
            .hash(hasher);
    }
}
