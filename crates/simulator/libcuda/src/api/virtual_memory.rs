//! Virtual memory management, which the simulator does not have. LLVM 23's libomptarget ignores a
//! driver without these symbols, and queries the granularity at start-up.

use std::ffi::c_void;

use super::{OutPointer, write_output};
use crate::status::Error;

/// The size of a GPU's large page.
const GRANULARITY_BYTES: usize = 2 << 20;

exports! {
    fn cuMemGetAllocationGranularity(bytes: OutPointer<usize>, _properties: *const c_void, _option: u32) {
        write_output(bytes, GRANULARITY_BYTES)
    }
}

macro_rules! reject_calls {
    ($($name:ident)*) => {
        exports! {$(
            fn $name() {
                Err(Error::NotSupported)
            }
        )*}
    };
}

reject_calls! {
    cuMemAddressFree cuMemAddressReserve cuMemCreate cuMemMap
    cuMemRelease cuMemSetAccess cuMemUnmap
}
