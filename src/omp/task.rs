//! Explicit tasks. Each runs immediately in the thread that creates it, unless it depends on a
//! [deferred](super::deferred_tasks) one.

use super::environment::SavedEnvironment;
use super::{deferred_tasks, icv, team};
use crate::state::{arena, stack};
use core::mem::MaybeUninit;
use ptx_sys::atomic::{Device, ScopedAtomic};
use warpomp_abi::flags::TaskFlags;
use warpomp_abi::layout::{Dependence, Task, TaskRoutine};
use warpomp_abi::limits::{TASK_ALIGNMENT, TASK_HEADER_BYTES, TASK_SHAREDS_ALIGNMENT};

/// Where a task's memory came from.
#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    /// The creating function's stack frame, where the link step allocated it.
    Frame,
    /// The data-sharing stack.
    Stack,
    /// The arena: the task may outlive those created after it.
    Arena,
}

#[derive(Clone, Copy, PartialEq)]
enum TaskState {
    Created,
    Running,
    /// An untied task has submitted its next part.
    Resubmitted,
    Ended,
}

/// The runtime's data, which immediately precedes a task's descriptor.
#[repr(align(16))]
struct Header {
    /// While the task runs undeferred (`if(0)`): its parent's environment.
    parent: MaybeUninit<SavedEnvironment>,
    /// While the task is deferred: the ICVs that it inherits.
    icvs: MaybeUninit<icv::Snapshot>,
    flags: TaskFlags,
    /// The size of the descriptor, private objects included.
    bytes: u32,
    /// For a `detach` task: nonzero once its event is fulfilled.
    fulfilled: u32,
    storage: Storage,
    state: TaskState,
}

// The link step allocates a task in a stack frame with this header size and alignment.
const _: () = assert!(size_of::<Header>() == TASK_HEADER_BYTES);
const _: () = assert!(align_of::<Header>() == TASK_ALIGNMENT);

/// The parameters of `__kmpc_omp_task_alloc`.
#[derive(Clone, Copy)]
pub struct TaskRequest {
    pub flags: TaskFlags,
    pub task_bytes: usize,
    pub shareds_bytes: usize,
    pub routine: TaskRoutine,
}

impl TaskRequest {
    #[inline(always)]
    fn shareds_offset(self) -> usize {
        (self.task_bytes + (TASK_SHAREDS_ALIGNMENT - 1)) & !(TASK_SHAREDS_ALIGNMENT - 1)
    }

    /// Allocates the task.
    #[inline(always)]
    pub fn allocate(self) -> TaskHandle {
        let bytes = size_of::<Header>() + self.shareds_offset() + self.shareds_bytes;
        let may_be_deferred =
            self.flags.contains(TaskFlags::DETACHABLE) || !deferred_tasks::is_empty();
        // SAFETY: either allocation is aligned and large enough.
        unsafe {
            if may_be_deferred {
                self.init_in_memory(
                    arena::allocate(c"__kmpc_omp_task_alloc", bytes),
                    Storage::Arena,
                )
            } else {
                self.init_in_memory(stack::push(bytes), Storage::Stack)
            }
        }
    }

    /// Initialises the task in `memory`.
    ///
    /// # Safety
    /// The memory is 16-byte aligned and holds the header, the descriptor and the shareds.
    #[inline(always)]
    pub unsafe fn init_in_memory(self, memory: *mut u8, storage: Storage) -> TaskHandle {
        team::mark_serialized_regions_used();
        let header = memory.cast::<Header>();
        // SAFETY: the caller guarantees that `memory` is aligned and large enough.
        unsafe {
            (*header).flags = self.flags;
            (*header).bytes = self.task_bytes as u32;
            (*header).storage = storage;
            (*header).state = TaskState::Created;
            let task = header.add(1).cast::<Task>();
            if storage == Storage::Stack {
                // A taskloop copies the whole descriptor, including fields that the compiler leaves
                // unset.
                task.cast::<u64>()
                    .write_bytes(0, self.shareds_offset() / size_of::<u64>());
            }
            (*task).shareds = task.cast::<u8>().add(self.shareds_offset());
            (*task).routine = self.routine;
            (*task).part = 0;
            TaskHandle(task)
        }
    }
}

/// A task's descriptor, from [`TaskRequest::allocate`] until the task is complete.
///
/// Compiled code holds it in that time and passes it to the methods in the order that the ABI
/// sets, which is what makes their accesses sound.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct TaskHandle(pub *mut Task);

impl TaskHandle {
    #[inline(always)]
    fn header(self) -> *mut Header {
        self.0.cast::<Header>().wrapping_sub(1)
    }

    #[inline(always)]
    pub fn flags(self) -> TaskFlags {
        // SAFETY: the task is live.
        unsafe { (*self.header()).flags }
    }

    /// The size of the descriptor.
    #[inline(always)]
    pub fn bytes(self) -> usize {
        // SAFETY: the task is live.
        unsafe { (*self.header()).bytes as usize }
    }

    #[inline(always)]
    fn state(self) -> TaskState {
        // SAFETY: the task is live.
        unsafe { (*self.header()).state }
    }

    #[inline(always)]
    fn set_state(self, state: TaskState) {
        // SAFETY: the task is live.
        unsafe { (*self.header()).state = state }
    }

    /// The task's allocation parameters. Reading them before any other call lets the optimiser
    /// forward the constants that [`TaskRequest::init_in_memory`] stored.
    #[inline(always)]
    pub fn properties(self) -> TaskProperties {
        // SAFETY: the task is live.
        unsafe {
            TaskProperties {
                flags: self.flags(),
                routine: (*self.0).routine,
                storage: (*self.header()).storage,
            }
        }
    }

