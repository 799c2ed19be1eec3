//! The data-sharing stack: the per-thread entry points, and the older warp-collective ones.

use crate::state::stack;
use ptx_sys::atomic::Block;
use ptx_sys::register::get_linear_thread_id;
use ptx_sys::warp::WARP_SIZE;

#[unsafe(no_mangle)]
extern "C" fn __kmpc_alloc_shared(bytes: usize) -> *mut u8 {
    stack::push(bytes)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_free_shared(frame: *mut u8, _bytes: usize) {
    // SAFETY: compiled code frees in the reverse order.
    unsafe { stack::pop(frame) }
}

/// One thread calls it for the block, before a barrier.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_data_sharing_init_stack() {
    stack::init_for_block();
    Block::fence();
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_data_sharing_init_stack_spmd() {
    stack::init_without_deinit();
}

/// Reserves `bytes` for each lane of the warp, and returns this lane's.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_data_sharing_push_stack(bytes: usize, _use_shared: i16) -> *mut u8 {
    let element_size = bytes.saturating_add(7) & !7;
    let frame = stack::push_for_warp(element_size.saturating_mul(WARP_SIZE as usize));
    frame.wrapping_add(element_size * (get_linear_thread_id() % WARP_SIZE) as usize)
}

/// Reserves `bytes` for the whole warp.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_data_sharing_coalesced_push_stack(bytes: usize, _use_shared: i16) -> *mut u8 {
    stack::push_for_warp(bytes)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_data_sharing_pop_stack(frame: *mut u8) {
    // SAFETY: lane 0's part of a frame is its start.
    unsafe { stack::pop_for_warp(frame) }
}
