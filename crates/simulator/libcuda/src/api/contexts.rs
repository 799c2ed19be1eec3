//! Contexts and their limits.

use std::ffi::c_void;
use std::sync::Arc;

use super::{OutPointer, write_optional_output, write_output};
use crate::context::{CONTEXT_STACK, CONTEXTS, CURRENT, Context};
use crate::driver::{Driver, Gpu};
use crate::handles::{Handle, lock};
use crate::module::{FUNCTIONS, MODULES};
use crate::status::{Error, Result};
use crate::stream::{EVENTS, STREAMS};

const LIMIT_STACK: u32 = 0;
const LIMIT_PRINTF: u32 = 1;
const LIMIT_HEAP: u32 = 2;

exports! {
    fn cuDevicePrimaryCtxRetain(context: OutPointer<Handle>, device: i32) {
        let gpu = Gpu::get(device)?;
        write_output(context, gpu.primary_handle)?;
        let mut primary = lock(&gpu.primary);
        if primary.retain_count == 0 {
            CONTEXTS.insert_as(gpu.primary_handle, Context::new(gpu)?);
        }
        primary.retain_count += 1;
        Ok(())
    }

    fn cuDevicePrimaryCtxRelease | cuDevicePrimaryCtxRelease_v2(device: i32) {
        let gpu = Gpu::get(device)?;
        let mut primary = lock(&gpu.primary);
        primary.retain_count = primary.retain_count.checked_sub(1).ok_or(Error::InvalidContext)?;
        if primary.retain_count == 0 { destroy_context(gpu.primary_handle) } else { Ok(()) }
    }

    fn cuDevicePrimaryCtxReset | cuDevicePrimaryCtxReset_v2(device: i32) {
        let gpu = Gpu::get(device)?;
        let primary = lock(&gpu.primary);
        if primary.retain_count > 0 {
            destroy_context(gpu.primary_handle)?;
            CONTEXTS.insert_as(gpu.primary_handle, Context::new(gpu)?);
        }
        Ok(())
    }

    fn cuDevicePrimaryCtxGetState(device: i32, flags: OutPointer<u32>, is_active: OutPointer<i32>) {
        let primary = lock(&Gpu::get(device)?.primary);
        write_output(flags, primary.flags)?;
        write_output(is_active, (primary.retain_count > 0).into())
    }

    fn cuDevicePrimaryCtxSetFlags | cuDevicePrimaryCtxSetFlags_v2(device: i32, flags: u32) {
        lock(&Gpu::get(device)?.primary).flags = flags;
        Ok(())
    }

    fn cuCtxCreate_v2(context: OutPointer<Handle>, _flags: u32, device: i32) {
        create_context(context, device)
    }

    fn cuCtxCreate_v4(context: OutPointer<Handle>, _options: *const c_void, _flags: u32, device: i32) {
        create_context(context, device)
    }

    fn cuCtxDestroy_v2(context: Handle) {
        if Context::get(context)?.gpu.primary_handle == context {
            return Err(Error::InvalidContext);
        }
        if CURRENT.get() == context {
            pop();
        }
        destroy_context(context)
    }

    fn cuCtxSetCurrent(context: Handle) {
        Driver::get()?;
        if context == 0 {
            pop();
        } else {
            Context::get(context)?;
            CURRENT.set(context);
        }
        Ok(())
    }

    fn cuCtxGetCurrent(context: OutPointer<Handle>) {
        Driver::get()?;
        write_output(context, CURRENT.get())
    }

    fn cuCtxPushCurrent_v2(context: Handle) {
        Context::get(context)?;
        push(context);
        Ok(())
    }

    fn cuCtxPopCurrent_v2(context: OutPointer<Handle>) {
        Context::get(CURRENT.get())?;
        write_optional_output(context, pop());
        Ok(())
    }

    fn cuCtxGetDevice(device: OutPointer<u32>) {
        write_output(device, Context::get(CURRENT.get())?.gpu.ordinal)
    }

    fn cuCtxSynchronize() {
        Context::current()?.synchronize()
    }

    fn cuCtxGetLimit(value: OutPointer<usize>, which: u32) {
        let context = Context::current()?;
        let limits = lock(&context.limits);
        match which {
            LIMIT_STACK => write_output(value, limits.stack_bytes as usize),
            LIMIT_PRINTF => write_output(value, limits.printf_bytes),
            LIMIT_HEAP => write_output(value, limits.heap_bytes),
            _ => Err(Error::UnsupportedLimit),
        }
    }

    fn cuCtxSetLimit(which: u32, value: usize) {
        let context = Context::current()?;
        context.synchronize()?;
        match which {
            LIMIT_STACK => context.set_stack_limit(value)?,
            LIMIT_PRINTF => lock(&context.limits).printf_bytes = value,
            LIMIT_HEAP => context.set_heap_limit(value)?,
            _ => return Err(Error::UnsupportedLimit),
        }
        Ok(())
    }

    fn cuCtxEnablePeerAccess(peer: Handle, _flags: u32) {
        Context::get(peer).and(Err(Error::PeerAccessUnsupported))
    }
}

fn create_context(context: OutPointer<Handle>, device: i32) -> Result {
    let context = context.ok_or(Error::InvalidValue)?;
    push(*context.write(CONTEXTS.insert(Context::new(Gpu::get(device)?)?)));
    Ok(())
}

fn destroy_context(handle: Handle) -> Result {
    let context = CONTEXTS.remove(handle)?;
    // A context that a kernel has poisoned can still be destroyed.
    _ = context.synchronize();
    let is_destroyed = |owner: &Arc<Context>| Arc::ptr_eq(owner, &context);
    FUNCTIONS.remove_if(|function| is_destroyed(&function.module.context));
    MODULES.remove_if(|module| is_destroyed(&module.context));
    STREAMS.remove_if(|stream| is_destroyed(&stream.context));
    EVENTS.remove_if(|event| is_destroyed(&event.context));
    Ok(())
}

fn push(context: Handle) {
    CONTEXT_STACK.with(|stack| stack.borrow_mut().push(CURRENT.replace(context)));
}

fn pop() -> Handle {
    CURRENT.replace(
        CONTEXT_STACK
            .with(|stack| stack.borrow_mut().pop())
            .unwrap_or(0),
    )
}
