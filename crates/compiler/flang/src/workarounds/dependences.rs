//! Compiles the `depend` clauses that flang 22 rejects, or generates invalid code for.

use anyhow::Result;

use crate::hlfir::types::is_address;
use crate::hlfir::{Builder, Group};
use crate::mlir::Module;

const DIRECTIVES: [&str; 3] = [
    "omp.target_enter_data",
    "omp.target_exit_data",
    "omp.target_update",
];
const KINDS: &str = "depend_kinds";

/// On a standalone data directive, an empty undeferred task waits for the predecessors.
/// The transfer is then synchronous, which
/// `nowait` permits, so it is complete before any successor is created.
pub fn wait_for_predecessors(module: &mut Module) -> Result<()> {
    for directive in module.find_all(&DIRECTIVES) {
        let Some(kinds) = module[directive].get_attribute(KINDS).cloned() else {
            continue;
        };
        let dependences = module.get_group(directive, Group::Depend).to_vec();
        let mut builder = Builder::before(module, directive);
        let is_deferred = builder.create_constant(0, "i1");
        let groups = [
            (Group::Depend, &dependences[..]),
            (Group::If, &[is_deferred]),
        ];
        let task = builder.create_grouped("omp.task", &groups, &[], &[(KINDS, kinds)]);
        Builder::in_new_region(module, task, 0, &[])
            .0
            .create("omp.terminator", &[], &[], &[]);
        module.set_group(directive, Group::Depend, &[]);
        module[directive].remove_attribute(KINDS);
        module[directive].remove_attribute("nowait");
    }
    Ok(())
}

/// flang fills a task's list of dependences after it has outlined the enclosing constructs, with the
/// addresses from before that. One that is computed beside the task moves with it.
pub fn compute_addresses_locally(module: &mut Module) -> Result<()> {
    for task in module.find_all(&["omp.task"]) {
        if module.is_device_code(task)
            && module
                .find_enclosing(task, &["omp.parallel", "omp.teams", "omp.task"])
                .is_some()
        {
            let mut builder = Builder::before(module, task);
            let mut addresses = builder.get_group(task, Group::Depend).to_vec();
            for address in &mut addresses {
                if is_address(&builder[*address].ty) {
                    *address = builder.create_opaque_copy(*address);
                }
            }
            builder.set_group(task, Group::Depend, &addresses);
        }
    }
    Ok(())
}
