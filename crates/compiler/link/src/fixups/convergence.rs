//! Marks the program's functions, and the entry points that it calls, `convergent`.
//!
//! The compilers do not declare forks and reductions so, and conclude that their callers hold no
//! barrier. Once the runtime is linked they do. The attribute only forbids optimizations, and LLVM
//! removes it again where it can prove that it is not needed.

use anyhow::Result;
use warpomp_llvm::Module;

pub fn mark_convergent(module: &Module) -> Result<()> {
    for function in module.functions() {
        let name = function.name();
        if !function.is_declaration() || name.starts_with("__kmpc_") || name.starts_with("ompx_") {
            function.attributes().add("convergent");
        }
    }
    Ok(())
}
