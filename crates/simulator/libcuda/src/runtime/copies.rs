//! Copies and fills, of linear memory and of device variables.

use super::context::ensure_context;
use super::error::{Error, Result};
use super::registration::find_symbol;
use super::unsupported::exit_as_unsupported;
use crate::api::strided_copies::{Copy3D, Side3D};
use crate::api::{OutPointer, write_output};
use crate::handles::Handle;
use crate::memory::CopyEndpoint;
use crate::module::MODULES;
use crate::pinned::lock_pinned_memory;

// The values of `cudaMemcpyKind`.
const HOST_TO_HOST: u32 = 0;
const HOST_TO_DEVICE: u32 = 1;
const DEVICE_TO_HOST: u32 = 2;
const DEVICE_TO_DEVICE: u32 = 3;
const DEFAULT_KIND: u32 = 4;

/// `cudaExtent`: the width in bytes, the height and the depth.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Extent(pub [usize; 3]);

/// `cudaPitchedPtr`.
#[repr(C)]
pub struct PitchedPointer {
    pub address: u64,
    pub pitch: usize,
    pub width_bytes: usize,
    pub height: usize,
}

/// The `src` or `dst` fields of `cudaMemcpy3DParms`.
#[repr(C)]
struct Side {
    array: Handle,
    origin: [usize; 3],
    pointer: PitchedPointer,
}

/// `cudaMemcpy3DParms`.
#[repr(C)]
pub struct Parameters3D {
    source: Side,
    destination: Side,
    extent: Extent,
    kind: u32,
}

/// Exports a function in its blocking and its asynchronous form. In `$body`, `$stream` is `None`
/// for the first.
macro_rules! blocking_and_asynchronous {
    ($(fn $($blocking:ident)|+, $($asynchronous:ident)|+ ($($name:ident: $type:ty),*; $stream:ident) $body:block)*) => {$(
        runtime_exports! {
            fn $($blocking)|+ ($($name: $type),*) {
                let $stream = None;
                $body
            }

            fn $($asynchronous)|+ ($($name: $type,)* stream: Handle) {
                let $stream = Some(stream);
                $body
            }
        }
    )*};
}

blocking_and_asynchronous! {
    fn cudaMemcpy | cudaMemcpy_ptds, cudaMemcpyAsync | cudaMemcpyAsync_ptsz(
        to: u64, from: u64, bytes: usize, kind: u32; stream
    ) {
        copy_bytes(to, from, bytes, kind, stream)
    }

    fn cudaMemcpyPeer, cudaMemcpyPeerAsync(
        to: u64, _to_device: i32, from: u64, _from_device: i32, bytes: usize; stream
    ) {
        copy_bytes(to, from, bytes, DEVICE_TO_DEVICE, stream)
    }

    fn cudaMemcpyToSymbol | cudaMemcpyToSymbol_ptds, cudaMemcpyToSymbolAsync | cudaMemcpyToSymbolAsync_ptsz(
        symbol: usize, from: u64, bytes: usize, offset: usize, kind: u32; stream
    ) {
        if matches!(kind, HOST_TO_HOST | DEVICE_TO_HOST) {
            return Err(Error::INVALID_MEMCPY_DIRECTION);
        }
        copy_bytes(locate_in_variable(symbol, offset, bytes)?, from, bytes, kind, stream)
    }

    fn cudaMemcpyFromSymbol | cudaMemcpyFromSymbol_ptds, cudaMemcpyFromSymbolAsync | cudaMemcpyFromSymbolAsync_ptsz(
        to: u64, symbol: usize, bytes: usize, offset: usize, kind: u32; stream
    ) {
        if matches!(kind, HOST_TO_HOST | HOST_TO_DEVICE) {
            return Err(Error::INVALID_MEMCPY_DIRECTION);
        }
        copy_bytes(to, locate_in_variable(symbol, offset, bytes)?, bytes, kind, stream)
    }

    fn cudaMemcpy2D | cudaMemcpy2D_ptds, cudaMemcpy2DAsync | cudaMemcpy2DAsync_ptsz(
        to: u64, to_pitch: usize, from: u64, from_pitch: usize, width_bytes: usize, height: usize,
        kind: u32; stream
    ) {
        let create_side = |address, pitch| Side {
            array: 0,
            origin: [0; 3],
            pointer: PitchedPointer { address, pitch, width_bytes, height },
        };
        let (source, destination) = (create_side(from, from_pitch), create_side(to, to_pitch));
        copy_box(&Parameters3D { source, destination, extent: Extent([width_bytes, height, 1]), kind }, stream)
    }

    fn cudaMemcpy3D | cudaMemcpy3D_ptds, cudaMemcpy3DAsync | cudaMemcpy3DAsync_ptsz(
        parameters: Option<&Parameters3D>; stream
    ) {
        copy_box(parameters.ok_or(Error::INVALID_VALUE)?, stream)
    }

    fn cudaMemset | cudaMemset_ptds, cudaMemsetAsync | cudaMemsetAsync_ptsz(
        address: u64, value: i32, bytes: usize; stream
    ) {
        fill_rows(address, bytes, value, bytes, 1, stream)
    }

    fn cudaMemset2D | cudaMemset2D_ptds, cudaMemset2DAsync | cudaMemset2DAsync_ptsz(
        address: u64, pitch: usize, value: i32, width_bytes: usize, height: usize; stream
    ) {
        fill_rows(address, pitch, value, width_bytes, height, stream)
    }
}

