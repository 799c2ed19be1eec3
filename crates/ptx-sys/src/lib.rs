//! The hardware layer of an NVIDIA GPU, and the only crate that names an intrinsic.
//!
//! It also does the job of `nvptx-builtins`, whose only release needs a compiler feature that was
//! removed and no longer compiles. On any other target this crate is empty.
//!
//! rustc cannot mark a call `convergent` or put a static in shared memory. Code that uses this
//! crate is therefore right only after `warpomp-bitcode` has edited its unoptimised IR.
#![no_std]
#![cfg(target_arch = "nvptx64")]
#![feature(asm_experimental_arch, core_intrinsics, link_llvm_intrinsics)]
#![allow(internal_features)]

pub mod atomic;
pub mod barrier;
pub mod driver;
pub mod float;
pub mod memory;
pub mod optimiser;
pub mod register;
pub mod warp;
