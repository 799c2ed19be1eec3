//! Barriers across the warps of a block. Each orders the memory accesses of its participants.
//!
//! A barrier counts warps: a thread first waits for every live lane of its own warp, and a thread
//! that has exited counts as arrived. Barrier 0 serves the whole block and barrier 1 a part of it;
//! more would lower occupancy on sm_90.

use core::arch::asm;

const BLOCK_BARRIER: u32 = 0;
const PARTIAL_BARRIER: u32 = 1;

unsafe extern "C" {
    #[link_name = "llvm.nvvm.barrier.cta.sync.aligned.all"]
    safe fn sync_aligned(barrier: u32);
    #[link_name = "llvm.nvvm.barrier.cta.sync.all"]
    safe fn sync(barrier: u32);
    #[link_name = "llvm.nvvm.barrier.cta.sync.count"]
    safe fn sync_count(barrier: u32, threads: u32);
}

/// Waits for the whole block, whose threads must all arrive at the same instruction. The link step
/// deletes it where it is redundant.
#[inline(always)]
pub fn sync_block_aligned() {
    sync_aligned(BLOCK_BARRIER);
}

/// Waits for the whole block, whose threads may arrive at different instructions.
#[inline(always)]
pub fn sync_block_divergent() {
    sync(BLOCK_BARRIER);
}

/// Like [`sync_block_divergent`], and counts the threads that passed `true`.
#[inline(always)]
pub fn sync_block_count(predicate: bool) -> u32 {
    let count: u32;
    // SAFETY: a barrier accesses no memory, and the assembly declares its own predicate register.
    unsafe {
        asm!(
            "{{ .reg .pred vote; setp.ne.u32 vote, {}, 0; barrier.red.popc.u32 {}, {}, vote; }}",
            in(reg32) u32::from(predicate), lateout(reg32) count, const BLOCK_BARRIER, options(nostack),
        );
    }
    count
}

/// Waits until `warp_count` whole warps have arrived, at any instructions.
#[inline(always)]
pub fn sync_warps(warp_count: u32) {
    sync_count(PARTIAL_BARRIER, warp_count * crate::warp::WARP_SIZE);
}

/// Like [`sync_warps`], and returns whether any thread's `predicate` is true. The participants of
/// one barrier must not mix the two.
#[inline(always)]
pub fn sync_warps_any(warp_count: u32, predicate: bool) -> bool {
    let any: u32;
    // SAFETY: a barrier accesses no memory, and the assembly declares its own predicate registers.
    unsafe {
        asm!(
            "{{ .reg .pred vote, some; setp.ne.u32 vote, {predicate}, 0; \
             barrier.red.or.pred some, {barrier}, {threads}, vote; selp.u32 {any}, 1, 0, some; }}",
            predicate = in(reg32) u32::from(predicate),
            threads = in(reg32) warp_count * crate::warp::WARP_SIZE,
            any = lateout(reg32) any,
            barrier = const PARTIAL_BARRIER,
            options(nostack),
        );
    }
    any != 0
}
