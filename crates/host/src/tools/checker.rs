//! Calls the memory checker that the environment names.

use std::ffi::{CStr, CString};
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::sync::LazyLock;

use warpomp_abi::tools::{Bytes, MEMORY_CHECKER_SYMBOL, MEMORY_CHECKER_VARIABLE, MemoryChecker};

use crate::cuda::Stream;
use crate::error::{Error, abort_with};
use crate::settings::SETTINGS;

/// Only used if the setting is present.
static CHECKER: LazyLock<&MemoryChecker> = LazyLock::new(|| {
    let library = SETTINGS.memory_checker.clone().unwrap_or_default();
    let library = CString::new(library.as_bytes()).unwrap_or_default();
    // SAFETY: the names are C strings, the symbol has this type and the library stays loaded.
    // `dlerror` returns a C string after a failure.
    unsafe {
        let handle = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY);
        let find_symbol = || libc::dlsym(handle, MEMORY_CHECKER_SYMBOL.as_ptr());
        let symbol = (!handle.is_null()).then(find_symbol);
        let checker = symbol.and_then(|symbol| symbol.cast::<MemoryChecker>().as_ref());
        checker.unwrap_or_else(|| {
            let cause = CStr::from_ptr(libc::dlerror()).to_string_lossy();
            abort_with(Error::new(cause).add_context(MEMORY_CHECKER_VARIABLE))
        })
    }
});

pub fn declare_object(address: usize, bytes: usize, is_initialized: bool, label: impl Display) {
    let label = label.to_string();
    (CHECKER.declare_object)(address, bytes, is_initialized, Bytes::new(label.as_bytes()));
}

pub fn report_change(stream: Stream, address: usize, [old, new]: [&[u8]; 2], message: &str) {
    let [old, new, message] = [old, new, message.as_bytes()].map(Bytes::new);
    (CHECKER.report_change)(stream.0, address, old, new, message);
}

pub fn discard_object(address: usize, message: &str) {
    (CHECKER.discard_object)(address, Bytes::new(message.as_bytes()));
}

/// Declares a block that the program has allocated itself.
pub fn declare_allocation(address: usize, bytes: usize) {
    if SETTINGS.memory_checker.is_some() {
        let label = format_args!("the block from omp_target_alloc at {address:#x} ({bytes} bytes)");
        declare_object(address, bytes, false, label);
    }
}

/// Declares that a block from the cache no longer holds its previous object.
#[cold]
pub fn forget_allocation(address: usize) {
    declare_object(address, 0, false, "");
}
