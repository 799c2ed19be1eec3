//! Shadow memory: the recent accesses to each memory location.
//!
//! A page starts with one record for each element of the size first seen. It splits its cells when
//! a narrower access comes, and widens them when several accesses must be recorded at once.

use super::access_record::AccessRecord;
use super::pool::Pool;
use rustc_hash::FxHashMap;

const PAGE_BYTES: u64 = 1024;
/// The most accesses that are recorded for one location.
const MAX_WAYS: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Page {
    /// A cell covers `2 ^ shift` bytes and holds `ways` records.
    shift: u32,
    ways: usize,
    /// Where its records are in the pool.
    start: usize,
    /// Whether a release has been recorded for an address in it.
    pub has_releases: bool,
    /// Whether it has been read by a pending load.
    pub has_pending_loads: bool,
}

/// Whether a strong read that has happened may have observed `write`.
#[cold]
fn was_observed(
    write: &AccessRecord,
    records: &[AccessRecord],
    is_ordered: impl Fn(&AccessRecord) -> bool,
) -> bool {
    write.has_evicted_observer()
        || records
            .iter()
            .any(|read| read.can_observe(write) && is_ordered(read))
}

/// Evicts the record in `way`. If it was a strong read, flags the writes that it may have observed.
#[inline(always)]
fn evict_way(records: &mut [AccessRecord], way: usize, successor: &AccessRecord) {
    let evicted = std::mem::take(&mut records[way]);
    if evicted.is_strong_read() && !successor.is_reread_of(&evicted) {
        mark_observer_evicted(records, &evicted);
    }
}

fn mark_observer_evicted(records: &mut [AccessRecord], read: &AccessRecord) {
    records
        .iter_mut()
        .filter(|write| read.can_observe(write))
        .for_each(AccessRecord::mark_observer_evicted);
}

/// A way that `new` can take with almost no loss of precision. Of similar accesses by one warp, two
/// from different threads are enough to race with any thread, and one is if another warp has done
/// the same.
#[inline(always)]
fn find_redundant_way(records: &[AccessRecord], new: &AccessRecord) -> Option<usize> {
    let (mut one, mut other) = (None, None);
    for (way, record) in records.iter().enumerate() {
        if record.get_similarity(new) > 0 {
            (one, other) = (Some(way), one);
        }
    }
    let (one, other) = (one?, other?);
    let is_neighbour = |way: usize, record: &AccessRecord| {
        records[way].get_similarity(record) == AccessRecord::SAME_WARP
    };
    if is_neighbour(one, new) || is_neighbour(one, &records[other]) {
        Some(one)
    } else {
        is_neighbour(other, new).then_some(other)
    }
}

/// The way of a full cell whose eviction hides the fewest races: a read rather than a write, and
/// the one nearest to another, since what synchronises with a thread tends to do so with its
/// neighbours.
fn select_victim_way(records: &[AccessRecord], new: &AccessRecord) -> usize {
    let redundancy = |way: usize| {
        let others = records[..way]
            .iter()
            .chain(&records[way + 1..])
            .chain([new]);
        (
            !records[way].writes(),
            others.map(|other| records[way].get_similarity(other)).max(),
        )
    };
    (0..records.len())
        .max_by_key(|&way| redundancy(way))
        .unwrap_or(0)
}

impl Page {
    fn record_count(&self) -> usize {
        (PAGE_BYTES >> self.shift) as usize * self.ways
    }

    #[cold]
    fn reshape(&mut self, pool: &mut Pool, shift: u32, ways: usize) {
        let old = *self;
        (self.shift, self.ways) = (shift, ways);
        self.start = pool.allocate(self.record_count());
        for cell in self.get_cell_range(0, PAGE_BYTES) {
            for way in 0..old.ways {
                pool.records[self.get_record_index(cell) + way] =
                    pool.records[old.get_record_index(cell >> (old.shift - shift)) + way];
            }
        }
        pool.release(old.start, old.record_count());
    }

    /// Where a cell's records are in the pool.
    fn get_record_index(&self, cell: usize) -> usize {
        self.start + cell * self.ways
    }

    fn get_cell_range(&self, address: u64, bytes: u64) -> std::ops::Range<usize> {
        let first = ((address % PAGE_BYTES) >> self.shift) as usize;
        first..first + (bytes >> self.shift) as usize
    }

    /// Accounts for strong reads like `read`, which has been recorded, that get no records of their
    /// own.
    pub fn mark_observer_evicted(
        &self,
        pool: &mut Pool,
        address: u64,
        bytes: u64,
        read: &AccessRecord,
    ) {
        let cells = self.get_cell_range(address, bytes);
        mark_observer_evicted(
            &mut pool.records[self.get_record_index(cells.start)..self.get_record_index(cells.end)],
            read,
        );
    }

    /// An earlier access with which an aligned one would race.
    #[inline]
    pub fn find_conflicting_access(
        &self,
        pool: &Pool,
        address: u64,
        bytes: u64,
        record: &AccessRecord,
        is_ordered: impl Fn(&AccessRecord) -> bool,
    ) -> Option<AccessRecord> {
        let mut cells = self.get_cell_range(address, bytes.max(1 << self.shift));
        cells.find_map(|cell| {
            let records = &pool.records[self.get_record_index(cell)..][..self.ways];
            records.iter().copied().find(|earlier| {
                record.conflicts_with(earlier)
                    && !is_ordered(earlier)
                    && !was_observed(earlier, records, &is_ordered)
            })
        })
    }

