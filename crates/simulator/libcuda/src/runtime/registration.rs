//! The fat binaries, kernels and variables that a compiler's constructors register.
//!
//! A fat binary is loaded into a context when that context first uses one of its symbols.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::sync::Mutex;

use super::context::ensure_context;
use super::error::{Error, Result};
use super::unsupported::exit_as_unsupported;
use crate::api::modules::cuModuleUnload;
use crate::handles::{Handle, allocate_handle, lock};
use crate::module::MODULES;

/// The start of `__fatBinC_Wrapper_t`.
#[repr(C)]
pub struct FatBinaryWrapper {
    _magic: u32,
    _version: u32,
    image: usize,
}

struct FatBinary {
    image: usize,
    modules_by_context: BTreeMap<Handle, Handle>,
}

struct Registry {
    binaries: BTreeMap<Handle, FatBinary>,
    /// The fat binary and the device name of each kernel and variable, by its host address.
    symbols: BTreeMap<usize, (Handle, CString)>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    binaries: BTreeMap::new(),
    symbols: BTreeMap::new(),
});

/// The module in the current context and the device name for `host_address`, if it is registered.
pub fn find_symbol(host_address: usize) -> Result<Option<(Handle, CString)>> {
    let context = ensure_context()?;
    let Registry { binaries, symbols } = &mut *lock(&REGISTRY);
    let Some((binary, name)) = symbols.get(&host_address) else {
        return Ok(None);
    };
    let binary = binaries.get_mut(binary).ok_or(Error::INVALID_VALUE)?;
    let module = binary.modules_by_context.entry(context).or_default();
    // A reset of the device keeps the context's handle, and unloads its modules.
    if MODULES.get(*module).is_err() {
        let mut loaded = MaybeUninit::new(0);
        driver!(modules::cuModuleLoadFatBinary(
            Some(&mut loaded),
            binary.image as *const c_char
        ))?;
        // SAFETY: it was initialised when it was created.
        *module = unsafe { loaded.assume_init() };
    }
    Ok(Some((*module, name.clone())))
}

#[unsafe(no_mangle)]
pub extern "C" fn __cudaRegisterFatBinary(wrapper: &FatBinaryWrapper) -> Handle {
    let handle = allocate_handle();
    let binary = FatBinary {
        image: wrapper.image,
        modules_by_context: BTreeMap::new(),
    };
    lock(&REGISTRY).binaries.insert(handle, binary);
    handle
}

#[unsafe(no_mangle)]
pub extern "C" fn __cudaRegisterFatBinaryEnd(_binary: Handle) {}

/// Waits for the kernels that are still queued, so that they print and are in the launch log.
#[unsafe(no_mangle)]
pub extern "C" fn __cudaUnregisterFatBinary(handle: Handle) {
    let mut registry = lock(&REGISTRY);
    registry.symbols.retain(|_, (binary, _)| *binary != handle);
    let binary = registry.binaries.remove(&handle);
    drop(registry);
    for &module in binary
        .iter()
        .flat_map(|binary| binary.modules_by_context.values())
    {
        // SAFETY: it takes no pointer. It fails only if the context has been reset or poisoned.
        unsafe { cuModuleUnload(module) };
    }
}

runtime_exports! {
    // Both take further arguments, which repeat what the image says.
    fn __cudaRegisterFunction | __cudaRegisterVar(binary: Handle, host_address: usize, _device_address: usize, name: *const c_char) {
        // SAFETY: the compiler passes a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_owned();
        lock(&REGISTRY).symbols.insert(host_address, (binary, name));
        Ok(())
    }

    fn __cudaRegisterManagedVar() {
        exit_as_unsupported("`__managed__` variables: use cudaMallocManaged")
    }
}
