//! The parts of flang's library that device code calls.

pub mod allocation;
pub mod assignment;
pub mod constructor;
mod derived;
pub mod descriptor;
pub mod loops;
pub mod output;
pub mod taskloop;
pub mod transforms;
