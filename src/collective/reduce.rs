//! Reduces one value from each thread of a group into thread 0: in each warp, then across warps.
//!
//! The runtime knows neither the values' types nor the operator. The compiler's shuffle-and-reduce
//! function splits a value into words, passes each to [`ShuffleSource::fetch_word`] through
//! `__kmpc_shuffle_*`, and combines the results. The cross-warp source goes through shared memory
//! and costs one barrier for 8 bytes, where the compiler's inter-warp copy function costs four.
//! Where the link step provides [`WarpRecords`], the whole list costs one barrier.

use super::group::BarrierGroup;
use crate::state::variable::{MAX_WARPS, PendingWarpSync, get_lane_mask, warp_vars};
use ptx_sys::optimiser::prevent_hoisting;
use ptx_sys::warp::{LaneMask, ShuffleValue, WARP_SIZE};
use ptx_sys::{barrier, register, shared};
use warpomp_abi::reduction::MAX_WARP_RECORD_BYTES;

/// The compiler's shuffle-and-reduce function: fetches each item of `list` from `source`, then
/// applies `action`.
pub type ShuffleReduceFn =
    unsafe extern "C" fn(list: *mut *mut u8, lane: i16, source: i16, action: i16);

const COMBINE: i16 = 0;
/// Replaces the value if `lane >= source`, compared as unsigned numbers.
const REPLACE: i16 = 1;
const IGNORE: i16 = 3;

/// Storage for one warp's reduction items.
pub type WarpRecord = [u128; MAX_WARP_RECORD_BYTES as usize / size_of::<u128>()];

shared! {
    /// Two buffers with one word for each warp. Double buffering saves the barrier that would
    /// prevent a warp from overwriting a word that warp 0 has not yet read.
    static EXCHANGE_BUFFERS: [u64; 2 * MAX_WARPS];
    /// The same, with a record for each warp.
    static WARP_RECORDS: [WarpRecord; 2 * MAX_WARPS];
}

warp_vars! {
    /// The offset of the buffer that the next exchange uses.
    const NEXT_BUFFER_OFFSET: u8;
}

/// Makes all warps agree on the next buffer. Call it when a kernel starts, and after a barrier of
/// the whole block when the group changes.
#[inline(always)]
pub fn reset_buffer_index() -> PendingWarpSync {
    NEXT_BUFFER_OFFSET.set(0)
}

/// The source of a shuffled word. The low five bits are the shuffle delta, as the ABI defines; the
/// next five are the number of inactive lanes at the end of the warp.
#[derive(Clone, Copy)]
pub struct ShuffleSource(pub i16);

impl ShuffleSource {
    const ACROSS_WARPS: i16 = 1 << 10;
    const WHOLE_BLOCK: i16 = 1 << 11;

    #[inline(always)]
    fn from_delta(delta: u32, lanes: u32) -> Self {
        Self(((delta % WARP_SIZE) | ((WARP_SIZE - lanes) % WARP_SIZE) << 5) as i16)
    }

    /// Exchanges `word` with this source, in segments of `width` lanes. `team` returns the
    /// participating group, unless the source has `WHOLE_BLOCK` set.
    #[inline(always)]
    pub fn fetch_word<T>(self, word: T, width: u32, team: impl FnOnce() -> BarrierGroup) -> T
    where
        T: ShuffleValue + crate::arithmetic::index::Count,
    {
        if self.0 & Self::ACROSS_WARPS == 0 {
            let lanes = WARP_SIZE - (self.0 as u32 >> 5) % WARP_SIZE;
            return LaneMask::first(lanes).shuffle_down(
                word,
                self.0 as u32 % WARP_SIZE,
                width,
                lanes - 1,
            );
        }
        let group = if self.0 & Self::WHOLE_BLOCK != 0 {
            BarrierGroup::whole_block()
        } else {
            team()
        };
        T::truncate(exchange_across_warps(word.into(), group))
    }
}

