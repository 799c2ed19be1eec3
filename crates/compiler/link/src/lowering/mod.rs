//! Passes that bring the compilers' calls into the form that the other passes work on, and from that
//! form to calls of the runtime.

pub mod canonical_form;
pub mod flang_outlining;
pub mod forks;
pub mod fused_loops;
pub mod grid_loops;
pub mod internalization;
pub mod kernel_abi;
pub mod kernel_properties;
pub mod kernels;
pub mod optnone_stubs;
pub mod xteam_reductions;