    /// Submits the task, or the next part of an untied one.
    #[inline(always)]
    pub fn submit(self, dependences: &[Dependence]) {
        let properties = self.properties();
        if !properties.flags.contains(TaskFlags::TIED) && self.state() == TaskState::Running {
            return self.set_state(TaskState::Resubmitted);
        }
        if deferred_tasks::has_pending_predecessor(dependences) {
            // SAFETY: the task is live.
            unsafe { (*self.header()).icvs.write(icv::Snapshot::capture()) };
            return deferred_tasks::add_task(self.0.cast(), try_complete_task, dependences);
        }
        self.run(properties);
        self.complete_or_defer(properties, dependences);
    }

    /// Runs the body to its end, in a data environment of its own.
    #[inline(always)]
    pub fn run(self, properties: TaskProperties) {
        let parent =
            SavedEnvironment::begin_explicit_task(properties.flags.contains(TaskFlags::FINAL));
        self.run_part(properties);
        self.run_remaining_parts(properties);
        parent.restore();
    }

    #[inline(always)]
    fn run_part(self, properties: TaskProperties) {
        self.set_state(TaskState::Running);
        // SAFETY: the compiler generated the routine for this descriptor.
        unsafe { (properties.routine)(0, self.0) };
    }

    #[inline(always)]
    fn run_remaining_parts(self, properties: TaskProperties) {
        while !properties.flags.contains(TaskFlags::TIED) && self.state() == TaskState::Resubmitted
        {
            self.run_part(properties);
        }
        self.destroy_privates(properties);
    }

    /// Runs the destructors of the task's private objects.
    #[inline(always)]
    pub fn destroy_privates(self, properties: TaskProperties) {
        if properties.flags.contains(TaskFlags::DESTRUCTORS) {
            // SAFETY: the compiler initialises the field whenever it sets `DESTRUCTORS`.
            unsafe { ((*self.0).destructors)(0, self.0) };
        }
    }

    /// Frees a task that has run, or defers its completion until its event is fulfilled.
    #[inline(always)]
    fn complete_or_defer(self, properties: TaskProperties, dependences: &[Dependence]) {
        if properties.flags.contains(TaskFlags::DETACHABLE) && !deferred_tasks::is_never_used() {
            self.set_state(TaskState::Ended);
            deferred_tasks::add_task(self.0.cast(), try_complete_task, dependences);
        } else {
            self.free(properties);
        }
    }

    #[inline(always)]
    pub fn free(self, properties: TaskProperties) {
        // SAFETY: `storage` records the memory's origin, and tasks on the stack end in LIFO order.
        unsafe {
            match properties.storage {
                Storage::Frame => {}
                Storage::Stack => stack::pop(self.header().cast()),
                Storage::Arena => arena::free(self.header().cast()),
            }
        }
    }

    /// Starts a task whose body the compiler calls itself.
    #[inline(always)]
    pub fn begin_undeferred(self) {
        let parent = SavedEnvironment::begin_explicit_task(self.flags().contains(TaskFlags::FINAL));
        // SAFETY: the task is live.
        unsafe { (*self.header()).parent.write(parent) };
        self.set_state(TaskState::Running);
    }

    /// Ends a task that [`TaskHandle::begin_undeferred`] started.
    #[inline(always)]
    pub fn end_undeferred(self) {
        let properties = self.properties();
        self.run_remaining_parts(properties);
        // SAFETY: `begin_undeferred` wrote it.
        unsafe { (*self.header()).parent.assume_init() }.restore();
        self.complete_or_defer(properties, &[]);
    }

    /// Initialises and returns the event of a `detach` task.
    #[inline(always)]
    pub fn init_event(self) -> *mut u32 {
        deferred_tasks::mark_used();
        // SAFETY: the task is live, and no other thread has the event's address yet.
        unsafe {
            (*self.header()).fulfilled = 0;
            &raw mut (*self.header()).fulfilled
        }
    }
}

/// See [`TaskHandle::properties`].
#[derive(Clone, Copy)]
pub struct TaskProperties {
    pub flags: TaskFlags,
    pub routine: TaskRoutine,
    storage: Storage,
}

/// Fulfills `event`, so that its task can complete.
///
/// # Safety
/// The event came from [`TaskHandle::init_event`], and is fulfilled once.
#[inline(always)]
pub unsafe fn fulfill_event(event: *mut u32) {
    // SAFETY: the task lives until it sees this store.
    unsafe { Device::store_release(event, 1) }
}

/// A [`deferred_tasks::TryCompleteFn`].
unsafe fn try_complete_task(task: *mut u8) -> bool {
    let task = TaskHandle(task.cast());
    let properties = task.properties();
    if task.state() == TaskState::Created {
        let current = icv::Snapshot::capture();
        // SAFETY: `submit` wrote `icvs` when it deferred the task.
        unsafe { (*task.header()).icvs.assume_init() }.apply();
        task.run(properties);
        task.set_state(TaskState::Ended);
        current.apply();
    }
    let is_complete = !properties.flags.contains(TaskFlags::DETACHABLE)
        // SAFETY: a task that may be deferred is in the arena.
        || unsafe { Device::load_acquire(&raw mut (*task.header()).fulfilled) } != 0;
    if is_complete {
        task.free(properties);
    }
    is_complete
}
