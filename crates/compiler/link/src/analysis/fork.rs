//! A `parallel` construct in canonical form, with its captures as operands:
//!
//! ```text
//! call void @warpomp.parallel(i32 if, i32 num_threads, i32 strict, ptr region, captures...)
//! ```

use super::entry_points::Entry;
use warpomp_llvm::{Call, Function, Module, Value};

/// The operands before the region.
pub const CLAUSE_COUNT: usize = 3;
/// The operand that is the first capture.
pub const FIRST_CAPTURE: usize = CLAUSE_COUNT + 1;
/// A region's parameters before its captures: two addresses of thread numbers.
pub const THREAD_PARAMETER_COUNT: usize = 2;

#[derive(Clone, Copy)]
pub struct Fork<'m> {
    pub call: Call<'m>,
}

impl<'m> Fork<'m> {
    pub fn find_all(module: &'m Module) -> impl Iterator<Item = Self> {
        Entry::Fork
            .find_calls(module)
            .into_iter()
            .map(|call| Self { call })
    }

    pub fn find_in(function: Function<'m>) -> Vec<Self> {
        let calls = Entry::Fork.find_calls_in(function).into_iter();
        calls.map(|call| Self { call }).collect()
    }

    /// The values of `if`, `num_threads` and `strict`.
    pub fn clauses(self) -> Vec<Value<'m>> {
        self.call.arguments().take(CLAUSE_COUNT).collect()
    }

    /// Whether no clause can make the team smaller than the default.
    pub fn has_default_team(self) -> bool {
        self.call.operand(0).as_integer() == Some(1)
            && self.call.operand(1).as_integer() == Some(-1)
    }

    /// The constant of the `num_threads` clause: -1 without the clause, `None` if it is variable.
    pub fn get_thread_count(self) -> Option<i64> {
        self.call.operand(1).as_integer()
    }

    /// Whether a clause can give the region a team of one.
    pub fn may_be_inactive(self) -> bool {
        self.call.operand(0).as_integer() != Some(1)
            || matches!(self.get_thread_count(), None | Some(1))
    }

    /// The outlined region.
    pub fn region(self) -> Function<'m> {
        let region = self.call.operand(CLAUSE_COUNT).as_function();
        region.expect("canonicalization accepts only a function as the region")
    }

    pub fn captures(self) -> Vec<Value<'m>> {
        self.call.arguments().skip(FIRST_CAPTURE).collect()
    }

    /// The region's parameter that receives operand `index`.
    pub fn get_receiver(self, index: usize) -> Option<Value<'m>> {
        self.region()
            .get_parameter(index.checked_sub(FIRST_CAPTURE)? + THREAD_PARAMETER_COUNT)
    }
}
