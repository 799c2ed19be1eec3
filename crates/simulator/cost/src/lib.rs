//! Estimates the cycles that a simulated launch would take on an H100.
//!
//! A [`Model`] observes the simulator's instructions and works at three levels:
//!
//! - `warp`: the critical path through a warp's dependent instructions;
//! - `block`: barriers and flags join the warps' paths, and `memory` models the cost of their
//!   accesses;
//! - `device`: blocks are scheduled on the multiprocessors, and share every `resource`.
//!
//! It sees only classes of instruction and addresses, so it does not depend on which runtime the
//! code comes from. `docs/cost-model.md` explains the rules and lists what they leave out.

mod block;
mod cache;
pub mod constants;
mod device;
mod memory;
mod resource;
mod warp;

use rustc_hash::FxHashMap;
use warpomp_cubin::{Occupancy, h100};
use warpomp_sim::{Observer, Step, WarpId};

use block::Block;
use device::Device;
use memory::GlobalMemory;
pub use resource::Resource;

/// A time or a duration, in cycles of the multiprocessors' clock.
pub type Cycles = u64;

/// The launch to be modelled.
#[derive(Clone, Copy, Debug)]
pub struct LaunchShape {
    /// Blocks in the grid.
    pub blocks: u64,
    /// Threads in a block.
    pub threads: u32,
    /// Registers per thread, from the CUDA linker.
    pub registers: u32,
    /// The kernel's own shared memory per block, static and dynamic.
    pub shared_bytes: u32,
}

/// The model's estimate for a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Estimate {
    /// From the launch to the end of the last block.
    pub cycles: Cycles,
    /// The busiest resource, if it is busy for at least half of the kernel. Otherwise the kernel
    /// mostly waits for dependent instructions.
    pub bottleneck: Option<Resource>,
}

/// The model of one launch. Give it to the simulator as the launch's observer.
pub struct Model {
    device: Device,
    memory: GlobalMemory,
    warps_per_block: usize,
    l1_bytes_per_block: u64,
    /// The block that ran last, which nearly always runs next.
    running: Option<Box<Block>>,
    waiting: FxHashMap<u64, Box<Block>>,
    /// An ended block, kept for its allocations.
    spare: Option<Box<Block>>,
}

impl Model {
    /// A model with idle multiprocessors and empty caches.
    pub fn new(shape: LaunchShape) -> Self {
        let occupancy = Occupancy::on_h100(shape.registers, shape.shared_bytes, shape.threads);
        let slots_per_sm = u64::from(occupancy.blocks_per_sm.max(1));
        let resident_blocks = shape
            .blocks
            .div_ceil(h100::SM_COUNT.into())
            .clamp(1, slots_per_sm);
        let shared = u64::from(shape.shared_bytes) + u64::from(h100::RESERVED_SHARED_BYTES);
        Self {
            device: Device::new(shape.blocks.min(slots_per_sm * u64::from(h100::SM_COUNT))),
            memory: GlobalMemory::new(),
            warps_per_block: shape.threads.div_ceil(h100::WARP_SIZE) as usize,
            l1_bytes_per_block: (constants::L1_BYTES / resident_blocks).saturating_sub(shared),
            running: None,
            waiting: FxHashMap::default(),
            spare: None,
        }
    }

    /// The estimate, once the launch has ended.
    pub fn estimate(&self) -> Estimate {
        self.device.estimate()
    }

    #[inline]
    fn switch_to(&mut self, id: u64) -> (&mut Block, &mut GlobalMemory) {
        if self.running.as_ref().is_none_or(|block| block.id != id) {
            let next = self.waiting.remove(&id);
            if let Some(previous) = std::mem::replace(&mut self.running, next) {
                self.waiting.insert(previous.id, previous);
            }
        }
        (
            self.running
                .as_mut()
                .expect("a block starts before it runs"),
            &mut self.memory,
        )
    }
}

impl Observer for Model {
    fn on_block_started(&mut self, id: u64) {
        let fresh = || Box::new(Block::new(self.warps_per_block, self.l1_bytes_per_block));
        let mut block = self.spare.take().unwrap_or_else(fresh);
        block.begin(id, self.device.admit());
        self.waiting.insert(id, block);
    }

    fn on_block_ended(&mut self, id: u64) {
        self.switch_to(id);
        self.spare = self.running.take();
        if let Some(block) = &mut self.spare {
            self.device.retire(block.summarize());
        }
    }

    fn on_step(&mut self, step: &Step<'_>) {
        let (block, memory) = self.switch_to(step.warp.block);
        block.step(step, memory);
    }

    fn on_barrier_completed(&mut self, block: u64, _id: u32, arrived: u32, released: u32) {
        self.switch_to(block).0.complete_barrier(arrived, released);
    }

    fn on_poll_repeated(&mut self, warp: WarpId, _lanes: u32) {
        self.switch_to(warp.block).0.warps[warp.warp as usize].record_spin();
    }

    fn get_clock(&self, warp: WarpId) -> u64 {
        let running = self.running.as_ref().filter(|block| block.id == warp.block);
        let block = running.or_else(|| self.waiting.get(&warp.block));
        block.map_or(0, |block| block.warps[warp.warp as usize].now())
    }
}

/// The indices of the bits that are set.
fn iter_set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}
