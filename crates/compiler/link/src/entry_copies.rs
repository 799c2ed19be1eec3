//! Copies a kernel's entry. LLVM's C API cannot clone a function, so the copy starts as a call of the
//! original. LLVM's `always-inline` then runs, and [`finish_entry_copies`] after it.

use crate::analysis::pointers::{PTX_KERNEL, get_byval_type};
use warpomp_llvm::{AttributeSite, Builder, Function, Module, Type, Value};

/// The calling convention of a function that can be called.
const C_CONVENTION: u32 = 0;
/// On an unfinished copy: the name of its original.
const ORIGINAL_ATTRIBUTE: &str = "warpomp.copy-of";

/// Whether `entry` can be inlined, and has only the 64-bit parameters that the host runtime passes.
pub fn can_copy_entry(entry: Function) -> bool {
    let is_slot = |parameter: Value| {
        parameter.ty().size() == size_of::<u64>() as u64 && get_byval_type(parameter).is_none()
    };
    entry.parameters().all(is_slot) && !entry.attributes().has("noinline")
}

/// Adds an entry whose name is that of `original` with `suffix`, and that has its attributes and
/// parameters, followed by parameters of `extra_types`.
pub fn create_entry_copy<'m>(
    original: Function<'m>,
    suffix: &str,
    extra_types: &[Type<'m>],
) -> Function<'m> {
    let module = original.module();
    let mut types: Vec<_> = original.parameters().map(Value::ty).collect();
    types.extend(extra_types);
    let signature = module.void_type().to_signature(&types, false);
    let copy = module.add_function(&(original.name() + suffix), signature);
    let sites = (0..original.parameter_count()).map(AttributeSite::Parameter);
    for site in sites.chain([AttributeSite::Function]) {
        copy.copy_attributes_from(original, site);
    }
    copy.attributes()
        .set_string(ORIGINAL_ATTRIBUTE, &original.name());
    copy.set_calling_convention(PTX_KERNEL);
    original.set_calling_convention(C_CONVENTION);

    let block = copy.append_block();
    copy.copy_subprogram_from(original);
    let builder = Builder::at_end(block);
    let arguments: Vec<_> = copy.parameters().take(original.parameter_count()).collect();
    let call = builder.call(original, &arguments);
    call.get_attributes_at(AttributeSite::Function)
        .add("alwaysinline");
    builder.ret(None);
    copy
}

/// Whether a copy has yet to be inlined and finished.
pub fn has_unfinished_copies(module: &Module) -> bool {
    module
        .definitions()
        .any(|copy| copy.attributes().has(ORIGINAL_ATTRIBUTE))
}

/// Makes the originals kernels again, and returns each with its copy.
pub fn finish_entry_copies(module: &Module) -> Vec<(Function<'_>, Function<'_>)> {
    let pairs = module.definitions().filter_map(|copy| {
        let original = module.get_function(&copy.attributes().get(ORIGINAL_ATTRIBUTE)?.to_text());
        let original = original.expect("a kernel's entry is never removed");
        original.set_calling_convention(PTX_KERNEL);
        copy.attributes().remove(ORIGINAL_ATTRIBUTE);
        Some((original, copy))
    });
    pairs.collect()
}
