//! Translates gfortran's module files, so that flang can use a library that gfortran compiled, such
//! as a distribution's MPI.
//!
//! On x86-64 the two compilers lay out plain data alike, and call external procedures alike. A
//! module procedure has another symbol name, and an assumed-shape or assumed-rank argument another
//! descriptor: those calls go through an adapter in C. An entity that differs in any other way is
//! not translated, and a reference to it does not compile.

mod adapter;
mod constant;
mod module;
mod procedure;
mod syntax;
mod translation;
mod types;

pub use module::{Module, is_gfortran_module};
pub use translation::{Translation, translate_module};
