//! LLVM's `ompx_` extensions. They use no state, since a bare kernel has none.

use ptx_sys::atomic::Device;
use ptx_sys::warp::{LaneMask, ShuffleValue};
use ptx_sys::{barrier, memory, register};

/// One of x, y and z; `default` for any other dimension.
#[inline(always)]
fn select_dimension(dimension: u32, [x, y, z]: [u32; 3], default: u32) -> u32 {
    match dimension {
        0 => x,
        1 => y,
        2 => z,
        _ => default,
    }
}

/// A barrier already orders accesses at block scope; `seq_cst` requires device scope too.
#[inline(always)]
fn fence_if_seq_cst(ordering: i32) {
    const SEQ_CST: i32 = 5;
    if ordering == SEQ_CST {
        Device::fence();
    }
}

#[inline(always)]
fn shuffle_down<T: ShuffleValue>(mask: u64, value: T, delta: u32, width: u32) -> T {
    LaneMask(mask as u32).shuffle_down(value, delta, width, ptx_sys::warp::WARP_SIZE - 1)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_thread_id(dimension: u32) -> u32 {
    select_dimension(dimension, register::get_thread_id_3d(), 0)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_block_id(dimension: u32) -> u32 {
    select_dimension(dimension, register::get_block_id_3d(), 0)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_block_dim(dimension: u32) -> u32 {
    select_dimension(dimension, register::get_block_size_3d(), 1)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_grid_dim(dimension: u32) -> u32 {
    select_dimension(dimension, register::get_grid_size_3d(), 1)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_sync_block(ordering: i32) {
    fence_if_seq_cst(ordering);
    barrier::sync_block_aligned();
}

#[unsafe(no_mangle)]
extern "C" fn ompx_sync_block_acq_rel() {
    barrier::sync_block_aligned();
}

#[unsafe(no_mangle)]
extern "C" fn ompx_sync_block_divergent(ordering: i32) {
    fence_if_seq_cst(ordering);
    barrier::sync_block_divergent();
}

#[unsafe(no_mangle)]
extern "C" fn ompx_ballot_sync(mask: u64, predicate: i32) -> u64 {
    LaneMask(mask as u32).ballot(predicate != 0).0.into()
}

#[unsafe(no_mangle)]
extern "C" fn ompx_shfl_down_sync_i(mask: u64, value: u32, delta: u32, width: u32) -> u32 {
    shuffle_down(mask, value, delta, width)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_shfl_down_sync_l(mask: u64, value: u64, delta: u32, width: u32) -> u64 {
    shuffle_down(mask, value, delta, width)
}

#[unsafe(no_mangle)]
extern "C" fn ompx_shfl_down_sync_f(mask: u64, value: f32, delta: u32, width: u32) -> f32 {
    f32::from_bits(shuffle_down(mask, value.to_bits(), delta, width))
}

#[unsafe(no_mangle)]
extern "C" fn ompx_shfl_down_sync_d(mask: u64, value: f64, delta: u32, width: u32) -> f64 {
    f64::from_bits(shuffle_down(mask, value.to_bits(), delta, width))
}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_get_dynamic_shared() -> *mut u8 {
    memory::get_dynamic_shared()
}

#[unsafe(no_mangle)]
extern "C" fn llvm_omp_target_dynamic_shared_alloc() -> *mut u8 {
    memory::get_dynamic_shared()
}

#[unsafe(no_mangle)]
extern "C" fn llvm_omp_get_dynamic_shared() -> *mut u8 {
    memory::get_dynamic_shared()
}
