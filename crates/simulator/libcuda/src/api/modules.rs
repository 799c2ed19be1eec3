//! Loading modules, and finding their kernels and variables.

use std::ffi::{OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::slice;
use std::sync::Arc;

use warpomp_cubin::Cubin;

use super::{OutPointer, read_c_string, write_optional_output, write_output};
use crate::context::Context;
use crate::fat_binary;
use crate::handles::Handle;
use crate::module::{FUNCTIONS, MODULES, Module};
use crate::status::{Error, Result};

exports! {
    fn cuModuleLoad(module: OutPointer<Handle>, path: *const c_char) {
        // SAFETY: the API requires a C string.
        let path = OsStr::from_bytes(unsafe { read_c_string(path) }?.to_bytes());
        load(module, &std::fs::read(path).map_err(|_| Error::FileNotFound)?)
    }

    fn cuModuleLoadData | cuModuleLoadFatBinary(module: OutPointer<Handle>, image: *const c_char) {
        // SAFETY: the API requires a whole image.
        load(module, unsafe { read_image(image) }?)
    }

    fn cuModuleLoadDataEx(
        module: OutPointer<Handle>, image: *const c_char, _option_count: u32, _options: *const c_void,
        _values: *const c_void
    ) {
        // SAFETY: the API requires a whole image.
        load(module, unsafe { read_image(image) }?)
    }

    fn cuModuleUnload(module: Handle) {
        let module = MODULES.remove(module)?;
        FUNCTIONS.remove_if(|function| Arc::ptr_eq(&function.module, &module));
        module.context.synchronize()
    }

    fn cuModuleGetFunction(function: OutPointer<Handle>, module: Handle, name: *const c_char) {
        // SAFETY: the API requires a C string.
        let name = unsafe { read_c_string(name) }?.to_string_lossy();
        write_output(function, MODULES.get(module)?.get_function(&name)?)
    }

    fn cuModuleGetGlobal_v2(
        address: OutPointer<u64>, bytes: OutPointer<u64>, module: Handle, name: *const c_char
    ) {
        // SAFETY: the API requires a C string.
        let name = unsafe { read_c_string(name) }?.to_string_lossy();
        let variable = MODULES.get(module)?.code.find_global(&name).ok_or(Error::NotFound)?;
        write_optional_output(address, variable.address);
        write_optional_output(bytes, variable.bytes);
        Ok(())
    }
}

fn load(module: OutPointer<Handle>, image: &[u8]) -> Result {
    let module = module.ok_or(Error::InvalidValue)?;
    module.write(MODULES.insert(Module::load(Context::current()?, image)?));
    Ok(())
}

/// The API gives no length: text ends at a NUL, and a header says where an ELF file or a fat
/// binary ends.
///
/// # Safety
/// `start` is null, a C string, a whole ELF file or a whole fat binary, and outlives `'a`.
unsafe fn read_image<'a>(start: *const c_char) -> Result<&'a [u8]> {
    // SAFETY: either header has a NUL in it too.
    let text = unsafe { read_c_string(start) }?.to_bytes();
    if text.starts_with(&fat_binary::MAGIC) {
        // SAFETY: it is a whole fat binary, which is as long as its header says.
        unsafe {
            let header = slice::from_raw_parts(start.cast(), fat_binary::HEADER_BYTES);
            let length = fat_binary::read_length(header).ok_or(Error::InvalidImage)?;
            return Ok(slice::from_raw_parts(start.cast(), length));
        }
    }
    if !text.starts_with(b"\x7fELF") {
        return Ok(text);
    }
    // SAFETY: it is a whole ELF file, which is as long as its header says.
    unsafe {
        let length = Cubin::read_length(slice::from_raw_parts(start.cast(), Cubin::HEADER_BYTES))?;
        Ok(slice::from_raw_parts(start.cast(), length))
    }
}
