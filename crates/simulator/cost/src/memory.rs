//! What an access costs: bank conflicts, coalescing, the caches, and atomics that share an address.

use warpomp_sim::{Access, AtomicKind};

use crate::cache::LruCache;
use crate::constants::*;
use crate::resource::{Demand, Resource};
use crate::{Cycles, iter_set_bits};

const LINE_BYTES: u64 = 128;
const SECTOR_BYTES: u64 = 32;
const SECTORS: u64 = LINE_BYTES / SECTOR_BYTES;
const BANK_BYTES: u64 = 4;
/// How many addresses of flags and atomics are remembered.
const TRACKED_WORDS: u64 = 1 << 17;

/// The state that all blocks share.
pub struct GlobalMemory {
    l2: LruCache<L2Line>,
    pub words: LruCache<Word>,
}

/// The sectors of a line, one bit each.
#[derive(Clone, Copy, Default)]
struct L2Line {
    present: u8,
    dirty: u8,
}

/// A global address on which threads synchronise or contend.
#[derive(Clone, Copy, Default)]
pub struct Word {
    /// When the latest write became visible.
    pub written: Cycles,
    /// The block that made it.
    pub writer: u64,
    /// When the atomics so far will have been served.
    served: Cycles,
}

/// A block's share of its multiprocessor's L1.
pub struct L1Cache(LruCache<L1Line>);

#[derive(Clone, Copy, Default)]
struct L1Line {
    present: u8,
    /// When each sector arrives.
    filled: [Cycles; SECTORS as usize],
    /// How long the latest miss took.
    latency: Cycles,
}

impl L1Cache {
    pub fn new(bytes: u64) -> Self {
        Self(LruCache::new(bytes / LINE_BYTES))
    }

    pub fn invalidate(&mut self) {
        self.0.clear();
    }
}

/// The distinct values of `address / unit` among some lanes, in order, each with its count.
fn count_by_unit(access: &Access, lanes: u32, unit: u64, mut visit: impl FnMut(u64, u64)) {
    if lanes == 0 {
        return;
    }
    let mut units = access.addresses.map(|address| address >> unit.ilog2());
    // Compact the active lanes, unless they already form a prefix of the warp.
    if lanes & lanes.wrapping_add(1) != 0 {
        iter_set_bits(lanes)
            .enumerate()
            .for_each(|(slot, lane)| units[slot] = units[lane]);
    }
    let units = &mut units[..lanes.count_ones() as usize];
    if !units.is_sorted() {
        units.sort_unstable();
    }
    units
        .chunk_by(|a, b| a == b)
        .for_each(|run| visit(run[0], run.len() as u64));
}

/// Visits each distinct address among some lanes, with the number of lanes that use it.
pub fn for_each_address(access: &Access, lanes: u32, visit: impl FnMut(u64, u64)) {
    count_by_unit(access, lanes, 1, visit);
}

/// Visits each line of global memory that an access touches, with a mask of the sectors.
fn for_each_line(access: &Access, mut visit: impl FnMut(u64, u8)) {
    let mut current = None;
    count_by_unit(access, access.global, SECTOR_BYTES, |sector, _| {
        let line = sector / SECTORS;
        if let Some((line, sectors)) = current.take_if(|(current, _)| *current != line) {
            visit(line, sectors);
        }
        current.get_or_insert((line, 0)).1 |= 1 << (sector % SECTORS);
    });
    if let Some((line, sectors)) = current {
        visit(line, sectors);
    }
}

fn get_sector_bytes(sectors: u8) -> u64 {
    u64::from(sectors.count_ones()) * SECTOR_BYTES
}

/// Whether the lanes stay within 128 bytes of shared memory, where no two words share a bank.
/// Most accesses do, and this is much quicker than counting.
fn is_within_one_row(access: &Access) -> bool {
    let first = access.addresses[access.shared.trailing_zeros() as usize] & !(BANK_BYTES - 1);
    let outside = access
        .addresses
        .iter()
        .enumerate()
        .fold(0, |outside, (lane, address)| {
            outside | u32::from(address.wrapping_sub(first) >= LINE_BYTES) << lane
        });
    outside & access.shared == 0
}

/// The latency of an access to shared memory. Different words in one bank take a pass each.
pub fn access_shared(access: &Access, atomic: Option<AtomicKind>, demand: &mut Demand) -> Cycles {
    if atomic.is_none() && is_within_one_row(access) {
        demand[Resource::LoadStore] += 1;
        return SHARED;
    }
    let unit = u64::from(access.bytes).clamp(BANK_BYTES, LINE_BYTES);
    let banks = LINE_BYTES / unit;
    let mut words_in_bank = [0_u8; 32];
    let mut max_lanes_per_word = 0;
    count_by_unit(access, access.shared, unit, |word, lanes| {
        words_in_bank[(word & (banks - 1)) as usize] += 1;
        max_lanes_per_word = lanes.max(max_lanes_per_word);
    });
    let passes = u64::from(words_in_bank.into_iter().fold(0, u8::max));
    let (passes, latency) = match atomic {
        None | Some(AtomicKind::Mbarrier) => (passes, passes - 1),
        // `ptxas` writes these as a loop around a load and a compare-and-swap.
        Some(kind @ (AtomicKind::Float | AtomicKind::Integer))
            if kind == AtomicKind::Float || access.bytes > 4 =>
        {
            (
                2 * passes * max_lanes_per_word,
                max_lanes_per_word * SHARED_ATOMIC_RETRY - SHARED,
            )
        }
        Some(_) => {
            let passes = passes + (max_lanes_per_word - 1) * SHARED_ATOMIC_CONFLICT;
            (passes, passes - 1)
        }
    };
    demand[Resource::LoadStore] += passes;
    SHARED + latency
}

