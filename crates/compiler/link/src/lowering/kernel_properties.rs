//! What the host runtime finds in an image: each kernel's `KernelProperties`, and the data-sharing pool.

use crate::analysis::call_graph::{CallGraph, Edges};
use crate::analysis::kernel::{
    READ_ONLY_ATTRIBUTE, REDUCTION_RESULTS_ATTRIBUTE, TEAM_SIZE_ATTRIBUTE, get_property,
};
use crate::analysis::pointers::is_kernel_entry;
use crate::analysis::variables::find_using_functions;
use crate::collections::Set;
use crate::rewrite::create_exported_record;
use anyhow::Result;
use warpomp_abi::kernel_properties::{DATA_SHARING_POOL_SYMBOL, KERNEL_PROPERTIES_SUFFIX};
use warpomp_llvm::Module;

/// Leaves the data-sharing pool to the host runtime, which drops 200 MiB of chunks from the image.
pub fn clear_data_sharing_pool(module: &Module) -> Result<()> {
    if let Some(pool) = module.get_variable(DATA_SHARING_POOL_SYMBOL) {
        pool.set_initializer(pool.value_type().const_null());
    }
    Ok(())
}

pub fn emit_kernel_properties(module: &Module) -> Result<()> {
    let pool_users = match module.get_variable(DATA_SHARING_POOL_SYMBOL) {
        Some(pool) => CallGraph::new(module).find_callers(find_using_functions(*pool), Edges::All),
        None => Set::default(),
    };
    for kernel in module.definitions().filter(|&entry| is_kernel_entry(entry)) {
        // In the order of the fields of `KernelProperties`.
        let fields = [
            get_property(kernel, REDUCTION_RESULTS_ATTRIBUTE),
            get_property(kernel, READ_ONLY_ATTRIBUTE),
            pool_users.contains(&kernel).into(),
            get_property(kernel, TEAM_SIZE_ATTRIBUTE),
        ];
        create_exported_record(module, &(kernel.name() + KERNEL_PROPERTIES_SUFFIX), &fields);
    }
    Ok(())
}
