//! Conformance tests: whole OpenMP programs, built and run with the `warpomp` command.
//!
//! `docs/conformance.md` describes how to run them and how to add one.

mod build_config;
pub mod corpus;
mod expectations;
pub mod generator;
pub mod matrix;
mod program;
pub mod rename;
mod stable_hash;

pub use build_config::{BuildConfig, Executable, LinkMode};
pub use program::{Program, get_programs_directory};
