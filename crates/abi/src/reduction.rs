//! The sizes of the shared memory through which the runtime reduces, for the link step.

/// The largest record in which a warp passes its reduction items to warp 0. A reduction over all
/// threads of all teams has twice as much.
pub const MAX_WARP_RECORD_BYTES: u32 = 32;

/// The bytes for the counter of a record in an array reduction, after the last record.
pub const RECORD_COUNTER_BYTES: u32 = 4;
