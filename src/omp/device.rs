//! The device environment, which the host writes into an image.

use ptx_sys::memory::Cell;
use warpomp_abi::layout::DeviceEnvironment;

/// The host looks it up by name, and initialises it when it loads the image.
#[unsafe(no_mangle)]
static __omp_rtl_device_environment: Cell<DeviceEnvironment> = Cell::zeroed();

const MARKER: &str = concat!("warpomp ", env!("CARGO_PKG_VERSION"), "\0");

/// Identifies the runtime in a built image.
#[unsafe(no_mangle)]
static __warpomp_version: [u8; MARKER.len()] = *MARKER.as_bytes().first_chunk().unwrap();

#[inline(always)]
pub fn get_environment() -> &'static DeviceEnvironment {
    // SAFETY: the host writes it only before the first launch.
    unsafe { &*__omp_rtl_device_environment.as_ptr() }
}

/// Translates the host address of a function that is declared `indirect` to its device address.
/// Returns any other `address` unchanged.
#[inline(always)]
pub fn translate_function_address(address: usize) -> usize {
    let DeviceEnvironment {
        indirect_table,
        indirect_count,
        ..
    } = *get_environment();
    if indirect_count == 0 {
        return address;
    }
    // SAFETY: the host guarantees that `indirect_table` has `indirect_count` pairs.
    let table = unsafe { core::slice::from_raw_parts(indirect_table, indirect_count as usize) };
    let found = table.binary_search_by_key(&address, |&[host, _]| host);
    found
        .ok()
        .and_then(|index| table.get(index))
        .map_or(address, |&[_, device]| device)
}
