//! Orders `nowait depend` constructs on streams, while libomp still resolves all dependences.
//!
//! A target task is split in two libomp tasks. The *submission* runs the construct without waiting
//! for the device. The *completion* waits for it, and has the task's own dependences, so a host
//! task, a `taskwait` or a barrier never sees unfinished work.
//!
//! A submission instead depends on *shadows*: addresses derived from the task's. So it follows its
//! predecessors' submissions, and makes its stream wait for them. Every other task gets both the
//! real and the shadow dependences, so a submission also follows a host task's completion.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::{ptr, slice};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use warpomp_abi::flags::TaskFlags;
use warpomp_abi::layout::{Dependence, Ident, Task, TaskRoutine};

use crate::device::{Chain, Predecessor};
use crate::error::OrAbort;
use crate::libomp::{self, ALLOCATE_TARGET_TASK, SUBMIT_TASK};
use crate::ticket::Ticket;
use crate::{loader, registry};

const IN: u8 = 1;
const INOUT: u8 = 3;
const INOUTSET: u8 = 8;
const ALL_MEMORY: u8 = 0x80;
/// No object's address has this bit.
const SHADOW_BIT: usize = 1 << 63;

/// A task's descriptor, up to its priority, which libomp reads only with [`TaskFlags::PRIORITY`].
#[repr(C)]
pub struct TaskWithData<T> {
    task: Task,
    data: *mut T,
}

/// What a submission and its completion share.
struct SplitTask {
    routine: TaskRoutine,
    dependences: Vec<Dependence>,
    chain: Chain,
}

/// The operations in flight that name an address: those that write it, and those that read it.
type Accesses = [Vec<Predecessor>; 2];

#[derive(Default)]
struct Frontier {
    accesses: FxHashMap<usize, Accesses>,
    /// Task routines that have called this library. Any other may run its region on the host at
    /// once, as that of a false `if` clause does.
    offloading_routines: FxHashSet<usize>,
}

static FRONTIER: LazyLock<Mutex<Frontier>> = LazyLock::new(Mutex::default);

/// The submissions that have not started.
static UNSUBMITTED_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Without this, a library's host task could reach libomp without its shadows.
static SEES_ALL_TASKS: LazyLock<bool> = LazyLock::new(|| {
    // A cancelled completion would not wait.
    loader::is_interposed_globally(c"__kmpc_omp_task_with_deps")
        && libomp::omp_get_cancellation() == 0
});

thread_local! {
    /// The address and routine of the last target task that this thread allocated.
    static LAST_TARGET_TASK: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
    /// The chain of the running submission, until its construct takes it.
    static CURRENT_CHAIN: Cell<*mut Chain> = const { Cell::new(ptr::null_mut()) };
}

/// Passes the running submission's chain, if there is one, to the construct in it.
pub fn with_current_chain<T>(run: impl FnOnce(Option<&mut Chain>) -> T) -> T {
    // SAFETY: `run_submission` is below this call on the stack, and has lent the chain once.
    run(unsafe { CURRENT_CHAIN.replace(ptr::null_mut()).as_mut() })
}

pub unsafe extern "C" fn allocate_target_task(
    location: *const Ident,
    thread: i32,
    flags: u32,
    task_bytes: usize,
    shared_bytes: usize,
    routine: TaskRoutine,
    device: i64,
) -> *mut Task {
    // SAFETY: these are the compiler's arguments.
    let task = unsafe {
        ALLOCATE_TARGET_TASK(
            location,
            thread,
            flags,
            task_bytes,
            shared_bytes,
            routine,
            device,
        )
    };
    if flags & TaskFlags::PRIORITY.bits() == 0 && task_bytes >= size_of::<TaskWithData<()>>() {
        LAST_TARGET_TASK.set((task as usize, routine as usize));
    }
    task
}

