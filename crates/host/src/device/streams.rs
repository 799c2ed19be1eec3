//! A device's streams, with the memory that successive kernels on one stream reuse.

use std::mem::offset_of;

use warpomp_abi::layout::LaunchEnvironment;

use super::memory::Memory;
use crate::cuda::{self, Stream};
use crate::error::Result;
use crate::mapping::{Block, Plan, RESULT_BLOCK_BYTES, Transfer};
use crate::source::Name;
use crate::ticket::Ticket;

/// Where a launch environment has that of LLVM 23, which starts with the same pointer to the buffer.
pub const LAUNCH_ENVIRONMENT_23_OFFSET: usize = offset_of!(LaunchEnvironment, reduction_buffer);
/// The size of LLVM 23's own launch environment, whose other fields are zero.
const LAUNCH_ENVIRONMENT_23_BYTES: usize = 32;

pub struct StreamState {
    pub handle: Stream,
    operation_count: usize,
    last_operation: Option<Ticket>,
    /// A launch environment, then the reduction records.
    reduction_scratch: Option<Block>,
    /// Pinned. An operation that has results ends its chain, so only one uses this at a time.
    result_block: Option<usize>,
}

#[derive(Default)]
pub struct Streams {
    pub all: Vec<StreamState>,
    idle: Vec<usize>,
}

impl Streams {
    /// The index of a stream that ends with one of `predecessors`, or else of an idle one.
    pub fn acquire(
        &mut self,
        ticket: Ticket,
        mut predecessors: impl Iterator<Item = Ticket>,
    ) -> Result<usize> {
        let find_stream = |last| {
            self.all
                .iter()
                .position(|stream| stream.last_operation == Some(last))
        };
        let index = match predecessors
            .find_map(find_stream)
            .or_else(|| self.idle.pop())
        {
            Some(index) => index,
            None => {
                self.all.push(StreamState {
                    handle: cuda::create_stream()?,
                    operation_count: 0,
                    last_operation: None,
                    reduction_scratch: None,
                    result_block: None,
                });
                self.all.len() - 1
            }
        };
        self.all[index].operation_count += 1;
        self.all[index].last_operation = Some(ticket);
        Ok(index)
    }

    pub fn release(&mut self, index: usize) {
        let stream = &mut self.all[index];
        stream.operation_count -= 1;
        if stream.operation_count == 0 {
            stream.last_operation = None;
            self.idle.push(index);
        }
    }
}

impl StreamState {
    pub fn get_result_block(&mut self) -> Result<usize> {
        let address = self
            .result_block
            .map_or_else(|| cuda::allocate_pinned(RESULT_BLOCK_BYTES), Ok)?;
        Ok(*self.result_block.insert(address))
    }

    /// The address of a launch environment with `buffer_bytes` of reduction records. It is
    /// initialised again unless the kernel `resets_counters` when it finishes.
    pub fn prepare_launch_environment(
        &mut self,
        buffer_bytes: usize,
        resets_counters: bool,
        memory: &mut Memory,
        plan: &mut Plan,
    ) -> Result<usize> {
        // The counters and the records do not share a cache line.
        const BUFFER_OFFSET: usize = 256;
        let bytes = BUFFER_OFFSET + buffer_bytes;
        let block = match self.reduction_scratch.take() {
            Some(block) if block.bytes >= bytes && resets_counters => {
                self.reduction_scratch = Some(block);
                return Ok(block.address);
            }
            previous => {
                plan.released.extend(previous);
                let context = format_args!("cannot allocate a reduction buffer of {bytes} bytes");
                memory
                    .allocate(bytes)
                    .map_err(|error| error.add_context(context))?
            }
        };
        match resets_counters {
            true => self.reduction_scratch = Some(block),
            false => plan.released.push(block),
        }
        let mut environment = vec![0; LAUNCH_ENVIRONMENT_23_OFFSET + LAUNCH_ENVIRONMENT_23_BYTES];
        environment[offset_of!(LaunchEnvironment, reduction_buffer)..][..size_of::<usize>()]
            .copy_from_slice(&(block.address + BUFFER_OFFSET).to_ne_bytes());
        let name = Name::from_static(c"the launch environment");
        plan.uploads
            .push(Transfer::from_data(block.address, environment, name));
        Ok(block.address)
    }
}
