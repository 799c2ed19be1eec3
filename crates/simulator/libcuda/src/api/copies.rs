//! Copies and fills.

use std::sync::atomic::Ordering;

use crate::handles::Handle;
use crate::memory::{self, CopyEndpoint};
use crate::status::{Error, Result, require};
use crate::stream::Stream;

/// Resolves an address and a byte count, and checks that they are in the expected kind of memory.
pub(super) type ResolveAddress = fn(u64, usize) -> Result<CopyEndpoint>;
pub(super) const HOST: ResolveAddress = CopyEndpoint::resolve_host;
pub(super) const DEVICE: ResolveAddress = CopyEndpoint::resolve_device;
pub(super) const ANY_ADDRESS: ResolveAddress = CopyEndpoint::resolve_any;

/// A call without a stream runs on the default one, and returns when it is done.
pub(super) const BLOCKING: Option<Handle> = None;

/// Exports a copy in its blocking and its asynchronous form.
macro_rules! copies {
    ($($to:ident <- $from:ident: $blocking:ident, $asynchronous:ident;)*) => {$(
        exports! {
            fn $blocking(to: u64, from: u64, bytes: usize) {
                // SAFETY: the API requires host memory to be valid until the copy is done.
                unsafe { copy(($to, to), ($from, from), bytes, BLOCKING) }
            }

            fn $asynchronous(to: u64, from: u64, bytes: usize, stream: Handle) {
                // SAFETY: the API requires host memory to be valid until the copy is done.
                unsafe { copy(($to, to), ($from, from), bytes, Some(stream)) }
            }
        }
    )*};
}

copies! {
    DEVICE <- HOST: cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2;
    HOST <- DEVICE: cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2;
    DEVICE <- DEVICE: cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2;
    ANY_ADDRESS <- ANY_ADDRESS: cuMemcpy, cuMemcpyAsync;
}

/// Exports a fill in its blocking, asynchronous and two-dimensional form.
macro_rules! fills {
    ($($element:ty: $blocking:ident, $asynchronous:ident, $rows:ident;)*) => {$(
        exports! {
            fn $blocking(address: u64, value: $element, count: usize) {
                fill(address, value.to_le_bytes(), Rows::one(count), BLOCKING)
            }

            fn $asynchronous(address: u64, value: $element, count: usize, stream: Handle) {
                fill(address, value.to_le_bytes(), Rows::one(count), Some(stream))
            }

            fn $rows(
                address: u64, pitch: usize, value: $element, width: usize, height: usize,
                stream: Handle
            ) {
                fill(address, value.to_le_bytes(), Rows { pitch, width, height }, Some(stream))
            }
        }
    )*};
}

fills! {
    u8: cuMemsetD8_v2, cuMemsetD8Async, cuMemsetD2D8Async;
    u16: cuMemsetD16_v2, cuMemsetD16Async, cuMemsetD2D16Async;
    u32: cuMemsetD32_v2, cuMemsetD32Async, cuMemsetD2D32Async;
}

exports! {
    fn cuMemcpyPeerAsync(
        to: u64, _to_context: Handle, from: u64, _from_context: Handle, bytes: usize, stream: Handle
    ) {
        // SAFETY: the API requires managed memory to be valid until the copy is done.
        unsafe { copy((DEVICE, to), (DEVICE, from), bytes, Some(stream)) }
    }
}

/// The bytes of all copies between the host and a device so far. NVIDIA's driver has no such function.
#[unsafe(no_mangle)]
pub extern "C" fn warpompGetCopiedBytes() -> u64 {
    memory::COPIED_BYTES.load(Ordering::Relaxed)
}

pub(super) fn run_on_stream(
    handle: Option<Handle>,
    submit: impl FnOnce(&Stream) -> Result,
) -> Result {
    let stream = Stream::get(handle.unwrap_or(0))?;
    submit(&stream)?;
    if handle == BLOCKING {
        stream.synchronize()
    } else {
        Ok(())
    }
}

/// # Safety
/// As for [`memory::copy`].
unsafe fn copy(
    (resolve_to, to): (ResolveAddress, u64),
    (resolve_from, from): (ResolveAddress, u64),
    bytes: usize,
    stream: Option<Handle>,
) -> Result {
    run_on_stream(stream, |stream| {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller guarantees that each host range is valid for `bytes` until the copy is
        // done.
        unsafe {
            memory::copy(
                stream,
                resolve_to(to, bytes)?,
                resolve_from(from, bytes)?,
                bytes,
            )
        }
    })
}

/// `height` rows of `width` elements, which start `pitch` bytes apart.
struct Rows {
    pitch: usize,
    width: usize,
    height: usize,
}

impl Rows {
    fn one(width: usize) -> Self {
        Self {
            pitch: 0,
            width,
            height: 1,
        }
    }
}

fn fill<const N: usize>(
    address: u64,
    value: [u8; N],
    rows: Rows,
    stream: Option<Handle>,
) -> Result {
    let Rows {
        pitch,
        width,
        height,
    } = rows;
    run_on_stream(stream, |stream| {
        if width == 0 || height == 0 {
            return Ok(());
        }
        let row_bytes = width.checked_mul(N).ok_or(Error::InvalidValue)?;
        require(address.is_multiple_of(N as u64) && pitch.is_multiple_of(N))?;
        require(height == 1 || pitch >= row_bytes)?;
        let bytes = pitch.saturating_mul(height - 1).saturating_add(row_bytes);
        let endpoint = CopyEndpoint::resolve_device(address, bytes)?;
        stream.submit(move || {
            (0..height).try_for_each(|row| endpoint.fill((row * pitch) as u64, &value, width))
        });
        Ok(())
    })
}
