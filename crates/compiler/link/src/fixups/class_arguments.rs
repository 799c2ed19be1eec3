//! Passes a C++ object with a non-trivial destructor or copy constructor by its address.
//!
//! The caller constructs such an argument in a temporary and destroys it after the call, so the
//! parameter must be that temporary. For NVPTX, clang marks it `byval`, which gives the callee a
//! bitwise copy: pointers into the object are stale, and a resource that the callee moves out of it
//! is freed twice.
//!
//! A type loses `byval` in every function and call, so that indirect calls still agree with their
//! callees. A call whose argument is not such a temporary makes the copy itself.

use crate::collections::Set;
use crate::rewrite::create_entry_alloca;
use anyhow::Result;
use warpomp_llvm::{AttributeSite, Builder, Call, Module, Opcode, Type, Value};

/// A `byval` argument that is not variadic.
struct Argument<'m> {
    call: Call<'m>,
    index: usize,
    address: Value<'m>,
    ty: Type<'m>,
}

pub fn pass_objects_by_address(module: &Module) -> Result<()> {
    let calls = module.definitions().flat_map(|function| function.calls());
    let arguments = Vec::from_iter(calls.flat_map(find_byval_arguments));
    let temporaries = (arguments.iter()).filter(|argument| is_class_temporary(argument.address));
    let class_types: Set<_> = temporaries.map(|argument| argument.ty).collect();

    for argument in arguments {
        let Argument {
            call,
            index,
            address,
            ty,
        } = argument;
        if !class_types.contains(&ty) {
            continue;
        }
        let attributes = call.get_attributes_at(AttributeSite::Parameter(index));
        attributes.remove("byval");
        if !is_class_temporary(address) {
            let alignment = attributes.get("align");
            let alignment = alignment.map_or(1, |alignment| alignment.to_integer() as u32);
            let copy = create_entry_alloca(call.function(), ty, alignment);
            Builder::before(*call).memcpy(copy, address, ty.size(), alignment);
            call.set_operand(index, copy);
        }
    }
    for function in module.functions() {
        for index in 0..function.parameter_count() {
            let attributes = function.get_attributes_at(AttributeSite::Parameter(index));
            let byval = attributes.get("byval");
            if byval.is_some_and(|byval| class_types.contains(&byval.to_type())) {
                attributes.remove("byval");
            }
        }
    }
    Ok(())
}

fn find_byval_arguments(call: Call<'_>) -> Vec<Argument<'_>> {
    let is_variadic = |index| {
        let callee = call.callee();
        callee.is_some_and(|callee| index >= callee.parameter_count())
    };
    let arguments = call.arguments().enumerate();
    let arguments = arguments.filter(|&(index, _)| !is_variadic(index));
    let create_argument = |(index, address)| {
        let attributes = call.get_attributes_at(AttributeSite::Parameter(index));
        Some(Argument {
            call,
            index,
            address,
            ty: attributes.get("byval")?.to_type(),
        })
    };
    arguments.filter_map(create_argument).collect()
}

/// Whether the argument `address` is a local on which a non-trivial special member function is called.
/// Only C passes a named variable as `byval`; C++ always constructs a temporary.
fn is_class_temporary(address: Value) -> bool {
    let mut calls = address.users().filter_map(Value::as_call);
    address.match_opcode(Opcode::ALLOCA).is_some()
        && calls.any(|call| {
            call.arguments().next() == Some(address)
                && (call.callee()).is_some_and(|callee| is_special_member(&callee.name()))
        })
}

/// Whether `symbol` is the Itanium ABI's name of a destructor, or of a copy or move constructor. Another
/// member function may match too, which is harmless: its caller is C++ as well.
fn is_special_member(symbol: &str) -> bool {
    const ENCODINGS: [&str; 8] = [
        "D1Ev", "D2Ev", "C1ERKS", "C2ERKS", "C1ERS", "C2ERS", "C1EOS", "C2EOS",
    ];
    (symbol.starts_with("_ZN") || symbol.starts_with("_ZZ"))
        && ENCODINGS.iter().any(|encoding| symbol.contains(encoding))
}
