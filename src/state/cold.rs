//! Per-thread state that is too large, and too rarely used, for shared memory.
//!
//! Like any [state variable](super::variable) it is promoted to registers where the link step can
//! see every access. Otherwise it is in the bytes that a lane reserves in its warp's chunk.

use super::stack;
use super::variable::{FeatureFlag, get_private_copy};
use crate::arithmetic::slices::RESERVED_BYTES;

/// The offset of each variable in a lane's reserved bytes.
#[derive(Clone, Copy)]
pub enum ColdSlot {
    PackedIcvs = 0,
    Allocator = 8,
    DeferredTasks = 16,
    SerializedLoop = 24,
    LoopPosition = 48,
    DoacrossCounter = 52,
    TeamLoop = 56,
}

impl ColdSlot {
    const fn end_offset(self) -> usize {
        match self {
            Self::PackedIcvs => Self::Allocator as usize,
            Self::Allocator => Self::DeferredTasks as usize,
            Self::DeferredTasks => Self::SerializedLoop as usize,
            Self::SerializedLoop => Self::LoopPosition as usize,
            Self::LoopPosition => Self::DoacrossCounter as usize,
            Self::DoacrossCounter => Self::TeamLoop as usize,
            Self::TeamLoop => RESERVED_BYTES as usize,
        }
    }
}

/// A per-thread variable. It starts with all bits zero, which must be a valid `T`.
pub struct ColdThreadVar<T> {
    slot: ColdSlot,
    feature: &'static FeatureFlag,
    value: core::marker::PhantomData<T>,
}

impl<T: Copy> ColdThreadVar<T> {
    /// For [`cold_thread_vars!`].
    pub const fn new(slot: ColdSlot, feature: &'static FeatureFlag) -> Self {
        assert!(slot as usize + size_of::<T>() <= slot.end_offset() && align_of::<T>() <= 8);
        Self {
            slot,
            feature,
            value: core::marker::PhantomData,
        }
    }

    #[inline(always)]
    fn get_private_copy(&self) -> Option<*mut T> {
        get_private_copy(self.slot as u64)
    }

    /// The value's address, unless it has never been anything but zero.
    #[inline(always)]
    fn find_existing_ptr(&self) -> Option<*mut T> {
        if !self.feature.may_be_used() {
            return None;
        }
        self.get_private_copy().or_else(|| {
            Some(
                stack::find_reserved_bytes()?
                    .wrapping_add(self.slot as usize)
                    .cast(),
            )
        })
    }

    #[inline(always)]
    fn get_or_create_ptr(&self) -> *mut T {
        self.get_private_copy().unwrap_or_else(|| {
            stack::get_or_create_reserved_bytes()
                .wrapping_add(self.slot as usize)
                .cast()
        })
    }

    /// The value's address, for this thread alone to read and write.
    #[inline(always)]
    pub fn as_ptr(&self) -> *mut T {
        self.feature.mark_used();
        match self.find_existing_ptr() {
            Some(value) => value,
            None => self.get_or_create_ptr(),
        }
    }

    /// This thread's value.
    #[inline(always)]
    pub fn get(&self) -> T {
        // SAFETY: the address is private to this thread, and zero is a valid value.
        unsafe {
            self.find_existing_ptr()
                .map_or(core::mem::zeroed(), |value| value.read())
        }
    }

    /// Sets this thread's value.
    #[inline(always)]
    pub fn set(&self, value: T) {
        // SAFETY: the address is private to this thread.
        unsafe { self.as_ptr().write(value) }
    }

    /// Sets zero, or a value that this thread has had since the kernel or the region began.
    #[inline(always)]
    pub fn restore(&self, value: T) {
        if let Some(address) = self.find_existing_ptr() {
            // SAFETY: the address is private to this thread.
            unsafe { address.write(value) }
        }
    }

    /// Zeroes a private copy at the start of a kernel. Reserved bytes are zeroed when they are
    /// acquired.
    #[inline(always)]
    pub fn init(&self) {
        if let Some(copy) = self.get_private_copy() {
            // SAFETY: the address is private to this thread, and zero is a valid value.
            unsafe { copy.write(core::mem::zeroed()) }
        }
    }

    /// Whether any thread's value can be other than zero.
    #[inline(always)]
    pub fn is_used(&self) -> bool {
        self.feature.may_be_used()
    }
}

impl ColdThreadVar<u64> {
    /// Sets a value that is inherited from another thread.
    #[inline(always)]
    pub fn inherit(&self, value: u64) {
        if value == 0 {
            self.restore(0);
        } else if self.is_used() {
            // SAFETY: the address is private to this thread.
            unsafe { self.get_or_create_ptr().write(value) }
        }
    }
}

/// Declares [`ColdThreadVar`]s.
macro_rules! cold_thread_vars {
    ($($(#[$doc:meta])* const $name:ident: $type:ty = $slot:ident;)*) => {$(
        $(#[$doc])*
        const $name: $crate::state::cold::ColdThreadVar<$type> = {
            $crate::state::variable::feature_flags! { static FEATURE; }
            $crate::state::cold::ColdThreadVar::new($crate::state::cold::ColdSlot::$slot, &FEATURE)
        };
    )*};
}
pub(crate) use cold_thread_vars;
