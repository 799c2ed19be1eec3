//! The `bar` and `barrier` instructions: validates their operands and blocks the executing lanes.

use super::ExecResult;
use super::interpreter::WarpExecutor;
use super::warp::{Path, State};
use crate::DiagnosticKind;
use crate::code::{Barrier, Instr};
use crate::lanes::{filter_lanes, first_lane};

impl WarpExecutor<'_, '_> {
    /// Blocks `lanes` at the barrier `instr`.
    pub fn arrive_at_barrier(
        &mut self,
        instr: &Instr,
        barrier: Barrier,
        mut lanes: u32,
    ) -> ExecResult {
        self.warp.add_path(Path {
            lanes: self.path.lanes & !lanes,
            ..self.path.at_next_instruction()
        });
        while lanes != 0 {
            let operands =
                |lane: usize| [0, 1].map(|index| self.read(instr.src[index]).0[lane] as u32);
            let [id, threads] = operands(first_lane(lanes));
            let uniform = instr.src[..2].iter().all(|operand| operand.is_constant());
            let matching_lanes = if uniform {
                lanes
            } else {
                filter_lanes(lanes, |lane| operands(lane) == [id, threads])
            };
            if id >= 16 {
                return Err(self.diagnose_lanes(
                    DiagnosticKind::IllegalInstruction,
                    matching_lanes,
                    format!("uses barrier {id}"),
                    "barriers are numbered 0 to 15",
                ));
            }
            if barrier.has_count && (!threads.is_multiple_of(32) || !(32..=1024).contains(&threads))
            {
                let reason = "a barrier's thread count must be a multiple of 32, from 32 to 1,024";
                return Err(self.diagnose_lanes(
                    DiagnosticKind::IllegalInstruction,
                    matching_lanes,
                    format!("passes the thread count {threads}"),
                    reason,
                ));
            }
            self.warp.add_path(Path {
                lanes: matching_lanes,
                state: State::AtBarrier {
                    id: id as u8,
                    threads: threads as u16,
                },
                ..self.path
            });
            lanes &= !matching_lanes;
        }
        Ok(())
    }
}