/// Makes the next exchange use the buffer other than the one at `buffer_offset`.
#[inline(always)]
fn switch_buffers(buffer_offset: u8, group: BarrierGroup) {
    NEXT_BUFFER_OFFSET
        .set(buffer_offset ^ MAX_WARPS as u8)
        .sync_lanes(get_lane_mask(group.size));
}

/// Returns to thread `w` the `word` of lane 0 of warp `w`. All members call it; one barrier.
#[inline(always)]
fn exchange_across_warps(word: u64, group: BarrierGroup) -> u64 {
    let (thread, buffer_offset) = (register::get_thread_id(), NEXT_BUFFER_OFFSET.get());
    if thread.is_multiple_of(WARP_SIZE) {
        // SAFETY: only this lane writes the slot, and the previous exchange's barrier followed the
        // reads of this buffer.
        unsafe {
            EXCHANGE_BUFFERS
                .element_ptr(u32::from(buffer_offset) + thread / WARP_SIZE)
                .write(word)
        }
    }
    // Prevents warp 0 from reading a slot before it is written.
    group.sync_divergent();
    switch_buffers(buffer_offset, group);
    if thread >= group.warp_count() {
        return word;
    }
    // SAFETY: warp `thread` wrote the slot before the barrier.
    unsafe {
        EXCHANGE_BUFFERS
            .element_ptr(u32::from(buffer_offset) + thread)
            .read()
    }
}

/// One thread's operand of a reduction, which the lanes of a warp can combine.
pub trait LaneValue {
    /// Fetches the value of the lane `delta` above, and combines it into this one if `has_partner`
    /// is true.
    ///
    /// # Safety
    /// The first `lanes` lanes call it, each on a value of its own.
    unsafe fn combine_from_lane(&mut self, delta: u32, lanes: u32, has_partner: bool);

    /// Reduces this warp's part of the values of threads `0..count` into its lane 0.
    ///
    /// # Safety
    /// Those threads call it, each on a value of its own. Others may.
    #[inline(always)]
    unsafe fn reduce_in_warp(&mut self, count: u32) {
        let thread = register::get_thread_id();
        let lanes = count.saturating_sub(thread / WARP_SIZE * WARP_SIZE);
        // SAFETY: all lanes of each shuffle's mask execute it.
        unsafe {
            if lanes >= WARP_SIZE {
                // The results in the upper lanes are never used, so no lane needs a predicate.
                self.combine_from_lane(16, WARP_SIZE, true);
                self.combine_from_lane(8, WARP_SIZE, true);
                self.combine_from_lane(4, WARP_SIZE, true);
                self.combine_from_lane(2, WARP_SIZE, true);
                self.combine_from_lane(1, WARP_SIZE, true);
                return;
            }
            // A partial warp is rare, so its masks must not occupy registers in an enclosing loop.
            let (lane, lanes) = (
                prevent_hoisting(thread) % WARP_SIZE,
                prevent_hoisting(lanes),
            );
            if lanes > 1 && lane < lanes {
                // A loop would take more registers.
                self.combine_from_lane(1, lanes, lane + 1 < lanes);
                self.combine_from_lane(2, lanes, lane + 2 < lanes);
                self.combine_from_lane(4, lanes, lane + 4 < lanes);
                self.combine_from_lane(8, lanes, lane + 8 < lanes);
                self.combine_from_lane(16, lanes, lane + 16 < lanes);
            }
        }
    }
}

/// Moves or combines a value between a list and a record.
pub type RecordTransferFn = unsafe extern "C" fn(buffer: *mut u8, record: u32, list: *mut *mut u8);

/// Shared memory with a record for each warp, and the functions that copy a list to and from one.
#[derive(Clone, Copy)]
pub struct WarpRecords {
    pub buffer: *mut u8,
    pub store: RecordTransferFn,
    pub load: RecordTransferFn,
    /// Whether the whole block reduces at one instruction, and needs the barrier even if it is a
    /// single warp. The link step can then remove a barrier that precedes the reduction.
    pub syncs_block: bool,
}

