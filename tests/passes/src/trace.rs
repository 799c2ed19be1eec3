//! The module after each pass of one link.

use crate::input::{Input, query_ir};
use crate::scope::Scope;
use anyhow::{Result, ensure};

/// How a pass changes a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// From zero to a positive count.
    Added,
    /// From a positive count to zero.
    Removed,
    /// To a greater count, from a positive one.
    Increased,
    /// To a smaller count, which is positive.
    Decreased,
    /// The count is positive, and does not change.
    Kept,
    /// The count is zero before and after.
    Absent,
}

impl Effect {
    fn from_counts(before: usize, after: usize) -> Self {
        match (before, after) {
            (0, 0) => Self::Absent,
            (0, _) => Self::Added,
            (_, 0) => Self::Removed,
            _ if after > before => Self::Increased,
            _ if after < before => Self::Decreased,
            _ => Self::Kept,
        }
    }
}

/// Each pass's name and the textual IR after it. Unlike a module, text can be shared by the threads
/// that run the tests. The second run of a pass `name` is called `name#2`.
pub struct Trace {
    llvm_major: u32,
    snapshots: Vec<(String, String)>,
}

impl Trace {
    /// Links `input` up to and including `last_pass`.
    pub fn record(input: &Input, last_pass: &str) -> Self {
        let mut snapshots = Vec::<(String, String)>::new();
        let result = input.link(|pass, module| -> Result<()> {
            let name = match snapshots.iter().any(|(earlier, _)| earlier == pass) {
                true => format!("{pass}#2"),
                false => pass.to_owned(),
            };
            if name == last_pass {
                // The link's own verification comes after the observer.
                module.verify()?;
            }
            snapshots.push((name.clone(), module.to_string()));
            ensure!(name != last_pass, "stopped after the last pass");
            Ok(())
        });
        let is_complete = snapshots.last().is_some_and(|(name, _)| name == last_pass);
        assert!(
            is_complete,
            "the link ended before `{last_pass}`: {:?}",
            result.err()
        );
        Self {
            llvm_major: input.llvm_major,
            snapshots,
        }
    }

    /// The effect of `pass` on what `counter` counts in the scope of `root`.
    pub fn measure_effect(
        &self,
        pass: &str,
        root: &str,
        counter: impl Fn(&Scope) -> usize,
    ) -> Effect {
        let index = self.snapshots.iter().position(|(name, _)| name == pass);
        let index = index.unwrap_or_else(|| panic!("the pass `{pass}` did not run"));
        let [before, after] = [index - 1, index].map(|index| {
            let ir = self.snapshots[index].1.as_bytes();
            query_ir(self.llvm_major, ir, |module| {
                counter(&Scope::new(module, root))
            })
        });
        Effect::from_counts(before, after)
    }

    /// Asserts that [`Trace::measure_effect`] returns `expected`.
    #[track_caller]
    pub fn assert_effect(
        &self,
        pass: &str,
        root: &str,
        counter: impl Fn(&Scope) -> usize,
        expected: Effect,
    ) {
        let actual = self.measure_effect(pass, root, counter);
        assert_eq!(actual, expected, "the effect of `{pass}` on `{root}`");
    }
}
