//! The simulator through its public interface, on PTX written by hand or compiled by LLVM.

mod calls;
mod collectives;
mod compiled;
mod diagnostics;
mod examples;
mod floats;
mod generated;
mod harness;
mod integers;
mod loading;
mod memory;
mod races;
mod scheduling;
mod speculation;
