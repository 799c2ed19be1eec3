//! Each cost as a multiple of CUDA's, as an SVG chart: a panel for each size and a line for each
//! kernel, on a log scale.

use clap::ValueEnum;

use crate::cases::{Group, Size, Variant};
use crate::format::format_ratio;
use crate::goals::MAX_COST_RATIO;
use crate::results::{Results, Row};

const LABELS_WIDTH: f64 = 150.0;
const PLOT_WIDTH: f64 = 200.0;
/// A plot and the column of labels to its right.
const PANEL_WIDTH: f64 = PLOT_WIDTH + 76.0;
const TOP: f64 = 100.0;
const LINE_HEIGHT: f64 = 19.0;
const STYLE: &str = "text { font-family: sans-serif; font-size: 12px; fill: #24292f } .title { font-size: 16px } \
    .title, .heading { font-weight: bold } .note { fill: #57606a } .end { text-anchor: end } \
    .middle { text-anchor: middle }";

/// The ends of the axis. A ratio beyond them is drawn at the end.
const MIN_RATIO: f64 = 0.7;
const MAX_RATIO: f64 = 16.0;

fn get_offset(ratio: f64) -> f64 {
    PLOT_WIDTH * (ratio.clamp(MIN_RATIO, MAX_RATIO) / MIN_RATIO).ln() / (MAX_RATIO / MIN_RATIO).ln()
}

pub fn render_svg(results: &Results) -> String {
    let mut body = draw_heading(results);
    for &size in Size::value_variants() {
        body += &draw_text(
            get_panel_left(size) + PLOT_WIDTH / 2.0,
            TOP - 4.0,
            "heading middle",
            size.name(),
        );
    }
    let mut y = TOP;
    for group in Group::WITH_GOALS {
        let rows: Vec<&Row> = results.iter_group(group).collect();
        if rows.is_empty() {
            continue;
        }
        let cases: Vec<_> = rows
            .chunk_by(|a, b| a.case.to_string() == b.case.to_string())
            .collect();
        y += LINE_HEIGHT;
        body += &draw_text(12.0, y, "heading", group.name());
        for &size in Size::value_variants() {
            body += &draw_grid(get_panel_left(size), y, cases.len());
        }
        for sizes in cases {
            y += LINE_HEIGHT;
            body += &draw_text(20.0, y, "", &sizes[0].case.to_string());
            body.extend(
                sizes
                    .iter()
                    .map(|row| draw_row(row, get_panel_left(row.size), y)),
            );
        }
        y += LINE_HEIGHT;
    }
    let width = LABELS_WIDTH + PANEL_WIDTH * Size::value_variants().len() as f64;
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{y}' viewBox='0 0 {width} {y}'>\n\
         <style>{STYLE}</style>\n<rect width='100%' height='100%' fill='white'/>\n{body}</svg>\n"
    )
}

fn get_panel_left(size: Size) -> f64 {
    LABELS_WIDTH + PANEL_WIDTH * f64::from(size as u8)
}

fn draw_heading(results: &Results) -> String {
    [
        draw_text(
            12.0,
            20.0,
            "title",
            "Cost as a multiple of the CUDA version's",
        ),
        draw_text(
            12.0,
            42.0,
            "note",
            &format!("{}. Lower is better.", results.label()),
        ),
        draw_bar(12.0, 36.0, 66.0),
        draw_text(42.0, 66.0, "", "warpomp"),
        draw_circle(125.0, 66.0),
        draw_text(135.0, 66.0, "", "the better of LLVM 22 and LLVM 19"),
        draw_tick(360.0, 66.0),
        draw_text(368.0, 66.0, "", "the goal"),
    ]
    .concat()
}

/// The scale on the line at `y`, and its gridlines through the `row_count` rows below.
fn draw_grid(left: f64, y: f64, row_count: usize) -> String {
    let draw_gridline = |tick_value: f64| {
        let (x, colour) = (
            left + get_offset(tick_value),
            if tick_value == 1.0 {
                "#57606a"
            } else {
                "#d8dee4"
            },
        );
        let (top, length) = (y + LINE_HEIGHT / 2.0, LINE_HEIGHT * row_count as f64);
        draw_text(x, y, "note middle", &format!("{tick_value}x"))
            + &format!("<path d='M{x:.1} {top}v{length}' stroke='{colour}'/>\n")
    };
    [1.0, 2.0, 4.0, 8.0, MAX_RATIO].map(draw_gridline).concat()
}

fn draw_row(row: &Row, left: f64, y: f64) -> String {
    let get_x = |variant| Some(left + get_offset(row.get_ratio_to_cuda(variant)?));
    let label = row
        .get_ratio_to_cuda(Variant::Ours)
        .map_or("no result".into(), format_ratio);
    let marks = [
        get_x(Variant::Ours).map(|x| draw_bar(left + get_offset(1.0), x, y)),
        Some(draw_tick(left + get_offset(MAX_COST_RATIO), y)),
        row.select_baseline()
            .and_then(get_x)
            .map(|x| draw_circle(x, y)),
        Some(draw_text(left + PLOT_WIDTH + 54.0, y, "end", &label)),
    ];
    marks.into_iter().flatten().collect()
}

fn draw_bar(from: f64, to: f64, y: f64) -> String {
    format!("<path d='M{from:.1} {y:.1}H{to:.1}' stroke='#2f7ed8' stroke-width='11'/>\n")
}

fn draw_circle(x: f64, y: f64) -> String {
    format!("<circle cx='{x:.1}' cy='{y:.1}' r='3' fill='white' stroke='#24292f'/>\n")
}

fn draw_tick(x: f64, y: f64) -> String {
    format!(
        "<path d='M{x:.1} {:.1}v16' stroke='#e16f24' stroke-width='1'/>\n",
        y - 8.0
    )
}

/// `y` is the middle of the line.
fn draw_text(x: f64, y: f64, class: &str, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;");
    format!(
        "<text x='{x:.1}' y='{:.1}' class='{class}'>{content}</text>\n",
        y + 4.0
    )
}
