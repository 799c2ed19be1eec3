//! Tasks that are not complete when their construct returns.
//!
//! A task runs immediately, in the thread that creates it. The exceptions are a `detach` task,
//! which is complete only when its event is fulfilled, and the tasks that depend on an incomplete
//! one. Each task has a list of such descendants, oldest first, and runs them at its scheduling
//! points.

use crate::collective::spin::spin_until;
use crate::state::arena;
use crate::state::cold::cold_thread_vars;
use core::ptr::null_mut;
use warpomp_abi::layout::Dependence;

cold_thread_vars! {
    const HEAD: *mut Entry = DeferredTasks;
}

/// Runs `task` if it has not run, and returns whether it is complete, in which case it is freed.
pub type TryCompleteFn = unsafe fn(task: *mut u8) -> bool;

/// The task's dependences follow it in memory.
struct Entry {
    next: *mut Entry,
    task: *mut u8,
    try_complete: TryCompleteFn,
    dependences: usize,
    /// False once its parent has ended.
    is_child: bool,
    /// The number of open taskgroups that began after the task was created.
    newer_taskgroups: u32,
}

/// The entries from `first` on.
#[inline(always)]
fn iter_entries(first: *mut Entry) -> impl Iterator<Item = *mut Entry> {
    let non_null = |entry: *mut Entry| (!entry.is_null()).then_some(entry);
    core::iter::successors(non_null(first), move |&entry| {
        // SAFETY: the entries of a list are live, and only their thread accesses them.
        non_null(unsafe { (*entry).next })
    })
}

/// Whether two sibling tasks with these dependences must run in order.
#[inline(always)]
fn has_conflict(earlier: &[Dependence], later: &[Dependence]) -> bool {
    const IN: u8 = 1;
    const INOUTSET: u8 = 8;
    const ALL_MEMORY: u8 = 0x80;
    let conflicts = |a: &Dependence, b: &Dependence| {
        let can_overlap = a.kind == b.kind && matches!(a.kind, IN | INOUTSET);
        (a.kind | b.kind) & ALL_MEMORY != 0 || (a.address == b.address && !can_overlap)
    };
    earlier
        .iter()
        .any(|a| later.iter().any(|b| conflicts(a, b)))
}

/// Whether the task of `entry` must finish before a new child with these dependences starts.
#[inline(always)]
unsafe fn is_predecessor(entry: *mut Entry, later: &[Dependence]) -> bool {
    // SAFETY: the caller passes a live entry.
    unsafe { (*entry).is_child && has_conflict(get_dependences(entry), later) }
}

#[inline(always)]
unsafe fn get_dependences<'a>(entry: *mut Entry) -> &'a [Dependence] {
    // SAFETY: `add_task` stored `dependences` elements after the entry.
    unsafe { core::slice::from_raw_parts(entry.add(1).cast(), (*entry).dependences) }
}

/// Empties the list at the start of a kernel.
#[inline(always)]
pub fn init() {
    HEAD.init();
}

/// Whether the running task has no incomplete descendant.
#[inline(always)]
pub fn is_empty() -> bool {
    HEAD.get().is_null()
}

/// Records that the calling code can defer a task. In a program without such code, every list is
/// known to be empty.
#[inline(always)]
pub fn mark_used() {
    HEAD.as_ptr();
}

/// Whether nothing in the program calls [`mark_used`].
#[inline(always)]
pub fn is_never_used() -> bool {
    !HEAD.is_used()
}

/// Whether a new child with these dependences has to wait.
#[inline(always)]
pub fn has_pending_predecessor(dependences: &[Dependence]) -> bool {
    // SAFETY: the entries are live.
    iter_entries(HEAD.get()).any(|entry| unsafe { is_predecessor(entry, dependences) })
}

#[inline(always)]
fn append_entries(first: *mut Entry, tail: *mut Entry) {
    match iter_entries(first).last() {
        Some(last) => {
            // SAFETY: the entry is live.
            unsafe { (*last).next = tail }
            HEAD.restore(first);
        }
        None => HEAD.restore(tail),
    }
}

