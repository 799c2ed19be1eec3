//! The asynchronous device memory routines, each of which creates a target task.

use std::ffi::c_int;
use std::ptr;

use warpomp_abi::layout::{Dependence, Task};

use super::memory_routines::{CopyRequest, convert_to_status, fill_memory};
use crate::error::{OrAbort, Result};
use crate::{libomp, tasks};

type Body = Box<dyn FnOnce() + Send>;

/// An array of `omp_depend_t`, each of which points to its dependence.
type DependObjects = *const *const Dependence;

unsafe fn spawn_task(
    object_count: c_int,
    objects: DependObjects,
    body: impl FnOnce() + Send + 'static,
) {
    unsafe extern "C" fn run_body(_thread: i32, task: *mut Task) -> i32 {
        // SAFETY: the task was created below, and runs once.
        unsafe { tasks::take_data::<Body>(task)() };
        0
    }
    // SAFETY: the caller guarantees `object_count` initialised objects.
    unsafe {
        let mut dependences: Vec<_> = (0..object_count)
            .map(|index| **objects.add(index as usize))
            .collect();
        let thread = libomp::__kmpc_global_thread_num(ptr::null());
        let task =
            tasks::create_task::<Body>(thread, run_body, Box::into_raw(Box::new(Box::new(body))));
        let count = dependences.len() as i32;
        tasks::submit_task(
            ptr::null(),
            thread,
            task,
            count,
            dependences.as_mut_ptr(),
            0,
            ptr::null_mut(),
        );
    }
}

unsafe fn spawn_copy(
    routine: &'static str,
    copy: Result<CopyRequest>,
    object_count: c_int,
    objects: DependObjects,
) -> c_int {
    // SAFETY: the program keeps the memory valid until the task is complete.
    let result = copy.map(|copy| unsafe {
        // The routine has returned, so nothing can receive a failure.
        spawn_task(object_count, objects, move || {
            copy.run(routine)
                .map_err(|error| error.add_context(routine))
                .or_abort()
        });
    });
    convert_to_status(routine, result)
}

pub unsafe extern "C" fn copy_memory_async(
    destination: usize,
    source: usize,
    bytes: usize,
    destination_offset: usize,
    source_offset: usize,
    destination_device: c_int,
    source_device: c_int,
    object_count: c_int,
    objects: DependObjects,
) -> c_int {
    let operands = [
        (source, source_offset, source_device),
        (destination, destination_offset, destination_device),
    ];
    // SAFETY: these are the program's arguments.
    unsafe {
        spawn_copy(
            "omp_target_memcpy_async",
            CopyRequest::from_range(bytes, operands),
            object_count,
            objects,
        )
    }
}

/// With two null arrays, returns the largest supported rank.
pub unsafe extern "C" fn copy_rectangle_async(
    to: usize,
    from: usize,
    element_bytes: usize,
    rank: c_int,
    volume: *const usize,
    to_offsets: *const usize,
    from_offsets: *const usize,
    to_sizes: *const usize,
    from_sizes: *const usize,
    to_device: c_int,
    from_device: c_int,
    object_count: c_int,
    objects: DependObjects,
) -> c_int {
    if to == 0 && from == 0 {
        return c_int::MAX;
    }
    let operands = [
        (from, from_offsets, from_sizes, from_device),
        (to, to_offsets, to_sizes, to_device),
    ];
    // SAFETY: these are the program's arguments.
    unsafe {
        let copy = CopyRequest::from_rectangle(element_bytes, rank, volume, operands);
        spawn_copy("omp_target_memcpy_rect_async", copy, object_count, objects)
    }
}

pub unsafe extern "C" fn fill_memory_async(
    address: usize,
    value: c_int,
    bytes: usize,
    device_number: c_int,
    object_count: c_int,
    objects: DependObjects,
) -> usize {
    // SAFETY: the program keeps the memory valid until the task is complete.
    unsafe {
        spawn_task(object_count, objects, move || {
            fill_memory(address, value, bytes, device_number);
        });
    }
    address
}
