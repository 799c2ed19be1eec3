//! Adapts Fortran's calls of libraries to the runtime's entry points.

use crate::analysis::entry_points::find_openmp_entries;
use crate::collections::Map;
use crate::diagnostic::report_unrecognized;
use crate::rewrite::{call_external, create_entry_alloca, redirect_call};
use anyhow::{Result, bail};
use warpomp_abi::limits::{OUTPUT_STATEMENT_ALIGNMENT, OUTPUT_STATEMENT_BYTES};
use warpomp_llvm::{Builder, Function, Module};

/// An output statement collects its line in the frame of its function, so that a whole grid can
/// print without the heap. A function is in at most one such statement at a time.
pub fn allocate_output_statements(module: &Module) -> Result<()> {
    let (null, zero) = (module.pointer_type().const_null(), module.const_int(64, 0));
    let mut buffers = Map::default();
    let entries = [
        "_FortranAioBeginExternalListOutput",
        "_FortranAioBeginExternalFormattedOutput",
    ];
    for call in entries
        .into_iter()
        .filter_map(|name| module.get_function(name))
        .flat_map(Function::call_sites)
    {
        let buffer = *buffers.entry(call.function()).or_insert_with(|| {
            let ty = module.bytes_type(OUTPUT_STATEMENT_BYTES as u64);
            create_entry_alloca(call.function(), ty, OUTPUT_STATEMENT_ALIGNMENT as u32)
        });
        // The last two arguments are the source position.
        let arguments = match Vec::from_iter(call.arguments())[..] {
            [unit, _, _] => [buffer, null, zero, null, unit],
            [format, length, descriptor, unit, _, _] => [buffer, format, length, descriptor, unit],
            _ => bail!(report_unrecognized(*call, "an output statement")),
        };
        redirect_call(call, "__warpomp_begin_output", &arguments);
    }
    Ok(())
}

/// The routines whose arguments, other than a lock, are integers or logicals that C takes by value.
const INTEGER_ROUTINES: [&str; 13] = [
    "omp_get_ancestor_thread_num",
    "omp_get_place_num_procs",
    "omp_get_team_size",
    "omp_init_lock_with_hint",
    "omp_init_nest_lock_with_hint",
    "omp_set_default_device",
    "omp_set_dynamic",
    "omp_set_max_active_levels",
    "omp_set_nested",
    "omp_set_num_teams",
    "omp_set_num_threads",
    "omp_set_schedule",
    "omp_set_teams_thread_limit",
];
/// The name endings of the routines whose arguments C takes by reference too.
const REFERENCE_ROUTINES: [&str; 3] = ["_lock", "_get_schedule", "_place_nums"];

/// Without `use omp_lib`, a routine's name ends in an underscore and its arguments go by reference.
/// Defines each such routine by the C one.
pub fn define_underscore_routines(module: &Module) -> Result<()> {
    for routine in find_openmp_entries(module) {
        let name = routine.name();
        let Some(name) = name.strip_suffix('_') else {
            continue;
        };
        let takes_integers = INTEGER_ROUTINES.contains(&name);
        if !takes_integers
            && routine.parameter_count() > 0
            && !REFERENCE_ROUTINES.iter().any(|end| name.ends_with(end))
        {
            continue;
        }
        let builder = Builder::at_end(routine.append_block());
        let arguments: Vec<_> = (routine.parameters().enumerate())
            .map(|(index, address)| {
                match takes_integers && (index > 0 || !name.contains("_lock")) {
                    true => builder.load(module.int_type(32), address),
                    false => address,
                }
            })
            .collect();
        builder.ret(Some(
            call_external(&builder, name, routine.return_type(), &arguments).into(),
        ));
        routine.internalize();
        routine.attributes().add("alwaysinline");
    }
    Ok(())
}
