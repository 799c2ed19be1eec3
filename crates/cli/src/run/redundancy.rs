//! Finds the transfers that moved unchanged data, and what would avoid them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use warpomp_protocol::host_log::{Direction, HostEvent, Transfer};

use super::format::{format_variable, format_with_commas, shorten_location};

/// Transfers of up to this size, which are of scalars and Fortran descriptors, get no advice.
const MAX_IGNORED_BYTES: u64 = 256;
/// Only the advice that saves the most bytes is shown.
const MAX_ADVICE_COUNT: usize = 5;

type LoggedTransfer<'a> = (&'a HostEvent, &'a Transfer);

/// The indices of the transfers of each range of mapped host memory to and from one device.
fn group_by_range(transfers: &[LoggedTransfer]) -> impl Iterator<Item = Vec<usize>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (index, (event, transfer)) in transfers.iter().enumerate() {
        if let Some(contents) = transfer.contents {
            let range = (
                event.process,
                transfer.device,
                contents.address,
                transfer.bytes,
            );
            groups.entry(range).or_default().push(index);
        }
    }
    groups.into_values()
}

/// For each transfer, whether the previous one of that range, in either direction, had the same
/// contents.
pub fn find_unchanged(transfers: &[LoggedTransfer]) -> Vec<bool> {
    let get_hash = |index: usize| transfers[index].1.contents.map(|contents| contents.hash);
    let mut unchanged = vec![false; transfers.len()];
    for indices in group_by_range(transfers) {
        for pair in indices.windows(2) {
            unchanged[pair[1]] = get_hash(pair[0]) == get_hash(pair[1]);
        }
    }
    unchanged
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Remedy {
    /// Constructs map the variable again and again.
    DataRegion,
    /// It is copied back, though no kernel changes it.
    MapTo,
    /// It is present, and an update copies the same contents again.
    FewerUpdates,
}

/// One remedy for the constructs at some locations.
#[derive(Default)]
struct Advice<'a> {
    /// With whether each needs a copy to the device, and one to the host.
    variables: BTreeMap<&'a str, [bool; 2]>,
    count: u64,
    bytes: u64,
    /// The host changes one of the variables between some of the constructs.
    has_host_changes: bool,
}

type AdviceKey<'a> = (Remedy, BTreeSet<Option<&'a str>>);

fn collect_advice<'a>(
    transfers: &[LoggedTransfer<'a>],
    unchanged: &[bool],
) -> BTreeMap<AdviceKey<'a>, Advice<'a>> {
    let get_location = |index: usize| transfers[index].0.location.as_deref();
    let is_upload = |index: usize| transfers[index].1.direction == Direction::ToDevice;
    let is_update = |index: usize| (transfers[index].1.contents).is_some_and(|copy| copy.is_update);
    let mut all_advice = BTreeMap::<_, Advice>::new();
    for indices in group_by_range(transfers) {
        let (first, bytes) = (indices[0], transfers[indices[0]].1.bytes);
        if bytes <= MAX_IGNORED_BYTES {
            continue;
        }
        let repeated = indices.iter().copied().filter(|&index| unchanged[index]);
        let (updates, mappings): (Vec<_>, Vec<_>) = repeated.partition(|&index| is_update(index));
        let changed = || {
            indices[1..]
                .iter()
                .copied()
                .filter(|&index| !unchanged[index])
        };
        let has_results = !is_upload(first) || changed().any(|index| !is_upload(index));
        let mapping_remedy = match mappings.iter().any(|&index| is_upload(index)) || has_results {
            true => Remedy::DataRegion,
            false => Remedy::MapTo,
        };
        for (remedy, repeated) in [(mapping_remedy, mappings), (Remedy::FewerUpdates, updates)] {
            let Some(&example) = repeated.first() else {
                continue;
            };
            // The region must enclose every construct that maps the variable.
            let locations = match remedy {
                Remedy::DataRegion => &indices,
                _ => &repeated,
            };
            let locations = locations.iter().copied().map(get_location).collect();
            let advice = all_advice.entry((remedy, locations)).or_default();
            let name = format_variable(transfers[example].1.variable.as_deref());
            let [to, from] = advice.variables.entry(name).or_default();
            (*to, *from) = (*to | is_upload(first), *from | has_results);
            advice.count += repeated.len() as u64;
            advice.bytes += repeated.len() as u64 * bytes;
            advice.has_host_changes |= changed().any(is_upload);
        }
    }
    all_advice
}

fn format_data_region(advice: &Advice, is_fortran: bool) -> String {
    let mut directive = String::from(if is_fortran { "!$omp" } else { "#pragma omp" });
    directive += " target data";
    for (map_type, copies) in [
        ("to", [true, false]),
        ("from", [false, true]),
        ("tofrom", [true, true]),
    ] {
        let variables = advice
            .variables
            .iter()
            .filter(|(_, other)| **other == copies);
        let names = Vec::from_iter(variables.map(|(&name, _)| name));
        if !names.is_empty() {
            directive += &format!(" map({map_type}: {})", names.join(", "));
        }
    }
    directive
}

fn format_remedy((remedy, locations): &AdviceKey, advice: &Advice) -> String {
    let is_fortran = locations.iter().flatten().any(|location| {
        let extension = location.rsplit_once('.').unwrap_or_default().1;
        extension.starts_with(['f', 'F'])
    });
    let mut locations = Vec::from_iter(locations.iter().map(|location| match location {
        Some(_) => shorten_location(*location),
        None => "an unknown line",
    }));
    locations.sort_by_key(|location| {
        let (file, line) = location.rsplit_once(':').unwrap_or_default();
        (file, line.parse::<u32>().ok())
    });
    let locations = locations.join(", ");
    match remedy {
        Remedy::DataRegion => {
            let has_results = advice.variables.values().any(|&[_, from]| from);
            let condition = match (advice.has_host_changes, has_results) {
                (true, _) => ",\n  with a `target update` wherever the host changes or reads it",
                (false, true) => ",\n  with a `target update from` if the host reads it in between",
                (false, false) => ",\n  unless the copies undo a kernel's writes",
            };
            format!(
                "To keep it on the device, enclose all executions of {locations} in one region{condition}:\n    {}",
                format_data_region(advice, is_fortran)
            )
        }
        Remedy::MapTo => {
            format!("No kernel changed it: `map(to:)` at {locations} would not copy it back.")
        }
        Remedy::FewerUpdates => format!(
            "It was present: the `target update` or `always` at {locations} is needed only after a change."
        ),
    }
}

/// `unchanged` is the result of [`find_unchanged`].
pub fn render_advice(transfers: &[LoggedTransfer], unchanged: &[bool], rank_label: &str) -> String {
    let mut all_advice = Vec::from_iter(collect_advice(transfers, unchanged));
    all_advice.sort_by_key(|(_, advice)| Reverse(advice.bytes));
    let render = |(key, advice): &(AdviceKey, Advice)| {
        let names = Vec::from_iter(advice.variables.keys().map(|name| format!("'{name}'")));
        format!(
            "\nwarpomp: {rank_label}{} moved again unchanged: {} bytes in {} {}\n  {}\n",
            names.join(", "),
            format_with_commas(advice.bytes),
            format_with_commas(advice.count),
            if advice.count == 1 { "copy" } else { "copies" },
            format_remedy(key, advice)
        )
    };
    all_advice
        .iter()
        .take(MAX_ADVICE_COUNT)
        .map(render)
        .collect()
}
