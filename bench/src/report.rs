//! The results as sections of Markdown.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;
use warpomp_table::Table;

use crate::cases::{Group, Language, Size, Variant};
use crate::format::{format_or_dash, format_ratio, format_significant};
use crate::goals;
use crate::region::Counts;
use crate::results::{Results, Row, compute_geometric_mean};

/// A part of the report. The docs page has a pair of markers for each.
pub struct Section {
    pub name: &'static str,
    pub text: String,
}

/// The sections that the run has results for.
pub fn render_sections(results: &Results) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut add = |name, text| sections.push(Section { name, text });
    if results.iter_kernel_rows().next().is_some() {
        add("kernels", render_kernels(results));
        let has_counts =
            |size| results.gpu.is_none() && results.iter_kernel_rows().any(|row| row.size == size);
        if has_counts(Size::Medium) {
            add("counts", render_counts(results));
        }
        if has_counts(Size::Small) {
            add("driver-calls", render_driver_calls(results));
        }
        add("goals", render_goals(results));
    }
    if results.iter_group(Group::Construct).next().is_some() {
        add("constructs", render_constructs(results));
    }
    sections
}

/// Replaces the text between `<!-- NAME -->` and `<!-- /NAME -->` in `page`.
pub fn update_page(page: &Path, sections: &[Section]) -> Result<()> {
    let mut text = fs::read_to_string(page)?;
    for Section {
        name,
        text: section,
    } in sections
    {
        let (open, close) = (format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
        let (start, end) = text
            .find(&open)
            .zip(text.find(&close))
            .with_context(|| format!("{} lacks the markers {open} and {close}", page.display()))?;
        text.replace_range(start + open.len()..end, &format!("\n\n{section}\n"));
    }
    Ok(fs::write(page, text)?)
}

fn format_cost(row: &Row, variant: Variant) -> String {
    format_or_dash(
        row.get_cell(variant)
            .and_then(|cell| match &cell.measurement {
                Ok(_) => row.get_cost(variant).map(format_significant),
                Err(failure) => Some(failure.label().into()),
            }),
    )
}

fn render_goals(results: &Results) -> String {
    let goal_rows = goals::evaluate_goals(results).into_iter().map(|result| {
        let outcome = if result.missed_count == 0 {
            "met"
        } else {
            "**missed**"
        };
        vec![
            result.title.into(),
            outcome.into(),
            format!(
                "{} of {}",
                result.row_count - result.missed_count,
                result.row_count
            ),
            format_or_dash(result.worst_row),
        ]
    });
    let means = Group::WITH_GOALS.map(|group| {
        let format_mean = |variant| {
            let rows = results
                .iter_group(group)
                .filter(|row| row.case.language != Language::Fortran && row.size != Size::Large);
            let mean =
                compute_geometric_mean(rows.filter_map(|row| row.get_ratio_to_cuda(variant)));
            format_or_dash(mean.map(format_ratio))
        };
        let mut line = vec![group.name().to_string()];
        line.extend(
            Variant::OURS
                .into_iter()
                .chain(Variant::BASELINES)
                .map(format_mean),
        );
        line
    });
    let mut header = vec!["Group"];
    header.extend(
        Variant::OURS
            .into_iter()
            .chain(Variant::BASELINES)
            .map(Variant::title),
    );
    format!(
        "{}. Built by {}.\n\n{}\nCost as a multiple of CUDA's: the geometric mean over the small and medium rows in C and C++, which every link mode runs.\n\n{}",
        results.label(),
        results.toolchain,
        Table::new(
            &["Goal", "Status", "Rows that meet it", "Worst row"],
            4,
            goal_rows
        )
        .to_markdown(),
        Table::new(&header, 1, means).to_markdown()
    )
}

fn render_kernels(results: &Results) -> String {
    let variants = Variant::value_variants();
    let mut header = vec!["Kernel", "Size"];
    header.extend(variants.iter().map(|variant| variant.title()));
    header.extend(["Speed-up", "Cost / CUDA"]);
    let lines = results.iter_kernel_rows().map(|row| {
        let mut line = vec![row.case.to_string(), row.size.name().into()];
        line.extend(variants.iter().map(|&variant| format_cost(row, variant)));
        line.extend(
            [
                row.get_speed_up(Variant::Ours),
                row.get_ratio_to_cuda(Variant::Ours),
            ]
            .map(|x| format_or_dash(x.map(format_ratio))),
        );
        line
    });
    format!(
        "{}.\n\n{}",
        results.label(),
        Table::new(&header, 2, lines).to_markdown()
    )
}

/// Formats a value of warpomp, of the baseline and of CUDA as `A / B / C`.
fn format_triple(row: &Row, format_value: impl Fn(Variant) -> Option<String>) -> String {
    let variants = [
        Some(Variant::Ours),
        row.select_baseline(),
        Some(Variant::Cuda),
    ];
    variants
        .map(|variant| format_or_dash(variant.and_then(&format_value)))
        .join(" / ")
}

fn format_counts<T: ToString>(row: &Row, get_count: impl Fn(&Counts) -> T) -> String {
    format_triple(row, |variant| {
        Some(get_count(row.get_counts(variant)?).to_string())
    })
}

fn render_counts(results: &Results) -> String {
    let header = [
        "Kernel",
        "Mode",
        "Bound by",
        "Registers",
        "Occupancy, %",
        "Instructions, millions",
        "Barrier arrivals, thousands",
        "Heap calls",
    ];
    let rows = results
        .iter_kernel_rows()
        .filter(|row| row.size == Size::Medium);
    let lines = rows.map(|row| {
        let resources = row
            .get_cell(Variant::Ours)
            .and_then(|cell| cell.resources.as_ref());
        vec![
            row.case.to_string(),
            format_or_dash(resources.map(|kernel| kernel.mode.clone())),
            format_or_dash(
                row.get_counts(Variant::Ours)
                    .map(|counts| counts.bound.clone()),
            ),
            format_counts(row, |counts| counts.registers),
            format_triple(row, |variant| {
                Some(format!("{:.0}", 100.0 * row.get_occupancy(variant)?))
            }),
            format_counts(row, |counts| {
                format_significant(counts.lane_instructions as f64 / 1e6)
            }),
            format_counts(row, |counts| counts.barrier_arrivals.div_ceil(1000)),
            format_counts(row, |counts| counts.heap_calls),
        ]
    });
    format!(
        "Counts at the medium size, as warpomp / LLVM / CUDA. The mode and the bound are warpomp's.\n\n{}",
        Table::new(&header, 3, lines).to_markdown()
    )
}

fn render_driver_calls(results: &Results) -> String {
    let header = [
        "Kernel",
        "Launches",
        "Driver calls",
        "Waits",
        "Bytes copied",
    ];
    let rows = results
        .iter_kernel_rows()
        .filter(|row| row.size == Size::Small);
    let lines = rows.map(|row| {
        vec![
            row.case.to_string(),
            format_counts(row, |counts| counts.launch_count),
            format_counts(row, |counts| counts.driver_call_count),
            format_counts(row, |counts| counts.wait_count),
            format_counts(row, |counts| counts.copied_bytes),
        ]
    });
    format!(
        "Counts for the second run of the region at the small size, as warpomp / LLVM / CUDA.\n\n{}",
        Table::new(&header, 1, lines).to_markdown()
    )
}

fn render_constructs(results: &Results) -> String {
    let lines = results.iter_group(Group::Construct).map(|row| {
        let speed_up = format_or_dash(row.get_speed_up(Variant::Ours).map(format_ratio));
        vec![
            row.case.name.replace('_', " "),
            format_cost(row, Variant::Ours),
            format_cost(row, Variant::Llvm22),
            speed_up,
        ]
    });
    let header = [
        "Construct",
        Variant::Ours.title(),
        Variant::Llvm22.title(),
        "Speed-up",
    ];
    format!(
        "{}.\n\n{}",
        results.label(),
        Table::new(&header, 1, lines).to_markdown()
    )
}
