//! One GPU: its memory, streams, images and launches.
//!
//! An operation is planned under the device's lock, and is submitted and waited for outside it.

mod allocator;
mod construct;
mod copy;
mod deferred;
mod geometry;
mod gpu;
mod grid_loop;
mod image;
mod kernel;
mod launch;
mod loop_parameters;
mod memory;
mod noalias;
mod operation;
mod pointer_paths;
mod pool;
mod staging;
mod state;
mod streams;
mod transfer;
mod user_memory;
mod wait;

pub use deferred::Batch;
pub use geometry::Request;
pub use gpu::Gpu;
pub use launch::KernelCall;
pub use operation::{Action, Chain, Predecessor};
pub use state::Device;
pub use user_memory::{MemoryKind, copy_between_devices};
pub use wait::wait_for_stream;
