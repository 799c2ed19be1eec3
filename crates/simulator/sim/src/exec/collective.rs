//! Shuffles, votes and warp barriers.
//!
//! Each waits for the live lanes of its mask. They may come from different instructions, as long
//! as the operation and the mask are the same.

use super::ExecResult;
use super::interpreter::{Flow, WarpExecutor};
use super::warp::{Path, State, Warp};
use crate::DiagnosticKind;
use crate::check::Taint;
use crate::code::{Collective, Instr, Op, Reduce, Shuffle, Vote};
use crate::lanes::{Lanes, POISON, filter_lanes, first_lane, iter_lanes, low_bit_mask};
use crate::program::Program;

/// The lanes of a warp that wait at collectives.
struct Waiting {
    lanes: u32,
    /// For each, the live lanes of its mask.
    masks: [u32; 32],
}

fn get_collective<'p>(program: &'p Program, path: &Path) -> Option<(&'p Instr, Collective)> {
    let instr = &program.code[path.pc as usize];
    match instr.op {
        Op::Collective(collective) if path.state == State::AtCollective => {
            Some((instr, collective))
        }
        _ => None,
    }
}

impl Warp {
    fn iter_collectives<'p>(
        &self,
        program: &'p Program,
        lanes: u32,
    ) -> impl Iterator<Item = (Path, &'p Instr, Collective)> {
        self.paths
            .iter()
            .filter(move |path| path.lanes & lanes != 0)
            .filter_map(move |path| {
                get_collective(program, path).map(|(instr, collective)| {
                    (
                        Path {
                            lanes: path.lanes & lanes,
                            ..*path
                        },
                        instr,
                        collective,
                    )
                })
            })
    }

    fn find_waiting_lanes(&self, program: &Program) -> Waiting {
        let mut waiting = Waiting {
            lanes: 0,
            masks: [0; 32],
        };
        for (path, instr, _) in self.iter_collectives(program, self.live) {
            let masks = self.read(program, &path, instr.src[0]);
            waiting.lanes |= path.lanes;
            crate::lanes::for_each_lane(path.lanes, |lane| {
                waiting.masks[lane] = masks.0[lane] as u32 & self.live
            });
        }
        waiting
    }

    /// Whether lanes of one mask all wait, but with different masks or operations.
    pub fn has_mask_mismatch(&self, program: &Program) -> bool {
        let waiting = self.find_waiting_lanes(program);
        iter_lanes(waiting.lanes).any(|lane| waiting.masks[lane] & !waiting.lanes == 0)
    }

    /// Operand `index` of each waiting lane in `group`.
    #[inline(always)]
    fn gather(&self, program: &Program, group: u32, index: usize) -> Lanes {
        let mut values = Lanes::splat(POISON);
        for (path, instr, _) in self.iter_collectives(program, group) {
            let operand = self.read(program, &path, instr.src[index]);
            values.blend(path.lanes, |lane| operand.0[lane]);
        }
        values
    }

    /// What is undefined in each lane's value operand, if anything is.
    fn gather_taint(&self, program: &Program, group: u32) -> Option<[Option<Taint>; 32]> {
        let (taint, mut found) = (self.taint.as_ref()?, None);
        for (path, instr, _) in self
            .iter_collectives(program, group)
            .filter(|(_, instr, _)| !instr.src[1].is_constant())
        {
            let slot = path.slot(instr.src[1]);
            iter_lanes(taint.lanes(slot) & path.lanes)
                .for_each(|lane| found.get_or_insert([None; 32])[lane] = taint.get(slot, lane));
        }
        found
    }
}

