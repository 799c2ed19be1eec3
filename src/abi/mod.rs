//! The C entry points, by family. Each decodes its arguments and calls its implementation.
//!
//! Their callers are compilers and programs that follow the OpenMP specification. The contract of
//! an `unsafe` export is therefore the ABI's, and is not repeated on each.
#![allow(clippy::too_many_arguments, reason = "the ABI fixes every signature")]

mod affinity;
mod allocators;
mod arity;
mod complex;
mod cxx;
mod data_sharing;
mod device;
mod fortran_arrays;
mod fortran_complex;
mod fortran_integers;
mod fortran_io;
mod fortran_loops;
mod groupprivate;
mod kernel;
mod legacy;
mod libc;
mod link_step;
mod locks;
mod loops;
mod ompx;
mod parallel;
mod parameters;
mod queries;
mod reduction;
mod strings;
mod synchronisation;
mod tasks;
mod typed_reduction;
mod wide_atomics;
