//! Gives a loop the schedule of the marker before it.
//!
//! flang passes no schedule to the runtime, so `warpomp fc` puts a call of `__warpomp_schedule` just
//! before the construct. Once the outlined constructs are inlined, the first loop after that call is
//! the construct's.

use crate::analysis::cfg::find_reachable_blocks;
use crate::analysis::entry_points::Entry;
use crate::diagnostic::report_unrecognized;
use crate::rewrite::redirect_call;
use anyhow::Result;
use warpomp_llvm::{Block, Call, Module};

fn find_next_loop(marker: Call<'_>) -> Option<Call<'_>> {
    let later_blocks = find_reachable_blocks(marker.block(), |_, _| false)
        .into_iter()
        .skip(1);
    let instructions = marker
        .following()
        .chain(later_blocks.flat_map(Block::instructions));
    instructions
        .filter_map(|instruction| instruction.as_call())
        .find(|&call| {
            matches!(
                Entry::of(call),
                Some(Entry::ForLoop | Entry::DistributeLoop | Entry::DistributeForLoop)
            )
        })
}

pub fn apply_schedule_markers(module: &Module) -> Result<()> {
    let mut loops = Vec::new();
    for marker in Entry::ScheduleMarker.find_calls(module) {
        let call = find_next_loop(marker)
            .ok_or_else(|| report_unrecognized(*marker, "a `schedule` clause"))?;
        loops.push((marker, call));
    }
    for (marker, call) in loops {
        // The body, its argument and the trip count.
        let arguments: Vec<_> = call
            .arguments()
            .skip(1)
            .take(3)
            .chain(marker.arguments())
            .collect();
        redirect_call(
            call,
            &format!("__warpomp_scheduled_loop_{}", arguments[2].ty().size()),
            &arguments,
        );
        marker.erase();
    }
    Ok(())
}
