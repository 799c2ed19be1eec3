//! Device memory: allocation through the cache, and the stack that the driver reserves.

use super::allocator::BlockCache;
use super::wait::wait_for_ticket;
use crate::cuda::{self, Limit, Stream, get_output};
use crate::error::Result;
use crate::mapping::Block;
use crate::settings::SETTINGS;
use crate::ticket::Ticket;
use crate::tools;

/// The cache holds at most the device's memory divided by this.
const CACHE_DIVISOR: usize = 32;
/// Up to this size, memory whose address the program knows is cached too.
const MAX_CACHED_SHARED_BYTES: usize = 8192;

pub struct Memory {
    cache: BlockCache,
    /// Blocks that are unused once an operation is complete, and whether the program knows them.
    deferred: Vec<(Ticket, Block, bool)>,
    /// The largest stack that a kernel has required.
    reserved_stack_bytes: usize,
}

impl Memory {
    /// Applies the limits in the environment to the current context.
    pub fn new(total_bytes: usize) -> Result<Self> {
        for (name, limit, bytes) in [
            (
                "LIBOMPTARGET_STACK_SIZE",
                Limit::StackSize,
                SETTINGS.stack_bytes,
            ),
            (
                "LIBOMPTARGET_HEAP_SIZE",
                Limit::MallocHeapSize,
                SETTINGS.heap_bytes,
            ),
        ] {
            if let Some(bytes) = bytes {
                let result = cuda::cuCtxSetLimit(limit, bytes);
                result.map_err(|error| error.add_context(format_args!("{name} = {bytes}")))?;
            }
        }
        Ok(Self {
            cache: BlockCache::new(total_bytes / CACHE_DIVISOR),
            deferred: Vec::new(),
            reserved_stack_bytes: 0,
        })
    }

    pub fn allocate(&mut self, bytes: usize) -> Result<Block> {
        if let Some(block) = self.cache.take(bytes) {
            if SETTINGS.memory_checker.is_none() {
                return Ok(block);
            }
            // The checker finds an overrun only in a block of the exact size.
            if block.bytes == bytes {
                tools::forget_allocation(block.address);
                return Ok(block);
            }
            self.release(block);
        }
        let allocate = || get_output(|address| cuda::cuMemAlloc_v2(address, bytes.max(1)));
        let address = self.retry_after_reclaiming(allocate)?;
        Ok(Block { address, bytes })
    }

    /// Prefers a block that is unused once `stream` has run the operations that are on it.
    pub fn allocate_on_stream(&mut self, bytes: usize, stream: Stream) -> Result<Block> {
        // The checker learns of a block's next variable before the stream has run anything.
        if SETTINGS.memory_checker.is_some() {
            return self.allocate(bytes);
        }
        let index = self
            .deferred
            .iter()
            .rposition(|&(ticket, block, is_shared)| {
                (bytes..=bytes + bytes / 8).contains(&block.bytes)
                    && !is_shared
                    && ticket.is_recorded_on(stream.0)
            });
        match index {
            Some(index) => Ok(self.deferred.swap_remove(index).1),
            None => self.allocate(bytes),
        }
    }

    pub fn count_deferred_bytes(&self) -> usize {
        self.deferred.iter().map(|(_, block, _)| block.bytes).sum()
    }

    /// Repeats a call that runs out of memory, after freeing all that is or will soon be unused.
    pub fn retry_after_reclaiming<T>(&mut self, call: impl Fn() -> Result<T>) -> Result<T> {
        match call() {
            Err(error) if error.has_status(cuda::ERROR_OUT_OF_MEMORY) => {}
            result => return result,
        }
        for (ticket, block, _) in self.deferred.drain(..) {
            wait_for_ticket(ticket)?;
            free_block(block);
        }
        std::iter::from_fn(|| self.cache.take_oldest()).for_each(free_block);
        call().map_err(|error| {
            let (mut free_bytes, mut total_bytes) = (0, 0);
            match cuda::cuMemGetInfo_v2(&mut free_bytes, &mut total_bytes) {
                Ok(()) => {
                    error.add_context(format_args!("{free_bytes} of {total_bytes} bytes are free"))
                }
                Err(_) => error,
            }
        })
    }

    pub fn release(&mut self, block: Block) {
        self.cache.insert(block, free_block);
    }

    /// A CUDA library may still use the block on a stream of its own; the driver's free waits for it.
    pub fn release_shared(&mut self, block: Block) {
        match block.bytes <= MAX_CACHED_SHARED_BYTES {
            true => self.release(block),
            false => free_block(block),
        }
    }

    /// The operation must be fully planned, so that it completes without the device's lock.
    pub fn defer_release(&mut self, ticket: Ticket, blocks: &[Block], is_shared: bool) {
        self.deferred
            .extend(blocks.iter().map(|&block| (ticket, block, is_shared)));
    }

    /// Releases the blocks that were deferred for `completed`.
    pub fn release_deferred(&mut self, completed: Ticket) {
        let mut deferred = std::mem::take(&mut self.deferred);
        for (_, block, is_shared) in deferred.extract_if(.., |(ticket, ..)| *ticket == completed) {
            if is_shared {
                self.release_shared(block)
            } else {
                self.release(block)
            }
        }
        self.deferred = deferred;
    }

    /// Undoes the stack reservations of `run`, whose kernels run only once and have finished.
    pub fn with_temporary_stack(
        &mut self,
        run: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let reserved_bytes = self.reserved_stack_bytes;
        let limit = get_output(|limit| cuda::cuCtxGetLimit(limit, Limit::StackSize))?;
        run(self)?;
        if std::mem::replace(&mut self.reserved_stack_bytes, reserved_bytes) != reserved_bytes {
            cuda::cuCtxSetLimit(Limit::StackSize, limit)?;
        }
        Ok(())
    }

    /// Raises the limit on each thread's stack to `bytes`, unless the environment has set it.
    pub fn reserve_stack(&mut self, bytes: usize) -> Result<()> {
        if bytes <= self.reserved_stack_bytes || SETTINGS.stack_bytes.is_some() {
            return Ok(());
        }
        if get_output(|limit| cuda::cuCtxGetLimit(limit, Limit::StackSize))? < bytes {
            let result =
                self.retry_after_reclaiming(|| cuda::cuCtxSetLimit(Limit::StackSize, bytes));
            result.map_err(|error| {
                error.add_context(format_args!(
                    "cannot reserve a stack of {bytes} bytes per thread for recursion or indirect \
                     calls; set LIBOMPTARGET_STACK_SIZE to less"
                ))
            })?;
        }
        self.reserved_stack_bytes = bytes;
        Ok(())
    }
}

fn free_block(block: Block) {
    // It fails only after a kernel fault, which the operation's own wait reports.
    let _ = cuda::cuMemFree_v2(block.address);
}