/// The lane from which `lane` reads, unless that is outside its segment.
#[inline(always)]
fn get_shuffle_source(mode: Shuffle, lane: usize, b: u64, c: u64) -> Option<usize> {
    let (lane, b, clamp, segment) = (
        lane as i32,
        b as i32 & 31,
        c as i32 & 31,
        c as i32 >> 8 & 31,
    );
    let bound = lane & segment | clamp & !segment;
    let source = match mode {
        Shuffle::Up => lane - b,
        Shuffle::Down => lane + b,
        Shuffle::Butterfly => lane ^ b,
        Shuffle::Index => lane & segment | b & !segment,
    };
    (if mode == Shuffle::Up {
        source >= bound
    } else {
        source <= bound
    })
    .then_some(source as usize % 32)
}

/// The result and the predicate of anything but a shuffle, for `lane`.
fn combine(collective: Collective, group: u32, values: &Lanes, lane: usize) -> (u64, bool) {
    match collective {
        Collective::Vote(vote) => {
            let true_lanes = values.get_true_lanes() & group;
            let result = match vote {
                Vote::All => (true_lanes == group).into(),
                Vote::Any => (true_lanes != 0).into(),
                Vote::Uniform => (true_lanes == 0 || true_lanes == group).into(),
                Vote::Ballot => true_lanes.into(),
            };
            (result, false)
        }
        Collective::Match { all, bits } => {
            let matching_lanes = filter_lanes(group, |other| {
                (values.0[other] ^ values.0[lane]) & low_bit_mask(bits.into()) == 0
            });
            (
                if all && matching_lanes != group {
                    0
                } else {
                    matching_lanes.into()
                },
                matching_lanes == group,
            )
        }
        Collective::Reduce(operation, int) => {
            let total =
                iter_lanes(group)
                    .map(|other| values.0[other])
                    .reduce(|a, b| match operation {
                        Reduce::Add => a.wrapping_add(b),
                        Reduce::Min => int.min(a, b),
                        Reduce::Max => int.max(a, b),
                        Reduce::And => a & b,
                        Reduce::Or => a | b,
                        Reduce::Xor => a ^ b,
                    });
            (total.unwrap_or(0) & int.mask, false)
        }
        Collective::Elect | Collective::Barrier | Collective::Shuffle(_) => {
            (first_lane(group) as u64, lane == first_lane(group))
        }
    }
}

impl WarpExecutor<'_, '_> {
    /// Blocks `lanes` at the collective `instr`, and completes what can be completed.
    #[inline(always)]
    pub fn arrive_at_collective(
        &mut self,
        instr: &Instr,
        collective: Collective,
        lanes: u32,
    ) -> ExecResult<Flow> {
        let uniform = instr.src[0]
            .is_constant()
            .then(|| (self.read(instr.src[0]).0[0] & low_bit_mask(32), lanes));
        let varying = uniform
            .is_none()
            .then(|| self.group_by(instr.src[0], self.warp.live.into(), lanes));
        for (mask, matching_lanes) in uniform.into_iter().chain(varying.into_iter().flatten()) {
            let mask = mask as u32;
            let (offending_lanes, reason) = match (
                matching_lanes & !mask,
                mask & lanes & !matching_lanes,
            ) {
                (0, 0) => continue,
                (0, others) => (
                    matching_lanes,
                    format!(
                        "lane {}, which is in that mask, passes a different mask at the same instruction",
                        first_lane(others)
                    ),
                ),
                (excluded_lanes, _) => (
                    excluded_lanes,
                    "a lane must be in the mask that it passes".into(),
                ),
            };
            return Err(self.diagnose_lanes(
                DiagnosticKind::MaskMismatch,
                offending_lanes,
                format!("passes mask {mask:#010x}"),
                reason,
            ));
        }
        self.warp.add_path(Path {
            lanes,
            state: State::AtCollective,
            ..self.path
        });
        self.suspend_path(lanes);
        match uniform {
            Some((mask, _)) if mask as u32 & self.warp.live == lanes => {
                self.complete_collective(collective, lanes)
            }
            _ => self.complete_ready_collectives(),
        }
        Ok(Flow::Suspended)
    }

