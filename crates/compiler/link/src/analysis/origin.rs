//! Which compiler and source file a function comes from, and how far it has been optimized.

use super::entry_points::is_marker_intrinsic;
use warpomp_llvm::{Function, Instruction, Module, Opcode, Value};

/// Attributes that each definition gets before the input modules are merged.
pub const FLANG_ATTRIBUTE: &str = "warpomp.flang";
pub const SOURCE_ATTRIBUTE: &str = "warpomp.source";

/// Whether flang compiled `function`.
pub fn is_from_flang(function: Function) -> bool {
    function.attributes().has(FLANG_ATTRIBUTE)
}

/// The definitions that flang compiled.
pub fn find_flang_functions(module: &Module) -> impl Iterator<Item = Function<'_>> {
    module
        .definitions()
        .filter(|&function| is_from_flang(function))
}

/// The source file of `function`'s module.
pub fn get_source_file(function: Function) -> Option<String> {
    Some(function.attributes().get(SOURCE_ATTRIBUTE)?.to_text())
}

/// The highest `-fopenmp-version` among the objects in `module`, such as 51.
pub fn get_openmp_version(module: &Module) -> Option<i64> {
    let mut flags = module.get_named_metadata("llvm.module.flags").into_iter();
    flags.find_map(|flag| match flag.get_metadata_elements()[..] {
        [_, Some(key), Some(value)] if key.as_metadata_string()? == "openmp" => value.as_integer(),
        _ => None,
    })
}

/// Whether `function` was compiled with `-O0`.
pub fn is_optnone(function: Function) -> bool {
    function.attributes().has("optnone")
}

/// Whether LLVM has optimized `function`, which clang generated for an OpenMP construct or which
/// holds one. clang keeps parameters and loop counters in variables that the first pass promotes.
pub fn is_optimized(function: Function) -> bool {
    let mut instructions = function.entry_block().instructions();
    !instructions.any(|alloca| alloca.opcode() == Opcode::ALLOCA && is_promotable(alloca))
}

fn is_promotable(alloca: Instruction) -> bool {
    let is_access = |user: Value| {
        user.as_instruction().is_some_and(|access| {
            access.is_simple_access() && access.get_address() == Some(*alloca)
        })
    };
    alloca.users().any(is_access)
        && alloca
            .users()
            .all(|user| is_access(user) || user.as_call().is_some_and(is_marker_intrinsic))
}