/// Creates a target task that calls `routine`, which finds `data` with [`take_data`].
pub fn create_task<T>(thread: i32, routine: TaskRoutine, data: *mut T) -> *mut Task {
    let (flags, bytes) = (TaskFlags::TIED.bits(), size_of::<TaskWithData<T>>());
    // SAFETY: the descriptor has the size of `TaskWithData`.
    unsafe {
        let task = ALLOCATE_TARGET_TASK(ptr::null(), thread, flags, bytes, 0, routine, -1);
        (*task.cast::<TaskWithData<T>>()).data = data;
        task
    }
}

/// # Safety
/// `task` must be from [`create_task`] with a boxed `T`, which nothing else uses any more.
pub unsafe fn take_data<T>(task: *mut Task) -> Box<T> {
    // SAFETY: the caller guarantees the type and the ownership.
    unsafe { Box::from_raw((*task.cast::<TaskWithData<T>>()).data) }
}

fn is_plain(dependence: &Dependence) -> bool {
    dependence.kind <= INOUT && dependence.address & SHADOW_BIT == 0
}

/// libomp ignores a null address, and applies `omp_all_memory` to shadows too.
fn create_shadow(dependence: &Dependence) -> Option<Dependence> {
    let is_object = dependence.address != 0 && dependence.address & SHADOW_BIT == 0;
    (is_object && dependence.kind & ALL_MEMORY == 0).then(|| Dependence {
        address: dependence.address | SHADOW_BIT,
        // This orders a set against submissions, and adds no order within it.
        kind: if is_plain(dependence) {
            dependence.kind
        } else {
            INOUTSET
        },
        ..*dependence
    })
}

pub unsafe extern "C" fn submit_task(
    location: *const Ident,
    thread: i32,
    task: *mut Task,
    count: i32,
    dependences: *mut Dependence,
    noalias_count: i32,
    noalias_dependences: *mut Dependence,
) -> i32 {
    // SAFETY: these are the compiler's arguments. A split task's data outlive both its tasks.
    unsafe {
        if count <= 0 || !*SEES_ALL_TASKS {
            return SUBMIT_TASK(
                location,
                thread,
                task,
                count,
                dependences,
                noalias_count,
                noalias_dependences,
            );
        }
        let submit = |task, list: &mut [Dependence]| {
            SUBMIT_TASK(
                location,
                thread,
                task,
                list.len() as i32,
                list.as_mut_ptr(),
                noalias_count,
                noalias_dependences,
            )
        };
        let dependences = slice::from_raw_parts(dependences, count as usize);
        let mut real = SmallVec::<[_; 16]>::from_slice(dependences);
        let mut shadows: SmallVec<[_; 16]> = dependences.iter().filter_map(create_shadow).collect();
        let is_target_task = LAST_TARGET_TASK.take() == (task as usize, (*task).routine as usize);
        // With unified shared memory, a kernel may write what the host reads to submit the next.
        if !is_target_task
            || noalias_count > 0
            || !dependences.iter().all(is_plain)
            || registry::requires_unified_memory()
        {
            real.append(&mut shadows);
            return submit(task, &mut real);
        }
        let split = Box::into_raw(Box::new(SplitTask {
            routine: std::mem::replace(&mut (*task).routine, run_submission),
            dependences: dependences.to_vec(),
            chain: Chain::default(),
        }));
        (*task.cast::<TaskWithData<SplitTask>>()).data = split;
        // This orders the completion after the submission.
        let link = Dependence {
            address: split as usize,
            bytes: 1,
            kind: INOUT,
        };
        shadows.push(link);
        real.push(link);
        UNSUBMITTED_COUNT.fetch_add(1, Relaxed);
        submit(task, &mut shadows);
        submit(create_task(thread, run_completion, split), &mut real)
    }
}

impl Frontier {
    fn list_predecessors(&self, dependences: &[Dependence]) -> Vec<Predecessor> {
        let get_conflicts = |dependence: &Dependence| {
            let accesses = self.accesses.get(&dependence.address)?;
            Some(&accesses[..if dependence.kind == IN { 1 } else { 2 }])
        };
        let conflicts = dependences
            .iter()
            .filter_map(get_conflicts)
            .flatten()
            .flatten();
        conflicts
            .filter(|conflict| !conflict.ticket.is_complete())
            .copied()
            .collect()
    }

