//! Entry points that only the link step calls. Most are a compiler's entry point with an extra
//! parameter for a fact that the link step knows, so that no call is indirect.

use super::kernel::encode_init_result;
use super::parallel::decode_clauses;
use crate::arithmetic;
use crate::collective::group::BarrierGroup;
use crate::collective::once;
use crate::omp::parallel::{self, WorkDescriptor};
use crate::omp::reduction::LaunchFields;
use crate::omp::task::{Storage, TaskHandle, TaskRequest};
use crate::omp::worker::WorkFn;
use crate::omp::{conditional_lastprivate, guard, kernel, scan, team, wide_atomic};
use ptx_sys::atomic::System;
use ptx_sys::{barrier, register};
use warpomp_abi::flags::{ExecMode, TaskFlags};
use warpomp_abi::layout::{
    ConditionalLastprivate, KernelConfiguration, LaunchEnvironment, ScanRound, ScanVariable,
    TaskRoutine,
};

/// `__kmpc_target_init`, with a function that runs any of this kernel's regions. `exec_mode` is the
/// mode to execute in, which may differ from the one that the host launched the kernel in.
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_kernel_init(
    kernel: *const KernelConfiguration,
    exec_mode: u32,
    launch: *mut LaunchEnvironment,
    run: unsafe extern "C" fn(work_fn: WorkFn, thread: u32),
    min_worker_count: u32,
    has_llvm_23_abi: u32,
) -> i32 {
    let configuration = KernelConfiguration {
        exec_mode: ExecMode::from_bits_retain(exec_mode as u8),
        // SAFETY: `kernel` points to a constant.
        ..unsafe { kernel.read() }
    };
    // SAFETY: `run` handles every region ID of this kernel.
    let run_region = |work_fn| unsafe { run(work_fn, register::get_thread_id()) };
    encode_init_result(kernel::init(
        &configuration,
        LaunchFields::locate(launch.cast(), has_llvm_23_abi != 0),
        min_worker_count,
        run_region,
    ))
}

/// `__kmpc_target_deinit`, without its workaround for openmp-opt.
#[unsafe(no_mangle)]
extern "C" fn __warpomp_kernel_deinit() {
    kernel::deinit();
}

/// Initialises a thread of a kernel that does not call `__kmpc_target_init`.
#[unsafe(no_mangle)]
extern "C" fn __warpomp_bare_init() {
    kernel::init_bare();
}

/// `__kmpc_parallel_60`, with a body that fetches its own arguments.
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_fork(
    condition: i32,
    num_threads: i32,
    strict: i32,
    body: unsafe extern "C" fn(thread: *const u32, arguments: *const usize),
    work_fn: WorkFn,
    arguments: *const usize,
    count: usize,
    uses_loop_counters: u32,
) {
    let work_descriptor = WorkDescriptor {
        work_fn,
        arguments,
        count,
    };
    // SAFETY: the link step generated the body for these arguments.
    unsafe {
        parallel::fork(
            decode_clauses(condition, num_threads, strict),
            work_descriptor,
            uses_loop_counters != 0,
            |thread| {
                body(&raw const thread, arguments);
            },
        );
    }
}

/// `__kmpc_barrier`, where all threads of the team execute the same call instruction.
#[unsafe(no_mangle)]
extern "C" fn __warpomp_aligned_barrier() {
    parallel::prepare_barrier().sync_aligned();
}

/// `__kmpc_omp_task_alloc`, with memory in the caller's frame.
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_task_in_frame(
    memory: *mut u8,
    flags: TaskFlags,
    task_bytes: usize,
    shareds_bytes: usize,
    routine: TaskRoutine,
) -> TaskHandle {
    // SAFETY: the link step reserved the memory for these sizes.
    unsafe {
        TaskRequest {
            flags,
            task_bytes,
            shareds_bytes,
            routine,
        }
        .init_in_memory(memory, Storage::Frame)
    }
}

/// Precedes side effects in a sequential part: see [`guard::begin`].
#[unsafe(no_mangle)]
extern "C" fn __warpomp_begin_guard(address: *const u8) -> bool {
    guard::begin(address)
}

/// Follows those side effects: see [`guard::end`].
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_end_guard(
    address: *const u8,
    results: *mut u64,
    shared_results: *mut u64,
    word_count: usize,
) {
    // SAFETY: the link step allocated `word_count` words on the stack and in shared memory.
    unsafe { guard::end(address, results, shared_results, word_count) }
}

/// Precedes an atomic access that releases, and follows one that acquires.
#[unsafe(no_mangle)]
extern "C" fn __warpomp_system_fence() {
    System::fence();
}

/// Follows a teams reduction in an SPMDized kernel. Returns 1 if `thread_result`, the reduction's
/// return value, is 1 in any thread of the team.
#[unsafe(no_mangle)]
extern "C" fn __warpomp_broadcast_reduction_result(thread_result: i32) -> i32 {
    // The barrier also keeps a thread from reading the result before thread 0 has written it.
    (barrier::sync_block_count(thread_result == 1) != 0).into()
}

/// Replaces the load of a C++ `static`'s guard variable. The one thread for which it returns 0
/// initialises the object.
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_guard_acquire(flag: *mut u32) -> u8 {
    // SAFETY: the link step has widened the guard variable to a word, and removed its other uses.
    u8::from(!unsafe { once::acquire_guard(flag) })
}

/// Replaces the store to that guard variable.
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_guard_release(flag: *mut u32) {
    // SAFETY: the compiler sets the flag only in the thread that found it clear.
    unsafe { once::release_guard(flag) }
}

/// Ends a loop for one `lastprivate(conditional:)` variable. True if an iteration assigned it.
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_select_last_value(
    record: *mut ConditionalLastprivate,
    is_shared: bool,
) -> bool {
    let group = match is_shared {
        true => parallel::prepare_barrier(),
        false => BarrierGroup::SINGLE_THREAD,
    };
    // SAFETY: the link step guarantees that `record` is private to this thread.
    unsafe { conditional_lastprivate::select_last_value(&mut *record, group) }
}

/// Precedes the input phase of a scan, for one variable: see [`scan::allocate_elements`].
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_begin_scan(
    variable: *mut ScanVariable,
    count: u64,
    element_bytes: usize,
    alignment: usize,
) -> *mut u8 {
    // SAFETY: the link step allocated `variable`, and globalizes it if the team shares it.
    unsafe { scan::allocate_elements(variable, count, element_bytes, alignment) }
}

/// Sets this thread's part in a round of a scan. Returns 1 if another round follows.
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_begin_scan_round(
    round: *mut ScanRound,
    count: u64,
    round_index: u32,
) -> i32 {
    // Prevents a thread from reading an element that the previous round has yet to write.
    team::get_barrier_group().sync_divergent();
    let (part, has_next) =
        arithmetic::scan::get_round(count, round_index, team::get_thread_in_team());
    // SAFETY: the link step guarantees that `round` is private to this thread.
    unsafe { round.write(part) }
    has_next.into()
}

/// Precedes the plain accesses that replace an atomic instruction of more than 8 bytes.
#[unsafe(no_mangle)]
extern "C" fn __warpomp_begin_wide_atomic(value: *const u8) {
    wide_atomic::get_lock(value).set();
}

/// Follows those accesses.
#[unsafe(no_mangle)]
extern "C" fn __warpomp_end_wide_atomic(value: *const u8) {
    wide_atomic::get_lock(value).unset();
}
