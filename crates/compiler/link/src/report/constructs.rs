//! The parallel regions, loops and reductions that a kernel can reach.

use super::remark::{Remark, SourceLocation};
use crate::analysis::entry_points::Entry;
use crate::analysis::fork::Fork;
use crate::analysis::origin::is_from_flang;
use crate::analysis::static_loop::{SCHEDULE_OPERAND, StaticLoop};
use crate::collections::Set;
use warpomp_abi::schedule::Schedule;
use warpomp_llvm::{Call, Function, Instruction};

/// The passes that replace a reduction's call of the runtime, and how each combines the values.
const REDUCTION_PASSES: [(&str, &str); 4] = [
    (
        "reduction-joins",
        "completed at the parallel region's join barrier",
    ),
    (
        "reduction-arrays",
        "with an array's elements divided among threads",
    ),
    ("reduction-fusion", "fused into one pass over all threads"),
    (
        "reduction-records",
        "with all items exchanged at one barrier",
    ),
];

/// A call of a reduction entry point.
#[derive(PartialEq)]
pub struct ReductionSite {
    /// The caller's symbol, which tells sites apart where they have no location.
    function_name: String,
    location: Option<SourceLocation>,
    is_across_teams: bool,
}

impl ReductionSite {
    /// `rewrite` is from [`describe_reduction_pass`].
    pub fn to_remark(&self, rewrite: Option<&str>) -> Remark {
        let scope = if self.is_across_teams {
            "across teams"
        } else {
            "within each team"
        };
        Remark {
            location: self.location.clone(),
            text: format!(
                "reduction {scope}, {}",
                rewrite.unwrap_or("by warp shuffles")
            ),
        }
    }
}

pub fn describe_reduction_pass(pass_name: &str) -> Option<&'static str> {
    let row = REDUCTION_PASSES.iter().find(|(name, _)| *name == pass_name);
    row.map(|(_, description)| *description)
}

pub fn find_reductions(functions: &Set<Function>) -> Vec<ReductionSite> {
    let calls = functions.iter().flat_map(|function| function.calls());
    let sites = calls.filter_map(|call| {
        let entry = Entry::of(call)
            .filter(|entry| matches!(entry, Entry::ParallelReduce | Entry::TeamsReduce))?;
        Some(ReductionSite {
            function_name: call.function().name(),
            location: call.get_source_location(),
            is_across_teams: entry == Entry::TeamsReduce,
        })
    });
    sites.collect()
}

/// A remark for each parallel region and worksharing loop in `functions`.
pub fn describe_constructs(functions: &Set<Function>) -> Vec<Remark> {
    let calls = functions.iter().flat_map(|function| function.calls());
    let remarks = calls.filter_map(|call| {
        let text = describe_construct(call)?;
        // flang gives a fork the location of its construct's end.
        let location = match Entry::Fork.is_called_by(call) && is_from_flang(call.function()) {
            true => find_first_location(Fork { call }.region()),
            false => call.get_source_location(),
        };
        Some(Remark { location, text })
    });
    remarks.collect()
}

pub fn find_first_location(function: Function) -> Option<SourceLocation> {
    function
        .instructions()
        .find_map(Instruction::get_source_location)
}

fn describe_construct(call: Call) -> Option<String> {
    Some(match Entry::of(call)? {
        Entry::Fork => match (Fork { call }).get_thread_count() {
            Some(count @ 1..) => format!("parallel region of {count} threads"),
            _ => "parallel region".into(),
        },
        Entry::DistributeStaticInit if (StaticLoop { init: call }).has_default_team_chunk() => {
            "loop over teams, in chunks of the team's size".into()
        }
        Entry::DistributeStaticInit => format!("loop over teams, {}", describe_schedule(call)?),
        Entry::ForStaticInit | Entry::DispatchInit => {
            format!("loop over threads, {}", describe_schedule(call)?)
        }
        Entry::DistributeLoop => "loop over teams".into(),
        Entry::ForLoop => "loop over threads".into(),
        Entry::DistributeForLoop => "loop over teams and threads".into(),
        Entry::ScheduledLoop => "loop with an explicit schedule".into(),
        Entry::Taskloop => "task loop".into(),
        _ => return None,
    })
}

/// `init` starts a static or a dynamic loop. In both, its last operand is the chunk size.
fn describe_schedule(init: Call) -> Option<String> {
    let (schedule, is_ordered) =
        Schedule::decode(init.operand(SCHEDULE_OPERAND).as_integer()? as u32)?;
    let chunk_size = init.arguments().last()?.as_integer();
    let chunk_size = chunk_size.map_or("variable".into(), |size| size.to_string());
    let clause = match schedule {
        Schedule::Static | Schedule::StaticBalancedChunked => "static".into(),
        Schedule::StaticChunked => format!("static, {chunk_size}"),
        Schedule::Dynamic => format!("dynamic, {chunk_size}"),
        Schedule::Guided => format!("guided, {chunk_size}"),
        Schedule::Runtime => "runtime".into(),
        Schedule::Auto => "auto".into(),
        Schedule::GridStride | Schedule::WholeLoop => return Some("as a grid-stride loop".into()),
    };
    Some(format!(
        "schedule({clause}){}",
        if is_ordered { " ordered" } else { "" }
    ))
}
