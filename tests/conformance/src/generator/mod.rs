//! A seeded generator of OpenMP programs in C, C++ and Fortran.
//!
//! A program prints the same output with OpenMP as without, for any team size and schedule, because
//! values flow in only three ways. [`sequential`] code, which one thread runs, hashes values into a
//! private variable in order; [`team`] code has effects only inside worksharing constructs, with
//! barriers between the writers and readers of a variable; [`mapping`] code reads an element only
//! where its latest value is. A lost, repeated or misordered step changes the final hash.

mod buffer;
mod idioms;
mod kernel;
mod loops;
mod mapping;
mod model;
mod printer;
mod region;
mod runner;
mod sequential;
mod state;
mod tasks;
mod team;

pub use runner::test_generated_program;
