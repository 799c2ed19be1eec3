//! Chooses the driver calls for a copy of any shape.

use super::staging::{Direction, MIN_STAGED_BYTES, StagedCopy, Staging};
use crate::cuda::{self, Context, Copy3d, CopyOperand, MemoryType, Stream};
use crate::error::Result;
use crate::shape::{Dimension, Shape, iter_addresses};

/// The source or destination of a copy.
#[derive(Clone, Copy)]
pub struct Endpoint {
    pub address: usize,
    /// `None` for the host.
    pub context: Option<Context>,
}

pub struct Copier {
    staging: Staging,
    max_pitch: usize,
}

impl Copier {
    pub fn new(max_pitch: usize) -> Self {
        Self {
            staging: Staging::default(),
            max_pitch,
        }
    }

    /// # Safety
    /// Both endpoints must be valid for `shape` until the copy is complete.
    pub unsafe fn copy(
        &self,
        source: Endpoint,
        destination: Endpoint,
        shape: &Shape,
        stream: Stream,
    ) -> Result<()> {
        let is_peer_copy =
            matches!((source.context, destination.context), (Some(from), Some(to)) if from != to);
        let involves_device = source.context.is_some() || destination.context.is_some();
        let rank = match involves_device && !is_peer_copy {
            true => self.count_driver_dimensions(shape),
            false => 0,
        };
        let (inner, outer) = shape.dimensions.split_at(rank);
        iter_addresses(outer, source.address, destination.address).try_for_each(|(from, to)| {
            let source = Endpoint {
                address: from,
                ..source
            };
            let destination = Endpoint {
                address: to,
                ..destination
            };
            // SAFETY: the caller guarantees that the addresses of `shape` are valid.
            unsafe {
                match inner {
                    [] => self.copy_run(source, destination, shape.run_bytes, stream),
                    [rows, slices @ ..] => {
                        let copy = describe_box(
                            source,
                            destination,
                            shape.run_bytes,
                            rows,
                            slices.first(),
                        );
                        cuda::cuMemcpy3DAsync_v2(&copy, stream)
                    }
                }
            }
        })
    }

    /// How many of the inner dimensions one 3-D copy can express.
    fn count_driver_dimensions(&self, shape: &Shape) -> usize {
        let is_pitch = |stride| (shape.run_bytes..=self.max_pitch).contains(&stride);
        let [rows, outer @ ..] = &shape.dimensions[..] else {
            return 0;
        };
        if !is_pitch(rows.source_stride) || !is_pitch(rows.destination_stride) {
            return 0;
        }
        // A slice is a whole number of rows.
        let is_slice = |stride: usize, pitch: usize| {
            stride.is_multiple_of(pitch)
                && (rows.count..=i32::MAX as usize).contains(&(stride / pitch))
        };
        1 + usize::from(outer.first().is_some_and(|slices| {
            is_slice(slices.source_stride, rows.source_stride)
                && is_slice(slices.destination_stride, rows.destination_stride)
        }))
    }

    /// # Safety
    /// As for [`Copier::copy`].
    pub unsafe fn copy_run(
        &self,
        source: Endpoint,
        destination: Endpoint,
        bytes: usize,
        stream: Stream,
    ) -> Result<()> {
        let (from, to) = (source.address, destination.address);
        let is_staged = |host| bytes >= MIN_STAGED_BYTES && !cuda::is_known_to_driver(host);
        let describe = |direction, host, device, context| StagedCopy {
            direction,
            host,
            device,
            context,
            stream,
        };
        // SAFETY: the caller guarantees that both ranges are valid.
        unsafe {
            match (source.context, destination.context) {
                _ if bytes == 0 => Ok(()),
                (None, Some(context)) if is_staged(from) => self
                    .staging
                    .copy(describe(Direction::ToDevice, from, to, context), bytes),
                (Some(context), None) if is_staged(to) => self
                    .staging
                    .copy(describe(Direction::ToHost, to, from, context), bytes),
                (None, Some(_)) => cuda::cuMemcpyHtoDAsync_v2(to, from, bytes, stream),
                (Some(_), None) => cuda::cuMemcpyDtoHAsync_v2(to, from, bytes, stream),
                (Some(first), Some(second)) if first == second => {
                    cuda::cuMemcpyDtoDAsync_v2(to, from, bytes, stream)
                }
                (Some(first), Some(second)) => {
                    cuda::cuMemcpyPeerAsync(to, second, from, first, bytes, stream)
                }
                (None, None) => {
                    std::ptr::copy(from as *const u8, to as *mut u8, bytes);
                    Ok(())
                }
            }
        }
    }
}

fn describe_box(
    source: Endpoint,
    destination: Endpoint,
    width_bytes: usize,
    rows: &Dimension,
    slices: Option<&Dimension>,
) -> Copy3d {
    let describe = |endpoint: Endpoint, get_stride: fn(&Dimension) -> usize| {
        let memory_type = if endpoint.context.is_some() {
            MemoryType::Device
        } else {
            MemoryType::Host
        };
        let pitch = get_stride(rows);
        let height = slices.map_or(rows.count, |slices| get_stride(slices) / pitch);
        CopyOperand::new(memory_type, endpoint.address, pitch, height)
    };
    Copy3d {
        source: describe(source, |dimension| dimension.source_stride),
        destination: describe(destination, |dimension| dimension.destination_stride),
        width_bytes,
        height: rows.count,
        depth: slices.map_or(1, |slices| slices.count),
    }
}
