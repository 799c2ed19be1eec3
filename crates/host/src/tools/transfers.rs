//! Logs transfers, with a hash that shows whether the same contents have moved before.

use std::hash::Hasher;
use std::ops::Range;
use std::slice;

use rustc_hash::FxHasher;

use super::log::{Event, read_clock};
use crate::cuda::{self, Stream};
use crate::error::Result;
use crate::mapping::{Plan, Transfer, Variable};
use crate::settings::SETTINGS;
use crate::source::Location;

/// Calls `start`, which starts a transfer on `stream`, and returns when it began and ended. Without
/// a log, that is an empty range.
#[inline]
pub fn time_transfer(stream: Stream, start: impl FnOnce() -> Result<()>) -> Result<Range<u64>> {
    let read_stream_clock = || {
        if SETTINGS.times_transfers {
            cuda::cuStreamSynchronize(stream)?;
        }
        Ok(read_clock())
    };
    if SETTINGS.host_log.is_none() {
        return start().map(|()| 0..0);
    }
    let start_time = read_stream_clock()?;
    start()?;
    Ok(start_time..read_stream_clock()?)
}

fn create_event(
    (device_number, location): (usize, Location),
    direction: &str,
    time: Range<u64>,
    bytes: usize,
) -> Event {
    Event::new("transfer", time, location)
        .add_number("device", device_number)
        .add_text("direction", Some(direction))
        .add_number("bytes", bytes)
}

/// `variables` are those whose lifetime on the device begins or ends with the transfer.
///
/// # Safety
/// The host's variable must be valid.
unsafe fn log_mapped_transfer(
    construct: (usize, Location),
    direction: &str,
    transfer: &Transfer,
    variables: &[Variable],
) {
    let mut hasher = FxHasher::default();
    for run in transfer.list_host_ranges() {
        // SAFETY: the caller guarantees the variable.
        hasher.write(unsafe { slice::from_raw_parts(run.start as *const u8, run.len()) });
    }
    let is_in_variable = |variable: &Variable| variable.contains_device_address(transfer.device);
    create_event(construct, direction, transfer.time.clone(), transfer.bytes)
        .add_text("variable", transfer.name.decode())
        .add_number("address", transfer.host)
        .add_number("hash", hasher.finish())
        .add_number("is_update", !variables.iter().any(is_in_variable))
        .write();
}

/// Logs an upload of the `construct` on a device at a location, which has `created` these variables.
///
/// # Safety
/// The host's variable must be valid.
#[cold]
pub unsafe fn log_upload(construct: (usize, Location), upload: &Transfer, created: &[Variable]) {
    if upload.is_mapped {
        // SAFETY: the caller guarantees the variable.
        return unsafe { log_mapped_transfer(construct, "to_device", upload, created) };
    }
    // It holds a private copy, several packed variables, or only the runtime's own data.
    let (mut time, range) = (
        upload.time.clone(),
        upload.device..upload.device + upload.bytes,
    );
    for variable in created {
        if range.contains(&variable.device) {
            let bytes = variable.bytes.min(range.end - variable.device);
            create_event(construct, "to_device", time.clone(), bytes)
                .add_text("variable", variable.name.decode())
                .write();
            time.start = time.end;
        }
    }
}

/// # Safety
/// The downloads must have finished, and the host's variables must be valid.
#[inline]
pub unsafe fn log_downloads(construct: (usize, Location), plan: &Plan) {
    if SETTINGS.host_log.is_some() {
        for download in &plan.downloads {
            // SAFETY: the caller guarantees the variable.
            unsafe { log_mapped_transfer(construct, "to_host", download, &plan.removed) };
        }
    }
}

/// Logs a copy between the host and a device by a device memory routine.
pub fn log_routine_copy(device_number: usize, is_to_host: bool, bytes: usize, time: Range<u64>) {
    if SETTINGS.host_log.is_some() {
        let direction = if is_to_host { "to_host" } else { "to_device" };
        create_event((device_number, Location::default()), direction, time, bytes)
            .add_text("variable", Some("omp_target_memcpy"))
            .write();
    }
}