/// The latency of an access to local memory, which is taken to stay in L1. The hardware
/// interleaves the lanes' words, so each distinct offset takes a pass for each word.
pub fn access_local(access: &Access, demand: &mut Demand) -> Cycles {
    let mut passes = 0;
    for_each_address(access, access.local, |_, _| {
        passes += u64::from(access.bytes).div_ceil(BANK_BYTES)
    });
    demand[Resource::LoadStore] += passes;
    L1 + passes - 1
}

impl GlobalMemory {
    pub fn new() -> Self {
        Self {
            l2: LruCache::new(L2_BYTES / LINE_BYTES),
            words: LruCache::new(TRACKED_WORDS),
        }
    }

    /// Moves sectors between a multiprocessor and L2, and returns the latency. A sector costs
    /// DRAM one read if it is read before it is written, and one write if it is written at all.
    fn access_l2(&mut self, line: u64, read: u8, written: u8, demand: &mut Demand) -> Cycles {
        let state = self.l2.get_or_insert(line);
        let missed = read & !state.present;
        demand[Resource::Link] += get_sector_bytes(read | written);
        demand[Resource::L2] += get_sector_bytes(read | written);
        demand[Resource::Dram] +=
            get_sector_bytes(missed) + get_sector_bytes(written & !state.dirty);
        state.present |= read | written;
        state.dirty |= written;
        if missed == 0 { L2 } else { DRAM }
    }

    /// When the result of a load arrives. Without `l1` it goes to L2, as one that must see other
    /// blocks' writes does.
    pub fn load(
        &mut self,
        access: &Access,
        mut l1: Option<&mut L1Cache>,
        start: Cycles,
        demand: &mut Demand,
    ) -> Cycles {
        let (mut issue_time, mut done) = (start, start);
        for_each_line(access, |line, sectors| {
            let mut uncached = L1Line::default();
            let cached = l1
                .as_mut()
                .map_or(&mut uncached, |l1| l1.0.get_or_insert(line));
            let missed = sectors & !cached.present;
            if missed != 0 {
                cached.present |= missed;
                cached.latency = self.access_l2(line, missed, 0, demand);
                iter_set_bits(missed.into()).for_each(|sector| cached.filled[sector] = Cycles::MAX);
            }
            for sector in iter_set_bits(sectors.into()) {
                // The simulator may have run the warp that missed far ahead of this one, which
                // on a GPU would then have fetched the sector itself.
                let filled = &mut cached.filled[sector];
                *filled = (issue_time + cached.latency).min(*filled);
                done = done.max(issue_time + L1).max(*filled);
            }
            issue_time += 1;
        });
        demand[Resource::LoadStore] += issue_time - start;
        done
    }

    /// A store, which writes through L1.
    pub fn store(&mut self, access: &Access, l1: &mut L1Cache, demand: &mut Demand) {
        for_each_line(access, |line, sectors| {
            l1.0.get_or_insert(line).present |= sectors;
            self.access_l2(line, 0, sectors, demand);
            demand[Resource::LoadStore] += 1;
        });
    }

    /// The latency of an atomic, which L2 performs.
    pub fn atomic(&mut self, access: &Access, demand: &mut Demand) -> Cycles {
        let mut latency = 0;
        for_each_line(access, |line, sectors| {
            latency = latency.max(self.access_l2(line, sectors, sectors, demand));
            demand[Resource::LoadStore] += 1;
        });
        latency
    }

    /// Queues an atomic of a block that began at `block_start` behind the others on its addresses.
    /// Returns when the last of those queues is empty.
    pub fn enqueue_atomic(
        &mut self,
        access: &Access,
        kind: AtomicKind,
        block_start: Cycles,
    ) -> Cycles {
        // A compare-and-swap succeeds only with the value that the one before it left, and that
        // takes a round trip to learn.
        let (lanes, interval) = match kind {
            AtomicKind::CompareAndSwap => (access.global & access.changed, L2),
            _ => (access.global, GLOBAL_ATOMIC_INTERVAL),
        };
        let mut served = 0;
        for_each_address(access, lanes, |address, sharing| {
            // `ptxas` combines a warp's integer updates of one address.
            let combined = kind == AtomicKind::Integer && sharing == u64::from(lanes.count_ones());
            let word = self.words.get_or_insert(address);
            word.served =
                word.served.max(block_start) + interval * if combined { 1 } else { sharing };
            served = word.served.max(served);
        });
        served
    }
}
