//! The host log: a file to which the host runtime appends one JSON line for each event.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use serde::{Deserialize, Serialize};

/// An interval on a thread of the host.
#[derive(Clone, Debug, Deserialize)]
pub struct HostEvent {
    /// In nanoseconds since the Unix epoch.
    pub start: u64,
    /// In nanoseconds since the Unix epoch.
    pub end: u64,
    /// The process's identifier.
    pub process: u32,
    /// The thread's identifier.
    pub thread: u32,
    /// The `file:line` of the construct, if there is one and the compiler has passed it.
    pub location: Option<String>,
    /// What the thread did.
    #[serde(flatten)]
    pub activity: Activity,
}

/// The kinds of event.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Activity {
    /// A whole construct, which encloses its transfers and waits.
    Construct {
        /// Such as `target update`.
        name: String,
    },
    /// A copy between the host and a device.
    Transfer(Transfer),
    /// A wait for a device.
    Wait,
}

/// A copy of one of the program's variables.
#[derive(Clone, Debug, Deserialize)]
pub struct Transfer {
    /// The device's number.
    pub device: u32,
    /// Which side it writes.
    pub direction: Direction,
    /// Its size.
    pub bytes: u64,
    /// The list item, if the compiler has passed it.
    pub variable: Option<String>,
    /// Absent unless the variable is mapped.
    #[serde(flatten)]
    pub contents: Option<Contents>,
}

/// What a copy of a mapped variable has moved.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Contents {
    /// The host's address.
    pub address: u64,
    /// Equal for equal contents.
    pub hash: u64,
    /// The variable was present before and after the construct.
    pub is_update: bool,
}

/// The direction of a [`Transfer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// From the host.
    ToDevice,
    /// From the device.
    ToHost,
}

impl HostEvent {
    /// Its duration. The clock may have been set back meanwhile.
    pub fn get_nanoseconds(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }

    /// `None` for another activity.
    pub fn as_transfer(&self) -> Option<&Transfer> {
        match &self.activity {
            Activity::Transfer(transfer) => Some(transfer),
            _ => None,
        }
    }
}

/// Reads a host log, in the order in which its events started.
pub fn read_events(host_log: &Path) -> io::Result<Vec<HostEvent>> {
    let lines = serde_json::Deserializer::from_reader(BufReader::new(File::open(host_log)?));
    let mut events = lines.into_iter().collect::<Result<Vec<HostEvent>, _>>()?;
    events.sort_by_key(|event| event.start);
    Ok(events)
}
