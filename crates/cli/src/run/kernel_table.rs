//! The profile's last table: a row for each kernel, in decreasing order of cost.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use warpomp_protocol::{LaunchRecord, ModelledStats};
use warpomp_table::Table;

use super::format::format_with_commas;
use crate::kernel_name::KernelName;
use crate::style::HEADING;

/// `rank_label` is empty, or names the MPI rank.
pub fn render_kernel_table(launches: &[&LaunchRecord], rank_label: &str) -> String {
    let Some(first) = launches.first() else {
        return format!("warpomp: {rank_label}launched no kernel\n");
    };
    let mut by_kernel = BTreeMap::<_, Vec<_>>::new();
    for &launch in launches {
        by_kernel.entry(&launch.kernel).or_default().push(launch);
    }
    let mut kernels: Vec<_> = by_kernel.into_values().collect();
    kernels.sort_by_cached_key(|launches| {
        Reverse(launches.iter().copied().map(get_cost).sum::<u64>())
    });
    let program_cost = launches.iter().copied().map(get_cost).sum();
    let rows: Vec<_> = kernels
        .iter()
        .map(|launches| format_row(launches, program_cost))
        .collect();

    let mut header = vec!["kernel", "launches", "grid x block", "share"];
    let cost_source = if first.modelled.is_some() {
        header.extend([
            "cycles",
            "per launch",
            "barriers",
            "atomics",
            "heap calls",
            "bound",
        ]);
        "cycles modelled for an H100, not measured"
    } else {
        header.extend(["total ns", "per launch"]);
        "timed on the GPU"
    };
    format!(
        "\nwarpomp: {rank_label}profile ({cost_source})\n{}",
        Table::new(&header, 1, rows).to_text(HEADING)
    )
}

/// Nanoseconds on a GPU, cycles on the simulator.
fn get_cost(launch: &LaunchRecord) -> u64 {
    let cycles = launch.modelled.as_ref().map(|model| model.modelled_cycles);
    launch.nanoseconds.or(cycles).unwrap_or(0)
}

/// The launch geometry and the bound are those of the kernel's most expensive launch.
fn format_row(launches: &[&LaunchRecord], program_cost: u64) -> Vec<String> {
    let max_cost_launch = launches
        .iter()
        .max_by_key(|launch| get_cost(launch))
        .expect("a launch");
    let kernel_cost: u64 = launches.iter().copied().map(get_cost).sum();
    let launch_count = launches.len() as u64;
    let mut row = vec![
        KernelName::from_symbol(&max_cost_launch.kernel).to_string(),
        format_with_commas(launch_count),
        format!("{} x {}", max_cost_launch.grid, max_cost_launch.block),
        format!(
            "{:.1}%",
            100.0 * kernel_cost as f64 / program_cost.max(1) as f64
        ),
        format_with_commas(kernel_cost),
        format_with_commas(kernel_cost / launch_count),
    ];
    if let Some(model) = &max_cost_launch.modelled {
        let format_sum = |counter: fn(&ModelledStats) -> u64| {
            format_with_commas(
                launches
                    .iter()
                    .flat_map(|launch| &launch.modelled)
                    .map(counter)
                    .sum(),
            )
        };
        row.extend([
            format_sum(|model| model.barriers),
            format_sum(|model| model.global_atomics),
            format_sum(|model| model.heap_calls),
            model.bound.clone(),
        ]);
    }
    row
}
