//! `omp_alloc` and its family, and the entry points of the `allocate` directive.
//!
//! A block's header records its allocator, so the allocator argument of a free is ignored.

use super::parameters::{Gtid, slice_from_count};
use crate::omp::allocator::{self, Allocator, Trait};

/// The compilers' entry points take a handle as a pointer.
type Handle = *mut u8;

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_init_allocator(
    _space: usize,
    count: i32,
    traits: *const Trait,
) -> Allocator {
    // SAFETY: the program guarantees that `traits` has `count` elements.
    Allocator::new(unsafe { slice_from_count(traits, count) })
}

/// Fortran passes these arguments by reference.
#[unsafe(no_mangle)]
unsafe extern "C" fn omp_init_allocator_(
    space: &usize,
    count: &i32,
    traits: *const Trait,
) -> Allocator {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { omp_init_allocator(*space, *count, traits) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_destroy_allocator(allocator: Allocator) {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { allocator.destroy() }
}

#[unsafe(no_mangle)]
extern "C" fn omp_set_default_allocator(allocator: Allocator) {
    allocator.set_as_default();
}

#[unsafe(no_mangle)]
extern "C" fn omp_get_default_allocator() -> Allocator {
    Allocator::get_default()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_alloc(bytes: usize, allocator: Allocator) -> *mut u8 {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { allocator.allocate(bytes, 1) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_aligned_alloc(
    alignment: usize,
    bytes: usize,
    allocator: Allocator,
) -> *mut u8 {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { allocator.allocate(bytes, alignment) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_calloc(
    count: usize,
    element_size: usize,
    allocator: Allocator,
) -> *mut u8 {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { allocator.allocate_zeroed(count, element_size, 1) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_aligned_calloc(
    alignment: usize,
    count: usize,
    element_size: usize,
    allocator: Allocator,
) -> *mut u8 {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { allocator.allocate_zeroed(count, element_size, alignment) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_realloc(
    old: *mut u8,
    bytes: usize,
    allocator: Allocator,
    _: Allocator,
) -> *mut u8 {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { allocator.reallocate(old, bytes) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn omp_free(block: *mut u8, _: Allocator) {
    // SAFETY: the program's arguments satisfy the callee's contract.
    unsafe { allocator::free(block) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_init_allocator(
    _: Gtid,
    space: *mut u8,
    count: i32,
    traits: *const Trait,
) -> Handle {
    // SAFETY: the compiler's arguments satisfy the callee's contract.
    core::ptr::without_provenance_mut(unsafe { omp_init_allocator(space.addr(), count, traits) }.0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_destroy_allocator(_: Gtid, handle: Handle) {
    // SAFETY: the compiler's arguments satisfy the callee's contract.
    unsafe { Allocator(handle.addr()).destroy() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_alloc(gtid: Gtid, bytes: usize, handle: Handle) -> *mut u8 {
    // SAFETY: the compiler's arguments satisfy the callee's contract.
    unsafe { __kmpc_aligned_alloc(gtid, 1, bytes, handle) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_aligned_alloc(
    _: Gtid,
    alignment: usize,
    bytes: usize,
    handle: Handle,
) -> *mut u8 {
    // SAFETY: the compiler's arguments satisfy the callee's contract.
    unsafe {
        allocator::allocate_or_abort(c"__kmpc_alloc", Allocator(handle.addr()), bytes, alignment)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __kmpc_free(_: Gtid, block: *mut u8, _: Handle) {
    // SAFETY: the compiler's arguments satisfy the callee's contract.
    unsafe { allocator::free(block) }
}

/// For the link step: frees `*block`, if any, and replaces it with a heap block for a variable
/// whose size is known only at run time.
#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_reallocate_block(
    block: &mut *mut u8,
    bytes: usize,
    alignment: usize,
) -> *mut u8 {
    // SAFETY: the link step initialises `*block` to null, and a predefined allocator is never
    // destroyed.
    unsafe {
        allocator::free(*block);
        *block = allocator::allocate_or_abort(
            c"__warpomp_reallocate_block",
            Allocator::DEFAULT_MEMORY,
            bytes,
            alignment,
        );
    }
    *block
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __warpomp_free_block(block: &*mut u8) {
    // SAFETY: as in `__warpomp_reallocate_block`.
    unsafe { allocator::free(*block) }
}
