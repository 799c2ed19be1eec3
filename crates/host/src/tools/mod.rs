//! Reports the runtime's work to the tools that the environment attaches: a log for profiles, a
//! memory checker, and a profiler that takes NVTX ranges. Without a tool, each hook tests one flag.

mod checker;
mod log;
mod mapping_checks;
mod nvtx;
mod scope;
mod snapshot;
mod transfers;

pub use checker::{declare_allocation, forget_allocation};
pub use mapping_checks::{check_completed, check_planned};
pub use scope::{ConstructScope, WaitScope};
pub use snapshot::record_initial_values;
pub use transfers::{log_downloads, log_routine_copy, log_upload, time_transfer};
