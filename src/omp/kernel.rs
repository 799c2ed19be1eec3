//! The start and the end of a kernel.

use super::worker::{self, WorkFn};
use super::{deferred_tasks, dispatch, environment, reduction, team};
use crate::collective::reduce;
use crate::state::stack;
use crate::state::variable::{PendingWarpSync, get_warp_mask};
use ptx_sys::register;
use ptx_sys::warp::WARP_SIZE;
use warpomp_abi::flags::ExecMode;
use warpomp_abi::layout::KernelConfiguration;

/// Initialises the calling thread's state. All lanes of a warp call it. No warp accesses another's
/// state, so there is no block barrier.
#[inline(always)]
fn init_state(mode: ExecMode, may_nest: bool, min_worker_count: u32, reduction: PendingWarpSync) {
    if mode.is_empty() {
        // A bare kernel does not call `__kmpc_target_deinit`.
        stack::init_without_deinit();
    } else {
        stack::init();
    }
    environment::init();
    dispatch::init();
    let pending_sync =
        team::init(mode, may_nest, min_worker_count) | reduction | reduce::reset_buffer_index();
    pending_sync.sync_lanes(get_warp_mask());
}

/// Initialises a thread of a bare kernel, which has no environment. All lanes of a warp call it.
#[inline(always)]
pub fn init_bare() {
    // SAFETY: there are no records.
    let reduction = unsafe {
        reduction::init(
            reduction::LaunchFields::locate(core::ptr::null_mut(), false),
            false,
        )
    };
    init_state(ExecMode::empty(), true, 0, reduction);
}

/// Every thread calls this first. True for those that are to run the kernel's code.
///
/// A generic kernel's workers first run the state machine, which calls `run` for each region,
/// unless openmp-opt has emitted a custom state machine after the call. `min_worker_count`
/// is nonzero if `run` also has the regions inside inactive regions: see [`team::get_worker_count`].
#[inline(always)]
pub fn init(
    kernel: &KernelConfiguration,
    launch: reduction::LaunchFields,
    min_worker_count: u32,
    run: impl Fn(WorkFn),
) -> bool {
    let is_spmd = kernel.exec_mode.contains(ExecMode::SPMD);
    let thread = register::get_thread_id();
    let has_records = kernel.reduction_data_size != 0 && kernel.reduction_buffer_length != 0;
    // SAFETY: the host allocates a launch environment for every kernel that has reduction records.
    let reduction = unsafe { reduction::init(launch, has_records) };
    init_state(
        kernel.exec_mode,
        kernel.may_use_nested_parallelism != 0,
        min_worker_count,
        reduction,
    );
    if !is_spmd && thread < team::get_worker_count() {
        if kernel.use_generic_state_machine != 0 {
            worker::run_state_machine(run);
        }
        return false;
    }
    is_spmd || thread == (register::get_block_size() - 1) & !(WARP_SIZE - 1)
}

/// The threads that ran the kernel's code call this last.
#[inline(always)]
pub fn deinit() {
    deferred_tasks::wait_for_all();
    stack::release_chunk();
    if !team::is_spmd() {
        worker::terminate_workers();
    }
}
