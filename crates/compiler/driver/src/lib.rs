//! The compiler driver: runs stock clang and flang with the flags that select this runtime, and
//! serves as their device linker.

mod arch;
mod arguments;
pub mod cache;
mod ccache;
mod compatibility;
mod compile;
mod cuda_libraries;
mod device_link;
mod flags;
mod fortran;
mod gfortran;
pub mod gpu;
mod host_passes;
mod host_runtime;
mod nvhpc;
mod open_mpi;
mod report_option;
mod support;

pub use arch::require_supported_arch;
pub use compatibility::{AdaptedArguments, adapt_arguments};
pub use compile::{Language, get_clang_flags, run_compiler};
pub use device_link::link_device_image;
pub use flags::LinkMode;
pub use host_passes::run_host_passes;
pub use host_runtime::HostRuntime;
pub use report_option::REPORT_VARIABLE;
