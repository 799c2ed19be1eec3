//! Shared-memory variables with one value for each warp or each lane.
//!
//! A thread reads from a variable only what it has written itself: all lanes of a warp set a
//! [`WarpVar`] together. So the link step may give each thread a private copy, which is then
//! promoted to registers, in any kernel where it can see every access. It does so through
//! [`get_private_copy`].

use ptx_sys::atomic::RelaxedAtomic;
use ptx_sys::memory::Cell;
use ptx_sys::optimiser;
use ptx_sys::register::{self, MAX_THREADS_PER_BLOCK};
use ptx_sys::warp::{LaneMask, WARP_SIZE};

/// The maximum number of warps in a block.
pub const MAX_WARPS: usize = MAX_THREADS_PER_BLOCK / WARP_SIZE as usize;

/// The address of this thread's private copy of a variable, or null. The link step replaces the
/// calls.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn __warpomp_private_copy(_key: u64, _bytes: usize) -> *mut u8 {
    core::ptr::null_mut()
}

/// This thread's private copy of the variable with `key`, if the kernel has one.
#[inline(always)]
pub fn get_private_copy<T>(key: u64) -> Option<*mut T> {
    let copy = __warpomp_private_copy(key, size_of::<T>());
    (!copy.is_null()).then_some(copy.cast())
}

/// A variable's key: the FNV-1a hash of its path.
pub const fn hash_path(path: &str) -> u64 {
    let (mut hash, mut rest) = (0xcbf2_9ce4_8422_2325_u64, path.as_bytes());
    while let [byte, tail @ ..] = rest {
        (hash, rest) = ((hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3), tail);
    }
    hash
}

/// Indicates, at no run-time cost, whether a program contains any code that uses a feature.
///
/// Such code stores to the flag. If the linker drops all of it, the optimiser folds the flag to a
/// constant, and removes the rest of the feature's code and state.
pub struct FeatureFlag(Cell<u8>);

impl FeatureFlag {
    /// For [`feature_flags!`].
    pub const fn new() -> Self {
        Self(Cell::zeroed())
    }

    /// Records that the calling code uses the feature.
    #[inline(always)]
    pub fn mark_used(&self) {
        // SAFETY: the byte is a static, and all writes to it are atomic.
        unsafe { u8::store_relaxed(self.0.as_ptr(), 1) }
    }

    /// False only if nothing in the program calls [`FeatureFlag::mark_used`].
    #[inline(always)]
    pub fn may_be_used(&self) -> bool {
        // SAFETY: the byte is a static. The read never runs: only a constant's value is used.
        let value = unsafe { self.0.as_ptr().read() };
        !(optimiser::is_constant(value) && value == 0)
    }
}

/// Declares [`FeatureFlag`]s. In the generic address space, LLVM would move one that only a kernel
/// uses to that kernel's stack, where its atomic store is undefined.
macro_rules! feature_flags {
    ($($(#[$doc:meta])* static $name:ident;)*) => {$(
        $(#[$doc])*
        #[unsafe(link_section = ".global")]
        static $name: $crate::state::variable::FeatureFlag = $crate::state::variable::FeatureFlag::new();
    )*};
}
pub(crate) use feature_flags;

/// A value that all lanes of a warp share.
pub struct WarpVar<T: 'static> {
    pub key: u64,
    pub slots: &'static Cell<[T; MAX_WARPS]>,
}

impl<T: Copy> WarpVar<T> {
    /// The value that this thread last set.
    #[inline(always)]
    pub fn get(&self) -> T {
        let shared = self
            .slots
            .element_ptr(register::get_linear_thread_id() / WARP_SIZE);
        // SAFETY: either address is this thread's to read, and a block has at most `MAX_WARPS`.
        unsafe { get_private_copy(self.key).unwrap_or(shared).read() }
    }

    /// Sets the value. Lane 0 and all other lanes that will read it pass the same one, after a
    /// barrier that follows the reads of the value before.
    #[inline(always)]
    pub fn set(&self, value: T) -> PendingWarpSync {
        let copy = get_private_copy::<T>(self.key);
        let thread = register::get_linear_thread_id();
        if copy.is_some() || thread.is_multiple_of(WARP_SIZE) {
            // SAFETY: a copy is private to this thread. Only lane 0 writes the slot, and none reads
            // it now.
            unsafe {
                copy.unwrap_or(self.slots.element_ptr(thread / WARP_SIZE))
                    .write(value)
            }
        }
        PendingWarpSync {
            wrote_shared: copy.is_none(),
        }
    }
}

/// Writes to [`WarpVar`]s that are not yet visible to the warp. `|` merges two, so that they share
/// a warp barrier.
#[must_use]
pub struct PendingWarpSync {
    wrote_shared: bool,
}

impl PendingWarpSync {
    /// All of `lanes` call it before they read the variables.
    #[inline(always)]
    pub fn sync_lanes(self, lanes: LaneMask) {
        if self.wrote_shared {
            // Prevents the other lanes from reading a value that lane 0 has yet to replace.
            lanes.sync();
        }
    }
}

impl core::ops::BitOr for PendingWarpSync {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self {
            wrote_shared: self.wrote_shared | other.wrote_shared,
        }
    }
}

