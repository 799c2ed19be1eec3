//! The state of a device that the host, the loader and all running launches share.

use crate::check::Objects;
use crate::memory::{GlobalMemory, MemoryError};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub(crate) struct DeviceState {
    pub memory: Arc<GlobalMemory>,
    pub progress: DeviceProgress,
    pub launch_count: AtomicU64,
    pub objects: Mutex<Objects>,
}

impl DeviceState {
    /// No other lock may be taken while this one is held.
    pub fn lock_objects(&self) -> MutexGuard<'_, Objects> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes `pattern` `count` times.
    pub fn fill(&self, address: u64, pattern: &[u8], count: u64) -> Result<(), MemoryError> {
        let view = self.memory.view();
        let bytes = count.saturating_mul(pattern.len() as u64);
        let (to, bytes) = (view.get_host_address(address, bytes)?, bytes as usize);
        self.lock_objects().record_host_write(address, bytes as u64);
        let mut done = pattern.len().min(bytes);
        // SAFETY: the view has checked `bytes` bytes and keeps them in place; no copy goes past them.
        unsafe {
            to.copy_from(pattern.as_ptr(), done);
            while done < bytes {
                let more = done.min(bytes - done);
                to.add(done).copy_from(to, more);
                done += more;
            }
        }
        self.progress.record_memory_change();
        Ok(())
    }
}

/// How long the host has to release a stalled device, by a copy or another launch.
const HOST_RELEASE_TIMEOUT: Duration = Duration::from_secs(1);

/// The progress of a device, over all its launches.
#[derive(Default)]
pub(crate) struct DeviceProgress {
    /// Counts the times that memory has changed.
    epoch: AtomicU64,
    nanoseconds: AtomicU64,
    counts: Mutex<WorkerCounts>,
}

#[derive(Default)]
struct WorkerCounts {
    workers: u32,
    /// How many of them are stalled in `epoch`.
    stalled: u32,
    epoch: u64,
}

impl DeviceProgress {
    pub fn record_memory_change(&self) {
        self.epoch.fetch_add(1, Ordering::SeqCst);
    }

    pub fn epoch(&self) -> u64 {
        self.epoch.load(Ordering::SeqCst)
    }

    /// Advances the device's clock, and reads it.
    pub fn advance_clock(&self, nanoseconds: u64) -> u64 {
        self.nanoseconds.fetch_add(nanoseconds, Ordering::Relaxed) + nanoseconds
    }

    fn lock_counts(&self) -> MutexGuard<'_, WorkerCounts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn register_worker(&self) -> WorkerRegistration<'_> {
        self.lock_counts().workers += 1;
        WorkerRegistration {
            progress: self,
            stalled_since: None,
        }
    }
}

/// A worker's entry in its device's [`WorkerCounts`], which is removed on drop.
pub(crate) struct WorkerRegistration<'a> {
    progress: &'a DeviceProgress,
    stalled_since: Option<(u64, Instant)>,
}

impl WorkerRegistration<'_> {
    /// Declares this worker stalled for as long as memory stays as in `epoch`. True once every
    /// worker on the device is, and [`HOST_RELEASE_TIMEOUT`] has passed.
    pub fn declare_stalled(&mut self, epoch: u64) -> bool {
        let mut counts = self.progress.lock_counts();
        if self.progress.epoch() != epoch {
            return false;
        }
        if counts.epoch != epoch {
            (counts.epoch, counts.stalled) = (epoch, 0);
        }
        let since = match self.stalled_since {
            Some((stalled_epoch, since)) if stalled_epoch == epoch => since,
            _ => {
                counts.stalled += 1;
                self.stalled_since.insert((epoch, Instant::now())).1
            }
        };
        let is_livelock =
            counts.stalled == counts.workers && since.elapsed() >= HOST_RELEASE_TIMEOUT;
        drop(counts);
        std::thread::sleep(Duration::from_millis(1));
        is_livelock
    }
}

impl Drop for WorkerRegistration<'_> {
    fn drop(&mut self) {
        let mut counts = self.progress.lock_counts();
        counts.workers -= 1;
        if self
            .stalled_since
            .is_some_and(|(epoch, _)| epoch == counts.epoch)
        {
            counts.stalled -= 1;
        }
    }
}
