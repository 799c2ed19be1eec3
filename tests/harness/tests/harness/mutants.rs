//! Mutation tests: show that the `abi` cases and the simulator detect a broken runtime.
//!
//! Each mutant changes some lines of the runtime's IR, and names a case and how it must then fail.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use warpomp_testkit::{create_command, create_temp_dir, run_command};
use warpomp_toolchain::{DEFAULT_LLVM, Llvm};

use crate::failure::Failure;

#[derive(Clone, Copy)]
pub struct Mutant {
    pub name: &'static str,
    /// Part of the names of the functions to change.
    functions: &'static str,
    change: Change,
    pub case: &'static str,
    /// How `case` must fail for the mutant to count as killed.
    pub expected: Failure,
}

#[derive(Clone, Copy)]
enum Change {
    /// Removes the lines that hold this.
    Drop(&'static str),
    Replace(&'static str, &'static str),
    /// Counts the warps of a team with `size / 32` instead of `(size + 31) / 32`.
    RoundWarpsDown,
}

const DATA_RACE: Failure = Failure::Diagnostic("data race");
const DIVERGENT_BARRIER: Failure = Failure::Diagnostic("divergent barrier");
const BLOCK_BARRIER: &str = "barrier.cta.sync.all(";
const ALIGNED_BARRIER: &str = "barrier.cta.sync.aligned.all(";

pub const MUTANTS: &[Mutant] = &[
    Mutant {
        name: "no_barrier_for_a_whole_block",
        functions: "__kmpc_barrier(",
        change: Change::Drop(BLOCK_BARRIER),
        case: "barriers_synchronize_any_team_size",
        expected: DATA_RACE,
    },
    Mutant {
        name: "no_barrier_for_part_of_a_warp",
        functions: "__kmpc_barrier(",
        change: Change::Drop("bar.warp.sync("),
        case: "barriers_synchronize_any_team_size",
        expected: DATA_RACE,
    },
    Mutant {
        name: "no_barrier_around_a_region",
        functions: "__kmpc_parallel_60(",
        change: Change::Drop(ALIGNED_BARRIER),
        case: "threads_report_their_level_and_number",
        expected: DATA_RACE,
    },
    Mutant {
        name: "no_barrier_between_a_reductions_warps",
        functions: "__kmpc_shuffle_int32(",
        change: Change::Drop(BLOCK_BARRIER),
        case: "reductions_sum_any_team",
        expected: DATA_RACE,
    },
    Mutant {
        name: "no_warp_barrier_before_a_pop",
        functions: "__kmpc_data_sharing_pop_stack(",
        change: Change::Drop("bar.warp.sync("),
        case: "a_warp_shares_a_coalesced_frame",
        expected: Failure::Diagnostic("use after free"),
    },
    Mutant {
        name: "no_fence_after_a_teams_record",
        functions: "__kmpc_nvptx_teams_reduce",
        change: Change::Replace(".acq_rel.", ".acquire."),
        case: "reductions_sum_any_team",
        expected: DATA_RACE,
    },
    Mutant {
        name: "too_narrow_a_fence_after_a_teams_record",
        functions: "__kmpc_nvptx_teams_reduce",
        change: Change::Replace(".acq_rel.gpu.", ".acq_rel.cta."),
        case: "reductions_sum_any_team",
        expected: DATA_RACE,
    },
    Mutant {
        name: "no_fence_before_unlocking",
        functions: "omp_unset_lock(",
        change: Change::Replace(".release.", ".relaxed."),
        case: "locks_exclude_lanes",
        expected: DATA_RACE,
    },
    Mutant {
        name: "no_fence_before_returning_a_chunk",
        functions: "",
        change: Change::Replace("st.release.gpu.u32", "st.relaxed.gpu.u32"),
        case: "chunks_are_reused_across_teams",
        expected: DATA_RACE,
    },
    Mutant {
        name: "workers_wait_at_an_aligned_barrier",
        functions: "",
        change: Change::Replace(BLOCK_BARRIER, ALIGNED_BARRIER),
        case: "generic_kernels_dispatch_regions_to_workers",
        expected: DIVERGENT_BARRIER,
    },
    Mutant {
        name: "a_barrier_omits_a_partial_warp",
        functions: "__kmpc_barrier(",
        change: Change::RoundWarpsDown,
        case: "barriers_synchronize_any_team_size",
        expected: DIVERGENT_BARRIER,
    },
    Mutant {
        name: "a_reduction_omits_a_partial_warp",
        functions: "__kmpc_nvptx_parallel_reduce",
        change: Change::RoundWarpsDown,
        case: "reductions_sum_any_team",
        expected: Failure::WrongResult,
    },
];

impl Change {
    fn apply(self, line: &str) -> String {
        match self {
            Self::Drop(text) if line.contains(text) => String::new(),
            Self::Replace(from, to) => line.replace(from, to),
            Self::RoundWarpsDown if line.contains("= add ") && line.ends_with(", 31") => {
                line.replace(", 31", ", 0")
            }
            _ => line.to_owned(),
        }
    }
}

impl Mutant {
    /// The runtime's bitcode with this mutation.
    pub fn build_runtime(&self) -> Result<Vec<u8>> {
        let (llvm, dir) = (Llvm::find(DEFAULT_LLVM)?, create_temp_dir()?);
        let (bitcode, text) = (dir.path().join("runtime.bc"), dir.path().join("runtime.ll"));
        let convert = |tool, from: &Path, to: &Path| {
            run_command(
                create_command(llvm.find_tool(tool)?)
                    .arg(from)
                    .arg("-o")
                    .arg(to),
            )?
            .require_success()
        };
        fs::write(&bitcode, warpomp_runtime::BITCODE)?;
        convert("llvm-dis", &bitcode, &text)?;
        let original = fs::read_to_string(&text)?;
        let mutated = self.mutate(&original);
        ensure!(
            mutated != original,
            "the runtime no longer has the code that this mutant changes"
        );
        fs::write(&text, mutated)?;
        convert("llvm-as", &text, &bitcode)?;
        Ok(fs::read(bitcode)?)
    }

    fn mutate(&self, ir: &str) -> String {
        let mut is_selected = false;
        let lines = ir.lines().map(|line| {
            if line.starts_with("define ") {
                is_selected = line.contains(self.functions);
            }
            let is_instruction = line.starts_with("  ");
            (if is_selected && is_instruction {
                self.change.apply(line)
            } else {
                line.into()
            }) + "\n"
        });
        lines.collect()
    }
}
