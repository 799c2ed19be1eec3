//! Reductions. The compiler's inter-warp copy function is unused: see
//! [`crate::collective::reduce`].

use super::parameters::Location;
use crate::collective::reduce::{RecordTransferFn, ReduceList, ShuffleReduceFn, ShuffleSource};
use crate::omp::reduction::{self, LaunchFields, ReductionBuffer};
use crate::omp::team;

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_nvptx_parallel_reduce_nowait_v2(
    _: Location,
    _list_bytes: usize,
    list: *mut *mut u8,
    shuffle: ShuffleReduceFn,
    _warp_copy: *const (),
) -> i32 {
    // SAFETY: the compiler's arguments satisfy the callee's contract.
    unsafe { reduction::reduce_within_team(ReduceList { list, shuffle }, None) }.into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_nvptx_teams_reduce_nowait_v2(
    _: Location,
    buffer: *mut u8,
    count: u32,
    list_bytes: usize,
    list: *mut *mut u8,
    shuffle: ShuffleReduceFn,
    _warp_copy: *const (),
    store: RecordTransferFn,
    _combine_into: RecordTransferFn,
    load: RecordTransferFn,
    combine_from: RecordTransferFn,
) -> i32 {
    let records = ReductionBuffer {
        counters: reduction::get_counters(),
        buffer,
        count,
        list_bytes,
        store,
        load,
        combine_from,
    };
    // SAFETY: the compiler's arguments satisfy the callee's contract.
    unsafe { reduction::reduce_across_teams(ReduceList { list, shuffle }, records) }.into()
}

/// LLVM 23's form, which the link step converts to the other. Each team has a record of its own.
#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_gpu_xteam_reduce_nowait(
    _: Location,
    list: *mut *mut u8,
    shuffle: ShuffleReduceFn,
    _warp_copy: *const (),
    store: RecordTransferFn,
    load: RecordTransferFn,
    combine_from: RecordTransferFn,
) -> i32 {
    let launch = LaunchFields::locate(reduction::get_counters().cast(), true);
    // SAFETY: the compiler's arguments satisfy the callee's contract, and the host allocates a launch
    // environment for a kernel that has a reduction.
    unsafe {
        let records = ReductionBuffer {
            counters: launch.counters,
            buffer: *launch.buffer,
            count: u32::MAX,
            list_bytes: usize::MAX,
            store,
            load,
            combine_from,
        };
        reduction::reduce_across_teams(ReduceList { list, shuffle }, records).into()
    }
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_reduction_get_fixed_buffer() -> *mut u8 {
    reduction::get_buffer()
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_shuffle_int32(word: u32, source: i16, width: i16) -> u32 {
    ShuffleSource(source).fetch_word(word, width as u32, team::get_barrier_group)
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_shuffle_int64(word: u64, source: i16, width: i16) -> u64 {
    ShuffleSource(source).fetch_word(word, width as u32, team::get_barrier_group)
}
