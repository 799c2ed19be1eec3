//! Entry points for the reductions whose items the link step has analysed. An element's type is
//! passed as its size, `bytes`, and its operator, `combine`.

use crate::collective::element::{CombineFn, ElementType};
use crate::collective::ordered_update;
use crate::collective::reduce::{RecordTransferFn, ReduceList, ShuffleReduceFn};
use crate::omp::array_reduction::{
    self, ArrayRecords, ArrayType, AtomicUpdateFn, CombineRecordsFn, StoreFn,
};
use crate::omp::join_reduction;
use crate::omp::reduction::{self, ReductionBuffer};
use ptx_sys::barrier;

#[inline(always)]
fn create_array_type(bytes: u32, combine: CombineFn, length: u32) -> ArrayType {
    let element = ElementType { bytes, combine };
    ArrayType { element, length }
}

/// `__kmpc_nvptx_parallel_reduce_nowait_v2`, with functions that copy the list to and from a record.
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_reduce_within_team(
    list: *mut *mut u8,
    shuffle: ShuffleReduceFn,
    store: RecordTransferFn,
    load: RecordTransferFn,
) -> i32 {
    // SAFETY: the link step generated the callbacks for this list.
    unsafe { reduction::reduce_within_team(ReduceList { list, shuffle }, Some((store, load))) }
        .into()
}

/// `__kmpc_nvptx_teams_reduce_nowait_v2`, where every thread's list holds an operand.
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_reduce_across_threads(
    count: u32,
    record_bytes: usize,
    list: *mut *mut u8,
    shuffle: ShuffleReduceFn,
    store: RecordTransferFn,
    load: RecordTransferFn,
    combine_from: RecordTransferFn,
) -> i32 {
    let records = ReductionBuffer {
        counters: reduction::get_counters(),
        buffer: reduction::get_buffer(),
        count,
        list_bytes: record_bytes,
        store,
        load,
        combine_from,
    };
    // SAFETY: the link step guarantees that the lists are private, and has checked `record_bytes`.
    unsafe { reduction::reduce_across_threads(ReduceList { list, shuffle }, records) }.into()
}

/// See [`join_reduction::publish_value`].
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_publish_value(
    bytes: u32,
    combine: CombineFn,
    warp_values: *mut u8,
    value: u64,
) {
    // SAFETY: the link step allocated `warp_values`.
    unsafe { join_reduction::publish_value(ElementType { bytes, combine }, warp_values, value) }
}

/// See [`join_reduction::publish_count`].
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_publish_count(value_count: *mut u32, has_published: u32) {
    // SAFETY: the link step allocated `value_count`.
    unsafe { join_reduction::publish_count(value_count, has_published != 0) }
}

/// See [`join_reduction::combine_values`].
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_combine_values(
    bytes: u32,
    combine: CombineFn,
    warp_values: *mut u8,
    value_count: u32,
    value: u64,
) -> u64 {
    let ty = ElementType { bytes, combine };
    // SAFETY: the link step places the call after the fork.
    unsafe { join_reduction::combine_values(ty, warp_values, value_count, value) }
}

/// Separates the block's accesses to the shared copies of arrays from their initialisation, and
/// from their flush.
#[unsafe(no_mangle)]
extern "C" fn __warpomp_sync_array_copies() {
    barrier::sync_block_aligned();
}

/// See [`ArrayType::fill`].
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_fill_array(
    bytes: u32,
    combine: CombineFn,
    length: u32,
    array: *mut u8,
    identity: u64,
) {
    // SAFETY: the link step allocated `array`.
    unsafe { create_array_type(bytes, combine, length).fill(array, identity) }
}

/// See [`ArrayType::flush`].
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_flush_array(
    bytes: u32,
    combine: CombineFn,
    length: u32,
    copy: *mut u8,
    original: *mut u8,
    identity: u64,
    update: AtomicUpdateFn,
) {
    // SAFETY: the link step guarantees that both arrays have this type.
    unsafe { create_array_type(bytes, combine, length).flush(copy, original, identity, update) }
}

/// See [`ordered_update::get_copy_index`].
#[unsafe(no_mangle)]
extern "C" fn __warpomp_get_copy_index(copy_count: u32) -> u32 {
    ordered_update::get_copy_index(copy_count)
}

/// See [`ordered_update::update`].
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_update_in_order(
    bytes: u32,
    combine: CombineFn,
    element: *mut u8,
    value: u64,
    copies: *mut u8,
    copy_count: u32,
) {
    let ty = ElementType { bytes, combine };
    // SAFETY: the link step has proved that the loop does not synchronize, and has replaced all its
    // accesses to the array.
    unsafe { ordered_update::update(ty, element, value, copies, copy_count) }
}

/// See [`ordered_update::finish_updates`].
#[unsafe(no_mangle)]
extern "C" fn __warpomp_finish_updates(copy_count: u32) {
    ordered_update::finish_updates(copy_count);
}

/// See [`ArrayType::store_shared_copies`].
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_store_shared_copies(
    bytes: u32,
    combine: CombineFn,
    length: u32,
    copies: *mut u8,
    record: *mut u8,
    is_first: bool,
    copy_count: u32,
) {
    let ty = create_array_type(bytes, combine, length);
    // SAFETY: the link step allocated the copies, and sized the record.
    unsafe { ty.store_shared_copies(copies, copy_count, record, is_first) }
}

/// See [`ArrayType::store_thread_copies`].
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_store_thread_copies(
    bytes: u32,
    combine: CombineFn,
    length: u32,
    copy: *mut u8,
    record: *mut u8,
    is_first: bool,
) {
    // SAFETY: the link step guarantees that `copy` has this type, and sized the record.
    unsafe { create_array_type(bytes, combine, length).store_thread_copies(copy, record, is_first) }
}

/// See [`ArrayType::combine_records`].
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_combine_records(
    bytes: u32,
    combine: CombineFn,
    length: u32,
    original: *mut u8,
    first: *mut u8,
    stride_bytes: usize,
    child_count: u32,
    is_root: bool,
) {
    let ty = create_array_type(bytes, combine, length);
    // SAFETY: the link step guarantees that `original` has this type, and sized the records.
    unsafe { ty.combine_records(first, stride_bytes, child_count, original, is_root) }
}

/// See [`array_reduction::reduce_across_teams`].
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_reduce_arrays(
    count: u32,
    record_bytes: usize,
    context: *mut u8,
    store: StoreFn,
    combine: CombineRecordsFn,
) {
    let records = ArrayRecords {
        buffer: reduction::get_buffer(),
        count,
        record_bytes,
    };
    // SAFETY: the link step sized the buffer, and generated the callbacks.
    unsafe { array_reduction::reduce_across_teams(records, context, store, combine) }
}
