//! Passes that make the program fast. One whose precondition does not hold does nothing.

pub mod aligned_barriers;
pub mod capture_by_value;
pub mod combined_loops;
pub mod deferred_waits;
pub mod global_pointers;
pub mod heap_to_shared;
pub mod heap_to_stack;
pub mod inlining;
mod kernel_budget;
pub mod loop_specialization;
pub mod noalias_entries;
pub mod parameter_properties;
pub mod private_state;
mod reduction_array_plan;
pub mod reduction_arrays;
pub mod reduction_fusion;
pub mod reduction_joins;
pub mod reduction_loads;
mod reduction_operator;
pub mod reduction_records;
pub mod reduction_unrolling;
pub mod redundant_barriers;
pub mod reserved_chunks;
pub mod spmdization;
pub mod static_chunk_loops;
pub mod task_frames;
pub mod team_size;
