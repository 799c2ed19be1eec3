//! In-order job queues. Each queue that has had a job has a host thread, so that queues overlap.
//!
//! A job is deferred until something waits for it or polls it. So a missing wait reliably reads
//! stale data, where a GPU would do so only sometimes.

use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::time::{Duration, Instant};

use crate::handles::lock;

/// After this long a job starts regardless, for a host that polls memory and not the driver.
const MAX_DEFERRAL: Duration = Duration::from_millis(20);

type Job = Box<dyn FnOnce() + Send>;

/// Jobs that run in order.
pub struct Queue {
    pub is_blocking: bool,
    progress: Arc<QueueProgress>,
    /// Held from a job's numbering until it is sent to the worker, which keeps the two in one
    /// order.
    worker: Mutex<Option<mpsc::Sender<Job>>>,
}

#[derive(Default)]
struct QueueProgress {
    counts: Mutex<JobCounts>,
    advanced: Condvar,
    demand_raised: Condvar,
}

impl QueueProgress {
    /// Blocks until the job `job_number`, counted from 1, is demanded, or until `deadline`.
    fn wait_for_demand(&self, job_number: u64, deadline: Instant) {
        let timeout = deadline.saturating_duration_since(Instant::now());
        let is_deferred = |counts: &mut JobCounts| counts.demanded < job_number;
        drop(
            self.demand_raised
                .wait_timeout_while(lock(&self.counts), timeout, is_deferred),
        );
    }
}

#[derive(Default)]
struct JobCounts {
    submitted: u64,
    /// The jobs that are no longer deferred.
    demanded: u64,
    finished: u64,
}

/// A point in a queue.
#[derive(Clone)]
pub struct SyncPoint {
    progress: Arc<QueueProgress>,
    jobs: u64,
}

impl SyncPoint {
    pub fn is_complete(&self) -> bool {
        lock(&self.progress.counts).finished >= self.jobs
    }

    /// Lets the jobs up to this point start.
    pub fn demand(&self) {
        let mut counts = lock(&self.progress.counts);
        if counts.demanded < self.jobs {
            counts.demanded = self.jobs;
            self.progress.demand_raised.notify_one();
        }
    }

    /// Lets all of `sync_points` be reached concurrently, and waits for them.
    pub fn wait_for_all(sync_points: &[Self]) {
        sync_points.iter().for_each(Self::demand);
        sync_points.iter().for_each(Self::wait);
    }

    pub fn wait(&self) {
        self.demand();
        let counts = lock(&self.progress.counts);
        drop(
            self.progress
                .advanced
                .wait_while(counts, |counts| counts.finished < self.jobs),
        );
    }
}

impl Queue {
    pub fn new(is_blocking: bool) -> Arc<Self> {
        Arc::new(Self {
            is_blocking,
            progress: Arc::default(),
            worker: Mutex::default(),
        })
    }

    /// The point after the last job submitted.
    pub fn get_tail(&self) -> SyncPoint {
        SyncPoint {
            progress: self.progress.clone(),
            jobs: lock(&self.progress.counts).submitted,
        }
    }

    pub fn push(&self, waits: Vec<SyncPoint>, job: impl FnOnce() + Send + 'static) -> SyncPoint {
        let mut worker = lock(&self.worker);
        lock(&self.progress.counts).submitted += 1;
        let SyncPoint { progress, jobs } = self.get_tail();
        let deadline = Instant::now() + MAX_DEFERRAL;
        let job = Box::new(move || {
            progress.wait_for_demand(jobs, deadline);
            SyncPoint::wait_for_all(&waits);
            job();
            lock(&progress.counts).finished += 1;
            progress.advanced.notify_all();
        });
        worker
            .get_or_insert_with(spawn_worker)
            .send(job)
            .expect("a worker outlives its queue");
        self.get_tail()
    }
}

fn spawn_worker() -> mpsc::Sender<Job> {
    let (sender, jobs) = mpsc::channel::<Job>();
    std::thread::spawn(move || {
        reset_floating_point();
        // Whoever waits for this queue would otherwise wait for ever.
        if catch_unwind(AssertUnwindSafe(|| jobs.into_iter().for_each(|job| job()))).is_err() {
            std::process::abort();
        }
    });
    sender
}

/// A new thread inherits its parent's rounding mode, traps and flush-to-zero setting, which
/// `-ffast-math` changes. The device's arithmetic must not depend on those.
fn reset_floating_point() {
    unsafe extern "C" {
        fn fesetenv(environment: *const c_void) -> c_int;
    }
    const FE_DFL_ENV: *const c_void = std::ptr::without_provenance(usize::MAX);
    // SAFETY: this is glibc's name for the default environment, which Rust code assumes.
    unsafe { fesetenv(FE_DFL_ENV) };
}
