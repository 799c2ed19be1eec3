//! Per-warp and per-thread state that persists between calls to the runtime.

pub mod arena;
pub mod chunk;
pub mod cold;
pub mod heap;
pub mod stack;
pub mod variable;
