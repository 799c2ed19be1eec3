//! The variables that a kernel globalizes.

use super::remark::{Remark, SourceLocation};
use crate::analysis::entry_points::Entry;
use crate::analysis::variables::{find_stack_variables, get_variable_size};
use crate::collections::{Map, Set};
use crate::optimizations::heap_to_shared::SHARED_VARIABLE_NAME;
use warpomp_llvm::{Function, Instruction, Module, Value};

/// A variable's size and first use, which stay the same when a pass moves it to other storage.
type Key = (Option<u64>, Option<SourceLocation>);

/// The names that clang gave variables. The passes that move a variable do not keep its name.
#[derive(Default)]
pub struct VariableNames(Map<Key, Set<String>>);

impl VariableNames {
    pub fn record_names(&mut self, module: &Module) {
        let frames = Entry::AllocShared
            .find_calls(module)
            .into_iter()
            .map(Value::from);
        let mut current_names = Map::<Key, Set<String>>::default();
        for variable in module
            .definitions()
            .flat_map(find_stack_variables)
            .chain(frames)
        {
            // LLVM and clang append such suffixes as `.i` and `.addr`.
            let name = variable
                .name()
                .split('.')
                .next()
                .unwrap_or_default()
                .to_owned();
            if !name.is_empty() {
                let key = (get_variable_size(variable), find_first_use(variable));
                current_names.entry(key).or_default().insert(name);
            }
        }
        self.0.extend(current_names);
    }

    /// A remark for each variable that `functions` keep in shared memory or on the data-sharing stack.
    pub fn describe_globalized<'m>(
        &self,
        module: &'m Module,
        functions: &Set<Function<'m>>,
    ) -> Vec<Remark> {
        let mut remarks = Vec::new();
        for variable in module
            .variables()
            .filter(|variable| variable.name().starts_with(SHARED_VARIABLE_NAME))
        {
            if find_uses(variable.into())
                .iter()
                .any(|user| functions.contains(&user.function()))
            {
                let key = (
                    Some(variable.value_type().size()),
                    find_first_use(variable.into()),
                );
                remarks.push(self.create_remark(key, "in shared memory"));
            }
        }
        for frame in functions
            .iter()
            .flat_map(|&function| Entry::AllocShared.find_calls_in(function))
        {
            let key = (
                get_variable_size(frame.into()),
                find_first_use(frame.into()),
            );
            remarks.push(self.create_remark(key, "on the data-sharing stack"));
        }
        remarks
    }

    fn create_remark(&self, key: Key, storage: &str) -> Remark {
        let subject = match self.0.get(&key).filter(|names| names.len() == 1) {
            Some(names) => format!("`{}`", names[0]),
            None => "a variable".into(),
        };
        let size = key.0.map_or("variable size".into(), |byte_count| {
            format!("{byte_count} bytes")
        });
        Remark {
            location: key.1,
            text: format!("{subject} ({size}) is globalized, {storage}"),
        }
    }
}

/// The instructions that use `value`, directly or in a constant expression.
fn find_uses(value: Value<'_>) -> Vec<Instruction<'_>> {
    let expand_user = |user| match Value::as_instruction(user) {
        Some(instruction) => vec![instruction],
        None => find_uses(user),
    };
    value.users().flat_map(expand_user).collect()
}

/// Ignores the calls that only delimit the variable's lifetime, which depend on its storage.
fn find_first_use(variable: Value) -> Option<SourceLocation> {
    let is_access = |user: &Instruction| {
        let callee = Value::from(*user).as_call().and_then(|call| call.callee());
        callee.is_none_or(|callee| {
            Entry::classify(callee) != Some(Entry::FreeShared)
                && !callee.name().starts_with("llvm.lifetime.")
        })
    };
    let accesses = find_uses(variable).into_iter().filter(is_access);
    accesses.filter_map(Instruction::get_source_location).min()
}
