//! The parts of a GPU whose throughput is limited.

use std::ops::{AddAssign, Index, IndexMut};

use warpomp_cubin::h100;

use crate::Cycles;
use crate::constants::{DRAM, DRAM_BYTES_PER_CYCLE, L2, L2_BYTES_PER_CYCLE, SM_BYTES_PER_CYCLE};

/// A hardware resource that warps share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    /// A multiprocessor's instruction slots.
    Issue,
    /// Its double-precision units, in cycles of one scheduler's unit.
    Fp64,
    /// Its special-function units, likewise.
    Sfu,
    /// Its pipeline to L1 and shared memory, in passes. Shuffles use it too.
    LoadStore,
    /// Its link to L2, in bytes.
    Link,
    /// L2, in bytes.
    L2,
    /// DRAM, in bytes.
    Dram,
    /// The device heap, in cycles.
    Heap,
    /// The busiest address of global atomics, in cycles.
    Atomics,
}

impl Resource {
    /// Those that each multiprocessor has for itself.
    pub(crate) const PER_SM: [Self; 5] = [
        Self::Issue,
        Self::Fp64,
        Self::Sfu,
        Self::LoadStore,
        Self::Link,
    ];
    /// Those that all blocks queue for. Atomics queue by address instead.
    pub(crate) const DEVICE_WIDE: [Self; 3] = [Self::L2, Self::Dram, Self::Heap];
    const COUNT: usize = Self::PER_SM.len() + Self::DEVICE_WIDE.len();

    /// Its name in reports, as the value of `bound`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Issue => "issue",
            Self::Fp64 => "fp64",
            Self::Sfu => "sfu",
            Self::LoadStore => "l1",
            Self::Link | Self::L2 => "l2",
            Self::Dram => "dram",
            Self::Heap => "heap",
            Self::Atomics => "atomics",
        }
    }

    /// The units that it serves in a cycle.
    pub(crate) fn rate(self) -> u64 {
        match self {
            Self::Issue | Self::Fp64 | Self::Sfu => h100::SCHEDULERS_PER_SM.into(),
            Self::LoadStore | Self::Heap | Self::Atomics => 1,
            Self::Link => SM_BYTES_PER_CYCLE,
            Self::L2 => L2_BYTES_PER_CYCLE,
            Self::Dram => DRAM_BYTES_PER_CYCLE,
        }
    }

    /// The latency from serving the last unit to its arrival.
    pub(crate) fn latency(self) -> Cycles {
        match self {
            Self::Link | Self::L2 => L2,
            Self::Dram => DRAM,
            _ => 0,
        }
    }
}

/// An amount of each resource, in its own units.
#[derive(Clone, Copy, Default)]
pub struct Demand([u64; Resource::COUNT]);

impl Demand {
    /// The least time in which one multiprocessor can serve it.
    pub fn cycles_on_one_sm(&self) -> Cycles {
        Resource::PER_SM
            .iter()
            .map(|&r| self[r].div_ceil(r.rate()))
            .fold(0, u64::max)
    }
}

impl Index<Resource> for Demand {
    type Output = u64;

    fn index(&self, resource: Resource) -> &u64 {
        &self.0[resource as usize]
    }
}

impl IndexMut<Resource> for Demand {
    fn index_mut(&mut self, resource: Resource) -> &mut u64 {
        &mut self.0[resource as usize]
    }
}

impl AddAssign for Demand {
    fn add_assign(&mut self, other: Self) {
        self.0
            .iter_mut()
            .zip(other.0)
            .for_each(|(sum, more)| *sum += more);
    }
}
