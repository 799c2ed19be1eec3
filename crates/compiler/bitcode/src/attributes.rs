//! The attributes that LLVM needs on GPU code, and that rustc does not write.

use crate::ir::{Call, CallGraph, Function, Module, text};
use std::collections::BTreeSet;

/// Returns null, but the link step replaces its calls, so no attribute may be inferred from its
/// body.
const PRIVATE_COPY: &str = "__warpomp_private_copy";

/// The link step looks for calls of these after it has inlined the others.
const NOINLINE_ENTRY_POINTS: [&str; 2] = ["__kmpc_alloc_shared", "__kmpc_free_shared"];

const ASSUME: &str = "\"llvm.assume\"";

/// Whether `call` must be treated as convergent: an indirect callee may contain a barrier, and
/// inline assembly may be one.
pub fn is_indirect_or_asm(call: &Call) -> bool {
    call.get_callee_name().is_none()
}

/// The functions that reach a barrier, a shuffle, or a call that may be one.
pub fn find_convergent_functions(module: &Module) -> BTreeSet<String> {
    let is_source = |function: &&Function| match function.is_defined() {
        true => function.calls().any(|(_, call)| is_indirect_or_asm(&call)),
        false => function.has_attribute("convergent"),
    };
    let sources: Vec<_> = module
        .functions
        .iter()
        .filter(is_source)
        .map(|function| function.name.as_str())
        .collect();
    let graph = CallGraph::new(module);
    graph
        .find_callers(sources.iter().copied())
        .into_iter()
        .chain(sources)
        .map(str::to_owned)
        .collect()
}

pub fn add_before_optimisation(module: &mut Module) {
    let convergent = find_convergent_functions(module);
    for function in &mut module.functions {
        // One bitcode file supports every architecture.
        function.remove_attributes("\"target-");
        if !function.is_defined() {
            continue;
        }
        // Without it LLVM may copy a barrier into two branches.
        if convergent.contains(&function.name) {
            function.add_attribute("convergent");
        }
        for (index, mut call) in function
            .calls()
            .filter(|(_, call)| is_indirect_or_asm(call))
            .collect::<Vec<_>>()
        {
            call.suffix.insert_str(0, " convergent");
            function.body[index] = call.to_string();
        }
        // rustc repeats `noinline` on each call.
        for (index, call) in function.find_calls_to(PRIVATE_COPY) {
            function.body[index] = Call {
                suffix: String::new(),
                ..call
            }
            .to_string();
        }
        let assumptions = match function.name.as_str() {
            "__kmpc_barrier_simple_spmd" => "ompx_no_call_asm,ompx_aligned_barrier",
            _ => "ompx_no_call_asm",
        };
        function.add_attribute(&format!("{ASSUME}=\"{assumptions}\""));

        if function.name == PRIVATE_COPY {
            function.prefix.insert_str(0, "weak ");
            // `nomerge` keeps each call's arguments constant.
            for attribute in [
                "nomerge",
                "nosync",
                "speculatable",
                "willreturn",
                "memory(none)",
            ] {
                function.add_attribute(attribute);
            }
        } else if NOINLINE_ENTRY_POINTS.contains(&function.name.as_str()) {
            function.add_attribute("noinline");
        } else if function.is_internal() && !function.has_attribute("noinline") {
            function.add_attribute("alwaysinline");
        }
    }
}

pub fn add_after_optimisation(module: &mut Module) {
    for function in module
        .functions
        .iter_mut()
        .filter(|function| function.is_defined())
    {
        if function.name == PRIVATE_COPY {
            function.prefix = function.prefix.replacen("weak ", "linkonce_odr ", 1);
            function.remove_attributes("noinline");
            function.add_attribute("alwaysinline");
        } else if !function.is_internal() {
            // Nearly every export folds to a few instructions once its arguments are known.
            if !function.has_attribute("noinline") {
                function.add_attribute("alwaysinline");
            }
            // openmp-opt runs before LLVM infers this attribute, and SPMDizes no kernel whose
            // sequential part calls an entry point that may write memory.
            if is_read_only(function) {
                function.add_attribute("memory(read)");
            }
            // A program may define its own version of a C or Fortran library routine.
            if !is_openmp_name(&function.name) {
                function.prefix.insert_str(0, "weak_odr ");
            }
        }
    }
}

fn is_read_only(function: &Function) -> bool {
    let pure = [
        "llvm.nvvm.read.ptx.sreg.",
        "llvm.is.constant.",
        "llvm.umax.",
        "llvm.usub.sat.",
        PRIVATE_COPY,
    ];
    let is_pure = |call: Call| {
        call.get_callee_name()
            .is_some_and(|name| pure.iter().any(|start| name.starts_with(start)))
    };
    let writes = |line: &String| {
        let instruction = text::split_result(line).1;
        ["store ", "atomicrmw ", "cmpxchg ", "load atomic "]
            .iter()
            .any(|start| instruction.starts_with(start))
    };
    let reads_state = !function.find_calls_to(PRIVATE_COPY).is_empty();
    reads_state
        && !function.body.iter().any(writes)
        && function.calls().all(|(_, call)| is_pure(call))
}

fn is_openmp_name(name: &str) -> bool {
    ["__kmpc_", "__warpomp_", "omp_"]
        .iter()
        .any(|start| name.starts_with(start))
}
