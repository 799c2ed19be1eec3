//! Lets a task share the variables that its team shares.
//!
//! flang 22 does not see that a combined construct such as `target parallel` shares them. It makes
//! them `firstprivate` in each task, and what the task writes is lost. HLFIR does not say whether
//! the source has that clause, but flang's parse tree does.

use anyhow::Result;

use super::context::Context;
use crate::mlir::{Module, Op};

const TASKS: [&str; 3] = ["omp.task", "omp.taskloop", "omp.taskloop.context"];

/// Whether the team around `task` shares `variable`. `shared` lists the variables of earlier tasks.
fn is_shared(module: &Module, task: Op, variable: &str, shared: &[(Op, String)]) -> bool {
    let Some(team) = module.find_enclosing(task, &["omp.parallel", "omp.teams"]) else {
        return false;
    };
    module
        .list_visible_declarations(task, variable)
        .into_iter()
        .all(|declaration| {
            let parent = module
                .find_enclosing(declaration, &TASKS)
                .filter(|&parent| module.is_inside(parent, team));
            !module.is_inside(declaration, team)
                || parent.is_some_and(|parent| shared.contains(&(parent, variable.to_owned())))
        })
}

pub fn share_team_variables(module: &mut Module, context: &Context) -> Result<()> {
    let mut tasks = module.find_all(&TASKS);
    tasks.retain(|&task| module.is_device_code(task));
    let mut shared = Vec::new();
    for task in tasks {
        for entry in module.list_private_entries(task) {
            if let Some(variable) = module.find_firstprivate_variable(task, &entry)
                && is_shared(module, task, &variable, &shared)
                && !context.sharing.is_explicit(module, task, &variable)?
            {
                module.remove_private_entry(task, &entry, entry.original);
                shared.push((task, variable));
            }
        }
    }
    Ok(())
}
