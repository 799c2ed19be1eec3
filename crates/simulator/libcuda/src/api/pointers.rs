//! Queries of the memory that an address is in.

use std::ffi::c_void;

use super::strided_copies::{MEMORY_TYPE_DEVICE, MEMORY_TYPE_HOST};
use crate::driver::Driver;
use crate::handles::Handle;
use crate::memory::CopyEndpoint;
use crate::pinned::{Origin, lock_pinned_memory};
use crate::status::{Error, Result, require};
use crate::stream::Stream;

/// The values of `CUpointer_attribute`.
mod attribute {
    pub const MEMORY_TYPE: u32 = 2;
    pub const DEVICE_POINTER: u32 = 3;
    pub const HOST_POINTER: u32 = 4;
    pub const IS_MANAGED: u32 = 8;
}

exports! {
    fn cuPointerGetAttribute(value: *mut c_void, which: u32, address: u64) {
        Driver::get()?;
        require(!value.is_null())?;
        let origin = find_host_origin(address)?;
        let memory_type = match origin {
            None | Some(Origin::Managed) => MEMORY_TYPE_DEVICE,
            Some(Origin::Pinned | Origin::Registered) => MEMORY_TYPE_HOST,
        };
        // SAFETY: the API requires `value` to point to the type of the attribute `which`.
        unsafe {
            match which {
                attribute::MEMORY_TYPE => value.cast::<u32>().write(memory_type),
                attribute::DEVICE_POINTER => value.cast::<u64>().write(address),
                attribute::HOST_POINTER if origin.is_some() => value.cast::<u64>().write(address),
                attribute::IS_MANAGED => value.cast::<u32>().write((origin == Some(Origin::Managed)).into()),
                _ => return Err(Error::InvalidValue),
            }
        }
        Ok(())
    }

    // Managed memory has one copy here, so there is nothing to move.
    fn cuMemPrefetchAsync(address: u64, _bytes: usize, _device: i32, stream: Handle) {
        Stream::get(stream)?;
        require(find_host_origin(address)? == Some(Origin::Managed))
    }
}

/// `None` for device memory. Pageable memory is `CUDA_ERROR_INVALID_VALUE`.
pub fn find_host_origin(address: u64) -> Result<Option<Origin>> {
    match CopyEndpoint::resolve_any(address, 1)? {
        CopyEndpoint::Device(..) => Ok(None),
        CopyEndpoint::Pinned(_) => Ok(lock_pinned_memory().find_enclosing_origin(address, 1)),
        CopyEndpoint::Pageable(_) => Err(Error::InvalidValue),
    }
}
