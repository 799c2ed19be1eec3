//! Formatting text, as pure functions that the host can test. `core::fmt` is not on the device.

pub mod affinity;
pub mod decimal;
pub mod fortran_format;
mod parse;
pub mod real;
pub mod sink;
