//! Workarounds for bugs in flang's lowering from HLFIR to LLVM IR, as edits of the HLFIR.
//!
//! A workaround leaves a module unchanged if the module does not need it. One that is needed
//! and cannot be applied returns a build error.

mod characters;
mod complex;
mod component_mappings;
mod concurrent_locality;
mod context;
mod dependences;
mod device_addresses;
mod do_concurrent;
pub mod filtering;
mod globals;
mod loop_variables;
mod lower_bounds;
mod mappings;
pub mod noncontiguous;
mod optionals;
mod outer_constants;
mod powers;
pub mod private_components;
mod schedules;
mod target_privates;
mod task_sharing;
mod team_sizes;
mod workdistribute;

use anyhow::Result;

pub use self::context::Context;
use crate::mlir::Module;
use crate::options::Options;

/// The module that a workaround edits.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// A module on which flang's OpenMP passes have failed, before those.
    Conversion,
    /// The device's module before flang's filter of host code.
    Filtering,
    /// The host's module, which flang has failed to translate to LLVM IR.
    Translation,
    Device,
    Host,
}

enum Edit {
    Local(fn(&mut Module) -> Result<()>),
    /// One that consults the parse tree or the other side's module.
    InContext(fn(&mut Module, &Context) -> Result<()>),
}

struct Workaround {
    name: &'static str,
    /// The major versions of flang that have the bug.
    flang_versions: &'static [u32],
    stages: &'static [Stage],
    edit: Edit,
}

const CONVERSION: &[Stage] = &[Stage::Conversion];
const FILTERING: &[Stage] = &[Stage::Filtering];
const DEVICE: &[Stage] = &[Stage::Device];
const HOST: &[Stage] = &[Stage::Host];
/// Both modules must agree on target regions and their mappings.
const BOTH: &[Stage] = &[Stage::Host, Stage::Device];
const TRANSLATION: &[Stage] = &[Stage::Translation, Stage::Host, Stage::Device];

const HOST_TRANSLATION: &[Stage] = &[Stage::Translation, Stage::Host];

