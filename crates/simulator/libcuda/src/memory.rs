//! Copies and fills in host and device memory.

use std::slice;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use warpomp_sim::{Device, PageableMemory};

use crate::driver::Driver;
use crate::pinned::{is_in_bounds, lock_pinned_memory};
use crate::status::{Error, Result, require};
use crate::stream::Stream;

/// The bytes of all copies between the host and a device.
pub static COPIED_BYTES: AtomicU64 = AtomicU64::new(0);

/// The source or destination of a copy.
pub enum CopyEndpoint {
    Device(Arc<Device>, u64),
    Pinned(u64),
    /// Ordinary host memory, which the caller may reuse as soon as its call returns.
    Pageable(u64),
}

impl CopyEndpoint {
    pub fn resolve_host(address: u64, bytes: usize) -> Result<Self> {
        require(address != 0)?;
        let is_pinned = lock_pinned_memory().contains_range(address, bytes);
        Ok(if is_pinned {
            Self::Pinned(address)
        } else {
            Self::Pageable(address)
        })
    }

    /// A range that lies within one allocation of any device, or in host memory that devices reach.
    pub fn resolve_device(address: u64, bytes: usize) -> Result<Self> {
        match Self::resolve_any(address, bytes)? {
            Self::Pageable(_) => {
                let is_complete = Driver::get()?.can_access_pageable_memory()
                    && PageableMemory::default().contains_range(address, bytes as u64);
                // As a device's memory it is accessed only in stream order, like pinned memory.
                require(is_complete).map(|()| Self::Pinned(address))
            }
            endpoint => Ok(endpoint),
        }
    }

    /// A range in host or device memory, whichever contains `address`.
    pub fn resolve_any(address: u64, bytes: usize) -> Result<Self> {
        let host = Self::resolve_host(address, bytes)?;
        if let Self::Pageable(_) = host {
            for device in Driver::get()?.iter_live_simulators() {
                if let Some(range) = device.find_allocation(address) {
                    require(is_in_bounds(address - range.address, bytes, range.bytes))?;
                    return Ok(Self::Device(device, address));
                }
            }
        }
        Ok(host)
    }

    /// # Safety
    /// If this is host memory, it is valid for `data.len()` bytes.
    unsafe fn write(&self, data: &[u8]) -> Result {
        match *self {
            Self::Device(ref device, address) => device.write(address, data)?,
            // SAFETY: the caller guarantees that each host endpoint is valid for the whole copy.
            Self::Pinned(address) | Self::Pageable(address) => unsafe {
                std::ptr::copy(data.as_ptr(), address as *mut u8, data.len());
            },
        }
        Ok(())
    }

    /// Writes `pattern` `count` times.
    pub fn fill(&self, offset: u64, pattern: &[u8], count: usize) -> Result {
        match *self {
            Self::Device(ref device, at) => Ok(device.fill(at + offset, pattern, count as u64)?),
            // SAFETY: `CopyEndpoint::resolve_device` found the range valid. Freeing pinned memory waits for this
            // job, and other memory is the caller's to keep.
            Self::Pinned(at) => unsafe { Self::Pinned(at + offset).write(&pattern.repeat(count)) },
            Self::Pageable(_) => Err(Error::InvalidValue),
        }
    }
}

/// Copies `bytes` bytes synchronously.
///
/// # Safety
/// An end that is host memory is valid for `bytes`.
unsafe fn transfer(to: &CopyEndpoint, from: &CopyEndpoint, bytes: usize) -> Result {
    use CopyEndpoint::{Device, Pageable, Pinned};
    match (to, from) {
        (Device(target, to), Device(source, from)) if Arc::ptr_eq(target, source) => {
            Ok(target.copy(*to, *from, bytes as u64)?)
        }
        (Device(target, to), Device(source, from)) => {
            let mut staged = vec![0; bytes];
            source.read(*from, &mut staged)?;
            Ok(target.write(*to, &staged)?)
        }
        (Pinned(to) | Pageable(to), Device(source, from)) => {
            // SAFETY: the caller guarantees that each host endpoint is valid for the whole copy.
            Ok(source.read(*from, unsafe {
                slice::from_raw_parts_mut(*to as *mut u8, bytes)
            })?)
        }
        // SAFETY: the caller guarantees that each host endpoint is valid for the whole copy.
        (_, Pinned(from) | Pageable(from)) => unsafe {
            to.write(slice::from_raw_parts(*from as *const u8, bytes))
        },
    }
}

/// Copies in the order of `stream`. As on a GPU, a pageable source has been read and a pageable
/// target has been written when this returns, while pinned and device memory are accessed only in
/// stream order.
///
/// # Safety
/// A pageable end is valid for `bytes` during the call, and a pinned end until the copy is done.
pub unsafe fn copy(stream: &Stream, to: CopyEndpoint, from: CopyEndpoint, bytes: usize) -> Result {
    if matches!(to, CopyEndpoint::Device(..)) != matches!(from, CopyEndpoint::Device(..)) {
        COPIED_BYTES.fetch_add(bytes as u64, Ordering::Relaxed);
    }
    if matches!(to, CopyEndpoint::Pageable(_)) {
        stream.synchronize()?;
        // SAFETY: the caller guarantees that each host endpoint is valid for the whole copy.
        return unsafe { transfer(&to, &from, bytes) };
    }
    if let CopyEndpoint::Pageable(address) = from {
        // SAFETY: the caller guarantees that each host endpoint is valid for the whole copy.
        let staged = unsafe { slice::from_raw_parts(address as *const u8, bytes) }.to_vec();
        // SAFETY: the target is not pageable, so it is valid until the copy is done.
        stream.submit(move || unsafe { to.write(&staged) });
    } else {
        // SAFETY: neither end is pageable, so both are valid until the copy is done.
        stream.submit(move || unsafe { transfer(&to, &from, bytes) });
    }
    Ok(())
}
