//! The protocol between `warpomp run` and the simulated CUDA driver.
//!
//! [`Settings`] go to the driver through the environment. A [`LaunchRecord`] for each launch comes
//! back through a [`launch_log`], and the host runtime's events through a [`host_log`].

pub mod host_log;
pub mod launch_log;
mod settings;

pub use launch_log::{LaunchRecord, ModelledStats, Stats};
pub use settings::{MAX_DEVICES, Settings};

/// The exit status of a program that the simulator stopped for a diagnostic.
pub const DIAGNOSTIC_EXIT_STATUS: i32 = 66;
