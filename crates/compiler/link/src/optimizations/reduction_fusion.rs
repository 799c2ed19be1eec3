//! Fuses the reduction within each team into the one across teams, so that all items of a combined
//! construct share one pass through the team. [`CombinedReduction`] says why that is legal.

use crate::analysis::entry_points::Entry;
use crate::analysis::kernel::Kernel;
use crate::analysis::pointers::get_base;
use crate::analysis::reduction_items::{CombinedReduction, has_no_effect, is_team_barrier};
use crate::rewrite::redirect_call;
use warpomp_abi::layout::ConfigurationField::{ReductionBufferLength, ReductionDataSize};
use warpomp_abi::reduction::MAX_WARP_RECORD_BYTES;
use warpomp_llvm::{Instruction, Module, Opcode, Value};

pub fn fuse_reductions(module: &Module) {
    let kernels = Kernel::find_all(module).into_iter();
    for combined in kernels.filter_map(CombinedReduction::find) {
        let (kernel, teams) = (combined.kernel, combined.teams);
        let record_bytes = kernel.get_field(ReductionDataSize);
        let (Some(shuffle), Some(callbacks)) = (teams.get_shuffle(), teams.get_record_transfers())
        else {
            continue;
        };
        if record_bytes > (2 * MAX_WARP_RECORD_BYTES).into() {
            continue;
        }
        remove_parallel_reductions(&combined);
        let mut arguments = vec![
            module.const_int(32, kernel.get_field(ReductionBufferLength)),
            module.const_int(64, record_bytes),
            teams.get_list(),
            shuffle.into(),
        ];
        arguments.extend(callbacks.map(Value::from));
        redirect_call(teams.call, "__warpomp_reduce_across_threads", &arguments);
    }
}

/// Makes every thread combine its private copies into its own instance of the team's.
pub fn remove_parallel_reductions(combined: &CombinedReduction) {
    for parallel in &combined.parallels {
        let call = parallel.call;
        call.replace_with(call.ty().const_int(1));
    }
    // flang ends the loop with a barrier. The reduction that follows has one of its own, but that
    // completes no detached task.
    let (teams, list) = (combined.teams.call, combined.teams.get_list());
    let prepares_reduction = |instruction: Instruction| match instruction.as_call() {
        Some(call) if Entry::ReductionBuffer.is_called_by(call) => true,
        _ if instruction.opcode() == Opcode::STORE => get_base(instruction.operand(1)) == list,
        _ => has_no_effect(instruction),
    };
    let previous = teams.preceding().find(|&other| !prepares_reduction(other));
    if let Some(barrier) = previous.filter(|&previous| is_team_barrier(previous))
        && Entry::TaskDetach.find_calls(teams.module()).is_empty()
    {
        barrier.erase();
    }
}
