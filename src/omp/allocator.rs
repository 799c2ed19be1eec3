//! Memory allocators. Every memory space is the [`arena`], which all threads can access.

use super::icv;
use crate::arithmetic::heap_blocks::{self, HEADER_BYTES};
use crate::fatal_error::fatal;
use crate::state::arena;
use core::ffi::CStr;
use core::ptr::{null_mut, with_exposed_provenance_mut};
use ptx_sys::atomic::{Device, RelaxedAtomic, ScopedAtomic};

/// An `omp_allocator_handle_t`: a predefined number, or the tagged address of [`Traits`].
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Allocator(pub usize);

/// Distinguishes a handle that was created on the device from a host handle, which is invalid here.
const DEVICE_TAG: usize = 0xa1 << 56;
const ADDRESS_MASK: usize = (1 << 56) - 1;

/// An `omp_alloctrait_t`.
#[repr(C)]
pub struct Trait {
    key: u32,
    value: usize,
}

impl Trait {
    const ALIGNMENT: u32 = 2;
    const POOL_SIZE: u32 = 4;
    const FALLBACK: u32 = 5;
    const FALLBACK_DATA: u32 = 6;
    const LAST_KEY: u32 = 14;

    const DEFAULT: usize = usize::MAX;
    const TO_DEFAULT_MEMORY: usize = 11;
    const TO_NULL: usize = 12;
    const TO_ABORT: usize = 13;
    const TO_ALLOCATOR: usize = 14;
}

/// The traits of a user-defined allocator. Only `pool_used` changes, and only atomically.
struct Traits {
    alignment: usize,
    pool_size: u64,
    pool_used: u64,
    fallback: usize,
    fallback_allocator: Allocator,
}

/// Immediately precedes a block.
struct Header {
    heap_memory: *mut u8,
    bytes: usize,
    /// The allocator that the program passed, before any fallback.
    requested_allocator: Allocator,
    /// The pool counter that was charged with `bytes`, or null.
    pool_used: *mut u64,
}
const _: () = assert!(size_of::<Header>() == HEADER_BYTES);

#[inline(always)]
fn get_header(block: *mut u8) -> *mut Header {
    block.cast::<Header>().wrapping_sub(1)
}

impl Allocator {
    pub const NULL: Self = Self(0);
    pub const DEFAULT_MEMORY: Self = Self(1);

    /// `def-allocator-var`, which the null handle selects.
    #[inline(always)]
    pub fn get_default() -> Self {
        Self(icv::get_default_allocator().max(Self::DEFAULT_MEMORY.0))
    }

    #[inline(always)]
    pub fn set_as_default(self) {
        icv::set_default_allocator(self.0);
    }

