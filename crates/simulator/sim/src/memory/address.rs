//! The generic address space. No part of it is a valid host address, and all of it fits 47 bits.

/// Functions, sixteen bytes apart.
pub(crate) const CODE: u64 = 0x0A00_0000_0000;
pub(crate) const CODE_STRIDE: u64 = 16;

/// The size of the parameter and shared windows.
pub(crate) const WINDOW_BYTES: u64 = 1 << 32;

/// The kernel's parameters.
pub(crate) const PARAM: u64 = 0x0B00_0000_0000;

/// The block's shared memory. Variables lie far apart, so that an overrun hits none.
pub(crate) const SHARED: u64 = 0x0C00_0000_0000;
pub(crate) const SHARED_STRIDE: u64 = 1 << 18;
/// Room below each shared variable, so that an underrun is attributed to the right one.
pub(crate) const SHARED_GUARD_BYTES: u64 = 1 << 14;

/// Local memory. Hardware shows every thread its own at one address, so that a pointer passed
/// to another thread silently means something else. Here each thread has its own addresses.
pub(crate) const LOCAL: u64 = 0x0D00_0000_0000;
pub(crate) const LOCAL_STRIDE: u64 = 1 << 20;
pub(crate) const LOCAL_BYTES: u64 = 1 << 40;

/// Global memory, one range for each device.
pub(crate) const GLOBAL: u64 = 0x1000_0000_0000;
pub(crate) const DEVICE_BYTES: u64 = 1 << 42;

/// The shared-space address of shared variable `number`.
pub(crate) const fn get_shared_variable(number: u32) -> u64 {
    number as u64 * SHARED_STRIDE + SHARED_GUARD_BYTES
}

/// The generic address of a thread's local memory.
pub(crate) const fn get_local_address(block: u64, thread: u32) -> u64 {
    LOCAL + (block % 1024 * 1024 + thread as u64) * LOCAL_STRIDE
}

/// The thread, within its block, to which a generic address of local memory belongs.
pub(crate) const fn get_local_owner(address: u64) -> u64 {
    (address - LOCAL) / LOCAL_STRIDE % 1024
}

pub(crate) const fn is_within(address: u64, start: u64, bytes: u64) -> bool {
    address.wrapping_sub(start) < bytes
}
