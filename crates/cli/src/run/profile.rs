//! The report that `--profile` ends with: waits, transfers, advice on those, and kernels.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use warpomp_protocol::host_log::{Activity, Direction};
use warpomp_table::Table;

use super::format::{format_direction, format_variable, format_with_commas, shorten_location};
use super::kernel_table::render_kernel_table;
use super::recording::Recording;
use super::redundancy::{find_unchanged, render_advice};
use crate::style::HEADING;

/// A table omits the rows after these.
const MAX_ROWS: usize = 20;

#[derive(Default)]
struct Totals {
    count: u64,
    /// Bytes of transfers, or waits of constructs.
    amount: u64,
    unchanged_count: u64,
    nanoseconds: u64,
}

/// `rank_label` is empty, or names the MPI rank.
pub fn render_profile(recording: &Recording, rank_label: &str) -> String {
    let launches = Vec::from_iter(recording.iter_launches());
    let host_report = match recording.events.is_empty() {
        true if launches.is_empty() => String::new(),
        true => format!(
            "\nwarpomp: {rank_label}recorded no host activity, which needs `--host-runtime warpomp`\n"
        ),
        false => render_waits(recording, rank_label) + &render_transfers(recording, rank_label),
    };
    host_report + &render_kernel_table(&launches, rank_label)
}

/// Each row has `text_column_count` cells of text, then numbers. On a GPU a time follows.
fn render_table(
    recording: &Recording,
    (header, text_column_count): (&[&str], usize),
    mut rows: Vec<(Vec<String>, &Totals)>,
) -> String {
    rows.sort_by_key(|(_, totals)| {
        Reverse((
            recording.is_timed.then_some(totals.nanoseconds),
            totals.amount,
        ))
    });
    let remainder = match rows.len().saturating_sub(MAX_ROWS) {
        0 => String::new(),
        count => format!("and {count} more rows\n"),
    };
    let mut header = header.to_vec();
    header.extend(recording.is_timed.then_some("total ns"));
    let rows = rows.into_iter().take(MAX_ROWS).map(|(mut cells, totals)| {
        cells.extend((recording.is_timed).then(|| format_with_commas(totals.nanoseconds)));
        cells
    });
    Table::new(&header, text_column_count, rows).to_text(HEADING) + &remainder
}

fn render_waits(recording: &Recording, rank_label: &str) -> String {
    let mut by_construct = BTreeMap::<_, Totals>::new();
    // The key and the end of the construct that each thread has last entered.
    let mut current = BTreeMap::new();
    for event in &recording.events {
        let thread = (event.process, event.thread);
        match &event.activity {
            Activity::Construct { name } => {
                let key = (name.as_str(), event.location.as_deref());
                current.insert(thread, (key, event.end));
                let totals = by_construct.entry(key).or_default();
                totals.count += 1;
                totals.nanoseconds += event.get_nanoseconds();
            }
            Activity::Wait => match current.get(&thread).filter(|(_, end)| event.end <= *end) {
                Some((key, _)) => by_construct.entry(*key).or_default().amount += 1,
                None => {
                    let totals = by_construct
                        .entry(("outside a construct", None))
                        .or_default();
                    totals.count += 1;
                    totals.amount += 1;
                    totals.nanoseconds += event.get_nanoseconds();
                }
            },
            Activity::Transfer(_) => {}
        }
    }
    let rows = by_construct.iter().map(|(&(name, location), totals)| {
        let texts = [name, shorten_location(location)].map(String::from);
        let numbers = [totals.count, totals.amount].map(format_with_commas);
        ([texts, numbers].concat(), totals)
    });
    let header = ["construct", "location", "calls", "waits"];
    format!(
        "\nwarpomp: {rank_label}waits for the device ({})\n{}",
        format_with_commas(by_construct.values().map(|totals| totals.amount).sum()),
        render_table(recording, (&header, 2), rows.collect())
    )
}

fn render_transfers(recording: &Recording, rank_label: &str) -> String {
    let transfers = Vec::from_iter(recording.iter_transfers());
    if transfers.is_empty() {
        return format!("\nwarpomp: {rank_label}made no transfers\n");
    }
    let unchanged = find_unchanged(&transfers);
    let mut by_site = BTreeMap::<_, Totals>::new();
    for (&(event, transfer), &is_unchanged) in transfers.iter().zip(&unchanged) {
        let (variable, location) = (transfer.variable.as_deref(), event.location.as_deref());
        let totals = (by_site.entry((variable, location, transfer.direction))).or_default();
        totals.count += 1;
        totals.amount += transfer.bytes;
        totals.unchanged_count += u64::from(is_unchanged);
        totals.nanoseconds += event.get_nanoseconds();
    }
    let rows = by_site
        .iter()
        .map(|(&(variable, location, direction), totals)| {
            let (variable, location) = (format_variable(variable), shorten_location(location));
            let texts = [variable, location, format_direction(direction)].map(String::from);
            let numbers = [totals.count, totals.unchanged_count, totals.amount];
            ([texts, numbers.map(format_with_commas)].concat(), totals)
        });
    let [to_device, to_host] = [Direction::ToDevice, Direction::ToHost].map(|direction| {
        let sites = by_site.iter().filter(|(site, _)| site.2 == direction);
        format_with_commas(sites.map(|(_, totals)| totals.amount).sum())
    });
    let header = [
        "variable",
        "location",
        "direction",
        "copies",
        "unchanged",
        "bytes",
    ];
    format!(
        "\nwarpomp: {rank_label}transfers ({to_device} bytes to the device, {to_host} to the host)\n{}{}",
        render_table(recording, (&header, 3), rows.collect()),
        render_advice(&transfers, &unchanged, rank_label)
    )
}
