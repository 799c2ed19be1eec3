//! A simulated CUDA driver: a replacement for `libcuda.so` that runs kernels on the simulator.
//!
//! It serves the part of the CUDA driver API that the OpenMP host runtimes and ordinary driver
//! programs use: devices, contexts, modules, memory, streams, events and launches. `api` holds the
//! C entry points, which check and unpack their arguments; the other modules do the work.
//! `runtime` implements the CUDA runtime API on top of them, so the same file is `libcudart.so`.
//!
//! A trap or a failed assertion poisons its context, as on a GPU. Any other diagnostic is something
//! that a GPU may hide or hang on, so it ends the process.

mod api;
mod arch;
mod call_log;
mod console;
mod context;
mod driver;
mod fat_binary;
mod handles;
mod launch;
mod loaded;
mod memory;
mod memory_checker;
mod module;
mod pinned;
mod queue;
mod runtime;
mod status;
mod stream;
