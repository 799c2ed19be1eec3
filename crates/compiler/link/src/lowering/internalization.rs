//! Gives internal linkage to everything that the host cannot look up.

use crate::analysis::pointers::{SHARED_ADDRESS_SPACE, is_kernel_entry};
use anyhow::{Result, ensure};
use warpomp_llvm::{Global, Linkage, Module, Visibility};

fn is_exported_variable(variable: Global) -> bool {
    variable.linkage() == Linkage::APPENDING
        || (variable.visibility() != Visibility::HIDDEN
            && variable.linkage() != Linkage::COMMON
            && variable.ty().address_space() != Some(SHARED_ADDRESS_SPACE))
}

pub fn internalize_symbols(module: &Module) -> Result<()> {
    let functions = module
        .functions()
        .map(|function| (*function, is_kernel_entry(function)));
    let variables = module
        .variables()
        .map(|variable| (variable, is_exported_variable(variable)));
    for (global, is_exported) in functions
        .chain(variables)
        .chain(module.aliases().map(|alias| (alias, false)))
    {
        if global.is_declaration()
            || global.has_local_linkage()
            || global.linkage() == Linkage::AVAILABLE_EXTERNALLY
        {
            continue;
        }
        let name = global.name();
        ensure!(
            !is_exported || name.is_ascii(),
            "PTX has only ASCII names, and the host looks `{name}` up by name: rename the variable, \
             or the function that holds the target region"
        );
        if !is_exported {
            global.internalize();
        }
    }
    Ok(())
}