    #[inline(always)]
    fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if self == Self::NULL { other() } else { self }
    }

    /// A new allocator; null if a trait is not one that OpenMP defines.
    #[inline(never)]
    pub fn new(list: &[Trait]) -> Self {
        let mut traits = Traits {
            alignment: 1,
            pool_size: u64::MAX,
            pool_used: 0,
            fallback: Trait::TO_DEFAULT_MEMORY,
            fallback_allocator: Self::NULL,
        };
        for &Trait { key, value } in list {
            match (key, value) {
                (1..=Trait::LAST_KEY, Trait::DEFAULT) => {}
                (Trait::ALIGNMENT, _) if value.is_power_of_two() => traits.alignment = value,
                (Trait::POOL_SIZE, _) => traits.pool_size = value as u64,
                (Trait::FALLBACK, Trait::TO_DEFAULT_MEMORY..=Trait::TO_ALLOCATOR) => {
                    traits.fallback = value;
                }
                (Trait::FALLBACK_DATA, _) => traits.fallback_allocator = Self(value),
                (Trait::ALIGNMENT | Trait::FALLBACK, _) => return Self::NULL,
                // Hints, access and placement have no effect on the device heap.
                (1..=Trait::LAST_KEY, _) => {}
                _ => return Self::NULL,
            }
        }
        if traits.fallback == Trait::TO_ALLOCATOR && traits.fallback_allocator == Self::NULL {
            return Self::NULL;
        }
        let memory = arena::allocate(c"omp_init_allocator", size_of::<Traits>()).cast::<Traits>();
        // SAFETY: `memory` is a new allocation of the size of `Traits`.
        unsafe { memory.write(traits) }
        Self(DEVICE_TAG | memory.expose_provenance())
    }

    /// The traits of a user-defined allocator; `None` for a predefined one.
    #[inline(always)]
    fn get_traits(self, entry_point: &CStr) -> Option<*mut Traits> {
        match self.0 {
            0..=8 | 100..=102 => None,
            handle if handle & !ADDRESS_MASK == DEVICE_TAG => {
                Some(with_exposed_provenance_mut(handle & ADDRESS_MASK))
            }
            _ => fatal!(
                "%s: allocator = 0x%llx was not created on this device; \
                 call omp_init_allocator inside a target region",
                entry_point.as_ptr(),
                self.0,
            ),
        }
    }

    /// # Safety
    /// The allocator and its blocks are not used again.
    #[inline(always)]
    pub unsafe fn destroy(self) {
        if let Some(traits) = self.get_traits(c"omp_destroy_allocator") {
            // SAFETY: `new` allocated `traits` in the arena.
            unsafe { arena::free(traits.cast()) }
        }
    }

    /// Allocates from this allocator or its fallbacks. Returns null on failure, or if `bytes` is
    /// zero.
    ///
    /// # Safety
    /// The allocator has not been destroyed.
    #[inline(always)]
    pub unsafe fn allocate(self, bytes: usize, alignment: usize) -> *mut u8 {
        if !alignment.is_power_of_two() {
            fatal!(
                "omp_aligned_alloc: alignment = %llu is not a power of two",
                alignment
            );
        }
        // SAFETY: the caller's arguments satisfy the callee's contract.
        unsafe {
            self.or_else(Self::get_default)
                .allocate_with_fallback(bytes, alignment)
        }
    }

    #[inline(never)]
    unsafe fn allocate_with_fallback(self, bytes: usize, mut alignment: usize) -> *mut u8 {
        if bytes == 0 {
            return null_mut();
        }
        let mut candidate = self;
        while let Some(traits) = candidate.get_traits(c"omp_alloc") {
            // SAFETY: the caller guarantees that this allocator and its fallbacks are not
            // destroyed.
            unsafe {
                alignment = alignment.max((*traits).alignment);
                let block = self.allocate_from_pool(traits, bytes, alignment);
                candidate = match (*traits).fallback {
                    _ if !block.is_null() => return block,
                    Trait::TO_NULL => return block,
                    Trait::TO_ABORT => fatal!(
                        "omp_alloc: out of memory for size = %llu, with fallback = abort_fb; \
                         raise the allocator's pool_size, or LIBOMPTARGET_HEAP_SIZE",
                        bytes,
                    ),
                    Trait::TO_ALLOCATOR => (*traits).fallback_allocator,
                    _ => Self::DEFAULT_MEMORY,
                };
            }
        }
        self.allocate_from_heap(bytes, alignment, null_mut())
    }

    #[inline(always)]
    unsafe fn allocate_from_pool(
        self,
        traits: *mut Traits,
        bytes: usize,
        alignment: usize,
    ) -> *mut u8 {
        // SAFETY: the caller guarantees that `traits` is a live heap allocation.
        unsafe {
            let (size, pool_used) = ((*traits).pool_size, &raw mut (*traits).pool_used);
            if size == u64::MAX {
                return self.allocate_from_heap(bytes, alignment, null_mut());
            }
            // An atomic add with a rollback could reject another thread's request that fits.
            let mut used = u64::load_relaxed(pool_used);
            loop {
                let Some(after) = heap_blocks::charge_pool(used, bytes as u64, size) else {
                    return null_mut();
                };
                match Device::compare_swap_acquire(pool_used, used, after) {
                    observed if observed == used => break,
                    observed => used = observed,
                }
            }
            let block = self.allocate_from_heap(bytes, alignment, pool_used);
            if block.is_null() {
                release_pool_bytes(pool_used, bytes);
            }
            block
        }
    }

    #[inline(always)]
    fn allocate_from_heap(self, bytes: usize, alignment: usize, pool_used: *mut u64) -> *mut u8 {
        let heap_memory = match heap_blocks::compute_heap_bytes(bytes, alignment) {
            Some(total) => arena::try_allocate(total),
            None => null_mut(),
        };
        if heap_memory.is_null() {
            return heap_memory;
        }
        let block =
            heap_memory.wrapping_add(heap_blocks::compute_offset(heap_memory.addr(), alignment));
        let record = Header {
            heap_memory,
            bytes,
            requested_allocator: self,
            pool_used,
        };
        // SAFETY: the offset is at least the size of a header.
        unsafe { get_header(block).write(record) }
        block
    }

    /// Like [`Allocator::allocate`], for `count` items that are all zero.
    ///
    /// # Safety
    /// As for [`Allocator::allocate`].
    #[inline(always)]
    pub unsafe fn allocate_zeroed(
        self,
        count: usize,
        element_size: usize,
        alignment: usize,
    ) -> *mut u8 {
        let bytes = count.saturating_mul(element_size);
        // SAFETY: the caller guarantees that this allocator is not destroyed, and `block` has
        // `bytes`.
        unsafe {
            let block = self.allocate(bytes, alignment);
            if !block.is_null() {
                block.write_bytes(0, bytes);
            }
            block
        }
    }

    /// Moves `old` to a new block of `bytes`. On failure `old` stays valid. The null allocator
    /// selects the one from which `old` was requested.
    ///
    /// # Safety
    /// As for [`Allocator::allocate`] and [`free`].
    #[inline(always)]
    pub unsafe fn reallocate(self, old: *mut u8, bytes: usize) -> *mut u8 {
        // SAFETY: the caller guarantees that this allocator and `old` are live, and the copy fits
        // in both blocks.
        unsafe {
            if old.is_null() {
                return self.allocate(bytes, 1);
            }
            let new = self
                .or_else(|| (*get_header(old)).requested_allocator)
                .allocate(bytes, 1);
            if !new.is_null() {
                crate::bytes::copy(new, old, bytes.min((*get_header(old)).bytes));
            }
            if !new.is_null() || bytes == 0 {
                free(old);
            }
            new
        }
    }
}

