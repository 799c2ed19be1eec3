//! Runs one construct, and decides who waits for it: its caller, its task, or a later construct.

use super::deferred::{Batch, is_unobservable, snapshot_uploads};
use super::operation::{Action, Chain, Operation, Predecessor};
use super::state::Device;
use super::wait::{wait_for_stream, wait_for_ticket};
use crate::error::Result;
use crate::mapping::Item;
use crate::source::Location;

/// Beyond this, an operation waits, which bounds the memory that a chain or a batch holds.
const MAX_IN_FLIGHT_COUNT: usize = 1024;

impl Device {
    /// Returns when the construct is complete, when it is in `chain.submitted`, or, if it
    /// `is_deferrable`, when it is in the thread's [`Batch`].
    ///
    /// # Safety
    /// `action` and `items` must describe a construct as a compiler does.
    pub unsafe fn run(
        &'static self,
        location: Location,
        action: &Action,
        items: &[Item],
        chain: Option<&mut Chain>,
        is_deferrable: bool,
    ) -> Result<()> {
        let mut batch = Batch::take();
        if chain.is_some()
            || batch
                .get_device()
                .is_some_and(|device| !std::ptr::eq(device, self))
        {
            batch.finish();
        }
        let is_deferrable = is_deferrable && chain.is_none();
        // SAFETY: the caller guarantees the construct.
        let result =
            unsafe { self.run_after(&mut batch, location, action, items, chain, is_deferrable) };
        if result.is_err() {
            // The cause may be a fault of an earlier kernel, which this reports.
            batch.finish();
        }
        batch.defer();
        result
    }

    unsafe fn run_after(
        &'static self,
        batch: &mut Batch,
        location: Location,
        action: &Action,
        items: &[Item],
        chain: Option<&mut Chain>,
        is_deferrable: bool,
    ) -> Result<()> {
        let predecessors = chain.as_ref().map_or(&[][..], |chain| &chain.predecessors);
        let is_local = |predecessor: &&Predecessor| std::ptr::eq(predecessor.device, self);
        predecessors
            .iter()
            .filter(|predecessor| !is_local(predecessor))
            .try_for_each(Predecessor::wait)?;
        let mut state = self.activate()?;
        while let Some(conflict) = state.table.find_conflict(items) {
            drop(state);
            wait_for_ticket(conflict)?;
            state = self.lock();
        }
        let tickets = (predecessors.iter().filter(is_local).copied())
            .chain(batch.0.last().map(Operation::as_predecessor))
            .map(|predecessor| predecessor.ticket);
        let mut operation = self.begin_operation(&mut state, location, tickets)?;
        // SAFETY: the caller guarantees the construct.
        let launch =
            unsafe { operation.plan(&mut state, action, items, &mut batch.0, is_deferrable) };
        let launch = launch.map_err(|error| operation.describe(error))?;
        let plan = &mut operation.slot.plan;
        let has_device_work = launch.is_some()
            || !(plan.dependencies.is_empty()
                && plan.uploads.is_empty()
                && plan.downloads.is_empty());
        // A successor may read what a download writes as soon as it is planned.
        let can_return_early = has_device_work
            && state.in_flight_count <= MAX_IN_FLIGHT_COUNT
            && plan.downloads.is_empty();
        let is_deferred =
            is_deferrable && can_return_early && is_unobservable(plan, launch.is_some(), &state);
        drop(state);

        // SAFETY: as above.
        let submitted = unsafe {
            if is_deferred {
                snapshot_uploads(plan);
            }
            operation.submit(launch.as_ref())
        };
        if let Err(error) = submitted {
            let error = operation.describe(error);
            // A download may have failed because of this construct's own kernel.
            if !batch.0.is_empty() {
                batch.0.push(operation);
                batch.wait_for_device();
                batch.0.clear();
            }
            return Err(error);
        }
        match chain {
            Some(chain) if can_return_early => {
                operation.record()?;
                chain.submitted = Some(operation);
            }
            _ if is_deferred => {
                operation.mark_submitted();
                batch.0.push(operation);
            }
            _ if !batch.0.is_empty() => {
                batch.0.push(operation);
                batch.synchronize();
            }
            _ => {
                if has_device_work {
                    wait_for_stream(operation.stream).map_err(|error| operation.describe(error))?;
                }
                operation.complete();
            }
        }
        Ok(())
    }
}
