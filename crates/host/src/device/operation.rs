//! One construct on a stream: its planning, its submission and the release of its resources.

use super::kernel::ArgumentBlock;
use super::launch::{KernelCall, Launch};
use super::memory::Memory;
use super::staging::Direction;
use super::state::{Device, Slot, State};
use super::streams::StreamState;
use super::transfer::{Route, finish_download};
use super::wait::{wait_for_event, wait_for_stream, wait_for_ticket};
use crate::cuda::{self, Event, Stream};
use crate::error::{Error, Result};
use crate::mapping::{ARGUMENT_BLOCK_BYTES, Backend, Block, Construct, Item, Plan};
use crate::registry;
use crate::source::Location;
use crate::ticket::{Recording, Ticket};
use crate::tools;

pub enum Action {
    /// `bases` receives the results of `use_device_ptr` and `use_device_addr`.
    Enter {
        bases: *mut usize,
    },
    Exit,
    Update,
    Launch(KernelCall),
}

/// An operation that is recorded or complete.
#[derive(Clone, Copy)]
pub struct Predecessor {
    pub device: &'static Device,
    pub ticket: Ticket,
}

impl Predecessor {
    pub fn wait(&self) -> Result<()> {
        self.device.make_current()?;
        wait_for_ticket(self.ticket)
    }
}

/// The position of a target task in a chain of dependences.
#[derive(Default)]
pub struct Chain {
    pub predecessors: Vec<Predecessor>,
    /// The task's operation, if it returned before the device had run it.
    pub submitted: Option<Operation>,
}

/// An operation that holds a stream and a slot.
pub struct Operation {
    pub(super) device: &'static Device,
    ticket: Ticket,
    pub(super) slot: Box<Slot>,
    stream_index: usize,
    pub(super) stream: Stream,
    location: Location,
    pub(super) kernel_name: Option<&'static str>,
}

struct DeviceBackend<'a> {
    device_number: usize,
    memory: &'a mut Memory,
    stream: &'a mut StreamState,
    argument_block: Option<ArgumentBlock>,
    cached_argument_block: Option<&'a mut Option<ArgumentBlock>>,
    kernel_index: Option<usize>,
    /// These precede the operation on its stream, so it can reuse their memory.
    deferred: &'a mut [Operation],
}

impl Backend for DeviceBackend<'_> {
    fn get_device_number(&self) -> usize {
        self.device_number
    }

    fn is_unified(&self) -> bool {
        registry::requires_unified_memory()
    }

    fn allocate(&mut self, bytes: usize) -> Result<Block> {
        match self.deferred.is_empty() {
            true => self.memory.allocate(bytes),
            false => self.memory.allocate_on_stream(bytes, self.stream.handle),
        }
    }

    fn get_argument_block(&mut self) -> Result<usize> {
        let cached = || self.cached_argument_block.as_mut()?.take();
        let inherited = || {
            self.deferred.iter_mut().rev().find_map(|operation| {
                let block = &mut operation.slot.argument_block;
                Some(
                    block
                        .take_if(|(index, _)| Some(*index) == self.kernel_index)?
                        .1,
                )
            })
        };
        let arguments = match self
            .argument_block
            .take()
            .or_else(cached)
            .or_else(inherited)
        {
            Some(arguments) => arguments,
            None => ArgumentBlock {
                block: self.memory.allocate(ARGUMENT_BLOCK_BYTES)?,
                contents: Vec::new(),
            },
        };
        Ok(self.argument_block.insert(arguments).block.address)
    }

    fn get_result_block(&mut self) -> Result<usize> {
        self.stream.get_result_block()
    }
}

impl Device {
    pub(super) fn begin_operation(
        &'static self,
        state: &mut State,
        location: Location,
        predecessors: impl Iterator<Item = Ticket> + Clone,
    ) -> Result<Operation> {
        let mut slot = state.idle_slots.pop().unwrap_or_else(|| {
            Box::new(Slot {
                timeline: Box::leak(Box::default()),
                event: None,
                plan: Plan::default(),
                argument_block: None,
            })
        });
        let ticket = slot.timeline.issue_ticket();
        let stream_index = state.streams.acquire(ticket, predecessors.clone())?;
        predecessors.for_each(|predecessor| slot.plan.add_dependency(predecessor));
        state.in_flight_count += 1;
        Ok(Operation {
            device: self,
            ticket,
            slot,
            stream_index,
            stream: state.streams.all[stream_index].handle,
            location,
            kernel_name: None,
        })
    }
}

impl Operation {
    pub fn location(&self) -> Location {
        self.location
    }

    pub fn as_predecessor(&self) -> Predecessor {
        Predecessor {
            device: self.device,
            ticket: self.ticket,
        }
    }

    /// A kernel fault is reported by whichever call follows it, so every error names the kernel.
    pub(super) fn describe(&self, error: Error) -> Error {
        match self.kernel_name {
            Some(name) => error.add_context(format_args!("kernel {name}")),
            None => error,
        }
    }

