//! Bindings of libomp, which owns host threads, tasks and the ICVs.

use std::ffi::{CStr, c_int, c_void};
use std::sync::LazyLock;

use warpomp_abi::layout::{Dependence, Ident, Task, TaskRoutine};

use crate::error::{Error, abort_with};

/// `OMP_TARGET_OFFLOAD`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OffloadPolicy {
    Disabled,
    Default,
    Mandatory,
}

unsafe extern "C" {
    safe fn __kmpc_get_target_offload() -> c_int;
    pub safe fn omp_get_default_device() -> c_int;
    pub safe fn omp_get_cancellation() -> c_int;
    pub fn __kmpc_global_thread_num(location: *const Ident) -> i32;
    pub fn __kmpc_omp_has_task_team(thread: i32) -> bool;
    pub fn __kmpc_omp_get_target_async_handle_ptr(thread: i32) -> *mut *mut c_void;
    pub fn __kmpc_omp_wait_deps(
        location: *const Ident,
        thread: i32,
        count: i32,
        dependences: *const Dependence,
        noalias_count: i32,
        noalias_dependences: *const Dependence,
    );
}

pub fn get_offload_policy() -> OffloadPolicy {
    match __kmpc_get_target_offload() {
        0 => OffloadPolicy::Disabled,
        2 => OffloadPolicy::Mandatory,
        _ => OffloadPolicy::Default,
    }
}

type AllocateTargetTask =
    unsafe extern "C" fn(*const Ident, i32, u32, usize, usize, TaskRoutine, i64) -> *mut Task;
type SubmitTask = unsafe extern "C" fn(
    *const Ident,
    i32,
    *mut Task,
    i32,
    *mut Dependence,
    i32,
    *mut Dependence,
) -> i32;

/// libomp's definition of a function that this library also defines. Only libomp's has a version.
///
/// # Safety
/// `F` must be the function's type.
unsafe fn find_interposed_function<F: Copy>(name: &CStr) -> F {
    // SAFETY: both are C strings.
    let address = unsafe { libc::dlvsym(libc::RTLD_DEFAULT, name.as_ptr(), c"VERSION".as_ptr()) };
    if address.is_null() {
        let message = format!("no shared libomp defines {}", name.to_string_lossy());
        abort_with(Error::new(message));
    }
    // SAFETY: the caller guarantees the type.
    unsafe { std::mem::transmute_copy(&address) }
}

pub static ALLOCATE_TARGET_TASK: LazyLock<AllocateTargetTask> =
    // SAFETY: the type is that of kmp.h.
    LazyLock::new(|| unsafe { find_interposed_function(c"__kmpc_omp_target_task_alloc") });
pub static SUBMIT_TASK: LazyLock<SubmitTask> =
    // SAFETY: the type is that of kmp.h.
    LazyLock::new(|| unsafe { find_interposed_function(c"__kmpc_omp_task_with_deps") });
