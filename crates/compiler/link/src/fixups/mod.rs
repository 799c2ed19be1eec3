//! Passes that make the program right. One that finds its trigger and cannot complete its rewrite
//! fails the link.

pub mod allocator_traits;
pub mod atomic_scope;
pub mod atomics;
pub mod bare_kernels;
pub mod chunk_overflow;
pub mod class_arguments;
pub mod conditional_lastprivate;
pub mod convergence;
pub mod dynamic_stack;
pub mod extended_precision;
pub mod flang;
pub mod globalization;
pub mod guards;
pub mod implicit_scalars;
pub mod indirect_calls;
pub mod launch_bounds;
pub mod local_statics;
pub mod lost_lastprivate;
pub mod math;
pub mod nested_teams;
pub mod ordered_simd;
pub mod privatized_globals;
pub mod random_canonical;
pub mod reduced_globals;
pub mod reduction_callbacks;
pub mod reference_privates;
pub mod scan;
pub mod stack_atomics;
pub mod static_shared;
pub mod stray_locations;
pub mod team_variables;
pub mod undefined_symbols;
pub mod untied_tasks;
pub mod variable_alignment;
pub mod wide_atomics;
