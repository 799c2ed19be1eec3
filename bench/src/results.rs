//! The measurements of a run, and the ratios that the goals are stated in.

use serde::Serialize;
use warpomp_cubin::{Occupancy, h100};

use crate::cases::{Case, Group, Size, Variant};
use crate::image::Resources;
use crate::measure::{Failure, Measurement};
use crate::region::{Counts, Region};

#[derive(Serialize)]
pub struct Results {
    /// The GPU that was timed. Without one, every cost is in modelled cycles.
    pub gpu: Option<String>,
    pub toolchain: String,
    pub rows: Vec<Row>,
}

/// One case at one size.
#[derive(Serialize)]
pub struct Row {
    pub case: Case,
    pub size: Size,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Serialize)]
pub struct Cell {
    pub variant: Variant,
    pub resources: Option<Resources>,
    pub measurement: Measurement,
}

impl Results {
    /// The unit and the source of the costs, for the caption of every table and chart.
    pub fn label(&self) -> String {
        match &self.gpu {
            Some(gpu) => format!("Median wall-clock microseconds of the region on {gpu}"),
            None => "Modelled H100 cycles from the simulator, not time on hardware".into(),
        }
    }

    pub fn iter_group(&self, group: Group) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(move |row| row.case.group == group)
    }

    /// The rows that have goals.
    pub fn iter_kernel_rows(&self) -> impl Iterator<Item = &Row> {
        self.rows
            .iter()
            .filter(|row| row.case.group != Group::Construct)
    }

    pub fn iter_failures(&self) -> impl Iterator<Item = (&Row, Variant, &Failure)> {
        self.rows.iter().flat_map(|row| {
            let cells = row.cells.iter();
            cells
                .filter_map(move |cell| Some((row, cell.variant, cell.measurement.as_ref().err()?)))
        })
    }
}

impl Row {
    pub fn name(&self) -> String {
        format!("{} {}", self.case, self.size.name())
    }

    pub fn get_cell(&self, variant: Variant) -> Option<&Cell> {
        self.cells.iter().find(|cell| cell.variant == variant)
    }

    /// `None` unless the variant's result was correct.
    pub fn get_cost(&self, variant: Variant) -> Option<f64> {
        Some(
            self.get_cell(variant)?
                .measurement
                .as_ref()
                .ok()?
                .get_cost(),
        )
    }

    /// `None` on a GPU too.
    pub fn get_counts(&self, variant: Variant) -> Option<&Counts> {
        match &self.get_cell(variant)?.measurement {
            Ok(Region::Simulated(counts)) => Some(counts),
            _ => None,
        }
    }

    /// The fraction of the warp slots that the variant's launch can fill. A CUDA version's shared
    /// memory is not known, so its value is an upper bound.
    pub fn get_occupancy(&self, variant: Variant) -> Option<f64> {
        let counts = self.get_counts(variant)?;
        let resources = self.get_cell(variant)?.resources.as_ref();
        let shared_bytes = resources.map_or(0, |kernel| kernel.shared_bytes as u32);
        let own_shared_bytes = shared_bytes.saturating_sub(h100::RESERVED_SHARED_BYTES);
        Some(
            Occupancy::on_h100(counts.registers, own_shared_bytes, counts.block_threads).fraction(),
        )
    }

    /// The cheaper of LLVM's runtimes, of those that gave the correct result.
    pub fn select_baseline(&self) -> Option<Variant> {
        let costs = Variant::BASELINES
            .into_iter()
            .filter_map(|variant| Some((variant, self.get_cost(variant)?)));
        costs
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(variant, _)| variant)
    }

    /// How many times cheaper `variant` is than the baseline.
    pub fn get_speed_up(&self, variant: Variant) -> Option<f64> {
        Some(self.get_cost(self.select_baseline()?)? / self.get_cost(variant)?)
    }

    /// The cost of `variant` as a multiple of CUDA's.
    pub fn get_ratio_to_cuda(&self, variant: Variant) -> Option<f64> {
        Some(self.get_cost(variant)? / self.get_cost(Variant::Cuda)?)
    }

    /// A count of ours as a multiple of CUDA's. It is 1 if both are zero.
    pub fn get_count_ratio(&self, get_count: fn(&Counts) -> u64) -> Option<f64> {
        let ours = get_count(self.get_counts(Variant::Ours)?);
        let cuda = get_count(self.get_counts(Variant::Cuda)?);
        Some(if ours == cuda {
            1.0
        } else {
            ours as f64 / cuda as f64
        })
    }
}

/// `None` if there are no ratios.
pub fn compute_geometric_mean(ratios: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logarithms: Vec<f64> = ratios.into_iter().map(f64::ln).collect();
    (!logarithms.is_empty())
        .then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

#[cfg(test)]
impl Row {
    /// A variant without counts gave an incorrect result.
    pub fn with_counts(cells: impl IntoIterator<Item = (Variant, Option<Counts>)>) -> Self {
        let create_cell = |(variant, counts): (Variant, Option<Counts>)| Cell {
            variant,
            resources: None,
            measurement: counts
                .map(Region::Simulated)
                .ok_or(Failure::WrongAnswer(String::new())),
        };
        Self {
            case: Case {
                name: "example".into(),
                group: Group::Common,
                language: crate::cases::Language::C,
            },
            size: Size::Large,
            cells: cells.into_iter().map(create_cell).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Variant::{Llvm19, Llvm22, Ours};

    #[test]
    fn the_baseline_is_the_fastest_correct_llvm_runtime() {
        let speed_up = |llvm_22, llvm_19| {
            let create_counts = |modelled_cycles| Counts {
                modelled_cycles,
                ..Counts::default()
            };
            let cycles = [(Ours, Some(10)), (Llvm22, llvm_22), (Llvm19, llvm_19)];
            Row::with_counts(cycles.map(|(variant, cycles)| (variant, cycles.map(create_counts))))
                .get_speed_up(Ours)
        };
        assert_eq!(speed_up(Some(50), Some(30)), Some(3.0));
        assert_eq!(speed_up(Some(20), Some(30)), Some(2.0));
        assert_eq!(speed_up(Some(50), None), Some(5.0));
        assert_eq!(speed_up(None, None), None);
    }

    #[test]
    fn reciprocal_ratios_cancel_in_the_geometric_mean() {
        assert!((compute_geometric_mean([4.0, 0.25, 8.0]).unwrap() - 2.0).abs() < 1e-12);
        assert_eq!(compute_geometric_mean([]), None);
    }
}
