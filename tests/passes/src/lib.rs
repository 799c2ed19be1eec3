//! Utilities for testing the link step's passes.
//!
//! An [`Input`] is device IR. Linking it gives a [`Trace`], the module after each pass. A test
//! counts something in the [`Scope`] of one kernel before and after a pass, and states the
//! [`Effect`] that it expects.
//!
//! Each LLVM version has its own test executable, since two versions of libLLVM in one process can
//! need different versions of libstdc++.

mod input;
mod scope;
mod trace;

pub use input::{Input, get_source_path};
pub use scope::{Scope, count_calls, count_functions, count_instructions, count_opcode};
pub use trace::{Effect, Trace};

/// Defines a test for each row `name: TRACE, "pass", "root", counter => Effect;`.
/// See [`Trace::assert_effect`].
#[macro_export]
macro_rules! define_pass_tests {
    ($($name:ident: $trace:expr, $pass:literal, $root:literal, $counter:expr => $effect:ident;)*) => {$(
        #[test]
        fn $name() {
            $trace.assert_effect($pass, $root, $counter, $crate::Effect::$effect);
        }
    )*};
}
