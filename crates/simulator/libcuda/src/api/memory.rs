//! Allocation of device and host memory.

use super::{OutPointer, write_optional_output, write_output};
use crate::context::{CONTEXTS, Context};
use crate::driver::Driver;
use crate::handles::Handle;
use crate::memory::CopyEndpoint;
use crate::pinned::{Origin, lock_pinned_memory};
use crate::status::{Error, Result, require};
use crate::stream::Stream;

exports! {
    fn cuMemAlloc_v2(address: OutPointer<u64>, bytes: u64) {
        allocate(&*Context::current()?, address, bytes)
    }

    fn cuMemAllocAsync(address: OutPointer<u64>, bytes: u64, stream: Handle) {
        let context = Stream::get(stream)?.context;
        if bytes == 0 { write_output(address, 0) } else { allocate(&context, address, bytes) }
    }

    fn cuMemFree_v2(address: u64) {
        // Like NVIDIA's driver, wait for the kernels that may still use the memory.
        Context::current()?.synchronize()?;
        free(address)
    }

    fn cuMemFreeAsync(address: u64, stream: Handle) {
        let stream = Stream::get(stream)?;
        if address != 0 {
            CopyEndpoint::resolve_device(address, 1)?;
        }
        if stream.is_idle() {
            return free(address);
        }
        stream.submit(move || free(address));
        Ok(())
    }

    fn cuMemGetInfo_v2(free: OutPointer<u64>, total: OutPointer<u64>) {
        let context = Context::current()?;
        write_optional_output(free, context.free_bytes());
        write_optional_output(total, context.gpu.memory_bytes);
        Ok(())
    }

    fn cuMemGetAddressRange_v2(start: OutPointer<u64>, bytes: OutPointer<u64>, address: u64) {
        let range = Context::current()?.device.find_allocation(address).ok_or(Error::NotFound)?;
        write_optional_output(start, range.address);
        write_optional_output(bytes, range.bytes);
        Ok(())
    }

    fn cuMemAllocHost_v2(address: OutPointer<u64>, bytes: usize) {
        allocate_host(address, bytes, Origin::Pinned)
    }

    fn cuMemHostAlloc(address: OutPointer<u64>, bytes: usize, _flags: u32) {
        allocate_host(address, bytes, Origin::Pinned)
    }

    fn cuMemAllocManaged(address: OutPointer<u64>, bytes: usize, attachment: u32) {
        const GLOBAL: u32 = 1;
        const HOST: u32 = 2;
        require(matches!(attachment, GLOBAL | HOST))?;
        allocate_host(address, bytes, Origin::Managed)
    }

    fn cuMemFreeHost(address: u64) {
        Context::current()?;
        if address == 0 { Ok(()) } else { release_host(address, Origin::Pinned) }
    }

    fn cuMemHostRegister_v2(address: u64, bytes: usize, _flags: u32) {
        Context::current()?;
        require(address != 0 && bytes != 0)?;
        let devices = Driver::get()?.iter_live_simulators();
        // SAFETY: the caller must keep the memory until it unregisters it.
        unsafe { lock_pinned_memory().add(address, bytes, Origin::Registered, devices) }
    }

    fn cuMemHostUnregister(address: u64) {
        Context::current()?;
        release_host(address, Origin::Registered).map_err(|_| Error::NotRegistered)
    }

    fn cuMemHostGetDevicePointer_v2(on_device: OutPointer<u64>, address: u64, flags: u32) {
        Context::current()?;
        require(flags == 0 && lock_pinned_memory().contains_range(address, 1))?;
        write_output(on_device, address)
    }
}

fn allocate(context: &Context, address: OutPointer<u64>, bytes: u64) -> Result {
    require(address.is_some() && bytes > 0)?;
    write_output(address, context.device.alloc(bytes)?)
}

fn free(address: u64) -> Result {
    if address == 0 {
        return Ok(());
    }
    match CopyEndpoint::resolve_device(address, 0)? {
        CopyEndpoint::Device(device, _) => Ok(device.free(address)?),
        _ => lock_pinned_memory().remove(
            address,
            Origin::Managed,
            Driver::get()?.iter_live_simulators(),
        ),
    }
}

fn allocate_host(address: OutPointer<u64>, bytes: usize, origin: Origin) -> Result {
    Context::current()?;
    require(address.is_some())?;
    write_output(
        address,
        lock_pinned_memory().allocate(bytes, origin, Driver::get()?.iter_live_simulators())?,
    )
}

fn release_host(address: u64, origin: Origin) -> Result {
    // Any context may have a copy or a kernel in flight that uses the memory.
    for context in CONTEXTS.list_all() {
        _ = context.synchronize();
    }
    lock_pinned_memory().remove(address, origin, Driver::get()?.iter_live_simulators())
}
