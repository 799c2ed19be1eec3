//! Marks the deferrable constructs, and inserts the waits.

use warpomp_abi::deferred_waits::{DEFERRABLE_MARKER, WAIT_SYMBOL};
use warpomp_llvm::{Builder, Call, Function, Linkage, Module, Opcode, Predicate};

use super::dataflow::{DeferringFunction, Edits};
use super::program::find_call_sites;

pub fn apply_edits(module: &Module, edits: &Edits) {
    let runtime_wait =
        module.add_function(WAIT_SYMBOL, module.void_type().to_signature(&[], false));
    runtime_wait.set_linkage(Linkage::EXTERNAL_WEAK);
    runtime_wait.attributes().add("nounwind");
    let wait_unless = create_conditional_wait(module, runtime_wait);
    for &construct in &edits.deferrable_constructs {
        mark_construct(construct, runtime_wait);
    }
    for &instruction in &edits.wait_points {
        Builder::before(instruction).call(wait_unless, &[module.const_int(8, 0)]);
    }
    for function in &edits.deferring_functions {
        pass_permission(function, wait_unless);
    }
}

/// A function that calls `runtime_wait` if that is defined and its own argument is zero.
fn create_conditional_wait<'m>(module: &'m Module, runtime_wait: Function<'m>) -> Function<'m> {
    let signature = module
        .void_type()
        .to_signature(&[module.int_type(8)], false);
    let function = module.add_function("warpomp.wait_unless", signature);
    function.set_linkage(Linkage::INTERNAL);
    function.attributes().add("nounwind");
    let [entry, waiting, exit] = [(); 3].map(|()| function.append_block());

    let builder = Builder::at_end(entry);
    let is_skipped = function
        .get_parameter(0)
        .expect("the signature has a parameter");
    let is_required = builder.compare(Predicate::EQ, is_skipped, module.const_int(8, 0));
    let is_defined = builder.compare(
        Predicate::NE,
        runtime_wait.into(),
        module.pointer_type().const_null(),
    );
    builder.branch_if(
        builder.binary(Opcode::AND, is_required, is_defined),
        waiting,
        exit,
    );
    let builder = Builder::at_end(waiting);
    builder.call(runtime_wait, &[]);
    builder.branch(exit);
    Builder::at_end(exit).ret(None);
    function
}

/// Replaces the `ident_t` of `construct` by a `DeferrableIdent`.
fn mark_construct<'m>(construct: Call<'m>, runtime_wait: Function<'m>) {
    let module = construct.module();
    let ident = construct
        .operand(0)
        .as_variable()
        .and_then(|ident| ident.initializer());
    let ident = ident.expect("a deferrable construct has a constant ident_t");
    let ty = module.struct_type(&[ident.ty(), module.pointer_type()]);
    let marked = ident.with_field(0, module.const_int(32, DEFERRABLE_MARKER));
    let variable = module.add_variable("warpomp.deferrable_ident", ty, 0);
    variable.set_initializer(
        ty.const_null()
            .with_field(0, marked)
            .with_field(1, runtime_wait.into()),
    );
    construct.set_operand(0, variable);
}

/// Passes the function a flag that says whether its caller will wait. A thread-local variable leaves
/// its signature as it is, for the callers in other files; each entry resets it for them.
fn pass_permission<'m>(deferring: &DeferringFunction<'m>, wait_unless: Function<'m>) {
    let module = wait_unless.module();
    let flag = module.add_variable("warpomp.caller_waits", module.int_type(8), 0);
    flag.set_initializer(module.const_int(8, 0));
    flag.make_thread_local();
    let builder = Builder::before(deferring.function.entry_block().first_instruction());
    let caller_waits = builder.load(module.int_type(8), *flag);
    builder.store(module.const_int(8, 0), *flag);
    for call in find_call_sites(deferring.function) {
        let is_permitted = deferring.permitting_calls.contains(&call);
        Builder::before(*call).store(module.const_int(8, is_permitted), *flag);
    }
    for &instruction in &deferring.pending_returns {
        Builder::before(instruction).call(wait_unless, &[caller_waits]);
    }
}
