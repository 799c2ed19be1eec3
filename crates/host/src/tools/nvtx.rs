//! NVTX ranges, for Nsight Systems.
//!
//! NVTX has no library to link: a profiler names its own in the environment, and fills in tables of
//! function pointers that each client owns.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{mem, ptr};

use crate::settings::SETTINGS;

const VERSION: u32 = 3;
const CALLBACKS_TABLE_ID: u32 = 1;
const VERSION_TABLE_ID: u32 = 3;
/// The number of function identifiers, with the invalid 0, of each module from 1 on: core, CUDA,
/// OpenCL, CUDA runtime, the core's domains, and synchronization.
const MODULE_SIZES: [c_uint; 6] = [16, 9, 15, 7, 16, 7];
const MAX_MODULE_SIZE: usize = 16;
const RANGE_PUSH_ID: usize = 9;
const RANGE_POP_ID: usize = 11;

/// The addresses that the profiler has stored, by module and function.
static FUNCTIONS: [[AtomicUsize; MAX_MODULE_SIZE]; MODULE_SIZES.len()] =
    [const { [const { AtomicUsize::new(0) }; MAX_MODULE_SIZE] }; MODULE_SIZES.len()];

#[repr(C)]
struct CallbacksTable {
    bytes: usize,
    get_function_table: extern "C" fn(c_uint, Option<&mut usize>, Option<&mut c_uint>) -> c_int,
}

#[repr(C)]
struct VersionTable {
    bytes: usize,
    version: u32,
    reserved: u32,
    set_injection_version: extern "C" fn(u32),
}

/// Returns the address and size of an array of pointers to the module's function pointers.
extern "C" fn get_function_table(
    module: c_uint,
    table: Option<&mut usize>,
    size: Option<&mut c_uint>,
) -> c_int {
    static TABLES: LazyLock<[[usize; MAX_MODULE_SIZE]; MODULE_SIZES.len()]> = LazyLock::new(|| {
        let get_address = |function: &AtomicUsize| function.as_ptr() as usize;
        (FUNCTIONS.each_ref()).map(|functions| functions.each_ref().map(get_address))
    });
    let index = (module as usize).wrapping_sub(1);
    let Some(&module_size) = MODULE_SIZES.get(index) else {
        return 0;
    };
    if let Some(table) = table {
        *table = TABLES[index].as_ptr() as usize;
    }
    if let Some(size) = size {
        *size = module_size;
    }
    1
}

extern "C" fn get_export_table(id: u32) -> *const c_void {
    extern "C" fn ignore_version(_version: u32) {}
    static CALLBACKS: CallbacksTable = CallbacksTable {
        bytes: size_of::<CallbacksTable>(),
        get_function_table,
    };
    static VERSIONS: VersionTable = VersionTable {
        bytes: size_of::<VersionTable>(),
        version: VERSION,
        reserved: 0,
        set_injection_version: ignore_version,
    };
    match id {
        CALLBACKS_TABLE_ID => (&raw const CALLBACKS).cast(),
        VERSION_TABLE_ID => (&raw const VERSIONS).cast(),
        _ => ptr::null(),
    }
}

/// `None` if there is no profiler, or if it declines. NVTX ignores either.
fn attach_profiler() -> Option<()> {
    type Initializer = unsafe extern "C" fn(extern "C" fn(u32) -> *const c_void) -> c_int;
    let path = CString::new(SETTINGS.nvtx_injection.as_ref()?.as_bytes()).ok()?;
    // SAFETY: the names are C strings, NVTX defines the function's type, and the library stays loaded.
    unsafe {
        let library = ptr::NonNull::new(libc::dlopen(path.as_ptr(), libc::RTLD_LAZY))?;
        let address = libc::dlsym(library.as_ptr(), c"InitializeInjectionNvtx2".as_ptr());
        let initialize = mem::transmute::<*mut c_void, Option<Initializer>>(address)?;
        (initialize(get_export_table) != 0).then_some(())
    }
}

fn find_core_function(id: usize) -> Option<usize> {
    static PROFILER: LazyLock<Option<()>> = LazyLock::new(attach_profiler);
    (*PROFILER)?;
    Some(FUNCTIONS[0][id].load(Relaxed)).filter(|&address| address != 0)
}

pub fn push_range(format_message: impl FnOnce() -> String) {
    type RangePush = unsafe extern "C" fn(*const c_char) -> c_int;
    if let Some(address) = find_core_function(RANGE_PUSH_ID) {
        let message = CString::new(format_message()).unwrap_or_default();
        // SAFETY: NVTX defines the function's type, and it copies the message.
        unsafe { mem::transmute::<usize, RangePush>(address)(message.as_ptr()) };
    }
}

pub fn pop_range() {
    if let Some(address) = find_core_function(RANGE_POP_ID) {
        // SAFETY: NVTX defines the function's type.
        unsafe { mem::transmute::<usize, unsafe extern "C" fn() -> c_int>(address)() };
    }
}
