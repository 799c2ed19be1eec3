//! The logs of a run: the driver's of launches, and the host runtime's of all else.

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use warpomp_protocol::LaunchRecord;
use warpomp_protocol::host_log::{self, HostEvent, Transfer};
use warpomp_protocol::launch_log::{self, LoggedLaunch};

use crate::kernel_name::strip_entry_suffixes;

pub struct LogFiles {
    pub launches: NamedTempFile,
    pub host: NamedTempFile,
}

pub struct Recording {
    pub launches: Vec<LoggedLaunch>,
    pub events: Vec<HostEvent>,
    /// Whether the run was on a GPU. Otherwise durations are those of the simulation.
    pub is_timed: bool,
}

impl LogFiles {
    pub fn create() -> Result<Self> {
        Ok(Self {
            launches: NamedTempFile::new()?,
            host: NamedTempFile::new()?,
        })
    }

    pub fn read(self, is_timed: bool) -> Result<Recording> {
        let launches = launch_log::read_launches(self.launches.path());
        let mut launches = launches.context("cannot read the launch log")?;
        for LoggedLaunch { record, .. } in &mut launches {
            record.kernel = strip_entry_suffixes(&record.kernel).to_owned();
        }
        Ok(Recording {
            launches,
            events: host_log::read_events(self.host.path()).context("cannot read the host log")?,
            is_timed,
        })
    }
}

impl Recording {
    pub fn iter_launches(&self) -> impl Iterator<Item = &LaunchRecord> {
        self.launches.iter().map(|launch| &launch.record)
    }

    pub fn iter_transfers(&self) -> impl Iterator<Item = (&HostEvent, &Transfer)> {
        (self.events.iter()).filter_map(|event| Some((event, event.as_transfer()?)))
    }
}
