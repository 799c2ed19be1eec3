//! Happens-before under PTX's memory model.
//!
//! Each block counts time by its own synchronising events, and each access is stamped with that
//! time. A thread knows that an access has happened if it is its own, if it is of its block and
//! older than the last barrier of the whole block, or if the thread's clock covers it. Clocks pass
//! from thread to thread at barriers, and from a release to an acquire that reads from it.

use super::access_record::{AccessRecord, Atomicity};
use super::clock::{Clock, Key};
use crate::lanes::{Lanes, filter_lanes, first_lane, iter_lanes};
use crate::{Order, Scope};
use rustc_hash::FxHashMap;

/// One warp instruction's access to memory.
pub(crate) struct WarpAccess<'a> {
    pub warp: u32,
    pub pc: u32,
    pub addresses: &'a Lanes,
    pub bytes: u64,
    pub reads: bool,
    pub writes: bool,
    /// An atomic update that changes nothing, such as a failed `cas`, races with nothing.
    pub changed: u32,
    pub flipped: &'a Lanes,
    pub is_cas_initial_load: bool,
    /// Whether it is a load or store with one address for all lanes.
    pub is_uniform: bool,
    pub order: Order,
    pub scope: Scope,
}

impl WarpAccess<'_> {
    /// What a lane's access does, as a record's flags.
    #[inline(always)]
    fn get_record_flags(&self, lane: usize) -> u8 {
        let is_update = self.reads && self.writes;
        let bytes = match self.bytes {
            _ if self.is_cas_initial_load || (is_update && self.changed >> lane & 1 == 0) => {
                return 0;
            }
            // An atomic operation on a byte or two works on the word, but disturbs no neighbour.
            4 if is_update => {
                filter_lanes(0xF, |byte| self.flipped.0[lane] >> (byte * 8) & 0xFF != 0) as u8
            }
            bytes => AccessRecord::get_byte_mask(self.addresses.0[lane], bytes),
        };
        bytes | if self.writes { AccessRecord::WRITES } else { 0 }
    }

    #[inline(always)]
    pub(super) fn atomicity(&self) -> Atomicity {
        match (self.order, self.scope) {
            (Order::Weak, _) => Atomicity::Weak,
            (_, Scope::Block) => Atomicity::Block,
            _ => Atomicity::Device,
        }
    }

    #[inline(always)]
    pub(super) fn to_record(&self, ordering: &Ordering, lane: usize) -> AccessRecord {
        AccessRecord {
            block: ordering.block,
            time: ordering.now,
            pc: self.pc,
            thread: (self.warp * 32 + lane as u32) as u16,
            flags: self.get_record_flags(lane),
            atomicity: self.atomicity(),
        }
    }
}

/// The access of `lane` races with another.
#[derive(Clone, Copy)]
pub(crate) struct Race {
    pub lane: usize,
    pub block: u64,
    pub thread: u32,
    pub pc: u32,
}

impl Race {
    pub(super) fn new(lane: usize, other: &AccessRecord) -> Self {
        Self {
            lane,
            block: other.block.into(),
            thread: other.thread.into(),
            pc: other.pc,
        }
    }
}

fn acquires(order: Order) -> bool {
    matches!(order, Order::Acquire | Order::AcqRel | Order::SeqCst)
}

pub(super) fn releases(order: Order) -> bool {
    matches!(order, Order::Release | Order::AcqRel | Order::SeqCst)
}

/// The clocks that a read of a location can acquire.
#[derive(Default)]
pub(super) struct Released {
    device: Clock,
    /// What each block has released to its own threads alone.
    blocks: FxHashMap<u32, Clock>,
    /// The block and thread of the last release.
    pub releaser: (u32, u32),
}

/// A snapshot of all that happens before a thread.
#[derive(Clone, Default)]
struct ClockSnapshot {
    clock: Clock,
    barrier_time: u32,
    /// 0 if no snapshot has been taken.
    time: u32,
}

#[derive(Clone, Default)]
struct Thread {
    clock: Clock,
    /// Its last releasing fence of any scope, and of device scope. A later strong write releases them.
    fenced: [ClockSnapshot; 2],
    /// What its relaxed reads have seen from its block, and from the device. A later fence acquires them.
    seen: [Clock; 2],
}

/// How the threads of one block are ordered.
pub(super) struct Ordering {
    pub block: u32,
    warps: u32,
    /// The depth of the launch's clocks.
    levels: u32,
    now: u32,
    pub barrier_time: u32,
    /// Empty until some thread has a clock beyond `barrier_time`.
    threads: Vec<Thread>,
}

impl Ordering {
    pub fn new(block: u64, blocks: u64, threads: u32) -> Self {
        let warps = threads.div_ceil(32);
        let levels = Key::get_level_count(blocks.min(1 << 32) * u64::from(warps + 1));
        Self {
            block: block as u32,
            warps,
            levels,
            now: 1,
            barrier_time: 0,
            threads: Vec::new(),
        }
    }

    /// The leaf for a warp of a block. The one after the last warp represents the whole block.
    fn get_clock_key(&self, block: u32, warp: u32) -> Key {
        Key {
            index: u64::from(block) * u64::from(self.warps + 1) + u64::from(warp),
            levels: self.levels,
        }
    }

