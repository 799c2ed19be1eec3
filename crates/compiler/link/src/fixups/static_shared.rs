//! Lets a `static` variable live in shared memory, as `omp_pteam_mem_alloc` asks.
//!
//! clang keeps each `static` device variable alive by a constant that holds its address, so that the
//! host can find it. No initializer can hold an address in shared memory, and the host cannot reach
//! one. No instruction reads the constant, so it may as well be null.

use crate::analysis::pointers::{SHARED_ADDRESS_SPACE, get_base};
use anyhow::Result;
use warpomp_llvm::{Module, Value};

/// Whether only `llvm.used` or `llvm.compiler.used` refers to `constant`.
fn is_only_retained(constant: Value) -> bool {
    constant.users().all(|user| match user.as_global() {
        Some(list) => matches!(&*list.name(), "llvm.used" | "llvm.compiler.used"),
        None => user.is_constant() && is_only_retained(user),
    })
}

pub fn clear_shared_references(module: &Module) -> Result<()> {
    for reference in module
        .variables()
        .filter(|variable| variable.is_read_only() && variable.has_local_linkage())
    {
        if let Some(address) = reference.initializer()
            && get_base(address).ty().address_space() == Some(SHARED_ADDRESS_SPACE)
            && is_only_retained(*reference)
        {
            reference.set_initializer(address.ty().const_null());
        }
    }
    Ok(())
}