    /// Completes each collective whose lanes have all arrived.
    pub fn complete_ready_collectives(&mut self) {
        let program = self.grid.program;
        if !self
            .warp
            .paths
            .iter()
            .any(|path| path.state == State::AtCollective)
        {
            return;
        }
        let waiting = self.warp.find_waiting_lanes(program);
        let mut pending = waiting.lanes;
        while pending != 0 {
            let group = waiting.masks[first_lane(pending)];
            let matching_lanes = filter_lanes(pending, |lane| waiting.masks[lane] == group);
            pending &= !matching_lanes;
            let mut operations = self
                .warp
                .iter_collectives(program, group)
                .map(|(_, _, collective)| collective);
            if matching_lanes == group
                && let Some(collective) = operations.next()
                && operations.all(|other| other == collective)
            {
                drop(operations);
                self.complete_collective(collective, group);
            }
        }
    }

    #[inline(always)]
    fn complete_collective(&mut self, collective: Collective, group: u32) {
        let program = self.grid.program;
        let (values, taints) = (
            self.warp.gather(program, group, 1),
            self.warp.gather_taint(program, group),
        );
        let (mut results, mut predicates, mut sources) = (Lanes::splat(0), 0u32, [0; 32]);
        match collective {
            Collective::Barrier => {
                if let Some(races) = &mut self.block.races {
                    races.synchronise_lanes(self.warp.index, group);
                }
            }
            Collective::Shuffle(mode) => {
                let (b, c) = (
                    self.warp.gather(program, group, 2),
                    self.warp.gather(program, group, 3),
                );
                for (lane, from) in sources.iter_mut().enumerate() {
                    let source = get_shuffle_source(mode, lane, b.0[lane], c.0[lane]);
                    *from = source.unwrap_or(lane);
                    results.0[lane] = values.0[*from];
                    predicates |= u32::from(source.is_some()) << lane;
                }
            }
            Collective::Vote(_) | Collective::Reduce(..) => {
                results = Lanes::splat(combine(collective, group, &values, 0).0)
            }
            Collective::Match { .. } | Collective::Elect => {
                for lane in iter_lanes(group) {
                    let (result, predicate) = combine(collective, group, &values, lane);
                    results.0[lane] = result;
                    predicates |= u32::from(predicate) << lane;
                }
            }
        }
        let undefined = |lane: usize, origin: u32| match collective {
            Collective::Shuffle(_) if group >> sources[lane] & 1 == 0 => Some(Taint {
                bits: low_bit_mask(32),
                origin,
                source: None,
            }),
            Collective::Shuffle(_) => taints.as_ref()?[sources[lane]],
            _ => taints
                .as_ref()?
                .iter()
                .flatten()
                .next()
                .map(|taint| taint.spread()),
        };
        while let Some(index) = self
            .warp
            .paths
            .iter()
            .position(|path| path.state == State::AtCollective && path.lanes & group != 0)
        {
            let whole = self.warp.paths.remove(index);
            let (path, instr) = (
                Path {
                    lanes: whole.lanes & group,
                    ..whole
                },
                &program.code[whole.pc as usize],
            );
            if instr.dst[0].is_variable() {
                self.warp.write(&path, instr.dst[0], |lane| results.0[lane]);
            }
            if instr.dst[1].is_variable() {
                self.warp
                    .write(&path, instr.dst[1], |lane| (predicates >> lane & 1).into());
            }
            if let Some(taint) = &mut self.warp.taint {
                iter_lanes(path.lanes).for_each(|lane| {
                    taint.set(path.slot(instr.dst[0]), lane, undefined(lane, path.pc))
                });
            }
            self.warp.add_path(Path {
                lanes: whole.lanes & !group,
                ..whole
            });
            self.warp.add_path(path.at_next_instruction());
        }
        let id = self.get_warp_id();
        if let Some(observer) = &mut self.worker.observer {
            observer.on_collective_completed(id, group);
        }
    }
}
