//! A thread's synchronous constructs that have returned before the device has run them.
//!
//! They are all on one stream, which the thread's next construct continues. The host pass guarantees
//! that the thread finishes them before it does anything that could reveal the difference.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use super::operation::Operation;
use super::state::{Device, State};
use super::wait::wait_for_stream;
use crate::error::{Error, Result, abort_with};
use crate::mapping::{Method, Plan, Transfer};
use crate::settings::SETTINGS;
use crate::{cuda, registry};

/// A construct that uploads more from the program's variables waits, instead of copying them aside.
const MAX_SNAPSHOT_BYTES: usize = 32 << 10;
/// A construct that frees device memory waits if more than this is held for unfinished operations.
const MAX_HELD_BYTES: usize = 64 << 20;

thread_local! {
    /// It has no destructor, as those of static objects may run constructs after it.
    static DEFERRED: Cell<ManuallyDrop<Vec<Operation>>> = const { Cell::new(ManuallyDrop::new(Vec::new())) };
}

/// The operations that a thread has not waited for, oldest first.
pub struct Batch(pub(super) Vec<Operation>);

impl Batch {
    /// Takes the calling thread's batch.
    pub fn take() -> Self {
        Self(ManuallyDrop::into_inner(DEFERRED.take()))
    }

    /// Leaves the batch to the thread's next construct or wait.
    pub(super) fn defer(self) {
        DEFERRED.set(ManuallyDrop::new(self.0));
    }

    pub(super) fn get_device(&self) -> Option<&'static Device> {
        self.0.last().map(|operation| operation.device)
    }

    /// Waits for the operations, and completes them. A failure ends the process.
    pub fn finish(&mut self) {
        if let Some(device) = self.get_device() {
            self.abort_on_error(device.make_current());
            self.synchronize();
        }
    }

    /// The same, if the device's context is current.
    pub(super) fn synchronize(&mut self) {
        self.wait_for_device();
        // The last may not be recorded, and a thread that is out of memory waits for it with the lock.
        std::mem::take(&mut self.0)
            .into_iter()
            .rev()
            .for_each(Operation::complete);
    }

    pub(super) fn wait_for_device(&self) {
        if let Some(last) = self.0.last() {
            self.abort_on_error(wait_for_stream(last.stream));
        }
    }

    /// The driver reports a kernel fault in any later call, and does not say which kernel it was.
    fn abort_on_error(&self, result: Result<()>) {
        let Err(error) = result else { return };
        let mut regions = Vec::new();
        for operation in &self.0 {
            let Some(name) = operation.kernel_name else {
                continue;
            };
            let region = format!("target region at {}: kernel {name}", operation.location());
            if !regions.contains(&region) {
                regions.push(region);
            }
        }
        abort_with(match (&regions[..], self.0.last()) {
            ([], Some(last)) => error.add_context(format_args!("construct at {}", last.location())),
            ([region], _) => error.add_context(region),
            _ => Error::new(format_args!(
                "{}: {error}; set CUDA_LAUNCH_BLOCKING=1 to find which",
                regions.join(", or ")
            )),
        })
    }
}

/// Whether the host cannot see that `plan`, which downloads nothing, is unfinished.
pub(super) fn is_unobservable(plan: &Plan, is_launch: bool, state: &State) -> bool {
    let count_snapshot_bytes = |total: usize, upload: &Transfer| match upload.method {
        Method::Buffered { .. } => Some(total),
        Method::Direct => Some(total + upload.bytes),
        Method::Strided(_) | Method::Pinned => None,
    };
    let is_device_memory = |pointer: &usize| {
        state.user_blocks.contains_key(pointer) || cuda::is_device_memory(*pointer)
    };
    let has_released = !(plan.released.is_empty() && plan.released_shared.is_empty());
    !SETTINGS.is_launch_blocking
        && !registry::requires_unified_memory()
        && (plan.uploads.iter().try_fold(0, count_snapshot_bytes))
            .is_some_and(|bytes| bytes <= MAX_SNAPSHOT_BYTES)
        && (plan.uploads.iter()).all(|upload| {
            !state.table.is_associated(upload.host) || cuda::is_device_memory(upload.device)
        })
        && (!has_released || state.memory.count_deferred_bytes() <= MAX_HELD_BYTES)
        && (!is_launch
            || (plan.foreign_pointers.as_ref())
                .is_some_and(|pointers| pointers.iter().all(is_device_memory)))
}

/// Copies aside what `plan` uploads from the program's variables, which may change or be freed
/// before the driver reads them.
///
/// # Safety
/// The variables must be readable.
pub(super) unsafe fn snapshot_uploads(plan: &mut Plan) {
    for upload in &mut plan.uploads {
        if let Method::Direct = upload.method {
            // SAFETY: the caller guarantees the variable.
            let data =
                unsafe { std::slice::from_raw_parts(upload.host as *const u8, upload.bytes) };
            upload.method = Method::Buffered {
                data: data.to_vec(),
                preserved: Vec::new(),
            };
        }
    }
}
