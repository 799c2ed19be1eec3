//! Maps math functions to libdevice.
//!
//! clang's headers do so for calls of the C library. Fortran, and C under `-ffast-math`, leave LLVM's
//! intrinsics and libm's names instead, and for a GPU nothing implements those.

use crate::analysis::entry_points::{is_libm_name, needs_libdevice};
use crate::rewrite::{call_external, declare_function};
use anyhow::Result;
use warpomp_llvm::{Builder, Call, Function, Module, Opcode, Predicate, Type, TypeKind, Value};

/// A constant power up to this one is left for the code generator to multiply out.
const MAX_EXPANDED_POWER: i64 = 16;

fn is_real(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::FLOAT | TypeKind::DOUBLE)
}

/// Calls the libdevice function `name` in its form for the type of the first argument.
fn call_libdevice<'m>(builder: &Builder<'m>, name: &str, arguments: &[Value<'m>]) -> Value<'m> {
    let real = arguments[0].ty();
    let suffix = if real.kind() == TypeKind::FLOAT {
        "f"
    } else {
        ""
    };
    call_external(builder, &format!("__nv_{name}{suffix}"), real, arguments).into()
}

pub fn map_math_to_libdevice(module: &Module) -> Result<()> {
    for function in module
        .functions()
        .filter(|function| function.is_declaration())
    {
        let name = function.name();
        if is_libm_name(&name) {
            replace_libm_function(function, &name);
        } else if function
            .get_parameter(0)
            .is_some_and(|first| is_real(first.ty()))
        {
            for call in function.call_sites() {
                if let Some(result) = expand_call(call, &name) {
                    call.replace_with(result);
                }
            }
        }
    }
    // The code generator would divide and subtract, which is wrong for a large quotient.
    for instruction in module.definitions().flat_map(Function::instructions) {
        if instruction.opcode() == Opcode::FREM && is_real(instruction.ty()) {
            let operands: Vec<_> = instruction.operands().collect();
            instruction.replace_with(call_libdevice(
                &Builder::before(instruction),
                "fmod",
                &operands,
            ));
        }
    }
    Ok(())
}

/// Turns the declaration of the libm function `name` into a wrapper, so that its address stays valid.
fn replace_libm_function(function: Function, name: &str) {
    let callee = declare_function(
        function.module(),
        &format!("__nv_{name}"),
        function.value_type(),
    );
    function.set_name(&format!("warpomp.{name}"));
    let builder = Builder::at_end(function.append_block());
    builder.ret(Some(
        builder
            .call(callee, &Vec::from_iter(function.parameters()))
            .into(),
    ));
    function.internalize();
    function.attributes().add("alwaysinline");
}

/// Computes the result of `call`, whose first argument is real, if `name` has no implementation.
fn expand_call<'m>(call: Call<'m>, name: &str) -> Option<Value<'m>> {
    let builder = Builder::before(*call);
    let arguments: Vec<_> = call.arguments().collect();
    let operation = match name.strip_prefix("llvm.") {
        Some(intrinsic) => intrinsic.split('.').next()?,
        None => name.strip_suffix(['4', '8']).unwrap_or(name),
    };
    let is_intrinsic = name.starts_with("llvm.");
    Some(match operation {
        "powi"
            if arguments[1]
                .as_integer()
                .is_some_and(|power| power.abs() <= MAX_EXPANDED_POWER) =>
        {
            return None;
        }
        "lround" | "llround" | "lrint" | "llrint" => {
            let rounded = call_libdevice(&builder, operation.trim_start_matches('l'), &arguments);
            builder.cast(Opcode::FP_TO_SI, rounded, call.ty())
        }
        "sincos" => {
            let pair = builder.insert_value(
                call.ty().const_poison(),
                call_libdevice(&builder, "sin", &arguments),
                0,
            );
            builder.insert_value(pair, call_libdevice(&builder, "cos", &arguments), 1)
        }
        "_FortranAErfcScaled" => call_libdevice(&builder, "erfcx", &arguments[..1]),
        "_FortranAModReal" => call_libdevice(&builder, "fmod", &arguments[..2]),
        // `mod`, plus one period if its sign is not the divisor's.
        "_FortranAModuloReal" => {
            let remainder = call_libdevice(&builder, "fmod", &arguments[..2]);
            let signed = call_libdevice(&builder, "copysign", &[remainder, arguments[1]]);
            let signs_differ = builder.compare(Predicate::FLOAT_ONE, remainder, signed);
            builder.select(
                signs_differ,
                builder.binary(Opcode::FADD, remainder, arguments[1]),
                remainder,
            )
        }
        _ if is_intrinsic && (operation == "powi" || needs_libdevice(operation)) => {
            call_libdevice(&builder, operation, &arguments)
        }
        _ => return None,
    })
}
