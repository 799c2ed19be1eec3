//! Atomics and fences with a scope.
//!
//! `core::sync::atomic` supports only system scope, and drops the ordering of a read-modify-write.
//! It is correct for relaxed accesses, which the optimiser can then analyse; every ordered access
//! is inline assembly here.

use core::arch::asm;
use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

/// An integer type with relaxed atomic operations.
///
/// # Safety
/// Every method needs an aligned pointer to live shared or global memory.
pub trait RelaxedAtomic: Copy {
    /// Loads the word.
    ///
    /// # Safety
    /// See [`RelaxedAtomic`].
    unsafe fn load_relaxed(word: *mut Self) -> Self;
    /// Stores the word.
    ///
    /// # Safety
    /// See [`RelaxedAtomic`].
    unsafe fn store_relaxed(word: *mut Self, value: Self);
    /// Adds `value` to the word, and returns the old value.
    ///
    /// # Safety
    /// See [`RelaxedAtomic`].
    unsafe fn add_relaxed(word: *mut Self, value: Self) -> Self;
    /// Sets the word to the maximum of its value and `value`.
    ///
    /// # Safety
    /// See [`RelaxedAtomic`].
    unsafe fn max_relaxed(word: *mut Self, value: Self);
}

macro_rules! impl_relaxed_atomic {
    ($($type:ty: $atomic:ty),*) => {$(
        impl RelaxedAtomic for $type {
            #[inline(always)]
            unsafe fn load_relaxed(word: *mut Self) -> Self {
                // SAFETY: the caller passes a live, aligned word.
                unsafe { <$atomic>::from_ptr(word) }.load(Relaxed)
            }
            #[inline(always)]
            unsafe fn store_relaxed(word: *mut Self, value: Self) {
                // SAFETY: the caller passes a live, aligned word.
                unsafe { <$atomic>::from_ptr(word) }.store(value, Relaxed);
            }
            #[inline(always)]
            unsafe fn add_relaxed(word: *mut Self, value: Self) -> Self {
                // SAFETY: the caller passes a live, aligned word.
                unsafe { <$atomic>::from_ptr(word) }.fetch_add(value, Relaxed)
            }
            #[inline(always)]
            unsafe fn max_relaxed(word: *mut Self, value: Self) {
                // SAFETY: the caller passes a live, aligned word.
                unsafe { <$atomic>::from_ptr(word) }.fetch_max(value, Relaxed);
            }
        }
    )*};
}
impl_relaxed_atomic!(u8: AtomicU8, u16: AtomicU16, u32: AtomicU32, u64: AtomicU64);

/// The threads of one block.
pub enum Block {}
/// All threads of the device.
pub enum Device {}
/// All threads of the program, on the host and on every device.
pub enum System {}

/// Ordered accesses to a `T` that synchronise the threads of the scope `Self`.
///
/// # Safety
/// Every method needs an aligned pointer to live shared or global memory.
pub trait ScopedAtomic<T> {
    /// Loads with acquire ordering.
    ///
    /// # Safety
    /// See [`ScopedAtomic`].
    unsafe fn load_acquire(word: *mut T) -> T;
    /// Stores with release ordering.
    ///
    /// # Safety
    /// See [`ScopedAtomic`].
    unsafe fn store_release(word: *mut T, value: T);
    /// Adds `value` with acquire ordering, and returns the old value.
    ///
    /// # Safety
    /// See [`ScopedAtomic`].
    unsafe fn add_acquire(word: *mut T, value: T) -> T;
    /// Adds `value` with acquire and release ordering, and returns the old value.
    ///
    /// # Safety
    /// See [`ScopedAtomic`].
    unsafe fn add_acquire_release(word: *mut T, value: T) -> T;
    /// Stores `new` if the word equals `expected`, with acquire ordering, and returns the old
    /// value.
    ///
    /// # Safety
    /// See [`ScopedAtomic`].
    unsafe fn compare_swap_acquire(word: *mut T, expected: T, new: T) -> T;
    /// The same with release ordering.
    ///
    /// # Safety
    /// See [`ScopedAtomic`].
    unsafe fn compare_swap_release(word: *mut T, expected: T, new: T) -> T;
}

/// Emits one instruction that takes the word's address and further operands, and has a result.
macro_rules! asm_with_result {
    ($instruction:expr, $class:ident, $word:ident $(, $operand:ident)*) => {{
        let old;
        // SAFETY: the caller passes a live, aligned word in shared or global memory.
        unsafe {
            asm!(
                $instruction, lateout($class) old, in(reg64) $word, $(in($class) $operand,)*
                options(nostack),
            );
        }
        old
    }};
}

macro_rules! impl_scoped_atomic {
    ($($scope:ty = $name:literal, $type:ty = $bits:literal in $class:ident;)*) => {$(
        impl ScopedAtomic<$type> for $scope {
            #[inline(always)]
            unsafe fn load_acquire(word: *mut $type) -> $type {
                asm_with_result!(concat!("ld.acquire.", $name, ".u", $bits, " {}, [{}];"), $class, word)
            }
            #[inline(always)]
            unsafe fn store_release(word: *mut $type, value: $type) {
                // SAFETY: the caller passes a live, aligned word in shared or global memory.
                unsafe {
                    asm!(
                        concat!("st.release.", $name, ".u", $bits, " [{}], {};"),
                        in(reg64) word, in($class) value, options(nostack),
                    );
                }
            }
            #[inline(always)]
            unsafe fn add_acquire(word: *mut $type, value: $type) -> $type {
                asm_with_result!(
                    concat!("atom.acquire.", $name, ".add.u", $bits, " {}, [{}], {};"),
                    $class, word, value
                )
            }
            #[inline(always)]
            unsafe fn add_acquire_release(word: *mut $type, value: $type) -> $type {
                asm_with_result!(
                    concat!("atom.acq_rel.", $name, ".add.u", $bits, " {}, [{}], {};"),
                    $class, word, value
                )
            }
            #[inline(always)]
            unsafe fn compare_swap_acquire(word: *mut $type, expected: $type, new: $type) -> $type {
                asm_with_result!(
                    concat!("atom.acquire.", $name, ".cas.b", $bits, " {}, [{}], {}, {};"),
                    $class, word, expected, new
                )
            }
            #[inline(always)]
            unsafe fn compare_swap_release(word: *mut $type, expected: $type, new: $type) -> $type {
                asm_with_result!(
                    concat!("atom.release.", $name, ".cas.b", $bits, " {}, [{}], {}, {};"),
                    $class, word, expected, new
                )
            }
        }
    )*};
}
impl_scoped_atomic! {
    Block = "cta", u32 = "32" in reg32;
    Device = "gpu", u32 = "32" in reg32;
    Device = "gpu", u64 = "64" in reg64;
}

impl Block {
    /// A sequentially consistent fence at block scope.
    #[inline(always)]
    pub fn fence() {
        // SAFETY: a fence accesses no memory itself.
        unsafe { asm!("fence.sc.cta;", options(nostack)) }
    }
}

impl Device {
    /// A sequentially consistent fence at device scope.
    #[inline(always)]
    pub fn fence() {
        // SAFETY: a fence accesses no memory itself.
        unsafe { asm!("fence.sc.gpu;", options(nostack)) }
    }
}

impl System {
    /// A sequentially consistent fence at system scope.
    #[inline(always)]
    pub fn fence() {
        // SAFETY: a fence accesses no memory itself.
        unsafe { asm!("fence.sc.sys;", options(nostack)) }
    }
}
