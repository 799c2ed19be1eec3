//! Large copies of pageable memory, pipelined through pinned buffers.
//!
//! One CPU copies more slowly than the bus, so several threads each take a part. Each has two
//! buffers: it copies to or from one while the device uses the other.

use std::ops::Range;
use std::ptr::copy_nonoverlapping;
use std::sync::Mutex;

use super::wait::{count_cpus, wait_for_event};
use crate::cuda::{self, Context, Event, Stream};
use crate::error::Result;

/// Below this, starting the pipeline costs more than it saves.
pub const MIN_STAGED_BYTES: usize = 16 << 20;
const BUFFER_BYTES: usize = 2 << 20;
const MAX_THREAD_COUNT: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    ToDevice,
    ToHost,
}

#[derive(Clone, Copy)]
struct Buffer {
    address: usize,
    /// Follows the device's last access.
    event: Event,
}

#[derive(Default)]
pub struct Staging(Mutex<Vec<[Buffer; 2]>>);

#[derive(Clone, Copy)]
pub struct StagedCopy {
    pub direction: Direction,
    pub host: usize,
    pub device: usize,
    pub context: Context,
    pub stream: Stream,
}

impl Staging {
    /// Returns when the copy is complete.
    ///
    /// # Safety
    /// Both addresses must be valid for `bytes`.
    pub unsafe fn copy(&self, copy: StagedCopy, bytes: usize) -> Result<()> {
        let thread_count =
            (2 * bytes / MIN_STAGED_BYTES).clamp(1, count_cpus().min(MAX_THREAD_COUNT));
        let part_bytes = bytes.div_ceil(thread_count).next_multiple_of(BUFFER_BYTES);
        let copy_part = |index: usize| {
            cuda::cuCtxSetCurrent(copy.context)?;
            let cached = self.0.lock().unwrap().pop();
            let buffers = cached.map_or_else(create_buffers, Ok)?;
            let part = index * part_bytes..bytes.min((index + 1) * part_bytes);
            // SAFETY: the part lies within the caller's range.
            unsafe { copy.run_pipeline(part, buffers)? };
            self.0.lock().unwrap().push(buffers);
            Ok(())
        };
        std::thread::scope(|scope| {
            let spawn = |index| {
                (
                    index,
                    std::thread::Builder::new().spawn_scoped(scope, move || copy_part(index)),
                )
            };
            let threads: Vec<_> = (1..thread_count).map(spawn).collect();
            copy_part(0)?;
            threads
                .into_iter()
                .try_for_each(|(index, thread)| match thread {
                    Ok(thread) => thread.join().expect("a copy does not panic"),
                    // The process is at its limit of threads.
                    Err(_) => copy_part(index),
                })
        })
    }
}

fn create_buffers() -> Result<[Buffer; 2]> {
    let address = cuda::allocate_pinned(2 * BUFFER_BYTES)?;
    let create = |address| cuda::create_event().map(|event| Buffer { address, event });
    Ok([create(address)?, create(address + BUFFER_BYTES)?])
}

impl StagedCopy {
    unsafe fn run_pipeline(self, part: Range<usize>, buffers: [Buffer; 2]) -> Result<()> {
        let chunk_count = part.len().div_ceil(BUFFER_BYTES);
        let get_chunk = |index: usize| {
            let offset = part.start + index * BUFFER_BYTES;
            (
                buffers[index % 2],
                self.host + offset,
                self.device + offset,
                BUFFER_BYTES.min(part.end - offset),
            )
        };
        for index in 0..chunk_count + 2 {
            if let Some(previous) = index.checked_sub(2) {
                let (buffer, host, _, bytes) = get_chunk(previous);
                wait_for_event(buffer.event)?;
                if self.direction == Direction::ToHost {
                    // SAFETY: the device has filled the buffer.
                    unsafe {
                        copy_nonoverlapping(buffer.address as *const u8, host as *mut u8, bytes)
                    };
                }
            }
            if index < chunk_count {
                let (buffer, host, device, bytes) = get_chunk(index);
                // SAFETY: the device's last access to the buffer is complete.
                unsafe {
                    if self.direction == Direction::ToHost {
                        cuda::cuMemcpyDtoHAsync_v2(buffer.address, device, bytes, self.stream)?;
                    } else {
                        copy_nonoverlapping(host as *const u8, buffer.address as *mut u8, bytes);
                        cuda::cuMemcpyHtoDAsync_v2(device, buffer.address, bytes, self.stream)?;
                    }
                }
                cuda::cuEventRecord(buffer.event, self.stream)?;
            }
        }
        Ok(())
    }
}
