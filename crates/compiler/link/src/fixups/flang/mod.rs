//! Fixups of the IR that flang 22 generates.

pub mod argument_attributes;
pub mod array_reductions;
pub mod copyprivate;
pub mod derived_reductions;
pub mod execution_mode;
pub mod library_calls;
pub mod local_variables;
pub mod schedules;
pub mod tasks;
pub mod teams_reductions;
pub mod wide_atomics;