/// Adds a child of the running task to its list. The caller has called [`mark_used`], or the list
/// is not empty.
#[inline(always)]
pub fn add_task(task: *mut u8, try_complete: TryCompleteFn, dependences: &[Dependence]) {
    let entry = arena::allocate(
        c"__kmpc_omp_task",
        size_of::<Entry>() + size_of_val(dependences),
    )
    .cast::<Entry>();
    let count = dependences.len();
    // SAFETY: the allocation holds the entry and its dependences.
    unsafe {
        entry.write(Entry {
            next: null_mut(),
            task,
            try_complete,
            dependences: count,
            is_child: true,
            newer_taskgroups: 0,
        });
        entry
            .add(1)
            .cast::<Dependence>()
            .copy_from_nonoverlapping(dependences.as_ptr(), count);
    }
    append_entries(HEAD.get(), entry);
}

/// Runs the tasks that no longer wait for an earlier one, and drops those that are complete.
#[inline(never)]
fn process_task_list() {
    let (mut previous, mut entry) = (null_mut::<Entry>(), HEAD.get());
    while !entry.is_null() {
        // SAFETY: the entries are live. A task that runs only adds entries, at the list's end.
        unsafe {
            let mut earlier = iter_entries(HEAD.get()).take_while(|&other| other != entry);
            let is_blocked = earlier.any(|other| {
                (*other).is_child == (*entry).is_child
                    && has_conflict(get_dependences(other), get_dependences(entry))
            });
            let is_complete = !is_blocked && ((*entry).try_complete)((*entry).task);
            let next = (*entry).next;
            if !is_complete {
                previous = entry;
            } else {
                if previous.is_null() {
                    HEAD.restore(next)
                } else {
                    (*previous).next = next
                }
                arena::free(entry.cast());
            }
            entry = next;
        }
    }
}

/// A task scheduling point.
#[inline(always)]
pub fn poll_tasks() {
    if !is_empty() {
        process_task_list();
    }
}

#[inline(always)]
fn wait_for(is_awaited: impl Fn(*mut Entry) -> bool) {
    if !is_empty() {
        spin_until(|| {
            process_task_list();
            !iter_entries(HEAD.get()).any(&is_awaited)
        });
    }
}

/// Waits for all descendants of the running task, as a barrier must.
#[inline(always)]
pub fn wait_for_all() {
    wait_for(|_| true);
}

/// `taskwait`.
#[inline(always)]
pub fn wait_for_children() {
    // SAFETY: the entries are live.
    wait_for(|entry| unsafe { (*entry).is_child });
}

/// Waits until a new child with these dependences could start.
#[inline(always)]
pub fn wait_for_predecessors(dependences: &[Dependence]) {
    // SAFETY: the entries are live.
    wait_for(|entry| unsafe { is_predecessor(entry, dependences) });
}

/// Opens a `taskgroup`.
#[inline(always)]
pub fn begin_taskgroup() {
    // SAFETY: the entries are live.
    iter_entries(HEAD.get()).for_each(|entry| unsafe { (*entry).newer_taskgroups += 1 });
}

/// Closes a `taskgroup`, after all tasks that were created in it are complete.
#[inline(always)]
pub fn end_taskgroup() {
    // SAFETY: the entries are live.
    wait_for(|entry| unsafe { (*entry).newer_taskgroups == 0 });
    // SAFETY: the entries are live.
    iter_entries(HEAD.get()).for_each(|entry| unsafe { (*entry).newer_taskgroups -= 1 });
}

/// The list of a suspended task.
#[derive(Clone, Copy)]
pub struct TaskList(*mut Entry);

/// Installs an empty list for a task that starts, and returns its parent's list.
#[inline(always)]
pub fn push_task_list() -> TaskList {
    let outer = TaskList(HEAD.get());
    HEAD.restore(null_mut());
    outer
}

/// Restores the parent's list `outer`, and appends the ending task's incomplete descendants.
#[inline(always)]
pub fn pop_task_list(outer: TaskList) {
    let remaining = HEAD.get();
    // SAFETY: the entries are live.
    iter_entries(remaining).for_each(|entry| unsafe { (*entry).is_child = false });
    append_entries(outer.0, remaining);
}
