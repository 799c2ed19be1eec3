//! Streams and events. A stream is a job queue that belongs to a context.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use crate::context::Context;
use crate::handles::{Handle, HandleTable, lock};
use crate::queue::{Queue, SyncPoint};
use crate::status::Result;

pub static STREAMS: HandleTable<Stream> = HandleTable::new();
pub static EVENTS: HandleTable<Event> = HandleTable::new();

/// `CU_STREAM_PER_THREAD`. It, `CU_STREAM_LEGACY` and null all name the default stream.
const LAST_DEFAULT_HANDLE: Handle = 2;

#[derive(Clone)]
pub struct Stream {
    pub context: Arc<Context>,
    pub queue: Arc<Queue>,
}

impl Stream {
    /// The stream that a `CUstream` names, if no kernel has failed in its context.
    pub fn get(handle: Handle) -> Result<Self> {
        if handle <= LAST_DEFAULT_HANDLE {
            let context = Context::current()?;
            return Ok(Self {
                queue: context.default_queue.clone(),
                context,
            });
        }
        let stream = STREAMS.get(handle)?;
        stream.context.check()?;
        Ok(Self::clone(&stream))
    }

    /// What must end before the stream's next job can start.
    pub fn get_pending_work(&self) -> Vec<SyncPoint> {
        let mut sync_points = self.context.get_implicit_dependencies(&self.queue);
        sync_points.push(self.queue.get_tail());
        sync_points.retain(|sync_point| !sync_point.is_complete());
        sync_points
    }

    pub fn is_idle(&self) -> bool {
        self.get_pending_work().is_empty()
    }

    pub fn synchronize(&self) -> Result {
        SyncPoint::wait_for_all(&self.get_pending_work());
        self.context.check()
    }

    /// Runs `job` on the stream's thread, in stream order. If it fails, the context is poisoned.
    pub fn submit(&self, job: impl FnOnce() -> Result + Send + 'static) -> SyncPoint {
        let context = self.context.clone();
        self.submit_even_if_poisoned(move || {
            if let Err(error) = context.check().and_then(|()| job()) {
                context.poison(error);
            }
        })
    }

    pub fn submit_even_if_poisoned(&self, job: impl FnOnce() + Send + 'static) -> SyncPoint {
        self.queue
            .push(self.context.get_implicit_dependencies(&self.queue), job)
    }
}

pub struct Event {
    pub context: Arc<Context>,
    pub is_timed: bool,
    pub recording: Mutex<Option<Recording>>,
}

/// Where an event was last recorded.
#[derive(Clone)]
pub struct Recording {
    pub sync_point: SyncPoint,
    /// The host's clock when the stream got there. Intervals therefore measure how long the
    /// simulator took, and say nothing about a GPU.
    pub completed_at: Arc<OnceLock<Instant>>,
}

impl Event {
    pub fn record(&self, stream: &Stream) {
        let completed_at = Arc::<OnceLock<Instant>>::default();
        let clock = completed_at.clone();
        let stamp = move || _ = clock.set(Instant::now());
        let before = stream.queue.get_tail();
        let sync_point = if stream.is_idle() {
            stamp();
            before
        } else {
            stream.submit_even_if_poisoned(stamp)
        };
        *lock(&self.recording) = Some(Recording {
            sync_point,
            completed_at,
        });
    }

    /// The queue position at which the event was recorded. One that was never recorded counts as
    /// reached.
    pub fn sync_point(&self) -> Option<SyncPoint> {
        lock(&self.recording)
            .as_ref()
            .map(|recording| recording.sync_point.clone())
    }
}
