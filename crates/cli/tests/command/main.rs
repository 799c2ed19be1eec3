//! The `warpomp` command, used from a shell as its users use it.

mod bad_input;
mod build_systems;
mod cache;
mod ccache;
mod compilers;
mod cuda_runtime;
mod deferred_waits;
mod driver_calls;
mod fortran_version;
mod host_runtime;
mod inspect;
mod interrupts;
mod link_step;
mod linking;
mod loop_shapes;
mod mapping_checks;
mod mapping_sequences;
mod mpi;
mod noalias_entries;
mod nvhpc;
mod report;
mod run;
mod shell;
mod transfers;
mod versions;
