//! How many blocks of a kernel fit on one multiprocessor (SM) of an H100.
//!
//! The limits and allocation units are those of compute capability 9.0 in the CUDA toolkit's
//! occupancy calculator, `cuda_occupancy.h`.

/// The capacity of an H100 SXM.
pub mod h100 {
    /// Multiprocessors.
    pub const SM_COUNT: u32 = 132;
    /// Warp schedulers in an SM. Each has its own share of the registers.
    pub const SCHEDULERS_PER_SM: u32 = 4;
    /// Resident warps in an SM.
    pub const WARPS_PER_SM: u32 = 64;
    /// Resident blocks in an SM.
    pub const BLOCKS_PER_SM: u32 = 32;
    /// 32-bit registers in an SM.
    pub const REGISTERS_PER_SM: u32 = 65_536;
    /// Shared memory in an SM.
    pub const SHARED_BYTES_PER_SM: u32 = 228 * 1024;
    /// Shared memory that CUDA takes in every block.
    pub const RESERVED_SHARED_BYTES: u32 = 1024;
    /// Threads in a block.
    pub const THREADS_PER_BLOCK: u32 = warpomp_abi::limits::MAX_THREADS_PER_BLOCK;
    /// Threads in a warp.
    pub const WARP_SIZE: u32 = warpomp_abi::limits::WARP_SIZE;
}

const REGISTER_UNIT: u64 = 256;
const SHARED_UNIT: u64 = 128;

/// The resource that limits occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OccupancyLimit {
    /// Warp slots: the SM is as full as this block size allows.
    Warps,
    /// Block slots, which only blocks of one warp exhaust.
    Blocks,
    /// Registers.
    Registers,
    /// Shared memory.
    SharedMemory,
}

/// The occupancy of one SM for a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// Resident blocks; 0 if the launch would be rejected.
    pub blocks_per_sm: u32,
    /// Resident warps.
    pub warps_per_sm: u32,
    /// The limiting resource.
    pub limit: OccupancyLimit,
}

impl Occupancy {
    /// The occupancy of blocks of `block_threads` threads. `shared_bytes` is the kernel's
    /// [own](crate::Kernel::own_shared_bytes) shared memory plus the launch's dynamic part.
    pub fn on_h100(registers: u32, shared_bytes: u32, block_threads: u32) -> Self {
        let warps = block_threads.div_ceil(h100::WARP_SIZE).max(1);
        let shared = (u64::from(shared_bytes) + u64::from(h100::RESERVED_SHARED_BYTES))
            .next_multiple_of(SHARED_UNIT);
        let by_warps = if block_threads > h100::THREADS_PER_BLOCK {
            0
        } else {
            h100::WARPS_PER_SM / warps
        };
        let by_shared = (u64::from(h100::SHARED_BYTES_PER_SM) / shared) as u32;
        let (blocks_per_sm, limit) = [
            (h100::BLOCKS_PER_SM, OccupancyLimit::Blocks),
            (
                get_register_limited_warps(registers) / warps,
                OccupancyLimit::Registers,
            ),
            (by_shared, OccupancyLimit::SharedMemory),
        ]
        .into_iter()
        .fold((by_warps, OccupancyLimit::Warps), |least, next| {
            if next.0 < least.0 { next } else { least }
        });
        Self {
            blocks_per_sm,
            warps_per_sm: blocks_per_sm * warps,
            limit,
        }
    }

    /// The fraction of the SM's warp slots in use, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        f64::from(self.warps_per_sm) / f64::from(h100::WARPS_PER_SM)
    }
}

/// The largest block whose threads can each have `registers` registers.
pub fn max_block_threads(registers: u32) -> u32 {
    (get_register_limited_warps(registers) * h100::WARP_SIZE).min(h100::THREADS_PER_BLOCK)
}

/// How many warps an SM has registers for.
fn get_register_limited_warps(registers: u32) -> u32 {
    let per_warp = u64::from(registers.max(1)) * u64::from(h100::WARP_SIZE);
    let per_scheduler = u64::from(h100::REGISTERS_PER_SM / h100::SCHEDULERS_PER_SM);
    (per_scheduler / per_warp.next_multiple_of(REGISTER_UNIT)) as u32 * h100::SCHEDULERS_PER_SM
}
