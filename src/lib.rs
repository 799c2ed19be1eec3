//! An OpenMP device runtime for NVIDIA GPUs.
//!
//! For `nvptx64` this crate is the runtime, in layers that depend only on those after them: `abi`
//! (the C exports), `omp` and `fortran` (one module for each concept), `collective` (barriers and
//! reductions), `state` (per-warp and per-thread state), and the pure `arithmetic` and `text`.
//!
//! For the host it contains the runtime's bitcode, and the parts that need no GPU to test.
#![cfg_attr(not(test), no_std)]
#![cfg_attr(target_arch = "nvptx64", feature(c_variadic))]
#![recursion_limit = "256"]

pub mod arithmetic;
pub mod text;

#[cfg(test)]
mod test_support;

#[cfg(target_arch = "nvptx64")]
mod abi;
#[cfg(target_arch = "nvptx64")]
mod bytes;
#[cfg(target_arch = "nvptx64")]
mod collective;
#[cfg(target_arch = "nvptx64")]
mod fatal_error;
#[cfg(target_arch = "nvptx64")]
mod fortran;
#[cfg(target_arch = "nvptx64")]
mod omp;
#[cfg(target_arch = "nvptx64")]
mod printf_buffer;
#[cfg(target_arch = "nvptx64")]
mod state;

#[cfg(not(target_arch = "nvptx64"))]
mod embedded_bitcode;
#[cfg(not(target_arch = "nvptx64"))]
pub use embedded_bitcode::{ARCHIVE, BITCODE, IR_FOR_LLVM_19};
