//! A task's data environment. A thread runs nested implicit and explicit tasks, and saves the
//! enclosing task's environment in a [`SavedEnvironment`].

use super::{deferred_tasks, icv};
use crate::fatal_error::fatal;
use crate::state::variable::thread_vars;

thread_vars! {
    /// The explicit task nesting depth, times `DEPTH_INCREMENT`, plus the innermost task's flags.
    const TASK_STATE: u16;
}
const EXPLICIT: u16 = 1;
const FINAL: u16 = 2;
const DEPTH_INCREMENT: u16 = 4;
const MAX_TASK_DEPTH: u16 = u16::MAX / DEPTH_INCREMENT;

/// Starts a kernel's initial task.
#[inline(always)]
pub fn init() {
    TASK_STATE.restore(0);
    icv::init();
    deferred_tasks::init();
}

#[inline(always)]
pub fn is_explicit() -> bool {
    TASK_STATE.get() & EXPLICIT != 0
}

#[inline(always)]
pub fn is_final() -> bool {
    TASK_STATE.get() & FINAL != 0
}

/// The number of explicit tasks that enclose this thread's current code.
#[inline(always)]
pub fn get_task_depth() -> u32 {
    (TASK_STATE.get() / DEPTH_INCREMENT).into()
}

/// The data environment of a suspended task.
#[derive(Clone, Copy)]
pub struct SavedEnvironment {
    icvs: icv::Snapshot,
    deferred_tasks: deferred_tasks::TaskList,
    task: u16,
}

impl SavedEnvironment {
    #[inline(always)]
    fn capture() -> Self {
        Self {
            icvs: icv::Snapshot::capture(),
            deferred_tasks: deferred_tasks::push_task_list(),
            task: TASK_STATE.get(),
        }
    }

    /// Starts the implicit task of a parallel region.
    #[inline(always)]
    pub fn begin_implicit_task() -> Self {
        let outer = Self::capture();
        TASK_STATE.restore(outer.task & !(EXPLICIT | FINAL));
        outer
    }

    /// Starts an explicit task.
    #[inline(always)]
    pub fn begin_explicit_task(is_final: bool) -> Self {
        let outer = Self::capture();
        let Some(incremented) = outer.task.checked_add(DEPTH_INCREMENT) else {
            fatal!(
                "__kmpc_omp_task: task nesting depth %llu exceeds the limit of %llu; \
                 end the recursion with ordinary calls",
                MAX_TASK_DEPTH + 1,
                MAX_TASK_DEPTH,
            )
        };
        TASK_STATE.set(incremented | EXPLICIT | (u16::from(is_final) * FINAL));
        outer
    }

    /// Ends the inner task, and restores this environment.
    #[inline(always)]
    pub fn restore(self) {
        self.icvs.apply();
        deferred_tasks::pop_task_list(self.deferred_tasks);
        TASK_STATE.restore(self.task);
    }
}