/// All workarounds, in the order in which they run.
#[rustfmt::skip]
const WORKAROUNDS: &[Workaround] = {
    use Edit::{InContext, Local};
    const fn define(name: &'static str, flang_versions: &'static [u32], stages: &'static [Stage], edit: Edit) -> Workaround {
        Workaround { name, flang_versions, stages, edit }
    }
    &[
        define("parameter-arrays",          &[22],     CONVERSION,       Local(outer_constants::declare_parameter_arrays)),
        define("common-extents",            &[22],     CONVERSION,       Local(outer_constants::copy_common_extents)),
        define("local-init",                &[22, 23], CONVERSION,       Local(concurrent_locality::expand_local_init)),
        define("concurrent-lower-bounds",   &[22, 23], CONVERSION,       Local(concurrent_locality::move_lower_bounds_into_loops)),
        define("concurrent-mappers",        &[23],     CONVERSION,       Local(component_mappings::define_default_mappers)),
        define("referenced-functions",      &[22, 23], FILTERING,        Local(filtering::mark_referenced_functions)),
        define("complex-powers",            &[22, 23], DEVICE,           Local(complex::expand_powers)),
        define("integer-powers",            &[23],     DEVICE,           Local(powers::expand_integer_exponents)),
        define("complex-results",           &[22, 23], DEVICE,           Local(complex::return_as_tuples)),
        define("schedules",                 &[22, 23], DEVICE,           Local(schedules::insert_schedule_markers)),
        define("task-sharing",              &[22, 23], DEVICE,           InContext(task_sharing::share_team_variables)),
        define("nested-num-threads",        &[22],     DEVICE,           Local(team_sizes::hide_nested_num_threads)),
        define("private-components",        &[22, 23], DEVICE,           Local(private_components::initialize_components)),
        define("common-blocks",             &[22, 23], DEVICE,           Local(globals::export_common_blocks)),
        define("link-variables",            &[22, 23], DEVICE,           Local(globals::load_link_references)),
        define("strided-updates",           &[22, 23], HOST,             Local(mappings::reject_strided_updates)),
        define("thread-limit",              &[22, 23], HOST,             InContext(team_sizes::hoist_thread_limit_to_host)),
        define("distributed-conditions",    &[22],     HOST,             Local(team_sizes::replace_distributed_conditions)),
        define("data-dependences",          &[22, 23], TRANSLATION,      Local(dependences::wait_for_predecessors)),
        define("task-dependences",          &[22, 23], TRANSLATION,      Local(dependences::compute_addresses_locally)),
        define("device-trip-counts",        &[22],     HOST_TRANSLATION, Local(team_sizes::hide_device_trip_counts)),
        define("workdistribute",            &[22, 23], TRANSLATION,      InContext(workdistribute::serialize_regions)),
        define("loop-variables",            &[22, 23], BOTH,             InContext(loop_variables::assign_last_values)),
        define("target-privates",           &[22, 23], BOTH,             InContext(target_privates::fix_firstprivate_scalars)),
        define("private-lower-bounds",      &[22, 23], BOTH,             Local(lower_bounds::restore_lower_bounds)),
        define("section-extents",           &[22, 23], BOTH,             Local(mappings::fix_section_extents)),
        define("duplicate-mappings",        &[22],     BOTH,             Local(mappings::merge_duplicate_mappings)),
        define("reduced-sections",          &[22, 23], BOTH,             Local(mappings::map_whole_reduction_arrays)),
        define("concurrent-reductions",     &[22],     BOTH,             Local(mappings::map_reduction_scalars_tofrom)),
        define("concurrent-collapse",       &[22],     BOTH,             Local(do_concurrent::collapse_indices)),
        define("concurrent-scalars",        &[22, 23], BOTH,             InContext(do_concurrent::copy_back_assigned_scalars)),
        define("characters",                &[22, 23], BOTH,             Local(characters::map_by_reference)),
        define("absent-descriptors",        &[22, 23], BOTH,             Local(optionals::mark_absent_descriptors)),
        define("absent-arguments",          &[22, 23], BOTH,             Local(optionals::map_zero_bytes_if_absent)),
        define("synchronized-scalars",      &[22, 23], BOTH,             Local(mappings::map_synchronised_scalars_by_reference)),
        define("component-mappings",        &[22, 23], HOST,             Local(component_mappings::map_used_components)),
        define("directive-components",      &[23],     HOST,             Local(component_mappings::map_directive_components)),
        define("device-pointers",           &[22, 23], HOST,             Local(device_addresses::translate_c_pointers)),
        define("device-descriptors",        &[22, 23], HOST,             Local(device_addresses::copy_descriptors_to_host)),
        define("noncontiguous-arrays",      &[22, 23], HOST,             Local(noncontiguous::map_spans)),
        define("global-sections",           &[22, 23], BOTH,             Local(globals::map_sections_as_variables)),
        define("shared-storage",            &[22, 23], DEVICE,           Local(globals::hide_shared_storage)),
        define("global-descriptors",        &[22],     HOST,        Local(globals::attach_in_data_regions)),
        define("deferred-mappers",          &[22, 23], HOST,             Local(mappings::wait_for_mappers)),
    ]
};

/// The name of each workaround that flang of version `major` needs.
pub fn list_names(major: u32) -> Vec<&'static str> {
    WORKAROUNDS
        .iter()
        .filter(|workaround| workaround.flang_versions.contains(&major))
        .map(|workaround| workaround.name)
        .collect()
}

/// Applies the workarounds of `stage` that the selected flang needs. Only the stages before flang's
/// OpenMP passes can do without a `context`.
pub fn apply_workarounds(
    module: &mut Module,
    stage: Stage,
    context: Option<&Context>,
    options: &Options,
) -> Result<()> {
    for workaround in WORKAROUNDS {
        if workaround.stages.contains(&stage)
            && workaround.flang_versions.contains(&options.llvm.major)
            && !options.disabled_workarounds.contains(&workaround.name)
        {
            match workaround.edit {
                Edit::Local(edit) => edit(module)?,
                Edit::InContext(edit) => edit(module, context.expect("the stage has a context"))?,
            }
        }
    }
    Ok(())
}
