//! The performance goals, and whether a run meets them.

use std::ops::RangeInclusive;

use crate::cases::{Size, Variant};
use crate::format::format_ratio;
use crate::results::{Results, Row};

pub const MAX_COST_RATIO: f64 = 1.10;

/// A goal that every row must meet.
struct Goal {
    title: &'static str,
    /// `None` if the row lacks a measurement that the goal needs.
    get_ratio: fn(&Row) -> Option<f64>,
    accepted: RangeInclusive<f64>,
}

const GOALS: [Goal; 5] = [
    Goal {
        title: "Cost within 10% of CUDA's",
        get_ratio: |row| row.get_ratio_to_cuda(Variant::Ours),
        accepted: 0.0..=MAX_COST_RATIO,
    },
    Goal {
        title: "At most 1.3x CUDA's instructions",
        get_ratio: |row| row.get_count_ratio(|counts| counts.lane_instructions),
        accepted: 0.0..=1.3,
    },
    Goal {
        title: "No lower occupancy than CUDA",
        get_ratio: |row| {
            let ratio = row.get_occupancy(Variant::Ours)? / row.get_occupancy(Variant::Cuda)?;
            // A small grid fills no multiprocessor, whatever its blocks.
            (row.size != Size::Small).then_some(ratio)
        },
        accepted: 1.0..=f64::INFINITY,
    },
    Goal {
        title: "No more barriers than CUDA",
        get_ratio: |row| row.get_count_ratio(|counts| counts.barrier_arrivals),
        accepted: 0.0..=1.0,
    },
    Goal {
        title: "At least 0.97x LLVM's speed",
        get_ratio: |row| row.get_speed_up(Variant::Ours),
        accepted: 0.97..=f64::INFINITY,
    },
];

pub struct GoalResult {
    pub title: &'static str,
    pub row_count: usize,
    pub missed_count: usize,
    /// The row that misses the goal by most, with its ratio.
    pub worst_row: Option<String>,
}

/// A goal for which the run has no measurements is omitted.
pub fn evaluate_goals(results: &Results) -> Vec<GoalResult> {
    let goal_results = GOALS.iter().map(|goal| goal.evaluate(results));
    goal_results.filter(|result| result.row_count > 0).collect()
}

impl Goal {
    /// A row where warpomp has no correct result misses the goal.
    fn evaluate(&self, results: &Results) -> GoalResult {
        let failed_count = results
            .iter_kernel_rows()
            .filter(|row| {
                row.get_cell(Variant::Ours)
                    .is_some_and(|cell| cell.measurement.is_err())
            })
            .count();
        let ratios: Vec<(f64, &Row)> = results
            .iter_kernel_rows()
            .filter_map(|row| Some(((self.get_ratio)(row)?, row)))
            .collect();
        let missed = || {
            ratios
                .iter()
                .filter(|(ratio, _)| !self.accepted.contains(ratio))
        };
        let worst = missed().max_by(|a, b| a.0.ln().abs().total_cmp(&b.0.ln().abs()));
        GoalResult {
            title: self.title,
            row_count: ratios.len() + failed_count,
            missed_count: missed().count() + failed_count,
            worst_row: worst
                .map(|(ratio, row)| format!("{}: {}", row.name(), format_ratio(*ratio))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::region::Counts;
    use Variant::{Cuda, Llvm22, Ours};

    fn create_cuda_counts() -> Counts {
        Counts {
            modelled_cycles: 100,
            lane_instructions: 100,
            registers: 32,
            block_threads: 256,
            ..Counts::default()
        }
    }

    /// The indices of the goals that `ours` misses, where LLVM takes `llvm_cycles`.
    fn find_missed_goals(ours: Option<Counts>, llvm_cycles: u64) -> Vec<usize> {
        let llvm = Counts {
            modelled_cycles: llvm_cycles,
            ..create_cuda_counts()
        };
        let row = Row::with_counts([
            (Ours, ours),
            (Llvm22, Some(llvm)),
            (Cuda, Some(create_cuda_counts())),
        ]);
        let results = Results {
            gpu: None,
            toolchain: String::new(),
            rows: vec![row],
        };
        let goal_results = evaluate_goals(&results);
        (0..GOALS.len())
            .filter(|&index| goal_results[index].missed_count > 0)
            .collect()
    }

    #[test]
    fn each_goal_is_missed_just_past_its_threshold() {
        let at_limits = Counts {
            modelled_cycles: 110,
            lane_instructions: 130,
            ..create_cuda_counts()
        };
        assert_eq!(find_missed_goals(Some(at_limits.clone()), 107), [0; 0]);
        assert_eq!(find_missed_goals(Some(at_limits.clone()), 106), [4]);
        let increments: [fn(&mut Counts); 4] = [
            |counts| counts.modelled_cycles += 1,
            |counts| counts.lane_instructions += 1,
            |counts| counts.registers += 1,
            |counts| counts.barrier_arrivals += 1,
        ];
        for (index, increment) in increments.into_iter().enumerate() {
            let mut counts = at_limits.clone();
            increment(&mut counts);
            assert_eq!(find_missed_goals(Some(counts), 200), [index]);
        }
    }

    #[test]
    fn an_incorrect_warpomp_result_misses_every_goal() {
        assert_eq!(find_missed_goals(None, 200), [0, 1, 2, 3, 4]);
    }
}
