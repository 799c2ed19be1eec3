//! Has one thread initialize a function's `static` object while the others wait, as C++ promises.
//!
//! For a device clang only tests the guard variable, and sets it afterwards. So every thread that
//! comes early runs the constructor, on an object that others are using. The runtime takes over the
//! guard variable.

use crate::diagnostic::{report_optimized, report_unrecognized};
use crate::rewrite::call_runtime;
use anyhow::{Result, bail};
use warpomp_llvm::{Builder, Global, Instruction, Module, Opcode, Value};

const CONSTRUCT: &str = "the initialization of a local `static` object";

/// The test of `variable`, if that is a guard variable: the C++ ABI reserves its name, and clang
/// gives the branch on it a weight.
fn find_guard_test(variable: Global<'_>) -> Option<Instruction<'_>> {
    let is_weighted = |user: Value| {
        user.as_instruction()
            .is_some_and(|branch| branch.get_metadata("prof").is_some())
    };
    let mut loads = variable
        .users()
        .filter_map(|user| user.match_opcode(Opcode::LOAD));
    (variable.name().starts_with("_ZGVZ")).then(|| {
        loads.find(|load| {
            load.users()
                .any(|test| is_weighted(test) || test.users().any(is_weighted))
        })
    })?
}

pub fn guard_local_statics(module: &Module) -> Result<()> {
    let byte = module.int_type(8);
    for variable in module.variables() {
        let Some(test) = find_guard_test(variable) else {
            continue;
        };
        // `globalopt` has shrunk it.
        if test.ty() != byte {
            bail!(report_optimized(test, CONSTRUCT));
        }
        let word = module.add_variable(&variable.name(), module.int_type(32), 0);
        word.set_initializer(module.const_int(32, 0));
        let accesses = variable.users().map(|user| {
            user.as_instruction().filter(|access| {
                access.is_simple_access() && access.get_address() == Some(*variable)
            })
        });
        let accesses: Option<Vec<_>> = accesses.collect();
        for access in accesses.ok_or_else(|| report_unrecognized(test, CONSTRUCT))? {
            let (entry, result) = match access.opcode() {
                Opcode::LOAD => ("__warpomp_guard_acquire", byte),
                _ => ("__warpomp_guard_release", module.void_type()),
            };
            access.replace_with(call_runtime(
                &Builder::before(access),
                entry,
                result,
                &[*word],
            ));
        }
    }
    Ok(())
}
