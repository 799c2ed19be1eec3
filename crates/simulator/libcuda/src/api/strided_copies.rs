//! Two- and three-dimensional copies between linear memory. CUDA arrays are not supported.

use super::copies::{ANY_ADDRESS, BLOCKING, DEVICE, HOST, ResolveAddress, run_on_stream};
use crate::handles::Handle;
use crate::memory;
use crate::status::{Error, Result, require};

/// `CU_DEVICE_ATTRIBUTE_MAX_PITCH`.
pub const MAX_PITCH: usize = i32::MAX as usize;

// The values of `CUmemorytype`.
pub const MEMORY_TYPE_HOST: u32 = 1;
pub const MEMORY_TYPE_DEVICE: u32 = 2;
const MEMORY_TYPE_UNIFIED: u32 = 4;

/// The consecutive fields of either descriptor that select the memory of one side.
#[derive(Clone, Copy)]
#[repr(C)]
struct BaseAddress {
    memory_type: u32,
    host: u64,
    device: u64,
    _array: Handle,
}

/// The `src` or `dst` fields of `CUDA_MEMCPY2D`.
#[repr(C)]
struct Side2D {
    x_bytes: usize,
    y: usize,
    base: BaseAddress,
    pitch: usize,
}

/// `CUDA_MEMCPY2D`.
#[repr(C)]
pub struct Copy2D {
    source: Side2D,
    destination: Side2D,
    width_bytes: usize,
    height: usize,
}

/// The `src` or `dst` fields of `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct Side3D {
    x_bytes: usize,
    y: usize,
    z: usize,
    level_of_detail: usize,
    base: BaseAddress,
    reserved: usize,
    pitch: usize,
    height: usize,
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct Copy3D {
    source: Side3D,
    destination: Side3D,
    width_bytes: usize,
    height: usize,
    depth: usize,
}

const _: () = assert!(size_of::<Copy2D>() == 128 && size_of::<Copy3D>() == 200);

exports! {
    fn cuMemcpy2D_v2 | cuMemcpy2DUnaligned_v2(copy: Option<&Copy2D>) {
        // SAFETY: the API requires host memory to be valid until the copy is done.
        unsafe { copy.ok_or(Error::InvalidValue)?.to_3d().submit(BLOCKING) }
    }

    fn cuMemcpy2DAsync_v2(copy: Option<&Copy2D>, stream: Handle) {
        // SAFETY: the API requires host memory to be valid until the copy is done.
        unsafe { copy.ok_or(Error::InvalidValue)?.to_3d().submit(Some(stream)) }
    }

    fn cuMemcpy3D_v2(copy: Option<&Copy3D>) {
        // SAFETY: the API requires host memory to be valid until the copy is done.
        unsafe { copy.ok_or(Error::InvalidValue)?.submit(BLOCKING) }
    }

    fn cuMemcpy3DAsync_v2(copy: Option<&Copy3D>, stream: Handle) {
        // SAFETY: the API requires host memory to be valid until the copy is done.
        unsafe { copy.ok_or(Error::InvalidValue)?.submit(Some(stream)) }
    }
}

impl Copy2D {
    fn to_3d(&self) -> Copy3D {
        let convert_side = |side: &Side2D| Side3D {
            x_bytes: side.x_bytes,
            y: side.y,
            z: 0,
            level_of_detail: 0,
            base: side.base,
            reserved: 0,
            pitch: side.pitch,
            height: 0,
        };
        Copy3D {
            source: convert_side(&self.source),
            destination: convert_side(&self.destination),
            width_bytes: self.width_bytes,
            height: self.height,
            depth: 1,
        }
    }
}

impl Side3D {
    /// The box at `origin` of an array in host or device memory.
    pub fn new_unified(
        address: u64,
        pitch: usize,
        height: usize,
        [x_bytes, y, z]: [usize; 3],
    ) -> Self {
        let base = BaseAddress {
            memory_type: MEMORY_TYPE_UNIFIED,
            host: 0,
            device: address,
            _array: 0,
        };
        Self {
            x_bytes,
            y,
            z,
            level_of_detail: 0,
            base,
            reserved: 0,
            pitch,
            height,
        }
    }

    /// `None` on overflow.
    fn get_row_address(&self, y: usize, z: usize) -> Option<u64> {
        let base = match self.base.memory_type {
            MEMORY_TYPE_HOST => self.base.host,
            _ => self.base.device,
        };
        let layer_start = self.z.checked_add(z)?.checked_mul(self.height)?;
        let row = layer_start.checked_add(self.y)?.checked_add(y)?;
        base.checked_add(row.checked_mul(self.pitch)?.checked_add(self.x_bytes)? as u64)
    }

    /// Checks this side of the non-empty `copy`, and returns the resolver of its memory type.
    fn validate(&self, copy: &Copy3D) -> Result<ResolveAddress> {
        let resolve = match self.base.memory_type {
            MEMORY_TYPE_HOST => HOST,
            MEMORY_TYPE_DEVICE => DEVICE,
            MEMORY_TYPE_UNIFIED => ANY_ADDRESS,
            _ => return Err(Error::InvalidValue),
        };
        require(self.level_of_detail == 0 && self.reserved == 0)?;
        require((self.x_bytes.saturating_add(copy.width_bytes)..=MAX_PITCH).contains(&self.pitch))?;
        let is_height_omitted = self.height == 0 && copy.depth == 1;
        require(is_height_omitted || self.height >= self.y.saturating_add(copy.height))?;
        let (first_row, last_row) = self
            .get_row_address(0, 0)
            .zip(self.get_row_address(copy.height - 1, copy.depth - 1))
            .ok_or(Error::InvalidValue)?;
        let extent = ((last_row - first_row) as usize).saturating_add(copy.width_bytes);
        resolve(first_row, extent).map(|_| resolve)
    }
}

impl Copy3D {
    /// `extent` is the width in bytes, the height and the depth.
    pub fn new(
        destination: Side3D,
        source: Side3D,
        [width_bytes, height, depth]: [usize; 3],
    ) -> Self {
        Self {
            source,
            destination,
            width_bytes,
            height,
            depth,
        }
    }

    /// # Safety
    /// As for [`memory::copy`], for each row.
    unsafe fn submit(&self, stream: Option<Handle>) -> Result {
        run_on_stream(stream, |stream| {
            if self.width_bytes == 0 || self.height == 0 || self.depth == 0 {
                return Ok(());
            }
            let resolve_to = self.destination.validate(self)?;
            let resolve_from = self.source.validate(self)?;
            for (y, z) in (0..self.depth).flat_map(|z| (0..self.height).map(move |y| (y, z))) {
                let resolve_row = |side: &Side3D, resolve: ResolveAddress| {
                    let address = side.get_row_address(y, z).ok_or(Error::InvalidValue)?;
                    resolve(address, self.width_bytes)
                };
                let to = resolve_row(&self.destination, resolve_to)?;
                let from = resolve_row(&self.source, resolve_from)?;
                // SAFETY: the caller guarantees that each host row is valid until it is copied.
                unsafe { memory::copy(stream, to, from, self.width_bytes) }?;
            }
            Ok(())
        })
    }
}