    /// `deferred` are the thread's earlier operations on this stream.
    pub(super) unsafe fn plan(
        &mut self,
        state: &mut State,
        action: &Action,
        items: &[Item],
        deferred: &mut [Operation],
        is_deferrable: bool,
    ) -> Result<Option<Launch>> {
        let device_number = self.device.number();
        let kernel_index = match action {
            Action::Launch(call) => Some(state.load_kernel(call.region, self.device.facts)?),
            _ => None,
        };
        let kernel = kernel_index.map(|index| &mut state.kernels[index]);
        self.kernel_name = kernel.as_ref().map(|kernel| kernel.name);
        let properties = kernel
            .as_ref()
            .map(|kernel| kernel.properties)
            .unwrap_or_default();
        let queries = kernel.as_ref().map(|kernel| kernel.get_queries());
        let (cached_argument_block, pointer_paths) = kernel
            .map(|kernel| (&mut kernel.argument_block, kernel.pointer_paths.as_deref()))
            .unzip();
        let mut backend = DeviceBackend {
            device_number,
            memory: &mut state.memory,
            stream: &mut state.streams.all[self.stream_index],
            argument_block: None,
            cached_argument_block,
            kernel_index,
            deferred,
        };
        let (table, plan) = (&mut state.table, &mut self.slot.plan);
        // SAFETY: the caller guarantees the items.
        let mut construct =
            unsafe { Construct::new(table, plan, &mut backend, self.ticket, items) };
        construct.queries = queries.unwrap_or_default();
        construct.pointer_paths = pointer_paths.flatten().filter(|_| is_deferrable);
        match action {
            Action::Enter { .. } => construct.enter_items()?,
            Action::Exit => construct.exit_items()?,
            Action::Update => construct.update_items()?,
            Action::Launch(_) => construct.plan_launch(properties)?,
        }
        drop(construct);
        self.slot.argument_block = kernel_index.zip(backend.argument_block);
        let operation = (self.ticket, self.stream, self.location);
        tools::check_planned(&state.table, &mut self.slot.plan, operation);
        let mut launch = None;
        if let (Action::Launch(call), Some(index)) = (action, kernel_index) {
            let operation = (self.ticket, self.stream_index);
            launch =
                Some(state.plan_launch(call, index, operation, &mut self.slot, device_number)?);
        }
        let plan = &self.slot.plan;
        if let Action::Enter { bases } = action {
            for &(index, address) in &plan.returned_addresses {
                // SAFETY: the index is that of an item.
                unsafe { bases.add(index as usize).write(address) };
            }
        }
        state
            .memory
            .defer_release(self.ticket, &plan.released, false);
        state
            .memory
            .defer_release(self.ticket, &plan.released_shared, true);
        Ok(launch)
    }

    pub(super) unsafe fn submit(&mut self, launch: Option<&Launch>) -> Result<()> {
        let (plan, stream) = (&mut self.slot.plan, self.stream);
        for dependency in &plan.dependencies {
            if let Some(recording) = dependency.wait_until_submitted()
                && recording.stream != stream.0
            {
                match recording.event {
                    0 => wait_for_stream(Stream(recording.stream))?,
                    event => cuda::cuStreamWaitEvent(stream, Event(event), 0)?,
                }
            }
        }
        let route = Route {
            copier: &self.device.copier,
            context: self.device.context,
            device_number: self.device.number(),
            stream,
            location: self.location,
            created: &plan.created,
        };
        // SAFETY: the plan is kept until the operation is complete, and matches the kernel.
        unsafe {
            for upload in &mut plan.uploads {
                route.start(Direction::ToDevice, upload)?;
            }
            if let Some(launch) = launch {
                cuda::launch_kernel(
                    launch.function,
                    launch.geometry,
                    launch.shared_bytes,
                    stream,
                    &plan.parameters,
                )?;
            }
            for download in &mut plan.downloads {
                route.start(Direction::ToHost, download)?;
            }
        }
        Ok(())
    }

    /// Publishes the operation without an event.
    pub(super) fn mark_submitted(&self) {
        self.ticket.mark_recorded(Recording {
            stream: self.stream.0,
            event: 0,
        });
    }

    pub(super) fn record(&mut self) -> Result<()> {
        let event = self.slot.event.map_or_else(cuda::create_event, Ok)?;
        self.slot.event = Some(event);
        cuda::cuEventRecord(event, self.stream)?;
        self.ticket.mark_recorded(Recording {
            stream: self.stream.0,
            event: event.0,
        });
        Ok(())
    }

    /// Waits for an operation from [`Chain::submitted`].
    pub fn wait(self) -> Result<()> {
        self.device.make_current()?;
        let event = self.slot.event.expect("the operation is recorded");
        wait_for_event(event).map_err(|error| self.describe(error))?;
        self.complete();
        Ok(())
    }

    /// The device must have run the operation.
    pub(super) fn complete(mut self) {
        let plan = &mut self.slot.plan;
        for download in &plan.downloads {
            // SAFETY: the construct has not ended, so its variables are valid.
            unsafe { finish_download(download) };
        }
        // SAFETY: as above.
        unsafe { tools::log_downloads((self.device.number(), self.location), plan) };
        tools::check_completed(plan, self.location);
        // Before the lock, as a thread that is out of memory holds it and waits for this.
        self.ticket.mark_complete();
        let has_released = !(plan.released.is_empty() && plan.released_shared.is_empty());
        plan.clear();
        let state = &mut *self.device.lock();
        if has_released {
            state.memory.release_deferred(self.ticket);
        }
        if let Some((index, arguments)) = self.slot.argument_block.take()
            && let Some(surplus) = state.kernels[index].argument_block.replace(arguments)
        {
            state.memory.release(surplus.block);
        }
        state.streams.release(self.stream_index);
        state.in_flight_count -= 1;
        state.idle_slots.push(self.slot);
    }
}
