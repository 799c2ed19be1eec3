//! Inserts and removes the placeholders of grid-stride loops.

use crate::analysis::grid_loop::Placeholder;
use crate::rewrite::call_external;
use anyhow::Result;
use warpomp_llvm::{Builder, Module, Value};

/// Calls `placeholder`, which stands for the first of `arguments`.
pub fn call_placeholder<'m>(
    builder: &Builder<'m>,
    placeholder: Placeholder,
    arguments: &[Value<'m>],
) -> Value<'m> {
    let widths = arguments
        .iter()
        .filter_map(|argument| argument.ty().int_width());
    let name = format!("{}{}", placeholder.get_prefix(), widths.max().unwrap_or(0));
    let call = call_external(builder, &name, arguments[0].ty(), arguments);
    let callee = call.callee().expect("the call is direct");
    // `memory` with no bits is `memory(none)`.
    for attribute in ["memory", "nomerge", "nosync", "willreturn"] {
        callee.attributes().add(attribute);
    }
    call.into()
}

/// Replaces each remaining placeholder by the value that it stands for.
pub fn resolve_loop_placeholders(module: &Module) -> Result<()> {
    for call in Placeholder::ALL
        .iter()
        .flat_map(|placeholder| placeholder.find_calls(module))
    {
        call.replace_with(call.operand(0));
    }
    Ok(())
}
