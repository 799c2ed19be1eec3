//! The timeline that `--trace` writes, in the Chrome trace event format.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::Serialize;
use serde_json::{Value, json};
use warpomp_protocol::host_log::{Activity, HostEvent};
use warpomp_protocol::launch_log::LoggedLaunch;

use super::format::{format_direction, format_variable, shorten_location};
use super::recording::Recording;
use crate::kernel_name::KernelName;

/// Devices are shown as processes, with identifiers above those that Linux assigns.
const FIRST_DEVICE_ID: u32 = 1 << 23;
/// The identifiers of a device's tracks follow its own.
const IDS_PER_DEVICE: u32 = 1 << 16;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trace {
    trace_events: Vec<Value>,
    display_time_unit: &'static str,
}

struct Slice {
    category: &'static str,
    name: String,
    process: u32,
    thread: u32,
    /// In nanoseconds since the Unix epoch.
    time: Range<u64>,
    arguments: Value,
}

fn create_host_slice(event: &HostEvent) -> Slice {
    let location = event.location.as_deref();
    let mut arguments = json!({ "location": location });
    let (category, name) = match &event.activity {
        Activity::Construct { name } if location.is_none() => ("construct", name.clone()),
        Activity::Construct { name } => (
            "construct",
            format!("{name} at {}", shorten_location(location)),
        ),
        Activity::Wait => ("wait", "wait".into()),
        Activity::Transfer(transfer) => {
            arguments["direction"] = json!(transfer.direction);
            arguments["bytes"] = transfer.bytes.into();
            arguments["variable"] = json!(transfer.variable);
            arguments["device"] = transfer.device.into();
            let variable = format_variable(transfer.variable.as_deref());
            let direction = format_direction(transfer.direction);
            ("transfer", format!("{variable} {direction}"))
        }
    };
    Slice {
        category,
        name,
        process: event.process,
        thread: event.thread,
        time: event.start..event.end.max(event.start),
        arguments,
    }
}

/// Slices on one track must not overlap, so a device gets a track for each concurrent kernel.
fn create_kernel_slices(launches: &[LoggedLaunch]) -> Vec<Slice> {
    let mut launches = Vec::from_iter(launches);
    launches.sort_by_key(|launch| launch.ended);
    let mut track_ends = BTreeMap::<u32, Vec<u64>>::new();
    let create_slice = |launch: &LoggedLaunch| {
        let (record, end) = (&launch.record, launch.ended);
        let ends = track_ends.entry(record.device).or_default();
        let start = match record.nanoseconds {
            Some(nanoseconds) => end.saturating_sub(nanoseconds),
            // The simulator's kernels are shown one after the other.
            None => ends
                .iter()
                .copied()
                .fold(launch.requested, u64::max)
                .min(end),
        };
        let track = ends.iter().position(|&other| other <= start);
        let track = track.unwrap_or(ends.len());
        ends.resize(ends.len().max(track + 1), 0);
        ends[track] = end;
        let process = FIRST_DEVICE_ID + record.device * IDS_PER_DEVICE;
        Slice {
            category: "kernel",
            name: KernelName::from_symbol(&record.kernel).to_string(),
            process,
            thread: process + track as u32,
            time: start..end,
            arguments: json!(record),
        }
    };
    launches.into_iter().map(create_slice).collect()
}

fn name_track(process: u32, thread: u32, is_timed: bool) -> [Value; 2] {
    let (process_name, thread_name) = match process.checked_sub(FIRST_DEVICE_ID) {
        None if thread == process => ("host".into(), "main thread"),
        None => ("host".into(), "thread"),
        Some(offset) => {
            let number = offset / IDS_PER_DEVICE;
            let name = match is_timed {
                true => format!("GPU {number}"),
                false => format!("simulated device {number} (durations are not a GPU's)"),
            };
            (name, "kernels")
        }
    };
    [("process_name", &*process_name), ("thread_name", thread_name)].map(|(key, name)| {
        json!({ "ph": "M", "name": key, "pid": process, "tid": thread, "args": { "name": name } })
    })
}

pub fn build_trace(recording: &Recording) -> Trace {
    let mut slices = create_kernel_slices(&recording.launches);
    slices.extend(recording.events.iter().map(create_host_slice));
    slices.sort_by_key(|slice| (slice.time.start, std::cmp::Reverse(slice.time.end)));
    let origin = slices.first().map_or(0, |slice| slice.time.start);
    let tracks = BTreeSet::from_iter(slices.iter().map(|slice| (slice.process, slice.thread)));
    let names = (tracks.into_iter())
        .flat_map(|(process, thread)| name_track(process, thread, recording.is_timed));
    let to_microseconds = |nanoseconds: u64| nanoseconds as f64 / 1e3;
    let events = slices.into_iter().map(|slice| {
        json!({
            "ph": "X",
            "cat": slice.category,
            "name": slice.name,
            "pid": slice.process,
            "tid": slice.thread,
            "ts": to_microseconds(slice.time.start - origin),
            "dur": to_microseconds(slice.time.end - slice.time.start),
            "args": slice.arguments,
        })
    });
    Trace {
        trace_events: names.chain(events).collect(),
        display_time_unit: "ns",
    }
}
