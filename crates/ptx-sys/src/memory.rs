//! Statics in the GPU's address spaces.
//!
//! A static's link section names its space, and `warpomp-bitcode` moves it there.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;

/// Memory that threads share; its user provides the synchronisation. Declare it with
/// [`shared!`](crate::shared), or as a plain static for global memory.
#[repr(transparent)]
pub struct Cell<T>(UnsafeCell<MaybeUninit<T>>);

// SAFETY: a cell exposes only raw pointers, and the code that dereferences one must prevent races.
unsafe impl<T> Sync for Cell<T> {}

impl<T> Cell<T> {
    /// An uninitialised cell.
    #[inline(always)]
    pub const fn uninit() -> Self {
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    /// A cell in global memory that is all zero when the image is loaded.
    #[inline(always)]
    pub const fn zeroed() -> Self {
        Self(UnsafeCell::new(MaybeUninit::zeroed()))
    }

    /// A cell in global memory that holds `value` when the image is loaded.
    #[inline(always)]
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(MaybeUninit::new(value)))
    }

    /// The cell's generic address.
    #[inline(always)]
    pub const fn as_ptr(&self) -> *mut T {
        self.0.get().cast()
    }
}

impl<T, const N: usize> Cell<[T; N]> {
    /// The generic address of an element; valid only for an index below `N`.
    #[inline(always)]
    pub const fn element_ptr(&self, index: u32) -> *mut T {
        self.as_ptr().cast::<T>().wrapping_add(index as usize)
    }
}

/// Declares [`Cell`]s in shared memory: one for each block, uninitialised when the block starts.
#[macro_export]
macro_rules! shared {
    ($($(#[$doc:meta])* static $name:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        #[unsafe(link_section = ".shared")]
        static $name: $crate::memory::Cell<$type> = $crate::memory::Cell::uninit();
    )*};
}

/// The base address of dynamic shared memory; 16-byte aligned.
#[inline(always)]
pub fn get_dynamic_shared() -> *mut u8 {
    unsafe extern "C" {
        static mut __ptx_dynamic_shared: [u8; 0];
    }
    (&raw mut __ptx_dynamic_shared).cast()
}

/// The size in bytes of the block's dynamic shared memory.
#[inline(always)]
pub fn get_dynamic_shared_size() -> u32 {
    let size;
    // SAFETY: it only reads a special register, for which LLVM 19 has no intrinsic.
    unsafe {
        core::arch::asm!("mov.u32 {}, %dynamic_smem_size;", out(reg32) size, options(pure, nomem, nostack));
    }
    size
}

/// Whether `pointer` is in the local address space, which other threads and atomics cannot access.
#[inline(always)]
pub fn is_thread_local<T>(pointer: *const T) -> bool {
    unsafe extern "C" {
        #[link_name = "llvm.nvvm.isspacep.local"]
        safe fn is_local(pointer: *const u8) -> bool;
    }
    is_local(pointer.cast())
}
