//! The interfaces through which tools attach to the host runtime.

/// Names the file to which the host runtime appends a JSON line for each construct, transfer and
/// wait.
pub const HOST_LOG_VARIABLE: &str = "WARPOMP_HOST_LOG";
/// If it is 1, the host runtime waits for each transfer that it logs, so that the times are the
/// transfer's own.
pub const TIME_TRANSFERS_VARIABLE: &str = "WARPOMP_TIME_TRANSFERS";
/// Names a shared library that exports a [`MemoryChecker`] as [`MEMORY_CHECKER_SYMBOL`].
pub const MEMORY_CHECKER_VARIABLE: &str = "WARPOMP_MEMORY_CHECKER";
/// The number is the version of the layout.
pub const MEMORY_CHECKER_SYMBOL: &core::ffi::CStr = c"warpomp_memory_checker_1";

/// A borrowed array of bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Bytes<'a> {
    start: *const u8,
    length: usize,
    lifetime: core::marker::PhantomData<&'a [u8]>,
}

impl<'a> Bytes<'a> {
    /// Borrows `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            start: bytes.as_ptr(),
            length: bytes.len(),
            lifetime: core::marker::PhantomData,
        }
    }

    /// The borrowed bytes.
    pub fn as_slice(self) -> &'a [u8] {
        // SAFETY: `new` took both fields from a slice of this lifetime.
        unsafe { core::slice::from_raw_parts(self.start, self.length) }
    }
}

/// A tool that sees each access to device memory, and is told what that memory holds. Addresses are
/// the device's. Texts are UTF-8, and appear in the tool's reports.
#[repr(C)]
pub struct MemoryChecker {
    /// The `bytes` at `address` now hold the object that `label` describes, whatever their
    /// allocation held before. With zero `bytes`, the allocation holds no known object.
    pub declare_object:
        extern "C" fn(address: usize, bytes: usize, is_initialized: bool, label: Bytes),
    /// At this point of `stream`, the original of which `address` holds a copy has changed from `old`
    /// to `new`. A changed byte is stale if the copy's differs, until the copy's is written. A
    /// kernel that uses a stale byte gets the warning `message`.
    pub report_change:
        extern "C" fn(stream: usize, address: usize, old: Bytes, new: Bytes, message: Bytes),
    /// The object at `address` is no longer in use. If nothing has read what a kernel last wrote to
    /// it, that kernel gets the warning `message`, unless `message` is empty.
    pub discard_object: extern "C" fn(address: usize, message: Bytes),
}

/// The function and the line in a kernel's symbol, `__omp_offloading_DEVICE_FILE_FUNCTION_lLINE`. A
/// line's later regions add `_COUNT`.
pub fn split_kernel_symbol(symbol: &str) -> Option<(&str, u32)> {
    let rest = symbol
        .strip_prefix("__omp_offloading_")?
        .splitn(3, '_')
        .nth(2)?;
    let (function, suffix) = rest.rsplit_once("_l")?;
    Some((function, suffix.split('_').next()?.parse().ok()?))
}
