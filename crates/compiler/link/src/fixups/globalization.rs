//! Globalization: moves the variables that other threads access from a thread's stack, which no
//! other can reach, to the data-sharing stack.
//!
//! flang globalizes nothing. clang misses temporaries, closures, objects that a method gets as
//! `this`, structs passed by value and the variables of tasks. Only a variable's address changes.
//! It lives from its function's entry to its return, outside any other frame that the function
//! pushes, so the stack's order holds.

use crate::analysis::call_graph::CallGraph;
use crate::analysis::entry_points::Entry;
use crate::analysis::escape::{Access, EscapeAnalysis, Usage};
use crate::analysis::kernel::find_main_thread_functions;
use crate::analysis::origin::is_from_flang;
use crate::analysis::pointers::locate_parameter;
use crate::analysis::side_effects::{Guard, SideEffects};
use crate::analysis::variables::{find_stack_variables, get_variable_size};
use crate::collections::Set;
use crate::rewrite::{
    call_runtime, create_entry_alloca, erase_lifetime_markers, find_body_start, find_returns,
};
use anyhow::Result;
use warpomp_abi::limits::DATA_SHARING_ALIGNMENT;
use warpomp_llvm::{AttributeSite, Builder, Function, Instruction, Module, Opcode, Value};

/// In a guarded kernel each thread keeps its own copy of a variable that regions only read, up to
/// this size. A larger one would cost more in local memory than its guards do.
const MAX_REPLICATED_BYTES: u64 = 128;

pub fn globalize_variables(module: &Module) -> Result<()> {
    // What a globalized variable points to is reachable too, and a call that writes to it is now
    // guarded, so each round may uncover more.
    loop {
        let variables = find_variables_to_globalize(module);
        if variables.is_empty() {
            return Ok(());
        }
        variables
            .into_iter()
            .for_each(|(function, variable)| globalize(function, variable));
    }
}

fn find_variables_to_globalize(module: &Module) -> Vec<(Function<'_>, Value<'_>)> {
    let graph = CallGraph::new(module);
    let mut side_effects = SideEffects::new(module, &graph);
    let guarded = side_effects.find_guarded_functions(module);
    let mut generic = graph.find_entry_callers(module, &[Entry::Fork]);
    let on_main_thread = find_main_thread_functions(module, &graph);
    generic.retain(|function| on_main_thread.contains(function));
    let copying = graph.find_entry_callers(module, &[Entry::CopyPrivate]);

    // Thread 0 alone writes the variables of a reduction across teams.
    let remote_calls = (guarded.iter().flat_map(|function| function.calls()))
        .filter(|&call| {
            side_effects.get_guard(*call) == Guard::Always || Entry::TeamsReduce.is_called_by(call)
        })
        .collect();
    let mut escape = EscapeAnalysis::new(&graph).with_remote_calls(remote_calls);
    let mut variables = Vec::new();
    for &function in Set::from_iter(guarded.iter().chain(&generic).chain(&copying)) {
        for variable in find_stack_variables(function) {
            let usage = escape.analyze(variable);
            let is_captured = usage.all().contains(Access::CAPTURE);
            // A descriptor in a `copyprivate` clause may point to any variable of flang's.
            let is_copied = usage.local.contains(Access::COPYPRIVATE)
                || (is_captured && is_from_flang(function));
            if (generic.contains(&function) && (is_captured || usage.remote.contains(Access::FORK)))
                || (guarded.contains(&function)
                    && (is_captured || needs_single_copy(variable, usage)))
                || (copying.contains(&function) && is_copied)
            {
                variables.push((function, variable));
            }
        }
    }
    variables
}

/// Whether the threads of a guarded kernel cannot each keep a copy of `variable`.
fn needs_single_copy(variable: Value, usage: Usage) -> bool {
    let is_large = get_variable_size(variable).is_none_or(|bytes| bytes > MAX_REPLICATED_BYTES);
    usage.remote.intersects(Access::WRITE | Access::ATOMIC)
        || (is_large && usage.remote.contains(Access::FORK))
}

fn globalize<'m>(function: Function<'m>, variable: Value<'m>) {
    erase_lifetime_markers(variable);
    match (variable.as_instruction(), get_variable_size(variable)) {
        (Some(alloca), Some(byte_count)) => {
            alloca.replace_with(push_frame(function, byte_count, alloca.alignment()).0);
        }
        (Some(alloca), None) => move_to_heap(alloca),
        (None, byte_count) => {
            let byte_count = byte_count.expect("a `byval` parameter has a size");
            let index = locate_parameter(variable)
                .expect("the variable is a parameter")
                .1;
            let alignment = function
                .get_attributes_at(AttributeSite::Parameter(index))
                .get("align");
            let alignment = alignment.map_or(1, |alignment| alignment.to_integer() as u32);
            let (address, builder) = push_frame(function, byte_count, alignment);
            variable.replace_all_uses(address);
            builder.memcpy(address, variable, byte_count, alignment);
        }
    }
}

/// Allocates a frame for the duration of `function`. Returns its address, and a builder that
/// inserts after the allocation.
fn push_frame(function: Function<'_>, byte_count: u64, alignment: u32) -> (Value<'_>, Builder<'_>) {
    let module = function.module();
    let size = module.const_int(64, byte_count);
    let builder = Builder::before(find_body_start(function));
    let frame = call_runtime(
        &builder,
        "__kmpc_alloc_shared",
        module.pointer_type(),
        &[size],
    );
    frame
        .get_attributes_at(AttributeSite::Return)
        .set_integer("align", alignment.max(DATA_SHARING_ALIGNMENT).into());
    let frame = Value::from(frame);
    for exit in find_returns(function) {
        call_runtime(
            &Builder::before(exit),
            "__kmpc_free_shared",
            module.void_type(),
            &[frame, size],
        );
    }
    (frame, builder)
}

/// Replaces an `alloca` of a run-time size, such as an automatic array's, by a heap block that lasts
/// until the function returns or executes the `alloca` again.
fn move_to_heap(alloca: Instruction) {
    let (module, function) = (alloca.module(), alloca.function());
    let pointer = module.pointer_type();
    let block = create_entry_alloca(function, pointer, 1);
    Builder::before(find_body_start(function)).store(pointer.const_null(), block);
    for exit in find_returns(function) {
        call_runtime(
            &Builder::before(exit),
            "__warpomp_free_block",
            module.void_type(),
            &[block],
        );
    }
    let builder = Builder::before(alloca);
    let element_bytes = module.const_int(64, alloca.get_allocated_type().map_or(1, |ty| ty.size()));
    let count = builder.resize(alloca.operand(0), element_bytes.ty());
    let byte_count = builder.binary(Opcode::MUL, count, element_bytes);
    let arguments = [block, byte_count, module.const_int(64, alloca.alignment())];
    alloca.replace_with(call_runtime(
        &builder,
        "__warpomp_reallocate_block",
        pointer,
        &arguments,
    ));
}