#[inline(always)]
unsafe fn release_pool_bytes(pool_used: *mut u64, bytes: usize) {
    if !pool_used.is_null() {
        // SAFETY: the caller guarantees that `pool_used` belongs to a live allocator.
        unsafe { u64::add_relaxed(pool_used, (bytes as u64).wrapping_neg()) };
    }
}

/// Frees a block of any allocator.
///
/// # Safety
/// `block` is null, or live.
#[inline(always)]
pub unsafe fn free(block: *mut u8) {
    if block.is_null() {
        return;
    }
    // SAFETY: a live block has a header, and its allocator is live too.
    unsafe {
        let header = get_header(block).read();
        release_pool_bytes(header.pool_used, header.bytes);
        arena::free(header.heap_memory);
    }
}

/// Allocates for code that does not check for null: a failure is fatal.
///
/// # Safety
/// As for [`Allocator::allocate`].
#[inline(always)]
pub unsafe fn allocate_or_abort(
    entry_point: &CStr,
    allocator: Allocator,
    bytes: usize,
    alignment: usize,
) -> *mut u8 {
    // SAFETY: the caller's arguments satisfy the callee's contract.
    let block = unsafe { allocator.allocate(bytes.max(1), alignment) };
    if block.is_null() {
        fatal!(
            "%s: out of memory for size = %llu; \
             raise the allocator's pool_size, or LIBOMPTARGET_HEAP_SIZE",
            entry_point.as_ptr(),
            bytes,
        );
    }
    block
}
