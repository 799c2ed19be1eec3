//! Names the functions and variables that the image uses and nothing defines, and their users.

use crate::analysis::pointers::SHARED_ADDRESS_SPACE;
use crate::diagnostic::describe_location;
use anyhow::{Result, ensure};
use warpomp_llvm::{Instruction, Linkage, Module, Value};

/// What the CUDA driver and the code generator provide.
const PROVIDED: [&str; 5] = [
    "malloc",
    "free",
    "vprintf",
    "__assertfail",
    "__nvvm_reflect",
];

pub fn reject_undefined_symbols(module: &Module) -> Result<()> {
    let mut errors = Vec::new();
    for function in module
        .functions()
        .filter(|function| function.is_declaration())
    {
        let name = function.name();
        if function.is_intrinsic()
            || function.linkage() == Linkage::EXTERNAL_WEAK
            || PROVIDED.contains(&&*name)
        {
            continue;
        }
        if let Some(user) = function
            .users()
            .filter_map(|user| user.as_instruction())
            .last()
        {
            let caller = user.function().name();
            errors.push(format!(
                "undefined reference to `{name}` in device code, from `{caller}`"
            ));
        }
    }
    // For a whole program, ptxas would define these as zero.
    for variable in module.variables() {
        let is_dynamic_shared = variable.ty().address_space() == Some(SHARED_ADDRESS_SPACE);
        if variable.is_declaration()
            && variable.linkage() != Linkage::EXTERNAL_WEAK
            && !is_dynamic_shared
            && variable.users().next().is_some()
        {
            let user = find_instruction_user(*variable).map(describe_location);
            errors.push(format!(
                "undefined reference to the variable `{}` in device code, from {}: put its \
                 definition in `declare target`; or, in a `task`, name it in a `shared` clause",
                variable.name(),
                user.as_deref().unwrap_or("an initializer")
            ));
        }
    }
    ensure!(errors.is_empty(), "{}", errors.join("\n"));
    Ok(())
}

/// An instruction that uses `value`, directly or through constant expressions.
fn find_instruction_user(value: Value<'_>) -> Option<Instruction<'_>> {
    let mut users = value.users().filter(|user| user.as_global().is_none());
    users.find_map(|user| {
        user.as_instruction()
            .or_else(|| find_instruction_user(user))
    })
}
