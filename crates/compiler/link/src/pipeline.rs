//! The order of the passes.

use crate::analysis::grid_loop::Placeholder;
use crate::analysis::kernel::{Execution, Kernel};
use crate::analysis::origin::find_flang_functions;
use crate::fixups::{self, flang};
use crate::lowering;
use crate::optimizations::loop_specialization::is_specialized_entry;
use crate::optimizations::{self, noalias_entries, private_state};
use anyhow::Result;
use warpomp_llvm::{Function, Module};

/// What a pass does.
pub enum Action {
    /// A fixup or a lowering, without which the program is wrong.
    Required(fn(&Module) -> Result<()>),
    /// A lowering that replaces functions or variables, and so invalidates every handle.
    Retype(fn(&mut Module)),
    /// A pass that can be disabled.
    Optimization(fn(&Module)),
    /// LLVM's passes, in the syntax of `opt -passes`.
    Llvm(&'static str),
    /// LLVM's function passes, on the functions for which the predicate holds.
    LlvmOn(fn(Function) -> bool, &'static str),
    /// Links what the program needs of the runtime and of libdevice.
    LinkLibraries,
    /// LLVM's default pipeline for the optimization level.
    OptimizeImage,
}

/// For which modules a pass runs.
#[derive(Clone, Copy)]
pub enum Condition {
    Always,
    If(fn(&Module) -> bool),
    Llvm19Or20,
    Llvm20Or21,
}

pub struct Pass {
    pub name: &'static str,
    pub condition: Condition,
    pub action: Action,
}

const FLANG: Condition = Condition::If(|module| find_flang_functions(module).next().is_some());
const SEQUENTIAL_CODE: Condition = Condition::If(|module| {
    Kernel::find_all(module)
        .iter()
        .any(|kernel| kernel.get_execution() != Execution::Spmd)
});
const GRID_LOOPS: Condition =
    Condition::If(|module| !Placeholder::Test.find_calls(module).is_empty());
const ENTRY_COPIES: Condition = Condition::If(crate::entry_copies::has_unfinished_copies);
const NOALIAS_ENTRIES: Condition =
    Condition::If(|module| module.definitions().any(noalias_entries::is_noalias_entry));
const SPECIALIZED_ENTRIES: Condition =
    Condition::If(|module| module.definitions().any(is_specialized_entry));
const SHARED_STATE: Condition = Condition::If(private_state::has_shared_state);

macro_rules! cleanup {
    () => {
        "function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg)"
    };
}

macro_rules! passes {
    ($($name:literal $(if $condition:path)? => $action:expr;)*) => {
        &[$(Pass {
            name: $name,
            condition: [$($condition,)? Condition::Always][0],
            action: { use Action::*; $action },
        }),*]
    };
}

/// All passes, in their order.
pub const PIPELINE: &[Pass] = passes! {
    "canonicalize-kernel-abi" => Retype(lowering::kernel_abi::move_launch_environments_first);
    "canonicalize-kernels" => Required(lowering::canonical_form::canonicalize_kernels);
    "canonicalize-forks" => Required(lowering::canonical_form::canonicalize_forks);
    "canonicalize-fused-loops" => Required(lowering::fused_loops::restore_distribute_loops);
    "canonicalize-teams-reductions" => Required(lowering::xteam_reductions::canonicalize_teams_reductions);
    "strip-tail-markers" => Required(lowering::canonical_form::strip_tail_markers);
    // Before internalization, which hides that clang generated the variables that it looks for.
    "conditional-lastprivate" => Required(fixups::conditional_lastprivate::privatize_conditional_lastprivate);
    "internalize" => Required(lowering::internalization::internalize_symbols);
    // From here on, a function's uses are all its callers.
    "remove-dead-code" => Llvm("globaldce");

    // These read the IR as the compilers generated it.
    "stray-locations" if Condition::Llvm20Or21 => Required(fixups::stray_locations::remove_stray_locations);
    "static-shared" => Required(fixups::static_shared::clear_shared_references);
    "convergence" => Required(fixups::convergence::mark_convergent);
    "shuffle-store-width" => Required(fixups::reduction_callbacks::fix_shuffle_store_width);
    "reduction-item-alignment" => Required(fixups::reduction_callbacks::reduce_item_alignment);
    "untied-tasks" => Required(fixups::untied_tasks::join_untied_task_parts);
    "class-arguments" => Required(fixups::class_arguments::pass_objects_by_address);
    "reference-privates" => Required(fixups::reference_privates::fix_reference_privates);
    "local-statics" => Required(fixups::local_statics::guard_local_statics);
    "reduced-globals" => Required(fixups::reduced_globals::privatize_reduced_globals);
    "privatized-globals" => Required(fixups::privatized_globals::reject_privatized_globals);
    "scan" => Required(fixups::scan::fix_team_scans);
    "random-canonical" => Required(fixups::random_canonical::narrow_generate_canonical);
    "chunk-overflow" => Required(fixups::chunk_overflow::saturate_chunk_bounds);
    "empty-nests" => Required(fixups::empty_nests::clamp_inner_ranges);
    "ordered-simd" => Required(fixups::ordered_simd::order_simd_iterations);
    "allocator-traits" => Required(fixups::allocator_traits::reject_allocator_traits);
    "lost-lastprivate" => Required(fixups::lost_lastprivate::reject_lost_lastprivate);
    "implicit-scalars" => Required(fixups::implicit_scalars::share_implicit_scalars);
    "variable-alignment" => Required(fixups::variable_alignment::infer_frame_alignments);
    "aligned-barriers" => Optimization(optimizations::aligned_barriers::align_region_barriers);
    "static-chunk-loops" => Optimization(optimizations::static_chunk_loops::flatten_static_chunk_loops);

    // These leave flang's code such that the other passes can treat it as clang's.
    "flang-local-variables" if FLANG => Required(flang::local_variables::move_variables_to_stack);
    "flang-derived-reductions" if FLANG => Required(flang::derived_reductions::copy_whole_objects);
    "flang-argument-attributes" if FLANG => Required(flang::argument_attributes::drop_noalias_nocapture);
    "flang-array-reductions" if FLANG => Required(flang::array_reductions::fix_array_reductions);
    "flang-dependence-lists" if FLANG => Required(flang::tasks::privatize_dependence_lists);
    "flang-taskloops" if FLANG => Required(flang::tasks::redirect_taskloops);
    "flang-wide-atomics" if FLANG => Required(flang::wide_atomics::fix_atomic_sizes);
    "flang-copyprivate" if FLANG => Required(flang::copyprivate::create_copyprivate_lists);
    "flang-output" if FLANG => Required(flang::library_calls::allocate_output_statements);
    "flang-underscores" if FLANG => Required(flang::library_calls::define_underscore_routines);
    "flang-constructs" if FLANG => Required(lowering::flang_outlining::inline_outlined_constructs);
    "flang-inline" if FLANG => Llvm("always-inline");
    "flang-schedules" if FLANG => Required(flang::schedules::apply_schedule_markers);
    "flang-distribute-loops" if FLANG => Required(lowering::flang_outlining::expand_distribute_loops);
    "flang-capture-structs" if FLANG => Required(lowering::flang_outlining::split_capture_structs);
    "flang-simplify" if FLANG => Llvm("always-inline,function(sroa,early-cse,instcombine<no-verify-fixpoint>,sroa)");
    "flang-teams-reductions" if FLANG => Required(flang::teams_reductions::reduce_thread_copies);

    // Before simplification, which then turns these variables into registers.
    "heap-to-stack" => Optimization(optimizations::heap_to_stack::move_heap_to_stack);
    "capture-by-value" => Optimization(optimizations::capture_by_value::capture_scalars_by_value);
    "simplify" => Llvm(concat!("function(sroa,early-cse,simplifycfg),cgscc(inline,function-attrs,", cleanup!(), "),globaldce"));

    // Before globalization, which stores addresses where escape analysis cannot follow them.
    "parameter-properties" => Optimization(optimizations::parameter_properties::infer_parameter_properties);

    // Each kernel's mode decides which variables are globalized, and that decides what is guarded.
    "flang-execution-mode" if FLANG => Required(flang::execution_mode::restore_generic_mode);
    "nested-teams" => Required(fixups::nested_teams::enable_nested_teams);
    "team-variables" => Required(fixups::team_variables::share_team_variables);
    "reduction-joins" => Optimization(optimizations::reduction_joins::reduce_at_joins);
    "spmdization" => Optimization(optimizations::spmdization::spmdize_kernels);
    "team-size" => Optimization(optimizations::team_size::fit_blocks_to_teams);
    "remove-redundant-accesses" if SEQUENTIAL_CODE => Llvm("function(loop-mssa(licm),gvn,dse)");
    "globalization" => Required(fixups::globalization::globalize_variables);
    "large-team-arrays" => Optimization(optimizations::heap_to_shared::move_large_arrays_to_shared);
    "heap-to-shared" => Optimization(optimizations::heap_to_shared::move_heap_to_shared);
    "pad-frames" => Required(fixups::variable_alignment::pad_aligned_frames);
    "guards" => Required(fixups::guards::insert_guards);

    "atomic-fences" => Required(fixups::atomics::insert_atomic_fences);
    "wide-atomics" => Required(fixups::wide_atomics::lock_wide_atomics);
    "stack-atomics" => Required(fixups::stack_atomics::lower_stack_atomics);
    "indirect-calls" => Required(fixups::indirect_calls::translate_indirect_calls);
    "reduction-arrays" => Optimization(optimizations::reduction_arrays::reduce_arrays);
    "combined-loops" => Optimization(optimizations::combined_loops::fork_once_per_team);
    "reserved-chunks" => Optimization(optimizations::reserved_chunks::reserve_first_chunks);
    "reduction-unrolling" => Optimization(optimizations::reduction_unrolling::unroll_reduction_loops);
    "reduction-loads" => Optimization(optimizations::reduction_loads::hoist_reduction_loads);
    "reduction-fusion" => Optimization(optimizations::reduction_fusion::fuse_reductions);
    "reduction-records" => Optimization(optimizations::reduction_records::exchange_whole_records);
    "task-frames" => Optimization(optimizations::task_frames::allocate_tasks_in_frames);
    "bare-kernels" => Required(fixups::bare_kernels::initialize_bare_kernels);
    "lower-kernels" => Required(lowering::kernels::lower_kernels_and_forks);
    "math" => Required(fixups::math::map_math_to_libdevice);
    // These two see the calls that all the others made.
    "optnone-stubs" => Required(lowering::optnone_stubs::call_runtime_through_stubs);
    "inlining" => Optimization(optimizations::inlining::inline_runtime_callers);

    "link-libraries" => LinkLibraries;
    "internalize-libraries" => Required(lowering::internalization::internalize_symbols);
    "clear-data-sharing-pool" => Required(lowering::kernel_properties::clear_data_sharing_pool);
    "declare-placeholders" => Required(private_state::declare_placeholders);
    // The second `globalopt` finds the features that inlining showed to be unused, so only after it
    // may `llvm.is.constant` be lowered.
    "inline-runtime" => Llvm(concat!(
        "globaldce,ipsccp,globalopt,cgscc(devirt<4>(inline<only-mandatory>,", cleanup!(), ")),globaldce,globalopt,",
        "function(instcombine<no-verify-fixpoint>,lower-constant-intrinsics,sccp,simplifycfg),globalopt,globaldce"
    ));
    "private-state" => Optimization(private_state::promote_runtime_state);
    // What is now constant may remove the calls that kept the other state in shared memory, and show
    // that a fork is serialized.
    "fold-state" if SHARED_STATE => Llvm(concat!("function(sroa,sccp,simplifycfg),", cleanup!(), ",function(sroa,sccp,simplifycfg),globaldce"));
    "heap-to-stack" if SHARED_STATE => Optimization(optimizations::heap_to_stack::move_heap_to_stack_after_lowering);
    "private-state" if SHARED_STATE => Optimization(private_state::promote_runtime_state);
    "resolve-placeholders" => Required(private_state::resolve_placeholders);
    "inlining" => Optimization(optimizations::inlining::allow_inlining_of_stack_entries);
    "simplify-grid-loops" if GRID_LOOPS => Llvm(concat!("function(sroa,sccp,simplifycfg),", cleanup!(), ",cgscc(inline,", cleanup!(), ")"));
    "loop-specialization" => Optimization(optimizations::loop_specialization::create_specialized_entries);
    "copy-entries" if ENTRY_COPIES => Llvm("always-inline");
    "loop-specialization" => Optimization(optimizations::loop_specialization::specialize_entries);
    "resolve-grid-loops" => Required(lowering::grid_loops::resolve_loop_placeholders);
    // Removes the loops that run once. LLVM would first hoist their bodies, which drops source lines.
    "remove-grid-loops" if SPECIALIZED_ENTRIES => LlvmOn(is_specialized_entry, "loop(loop-rotate),instsimplify,simplifycfg");
    "optimize" => OptimizeImage;

    "undefined-symbols" => Required(fixups::undefined_symbols::reject_undefined_symbols);
    "extended-precision" => Required(fixups::extended_precision::reject_extended_precision);
    "noalias-entries" => Optimization(noalias_entries::create_noalias_entries);
    "copy-entries" if ENTRY_COPIES => Llvm("always-inline");
    "noalias-entries" => Optimization(noalias_entries::assume_conditions);
    "redundant-barriers" => Optimization(optimizations::redundant_barriers::remove_redundant_barriers);
    "noalias-entries" => Optimization(noalias_entries::mark_written_pointers);
    "optimize-noalias-entries" if NOALIAS_ENTRIES => LlvmOn(noalias_entries::is_noalias_entry, concat!(
        "require<globals-aa>,", cleanup!(), ",function(reassociate,loop-mssa(licm),gvn,dse,adce),", cleanup!()
    ));
    "global-pointers" => Optimization(optimizations::global_pointers::cast_loaded_pointers);
    "launch-bounds" => Required(fixups::launch_bounds::drop_launch_bounds);
    "kernel-properties" => Required(lowering::kernel_properties::emit_kernel_properties);
    "deferred-waits" => Optimization(optimizations::deferred_waits::emit_pointer_paths);
    "restore-kernel-abi" => Retype(lowering::kernel_abi::move_launch_environments_last);
    "dynamic-stack" if Condition::Llvm19Or20 => Required(fixups::dynamic_stack::lower_dynamic_stack);
};
