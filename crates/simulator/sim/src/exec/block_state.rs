//! The state that the warps of a block share.

use super::progress::RoundSummary;
use crate::check::{BlockRaceState, Taint};
use rustc_hash::FxHashMap;

/// The shared memory and check state of a block.
#[derive(Default)]
pub(super) struct BlockState {
    pub index: u64,
    pub shared: Vec<u64>,
    /// Under `check`, the bits of each shared byte that hold no defined value.
    pub undefined: Vec<u8>,
    /// By offset, the origin of each undefined shared byte that derives from global memory.
    pub undefined_origins: FxHashMap<usize, Taint>,
    pub races: Option<BlockRaceState>,
    pub round: RoundSummary,
}