runtime_exports! {
    fn cudaGetSymbolAddress(address: OutPointer<u64>, symbol: usize) {
        Ok(write_output(address, find_variable(symbol)?.address)?)
    }

    fn cudaGetSymbolSize(bytes: OutPointer<u64>, symbol: usize) {
        Ok(write_output(bytes, find_variable(symbol)?.bytes)?)
    }
}

fn find_variable(symbol: usize) -> Result<warpomp_sim::MemoryRange> {
    let (module, name) = find_symbol(symbol)?.ok_or(Error::INVALID_SYMBOL)?;
    let variable = MODULES
        .get(module)?
        .code
        .find_global(&name.to_string_lossy());
    variable.ok_or(Error::INVALID_SYMBOL)
}

/// The device address of `bytes` bytes at `offset` in a variable, if they lie within it.
fn locate_in_variable(symbol: usize, offset: usize, bytes: usize) -> Result<u64> {
    let variable = find_variable(symbol)?;
    crate::status::require(offset.saturating_add(bytes) as u64 <= variable.bytes)?;
    Ok(variable.address + offset as u64)
}

/// Checks that each end that `kind` says is on a device is there. With unified addresses the other
/// ends can be anywhere.
fn check_direction(to: u64, from: u64, kind: u32) -> Result {
    ensure_context()?;
    let device_addresses: &[u64] = match kind {
        HOST_TO_HOST | DEFAULT_KIND => &[],
        HOST_TO_DEVICE => &[to],
        DEVICE_TO_HOST => &[from],
        DEVICE_TO_DEVICE => &[to, from],
        _ => return Err(Error::INVALID_MEMCPY_DIRECTION),
    };
    for &address in device_addresses {
        CopyEndpoint::resolve_device(address, 1)?;
    }
    Ok(())
}

fn copy_bytes(to: u64, from: u64, bytes: usize, kind: u32, stream: Option<Handle>) -> Result {
    if bytes != 0 {
        check_direction(to, from, kind)?;
    }
    match stream {
        None => driver!(copies::cuMemcpy(to, from, bytes)),
        Some(stream) => driver!(copies::cuMemcpyAsync(to, from, bytes, stream)),
    }
}

fn copy_box(parameters: &Parameters3D, stream: Option<Handle>) -> Result {
    let Parameters3D {
        source,
        destination,
        extent: Extent(extent),
        kind,
    } = parameters;
    let convert_side = |Side {
                            array,
                            origin,
                            pointer,
                        }: &Side| {
        if *array != 0 {
            exit_as_unsupported("CUDA arrays in cudaMemcpy3D");
        }
        if pointer.pitch < extent[0] {
            return Err(Error::INVALID_PITCH_VALUE);
        }
        Ok(Side3D::new_unified(
            pointer.address,
            pointer.pitch,
            pointer.height,
            *origin,
        ))
    };
    let copy = Copy3D::new(convert_side(destination)?, convert_side(source)?, *extent);
    if !extent.contains(&0) {
        check_direction(destination.pointer.address, source.pointer.address, *kind)?;
    }
    match stream {
        None => driver!(strided_copies::cuMemcpy3D_v2(Some(&copy))),
        Some(stream) => driver!(strided_copies::cuMemcpy3DAsync_v2(Some(&copy), stream)),
    }
}

/// Even without a `stream`, a fill of device memory is asynchronous.
fn fill_rows(
    address: u64,
    pitch: usize,
    value: i32,
    width_bytes: usize,
    height: usize,
    stream: Option<Handle>,
) -> Result {
    driver!(copies::cuMemsetD2D8Async(
        address,
        pitch,
        value as u8,
        width_bytes,
        height,
        stream.unwrap_or(0)
    ))?;
    if stream.is_none() && lock_pinned_memory().contains_range(address, 1) {
        return driver!(streams::cuStreamSynchronize(0));
    }
    Ok(())
}
