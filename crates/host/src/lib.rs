//! The host runtime: the `__tgt_*` and `omp_target_*` ABI, over the CUDA driver.
//!
//! From the top: `exports` forwards each C symbol to one copy of the library; `api` decodes the
//! arguments; `device` runs operations on streams; `mapping` decides what they allocate and copy,
//! and never calls the driver. `tools` reports their work to profilers and checkers.

// The exports need libomp, which the unit tests do not link.
#![cfg_attr(test, allow(dead_code, unused_imports))]

mod api;
mod cuda;
mod device;
mod error;
#[cfg(not(test))]
mod exports;
mod info;
mod layout;
mod libomp;
mod loader;
mod mapping;
mod platform;
mod registry;
mod settings;
mod shape;
mod source;
// By path, as that crate is compiled without Cargo and links only with libomptarget.
#[path = "../../host-stack/src/stack_limit.rs"]
mod stack_limit;
mod tasks;
mod ticket;
mod tools;