    /// The bytes of the word at `address` that the same access as `record` has been recorded for.
    pub fn get_recorded_bytes(&self, pool: &Pool, address: u64, record: &AccessRecord) -> u8 {
        let cell = self.get_cell_range(address, 0).start;
        let identity =
            |record: &AccessRecord| (record.block, record.thread, record.time, record.pc);
        let records = pool.records[self.get_record_index(cell)..][..self.ways].iter();
        let same = records.filter(|other| identity(other) == identity(record));
        same.fold(0, |bytes, other| {
            bytes | other.flags & AccessRecord::WHOLE_WORD
        })
    }

    /// Records an aligned access, or returns an earlier one with which it races.
    #[inline(always)]
    pub fn record(
        &mut self,
        pool: &mut Pool,
        address: u64,
        bytes: u64,
        record: AccessRecord,
        reads: bool,
        is_ordered: impl Fn(&AccessRecord) -> bool,
    ) -> Result<(), AccessRecord> {
        if bytes >> self.shift == 0 {
            self.reshape(pool, bytes.ilog2(), self.ways);
        }
        for cell in self.get_cell_range(address, bytes) {
            let records = &mut pool.records[self.get_record_index(cell)..];
            // A known width lets the compiler unroll the search.
            let way = match self.ways {
                1 => find_way::<1>(
                    &mut records.as_chunks_mut().0[0],
                    &record,
                    reads,
                    &is_ordered,
                ),
                2 => find_way::<2>(
                    &mut records.as_chunks_mut().0[0],
                    &record,
                    reads,
                    &is_ordered,
                ),
                _ => find_way::<MAX_WAYS>(
                    &mut records.as_chunks_mut().0[0],
                    &record,
                    reads,
                    &is_ordered,
                ),
            }?;
            if way == self.ways {
                self.reshape(pool, self.shift, self.ways * 2);
            }
            pool.records[self.get_record_index(cell) + way] = record;
        }
        Ok(())
    }
}

/// The way of a cell that `record` is to take, which is `WAYS` if the cell must widen; or a record
/// with which it races.
///
/// Besides what `is_ordered` knows, a strong write precedes whatever follows a strong read that
/// observed it, even if neither releases or acquires.
#[inline(always)]
fn find_way<const WAYS: usize>(
    records: &mut [AccessRecord; WAYS],
    record: &AccessRecord,
    reads: bool,
    is_ordered: &impl Fn(&AccessRecord) -> bool,
) -> Result<usize, AccessRecord> {
    let mut vacant = None;
    for way in 0..WAYS {
        let earlier = records[way];
        if earlier.is_none() {
            vacant = Some(way);
            continue;
        }
        let is_superseded = if is_ordered(&earlier) {
            record.supersedes(&earlier)
        } else if !record.conflicts_with(&earlier) {
            // An atomic update observes the write before it, and represents it from now on.
            reads && earlier.writes() && record.supersedes(&earlier)
        } else if was_observed(&earlier, records, is_ordered) {
            false
        } else {
            return Err(earlier);
        };
        if is_superseded {
            evict_way(records, way, record);
            vacant = Some(way);
        }
    }
    if let Some(way) = vacant {
        return Ok(way);
    }
    let way = match find_redundant_way(records, record) {
        Some(way) => way,
        None if WAYS == MAX_WAYS => select_victim_way(records, record),
        None => return Ok(WAYS),
    };
    evict_way(records, way, record);
    Ok(way)
}

#[derive(Default)]
pub(super) struct Shadow {
    pages: FxHashMap<u64, Page>,
    pool: Pool,
}

impl Shadow {
    pub fn get_page_number(address: u64) -> u64 {
        address / PAGE_BYTES
    }

    /// The page of an access of `bytes` bytes, and the pool that holds its records.
    pub fn get_or_create_page(&mut self, number: u64, bytes: u64) -> (&mut Page, &mut Pool) {
        let new = || Page {
            shift: bytes.ilog2(),
            ways: 1,
            start: self.pool.allocate((PAGE_BYTES / bytes) as usize),
            has_releases: false,
            has_pending_loads: false,
        };
        (self.pages.entry(number).or_insert_with(new), &mut self.pool)
    }

    pub fn get_existing_page(&mut self, number: u64) -> Option<(&mut Page, &mut Pool)> {
        Some((self.pages.get_mut(&number)?, &mut self.pool))
    }

    /// Releases the pages of an allocation, and returns whether any had releases.
    pub fn discard_history(&mut self, address: u64, bytes: u64) -> bool {
        let mut had_releases = false;
        for number in Self::get_page_number(address)..=Self::get_page_number(address + bytes) {
            if let Some(page) = self.pages.remove(&number) {
                self.pool.release(page.start, page.record_count());
                had_releases |= page.has_releases;
            }
        }
        had_releases
    }
}