/// The mask of this warp's lanes among the block's first `threads`, which include the caller.
#[inline(always)]
pub fn get_lane_mask(threads: u32) -> LaneMask {
    LaneMask::first(
        (threads - register::get_linear_thread_id() / WARP_SIZE * WARP_SIZE).min(WARP_SIZE),
    )
}

/// The mask of this warp's lanes; a block's last warp may be partial.
#[inline(always)]
pub fn get_warp_mask() -> LaneMask {
    get_lane_mask(register::get_total_block_size())
}

/// A per-thread variable. It is zero, and occupies no memory, in a program that never calls
/// [`ThreadVar::set`].
pub struct ThreadVar<T: 'static> {
    pub key: u64,
    pub slots: &'static Cell<[T; MAX_THREADS_PER_BLOCK]>,
    pub feature: &'static FeatureFlag,
}

impl<T: RelaxedAtomic + Default> ThreadVar<T> {
    /// The value that this thread last set.
    #[inline(always)]
    pub fn get(&self) -> T {
        if !self.feature.may_be_used() {
            return T::default();
        }
        let shared = self.slots.element_ptr(register::get_linear_thread_id());
        // SAFETY: either address is private to this thread.
        unsafe { get_private_copy(self.key).unwrap_or(shared).read() }
    }

    /// Sets this thread's value.
    #[inline(always)]
    pub fn set(&self, value: T) {
        self.feature.mark_used();
        self.restore(value);
    }

    /// Sets zero, or a value that [`ThreadVar::get`] returned.
    #[inline(always)]
    pub fn restore(&self, value: T) {
        if !self.feature.may_be_used() {
            return;
        }
        // SAFETY: as in `get`.
        unsafe {
            match get_private_copy::<T>(self.key) {
                Some(copy) => copy.write(value),
                None => T::store_relaxed(
                    self.slots.element_ptr(register::get_linear_thread_id()),
                    value,
                ),
            }
        }
    }

    /// Whether this kernel keeps the variable in shared memory.
    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        self.feature.may_be_used() && get_private_copy::<T>(self.key).is_none()
    }
}

/// Declares [`WarpVar`]s.
macro_rules! warp_vars {
    ($($(#[$doc:meta])* const $name:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        const $name: $crate::state::variable::WarpVar<$type> = {
            ptx_sys::shared!(static SLOTS: [$type; $crate::state::variable::MAX_WARPS];);
            $crate::state::variable::WarpVar {
                key: $crate::state::variable::hash_path(concat!(module_path!(), stringify!($name))),
                slots: &SLOTS,
            }
        };
    )*};
}

/// Declares [`ThreadVar`]s.
macro_rules! thread_vars {
    ($($(#[$doc:meta])* const $name:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        const $name: $crate::state::variable::ThreadVar<$type> = {
            ptx_sys::shared!(static SLOTS: [$type; ptx_sys::register::MAX_THREADS_PER_BLOCK];);
            $crate::state::variable::feature_flags! { static FEATURE; }
            $crate::state::variable::ThreadVar {
                key: $crate::state::variable::hash_path(concat!(module_path!(), stringify!($name))),
                slots: &SLOTS,
                feature: &FEATURE,
            }
        };
    )*};
}
pub(crate) use {thread_vars, warp_vars};
