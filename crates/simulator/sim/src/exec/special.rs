//! The values of special registers.

use super::interpreter::WarpExecutor;
use crate::MULTIPROCESSORS;
use crate::code::{Reg, Special};

/// What one reading of the clock adds to it, so that a timed wait takes few instructions.
const CLOCK_READ_NANOSECONDS: u64 = 1000;
const CYCLES_PER_NANOSECOND: u64 = 2;
/// `%globaltimer` starts at a date in 2027, so that it has as many bits as on a GPU.
const GLOBAL_TIMER_START: u64 = 1_800_000_000_000_000_000;
/// Its step before sm_90, in nanoseconds. Later GPUs have a finer one.
const GLOBAL_TIMER_STEP: u64 = 1024;

/// One coordinate of the element with linear index `index` in a box of `size`.
pub(super) fn get_coordinate(index: u64, size: [u32; 3], axis: u8) -> u64 {
    let [x, y, _] = size.map(u64::from);
    match axis {
        0 if index < x => index,
        0 => index % x,
        1 => index / x % y,
        _ => index / (x * y),
    }
}

impl WarpExecutor<'_, '_> {
    #[inline(always)]
    pub fn read_special_register(&mut self, special: Special, to: Reg, lanes: u32) {
        let (grid, first_thread) = (self.grid, u64::from(self.warp.index) * 32);
        let uniform = match special {
            Special::Thread(0) if grid.block_size[0] == grid.threads => {
                return self
                    .register_mut(to)
                    .blend(lanes, |lane| first_thread + lane as u64);
            }
            Special::Thread(axis) => {
                return self.register_mut(to).set(lanes, |lane| {
                    get_coordinate(first_thread + lane as u64, grid.block_size, axis)
                });
            }
            Special::Lane => return self.register_mut(to).blend(lanes, |lane| lane as u64),
            Special::LaneMask(parts) => {
                let part = |bit: u8, lanes: u32| {
                    if parts >> bit & 1 != 0 {
                        u64::from(lanes)
                    } else {
                        0
                    }
                };
                return self.register_mut(to).blend(lanes, |lane| {
                    part(0, (1 << lane) - 1) | part(1, 1 << lane) | part(2, !1 << lane)
                });
            }
            Special::Constant(value) => value.into(),
            Special::BlockSize(axis) => grid.block_size[usize::from(axis)].into(),
            Special::GridSize(axis) => grid.size[usize::from(axis)].into(),
            Special::Block(axis) => get_coordinate(self.block.index, grid.size, axis),
            Special::Grid => grid.number,
            Special::Warp => self.warp.index.into(),
            Special::Multiprocessor => self.block.index % u64::from(MULTIPROCESSORS),
            Special::ActiveMask => lanes.into(),
            Special::DynamicSharedBytes => grid.dynamic_shared_bytes.into(),
            Special::TotalSharedBytes => {
                u64::from(grid.kernel.shared_bytes()) + u64::from(grid.dynamic_shared_bytes)
            }
            Special::Clock { shift } => (self.read_nanoseconds() * CYCLES_PER_NANOSECOND) >> shift,
            Special::GlobalTimer { shift } => {
                let time = GLOBAL_TIMER_START + self.read_nanoseconds();
                (time - time % GLOBAL_TIMER_STEP) >> shift
            }
        };
        self.register_mut(to).blend(lanes, |_| uniform);
    }

    /// The device's time. A warp instruction takes a nanosecond, so that a replay reads the same times.
    fn read_nanoseconds(&mut self) -> u64 {
        let instructions = self.worker.counters.warp_instructions;
        let elapsed =
            instructions - std::mem::replace(&mut self.worker.timed_instructions, instructions);
        let progress = &self.grid.device.progress;
        progress.advance_clock(elapsed + CLOCK_READ_NANOSECONDS)
    }
}