    fn get_or_init_threads(&mut self) -> &mut [Thread] {
        self.threads
            .resize_with(self.warps as usize * 32, Thread::default);
        &mut self.threads
    }

    /// Starts a new time, so that later accesses are not covered by what was just passed on.
    fn tick(&mut self) -> u32 {
        let then = self.now;
        self.now = then.saturating_add(1);
        then
    }

    #[inline(always)]
    pub fn has_happened(&self, access: &AccessRecord, thread: u32) -> bool {
        let other = u32::from(access.thread);
        if access.block == self.block && (other == thread || access.time <= self.barrier_time) {
            return true;
        }
        self.threads
            .get(thread as usize)
            .is_some_and(|Thread { clock, .. }| {
                !clock.is_empty()
                    && (access.time <= clock.get(self.get_clock_key(access.block, self.warps), 0)
                        || access.time
                            <= clock.get(
                                self.get_clock_key(access.block, other / 32),
                                other as usize % 32,
                            ))
            })
    }

    /// Whether `lanes` have one clock, and no fence that their access would release.
    pub fn have_same_clock(&self, access: &WarpAccess<'_>, lanes: u32) -> bool {
        let Some(threads) = self.threads.chunks(32).nth(access.warp as usize) else {
            return true;
        };
        iter_lanes(lanes).all(|lane| {
            threads[lane]
                .clock
                .ptr_eq(&threads[first_lane(lanes)].clock)
                && (access.reads || threads[lane].fenced[0].time == 0)
        })
    }

    pub fn has_fenced(&self, thread: u32) -> bool {
        self.threads
            .get(thread as usize)
            .is_some_and(|thread| thread.fenced[0].time != 0)
    }

    fn take_snapshot(&mut self, thread: u32, time: u32) -> ClockSnapshot {
        ClockSnapshot {
            clock: self.get_or_init_threads()[thread as usize].clock.clone(),
            barrier_time: self.barrier_time,
            time,
        }
    }

    /// A strong read sees what has been released at its address.
    pub fn observe(&mut self, thread: u32, released: &Released, access: &WarpAccess<'_>) {
        let own = released.blocks.get(&self.block);
        let Thread {
            clock,
            seen: [from_block, from_device],
            ..
        } = &mut self.get_or_init_threads()[thread as usize];
        if let Some(own) = own {
            if acquires(access.order) {
                &mut *clock
            } else {
                from_block
            }
            .join(own);
        }
        if access.scope != Scope::Block {
            if acquires(access.order) {
                clock
            } else {
                from_device
            }
            .join(&released.device);
        }
    }

    /// A strong write releases the thread's past, or that before its last fence.
    pub fn publish(&mut self, thread: u32, released: &mut Released, access: &WarpAccess<'_>) {
        let present = releases(access.order).then(|| {
            let time = self.tick();
            self.take_snapshot(thread, time)
        });
        let [to_block, to_device] = present
            .as_ref()
            .map_or(self.threads[thread as usize].fenced.each_ref(), |present| {
                [present; 2]
            });
        let add = |clock: &mut Clock, snapshot: &ClockSnapshot| {
            clock.join(&snapshot.clock);
            clock.raise(
                self.get_clock_key(self.block, self.warps),
                1,
                snapshot.barrier_time,
            );
            clock.raise(
                self.get_clock_key(self.block, thread / 32),
                1 << (thread % 32),
                snapshot.time,
            );
        };
        add(released.blocks.entry(self.block).or_default(), to_block);
        if access.scope != Scope::Block {
            add(&mut released.device, to_device);
        }
        released.releaser = (self.block, thread);
    }

    /// All that has happened before any of `lanes`, their own accesses included.
    pub fn gather(&mut self, warp: u32, lanes: u32, into: &mut Clock) {
        let threads = &self.get_or_init_threads()[warp as usize * 32..];
        into.join_all(iter_lanes(lanes).map(|lane| &threads[lane].clock));
        into.raise(self.get_clock_key(self.block, warp), lanes, self.tick());
    }

    pub fn scatter(&mut self, warp: u32, lanes: u32, clock: &Clock) {
        let threads = &mut self.get_or_init_threads()[warp as usize * 32..];
        iter_lanes(lanes).for_each(|lane| threads[lane].clock = clock.clone());
    }

    pub fn fence(&mut self, warp: u32, lanes: u32, order: Order, scope: Scope) {
        let reach = if scope == Scope::Block { 1 } else { 2 };
        let time = self.tick();
        for thread in iter_lanes(lanes).map(|lane| warp * 32 + lane as u32) {
            let Thread { clock, seen, .. } = &mut self.get_or_init_threads()[thread as usize];
            if acquires(order) {
                seen[..reach]
                    .iter_mut()
                    .for_each(|seen| clock.join(&std::mem::take(seen)));
            }
            if releases(order) {
                let snapshot = self.take_snapshot(thread, time);
                self.threads[thread as usize].fenced[..reach].fill(snapshot);
            }
        }
    }

    /// A barrier of the whole block. Threads that have exited count as having arrived.
    pub fn synchronise_block(&mut self) {
        self.barrier_time = self.tick();
        let mut clock = Clock::default();
        clock.join_all(self.threads.iter().map(|thread| &thread.clock));
        self.threads
            .iter_mut()
            .for_each(|thread| thread.clock = clock.clone());
    }
}
