//! The document that `--stats` writes.

use serde::Serialize;
use warpomp_protocol::LaunchRecord;
use warpomp_protocol::host_log::Direction;

use super::recording::Recording;

#[derive(Serialize)]
pub struct Stats<'a> {
    launches: Vec<&'a LaunchRecord>,
    transfers: Vec<TransferRecord<'a>>,
}

#[derive(Serialize)]
struct TransferRecord<'a> {
    direction: Direction,
    bytes: u64,
    variable: Option<&'a str>,
    location: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nanoseconds: Option<u64>,
}

pub fn collect_stats(recording: &Recording) -> Stats<'_> {
    let transfers = recording.iter_transfers();
    let transfers = transfers.map(|(event, transfer)| TransferRecord {
        direction: transfer.direction,
        bytes: transfer.bytes,
        variable: transfer.variable.as_deref(),
        location: event.location.as_deref(),
        nanoseconds: recording.is_timed.then(|| event.get_nanoseconds()),
    });
    Stats {
        launches: recording.iter_launches().collect(),
        transfers: transfers.collect(),
    }
}