    fn insert(
        &mut self,
        dependences: &[Dependence],
        operation: Predecessor,
        predecessors: &[Predecessor],
    ) {
        for dependence in dependences {
            let is_read = dependence.kind == IN;
            if !is_read {
                // A later task follows these through this one. The others are not its siblings.
                self.remove(dependence, |ticket| {
                    predecessors.iter().any(|earlier| earlier.ticket == ticket)
                });
            }
            self.accesses.entry(dependence.address).or_default()[usize::from(is_read)]
                .push(operation);
        }
    }

    fn remove(&mut self, dependence: &Dependence, is_removed: impl Fn(Ticket) -> bool) {
        if let Some(accesses) = self.accesses.get_mut(&dependence.address) {
            accesses
                .iter_mut()
                .for_each(|list| list.retain(|access| !is_removed(access.ticket)));
            if accesses.iter().all(Vec::is_empty) {
                self.accesses.remove(&dependence.address);
            }
        }
    }
}

unsafe extern "C" fn run_submission(thread: i32, task: *mut Task) -> i32 {
    // SAFETY: `submit_task` stored the data, and the completion has not started.
    let SplitTask {
        routine,
        dependences,
        chain,
    } = unsafe { &mut *(*task.cast::<TaskWithData<SplitTask>>()).data };
    UNSUBMITTED_COUNT.fetch_sub(1, Relaxed);
    let frontier = FRONTIER.lock().unwrap();
    chain.predecessors = frontier.list_predecessors(dependences);
    let is_offloading = frontier.offloading_routines.contains(&(*routine as usize));
    drop(frontier);
    if !is_offloading {
        chain
            .predecessors
            .iter()
            .try_for_each(Predecessor::wait)
            .or_abort();
    }
    let outer_chain = CURRENT_CHAIN.replace(chain);
    // SAFETY: this is the call that libomp would make.
    let result = unsafe { routine(thread, task) };
    if CURRENT_CHAIN.replace(outer_chain).is_null() {
        let mut frontier = FRONTIER.lock().unwrap();
        frontier.offloading_routines.insert(*routine as usize);
        if let Some(operation) = &chain.submitted {
            frontier.insert(dependences, operation.as_predecessor(), &chain.predecessors);
        }
    }
    result
}

unsafe extern "C" fn run_completion(thread: i32, task: *mut Task) -> i32 {
    // SAFETY: the submission has finished, and `thread` is running this task.
    unsafe {
        let split = take_data::<SplitTask>(task);
        // libomp queues the next submission behind this task, and wakes no other helper thread for
        // it. It does wake one when it requeues a task that has a handle.
        if split.chain.submitted.is_some()
            && UNSUBMITTED_COUNT.load(Relaxed) > 0
            && libomp::__kmpc_omp_has_task_team(thread)
        {
            let handle = libomp::__kmpc_omp_get_target_async_handle_ptr(thread);
            handle.write(Box::into_raw(split).cast());
        } else {
            split.wait();
        }
    }
    0
}

/// libomp calls this instead of the routine of a task that has a handle, until it is null.
pub unsafe extern "C" fn resume_completion(handle: &mut *mut c_void) {
    // SAFETY: `run_completion` stored the handle.
    unsafe { Box::<SplitTask>::from_raw(std::mem::take(handle).cast()) }.wait();
}

impl SplitTask {
    fn wait(self) {
        let Some(operation) = self.chain.submitted else {
            return;
        };
        let (ticket, location) = (operation.as_predecessor().ticket, operation.location());
        let context = format_args!("target task at {location}");
        operation
            .wait()
            .map_err(|error| error.add_context(context))
            .or_abort();
        let mut frontier = FRONTIER.lock().unwrap();
        for dependence in &self.dependences {
            frontier.remove(dependence, |other| other == ticket);
        }
    }
}
