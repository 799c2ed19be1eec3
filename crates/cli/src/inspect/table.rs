//! The report as a table, with advice.

use warpomp_table::Table;

use super::report::{GENERIC, KernelReport, Report};
use crate::style::{HEADING, WARNING};

const HEADER: [&str; 9] = [
    "function",
    "mode",
    "line",
    "registers",
    "shared",
    "stack",
    "occupancy",
    "barriers",
    "heap",
];

pub fn render_report(report: &Report) -> String {
    let rows: Vec<_> = report.kernels.iter().map(format_row).collect();
    let mut text = format!("runtime: {}, architecture: {}", report.runtime, report.arch);
    if report.archs.len() > 1 {
        text += &format!(" (of {})", report.archs.join(", "));
    }
    text += "\n";
    text += &Table::new(&HEADER, 2, rows).to_text(HEADING);

    if report.kernels.iter().any(|kernel| kernel.mode == GENERIC) {
        text += &format!(
            "{WARNING}generic{WARNING:#}: one thread runs the sequential part while the rest wait. Use a combined \
             `teams distribute parallel for`, or move tasks, locks and calls of -O0 code into the parallel region.\n"
        );
    }
    if report
        .kernels
        .iter()
        .any(|kernel| kernel.stack_bytes.is_none())
    {
        text += &format!(
            "{WARNING}unbounded{WARNING:#}: recursion or an indirect call. Compile with -O2; if the stack \
             overflows, set LIBOMPTARGET_STACK_SIZE (bytes per thread).\n"
        );
    }
    text
}

fn format_row(kernel: &KernelReport) -> Vec<String> {
    let format_or = |value: Option<u32>, placeholder: &str| {
        value.map_or(placeholder.to_owned(), |n| n.to_string())
    };
    vec![
        kernel.function.clone(),
        kernel.mode.to_owned(),
        format_or(kernel.line, "-"),
        kernel.registers.to_string(),
        kernel.shared_bytes.to_string(),
        format_or(kernel.stack_bytes, "unbounded"),
        format!("{:.0}%", 100.0 * kernel.occupancy),
        format_or(kernel.barriers, "?"),
        kernel
            .heap
            .map_or("?", |heap| if heap { "possible" } else { "none" })
            .to_owned(),
    ]
}