/// The compiler's list of one thread's reduction items, and the function that reduces them.
#[derive(Clone, Copy)]
pub struct ReduceList {
    pub list: *mut *mut u8,
    pub shuffle: ShuffleReduceFn,
}

impl LaneValue for ReduceList {
    #[inline(always)]
    unsafe fn combine_from_lane(&mut self, delta: u32, lanes: u32, has_partner: bool) {
        let action = if has_partner { COMBINE } else { IGNORE };
        let source = ShuffleSource::from_delta(delta, lanes);
        // SAFETY: the caller guarantees that `list` is private and matches `shuffle`.
        unsafe { (self.shuffle)(self.list, 0, source.0, action) }
    }
}

impl ReduceList {
    /// Like [`ReduceList::reduce`] for all of `group`, where `store` and `load` copy the list to
    /// and from a record of up to [`MAX_WARP_RECORD_BYTES`].
    ///
    /// # Safety
    /// All members of `group` call it, each with a private `list` that matches the callbacks.
    #[inline(always)]
    pub unsafe fn reduce_through_records(
        self,
        group: BarrierGroup,
        store: RecordTransferFn,
        load: RecordTransferFn,
    ) {
        let buffer_offset = NEXT_BUFFER_OFFSET.get();
        let records = WarpRecords {
            buffer: WARP_RECORDS.element_ptr(buffer_offset.into()).cast(),
            store,
            load,
            syncs_block: false,
        };
        // SAFETY: the previous exchange's barrier followed the reads of this buffer.
        unsafe { self.reduce(group, group.size, Some(records)) }
        if group.size > WARP_SIZE {
            switch_buffers(buffer_offset, group);
        }
    }

    /// Reduces the values of threads `0..count` into thread 0, and clobbers those of the others.
    /// With `records` that takes one barrier, and without them one for each word.
    ///
    /// # Safety
    /// All members of `group` call it, each with a private `list` that matches `shuffle` and
    /// `records`. A barrier has followed the last use of `records`.
    #[inline(always)]
    pub unsafe fn reduce(mut self, group: BarrierGroup, count: u32, records: Option<WarpRecords>) {
        let (thread, warps) = (register::get_thread_id(), count.div_ceil(WARP_SIZE));
        // SAFETY: the caller guarantees that `list` matches the callbacks. Only its lane 0 writes
        // a warp's record.
        unsafe {
            self.reduce_in_warp(count);
            if count <= WARP_SIZE && !records.is_some_and(|records| records.syncs_block) {
                return;
            }
            if let Some(records) = records {
                if thread.is_multiple_of(WARP_SIZE) && thread < count {
                    (records.store)(records.buffer, thread / WARP_SIZE, self.list);
                }
                // Prevents warp 0 from reading a record before it is written.
                match records.syncs_block {
                    true => barrier::sync_block_aligned(),
                    false => group.sync_divergent(),
                }
                if thread < warps {
                    (records.load)(records.buffer, thread, self.list);
                }
            } else {
                let block_flag = if group.is_block {
                    ShuffleSource::WHOLE_BLOCK
                } else {
                    0
                };
                let source = ShuffleSource::ACROSS_WARPS | block_flag;
                (self.shuffle)(self.list, -1, source, REPLACE);
            }
            if thread < WARP_SIZE && warps > 1 {
                // A default block has four warps, which need no loop.
                self.combine_from_lane(1, WARP_SIZE, thread + 1 < warps);
                self.combine_from_lane(2, WARP_SIZE, thread + 2 < warps);
                let mut delta = 4;
                while delta < warps {
                    self.combine_from_lane(delta, WARP_SIZE, thread + delta < warps);
                    delta *= 2;
                }
            }
        }
    }
}
