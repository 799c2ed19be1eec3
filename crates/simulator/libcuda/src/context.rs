//! Contexts: a device's limits, its default stream, and whether a kernel has failed.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, OnceLock};

use warpomp_cubin::h100;
use warpomp_sim::{Device, MAX_STACK_BYTES};

use crate::driver::{Driver, Gpu};
use crate::handles::{Handle, HandleTable, lock};
use crate::queue::{Queue, SyncPoint};
use crate::status::{Error, Result, require};

pub static CONTEXTS: HandleTable<Context> = HandleTable::new();

// Neither has a destructor, because `libomptarget` calls the driver from exit handlers, which run
// after the main thread's locals have been destroyed.
thread_local! {
    /// The calling thread's context, or 0.
    pub static CURRENT: Cell<Handle> = const { Cell::new(0) };
    /// The contexts beneath it on the thread's stack.
    pub static CONTEXT_STACK: ManuallyDrop<RefCell<Vec<Handle>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

pub struct Context {
    pub gpu: &'static Gpu,
    pub device: Arc<Device>,
    pub default_queue: Arc<Queue>,
    /// Those of the created streams. A destroyed stream's stays until its work is done.
    queues: Mutex<Vec<Arc<Queue>>>,
    pub limits: Mutex<Limits>,
    failure: OnceLock<Error>,
}

/// What `cuCtxSetLimit` sets.
pub struct Limits {
    pub stack_bytes: u32,
    pub printf_bytes: usize,
    pub heap_bytes: usize,
}

impl Context {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        Ok(Self {
            gpu,
            device: gpu.get_simulator()?,
            default_queue: Queue::new(true),
            queues: Mutex::default(),
            limits: Mutex::new(Limits {
                stack_bytes: 1 << 10,
                printf_bytes: 1 << 20,
                heap_bytes: 8 << 20,
            }),
            failure: OnceLock::new(),
        })
    }

    pub fn get(handle: Handle) -> Result<Arc<Self>> {
        Driver::get()?;
        CONTEXTS.get(handle).map_err(|_| Error::InvalidContext)
    }

    /// The calling thread's context, if no kernel has failed in it.
    pub fn current() -> Result<Arc<Self>> {
        let context = Self::get(CURRENT.get())?;
        context.check()?;
        Ok(context)
    }

    /// The error with which a kernel has poisoned this context, if any.
    pub fn check(&self) -> Result {
        self.failure.get().map_or(Ok(()), |&error| Err(error))
    }

    /// Makes every later call fail with `error`.
    pub fn poison(&self, error: Error) {
        self.failure.get_or_init(|| error);
    }

    /// A queue for a new stream. A blocking one synchronizes with the default stream.
    pub fn add_queue(&self, blocking: bool) -> Arc<Queue> {
        let queue = Queue::new(blocking);
        let mut queues = lock(&self.queues);
        queues.retain(|old| Arc::strong_count(old) > 1 || !old.get_tail().is_complete());
        queues.push(queue.clone());
        queue
    }

    /// The work on other queues that must end before the next job on `queue` starts.
    pub fn get_implicit_dependencies(&self, queue: &Arc<Queue>) -> Vec<SyncPoint> {
        if Arc::ptr_eq(queue, &self.default_queue) {
            lock(&self.queues)
                .iter()
                .filter(|q| q.is_blocking)
                .map(|q| q.get_tail())
                .collect()
        } else if queue.is_blocking {
            vec![self.default_queue.get_tail()]
        } else {
            Vec::new()
        }
    }

    /// Waits for all the work submitted so far.
    pub fn synchronize(&self) -> Result {
        let mut ends: Vec<SyncPoint> = lock(&self.queues)
            .iter()
            .map(|queue| queue.get_tail())
            .collect();
        ends.push(self.default_queue.get_tail());
        SyncPoint::wait_for_all(&ends);
        self.check()
    }

    pub fn set_stack_limit(&self, bytes: usize) -> Result {
        const RESIDENT_THREADS: u32 = h100::SM_COUNT * h100::WARPS_PER_SM * h100::WARP_SIZE;
        require(bytes <= MAX_STACK_BYTES as usize)?;
        // The driver reserves a stack for every thread that the device can hold.
        self.require_free(bytes as u64 * u64::from(RESIDENT_THREADS))?;
        lock(&self.limits).stack_bytes = bytes as u32;
        Ok(())
    }

    pub fn set_heap_limit(&self, bytes: usize) -> Result {
        self.require_free(bytes as u64)?;
        require(self.device.set_heap_bytes(bytes as u64))?;
        lock(&self.limits).heap_bytes = bytes;
        Ok(())
    }

    pub fn free_bytes(&self) -> u64 {
        self.gpu
            .memory_bytes
            .saturating_sub(self.device.allocated_bytes())
    }

    fn require_free(&self, bytes: u64) -> Result {
        if bytes <= self.free_bytes() {
            Ok(())
        } else {
            Err(Error::OutOfMemory)
        }
    }
}
