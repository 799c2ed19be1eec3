//! An image's data-sharing pool, which grows with the warps that may use it at once.

use warpomp_abi::kernel_properties::{DATA_SHARING_CHUNK_BYTES, MAX_DATA_SHARING_CHUNKS};

use super::memory::Memory;
use crate::error::Result;
use crate::mapping::{Block, Plan, Transfer};
use crate::source::Name;
use crate::ticket::Ticket;

pub struct Pool {
    /// The device address of the image's `DataSharingPool`.
    symbol: usize,
    max_chunk_count: u64,
    chunk_count: u64,
    block: Option<Block>,
    last_resize: Option<Ticket>,
    /// Launches that may be running, with their warp counts and stream indices. Those of one stream
    /// do not overlap, so its last stands for all. Unused once the pool cannot grow.
    users: Vec<(Ticket, u64, usize)>,
}

impl Pool {
    pub fn new(symbol: usize, resident_warp_count: u32) -> Self {
        Self {
            symbol,
            max_chunk_count: resident_warp_count.min(MAX_DATA_SHARING_CHUNKS).into(),
            chunk_count: 0,
            block: None,
            last_resize: None,
            users: Vec::new(),
        }
    }

    /// Makes room for a launch of `warp_count` warps.
    pub fn reserve(
        &mut self,
        mut warp_count: u64,
        (ticket, stream_index): (Ticket, usize),
        memory: &mut Memory,
        plan: &mut Plan,
    ) -> Result<()> {
        self.last_resize
            .inspect(|&resize| plan.add_dependency(resize));
        if self.chunk_count == self.max_chunk_count {
            return Ok(());
        }
        self.users.retain(|(user, ..)| !user.is_complete());
        for (_, count, _) in self
            .users
            .extract_if(.., |&mut (.., index)| index == stream_index)
        {
            warp_count = warp_count.max(count);
        }
        let other_warp_count: u64 = self.users.iter().map(|(_, count, _)| count).sum();
        let required_count = (other_warp_count + warp_count).min(self.max_chunk_count);
        if required_count > self.chunk_count {
            // A resize waits for the running kernels, so kernels that overlap cause only one.
            self.chunk_count = match self.users.is_empty() {
                true => required_count.next_power_of_two().min(self.max_chunk_count),
                false => self.max_chunk_count,
            };
            self.users
                .drain(..)
                .for_each(|(user, ..)| plan.add_dependency(user));
            let bytes = self.chunk_count as usize * DATA_SHARING_CHUNK_BYTES as usize;
            let context = format_args!("cannot allocate a data-sharing pool of {bytes} bytes");
            let block = memory
                .allocate(bytes)
                .map_err(|error| error.add_context(context))?;
            plan.released_shared.extend(self.block.replace(block));
            let fields = [block.address as u64, self.chunk_count].map(u64::to_ne_bytes);
            let name = Name::from_static(c"the data-sharing pool");
            plan.uploads
                .push(Transfer::from_data(self.symbol, fields.concat(), name));
            self.last_resize = Some(ticket);
        }
        self.users.push((ticket, warp_count, stream_index));
        Ok(())
    }
}
