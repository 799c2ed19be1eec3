//! Questions for the dynamic loader.

use std::ffi::{CStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::error::{Error, Result};

/// The name and base address of the object that contains `address`.
fn find_object(address: *const c_void) -> Option<libc::Dl_info> {
    let mut info = MaybeUninit::uninit();
    // SAFETY: `dladdr` fills `info` if it succeeds.
    unsafe { (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init()) }
}

/// Makes `dlclose` leave the library that contains `address` loaded.
pub fn pin_library(address: *const c_void) {
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: the loader owns the name. The call fails for the executable, which needs no pin.
    unsafe {
        if find_object(address)
            .is_some_and(|object| libc::dlopen(object.dli_fname, flags).is_null())
        {
            libc::dlerror();
        }
    }
}

/// Whether a library that refers to `name` binds to a copy of this runtime, however it is loaded.
pub fn is_interposed_globally(name: &CStr) -> bool {
    // SAFETY: the names are C strings. The executable's handle searches only the global scope.
    unsafe {
        let global_scope = libc::dlopen(std::ptr::null(), libc::RTLD_LAZY);
        let address = libc::dlsym(global_scope, name.as_ptr());
        // LLVM's libraries give their definitions a version, and this runtime does not.
        let is_from_llvm = [c"VERSION", c"VERS1.0"]
            .iter()
            .any(|version| libc::dlvsym(global_scope, name.as_ptr(), version.as_ptr()) == address);
        libc::dlerror();
        !address.is_null() && !is_from_llvm
    }
}

/// Fails if libomptarget is loaded and may have a mapping table of its own.
#[inline]
pub fn check_single_runtime() -> Result<()> {
    static IS_GLOBAL: LazyLock<bool> =
        LazyLock::new(|| is_interposed_globally(c"__tgt_register_lib"));
    static CHECKED_LOAD_COUNT: AtomicU64 = AtomicU64::new(0);

    unsafe extern "C" fn visit(
        info: *mut libc::dl_phdr_info,
        _: usize,
        count: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid record, and `count` is the caller's local.
        unsafe {
            count.cast::<u64>().write((*info).dlpi_adds);
            if (*info).dlpi_adds == CHECKED_LOAD_COUNT.load(Relaxed) {
                return -1;
            }
            let path = CStr::from_ptr((*info).dlpi_name).to_bytes();
            let file_name = path.rsplit(|&byte| byte == b'/').next();
            file_name
                .is_some_and(|name| name.starts_with(b"libomptarget.so"))
                .into()
        }
    }

    if *IS_GLOBAL {
        return Ok(());
    }
    let mut load_count = 0u64;
    // SAFETY: `visit` expects this argument.
    match unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut load_count).cast()) } {
        1 => Err(Error::new(
            "the process has also loaded libomptarget, which would keep a second mapping table; \
             link all its libraries with the same --host-runtime",
        )),
        _ => {
            CHECKED_LOAD_COUNT.store(load_count, Relaxed);
            Ok(())
        }
    }
}
