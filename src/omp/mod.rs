//! One module for each OpenMP concept.

pub mod affinity;
pub mod allocator;
pub mod array_reduction;
pub mod conditional_lastprivate;
pub mod copyprivate;
pub mod deferred_tasks;
pub mod device;
pub mod dispatch;
pub mod doacross;
pub mod environment;
pub mod guard;
pub mod icv;
pub mod join_reduction;
pub mod kernel;
pub mod lock;
pub mod loop_counter;
pub mod parallel;
pub mod reduction;
pub mod scan;
pub mod static_loop;
pub mod task;
pub mod taskloop;
pub mod team;
pub mod timer;
pub mod wide_atomic;
pub mod worker;
