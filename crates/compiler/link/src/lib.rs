//! The device link step: users' bitcode and the runtime in, PTX out.
//!
//! Its passes work on LLVM's in-memory IR. `analysis` answers questions, `fixups` make the program
//! right, `optimizations` make it fast, and `lowering` converts to and from the form that they share.
//! `pipeline` holds their order.

mod analysis;
mod collections;
mod diagnostic;
mod entry_copies;
mod fixups;
mod inputs;
mod lowering;
mod optimizations;
mod pipeline;
pub mod report;
mod rewrite;

use anyhow::{Context, Result, ensure};
use optimizations::heap_to_shared::{LARGE_TEAM_ARRAYS, exceeds_shared_memory};
use pipeline::{Action, Condition, PIPELINE, Pass};
use std::path::{Path, PathBuf};
use warpomp_llvm::{Library, Module, TargetMachine};

/// Loads the shared library `path` with the options that the link step needs. A process calls it
/// once for each library.
pub fn load_llvm(path: &Path) -> Result<Library> {
    let options = [
        // LLVM's OpenMP optimizer deletes live stores, and can take minutes.
        "-openmp-opt-disable",
        // A GPU has no library to convert between reals and 128-bit integers.
        "-expand-fp-convert-bits=64",
    ];
    Library::load(path, &options)
}

/// Ends the PTX of an image that has recursion, an indirect call or a stack variable of a run-time size.
pub const UNBOUNDED_STACK_COMMENT: &str = "\n// The size of a stack in this image has no bound.\n";

/// One device image to link.
pub struct Job<'a> {
    /// From [`load_llvm`].
    pub llvm: Library,
    /// The program's device bitcode, as files or archives.
    pub inputs: &'a [PathBuf],
    /// The runtime's bitcode, for that LLVM version.
    pub runtime: &'a Path,
    /// CUDA's math library.
    pub libdevice: &'a Path,
    /// Such as `sm_90`.
    pub arch: &'a str,
    /// Such as `+ptx80`.
    pub ptx_feature: &'a str,
    /// From 0 to 3.
    pub opt_level: u8,
    /// Names from [`list_optimizations`].
    pub disabled_optimizations: &'a [&'a str],
    /// Whether LLVM's verifier runs after each pass.
    pub verify_each: bool,
}

/// The names of the passes that can be disabled, in their order.
pub fn list_optimizations() -> Vec<&'static str> {
    let optimizations = PIPELINE
        .iter()
        .filter(|pass| matches!(pass.action, Action::Optimization(_)));
    collections::Set::from_iter(optimizations.map(|pass| pass.name))
        .into_iter()
        .collect()
}

/// Links the image, and returns its PTX. `observe` gets the name of each pass that ran, and the module
/// after it.
pub fn link(job: &Job, mut observe: impl FnMut(&str, &Module) -> Result<()>) -> Result<String> {
    let optimizations = list_optimizations();
    for name in job.disabled_optimizations {
        ensure!(
            optimizations.contains(name),
            "the link step has no optimization `{name}` to disable; it has {}",
            optimizations.join(", ")
        );
    }
    // The runtime is optimized even where the program's own functions are `optnone`.
    let opt_level = job.opt_level.max(2);
    let machine = TargetMachine::new(job.llvm, job.arch, job.ptx_feature, opt_level)?;
    let mut module = run_pipeline(job, &machine, opt_level, &mut observe)?;
    if exceeds_shared_memory(&module) && !job.disabled_optimizations.contains(&LARGE_TEAM_ARRAYS) {
        let disabled_optimizations = &[job.disabled_optimizations, &[LARGE_TEAM_ARRAYS]].concat();
        let job = Job {
            disabled_optimizations,
            ..*job
        };
        module = run_pipeline(&job, &machine, opt_level, &mut observe)?;
    }
    let is_unbounded = analysis::stack::has_unbounded_stack(&module);
    let mut ptx = machine.emit_assembly(&mut module)?;
    ptx.extend(is_unbounded.then_some(UNBOUNDED_STACK_COMMENT));
    Ok(fixups::atomic_scope::add_system_scope(&ptx))
}

fn run_pipeline(
    job: &Job,
    machine: &TargetMachine,
    opt_level: u8,
    observe: &mut impl FnMut(&str, &Module) -> Result<()>,
) -> Result<Module> {
    let mut module = Module::new(job.llvm);
    inputs::merge_inputs(&mut module, job.inputs)?;
    observe("merge", &module)?;
    for pass in PIPELINE {
        if !is_enabled(pass, job, &module) {
            continue;
        }
        match pass.action {
            Action::Required(run) => run(&module)?,
            Action::Retype(run) => run(&mut module),
            Action::Optimization(run) => run(&module),
            Action::Llvm(passes) => machine.run_passes(&mut module, passes)?,
            Action::LlvmOn(is_selected, passes) => {
                machine.run_function_passes(&mut module, passes, is_selected)?
            }
            Action::OptimizeImage => {
                machine.run_passes(&mut module, &format!("default<O{opt_level}>"))?
            }
            Action::LinkLibraries => {
                inputs::link_library(&mut module, job.runtime)?;
                if module.functions().any(|function| {
                    function.is_declaration() && function.name().starts_with("__nv_")
                }) {
                    inputs::link_library(&mut module, job.libdevice)?;
                }
            }
        }
        observe(pass.name, &module)?;
        if job.verify_each {
            module
                .verify()
                .with_context(|| format!("the pass `{}` left invalid IR", pass.name))?;
        }
    }
    Ok(module)
}

fn is_enabled(pass: &Pass, job: &Job, module: &Module) -> bool {
    !job.disabled_optimizations.contains(&pass.name)
        && match pass.condition {
            Condition::Always => true,
            Condition::If(holds) => holds(module),
            Condition::Llvm20Or21 => matches!(job.llvm.get_major_version(), 20 | 21),
            Condition::Llvm19Or20 => matches!(job.llvm.get_major_version(), 19 | 20),
        }
}
