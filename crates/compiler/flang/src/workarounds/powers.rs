//! Lets device code have powers with an integer exponent.
//!
//! flang 23 generates a function for each such power, and then removes its body as host code.

use anyhow::Result;

use super::complex::replace_result;
use crate::hlfir::Builder;
use crate::mlir::{Module, Value};

fn compute_integer_power(builder: &mut Builder, base: Value, exponent: Value) -> Value {
    let ty = builder.get_type(base);
    let wide_type = match &*ty {
        "i8" | "i16" => "i32",
        other => other,
    };
    let arguments = [base, exponent].map(|operand| builder.convert(operand, wide_type));
    let power = builder.call(
        &format!("__warpomp_power_{wide_type}"),
        &arguments,
        &[wide_type],
    );
    builder.convert(power[0], &ty)
}

/// An exponent below 2^53 in magnitude is exact as a `real(8)`.
fn compute_real_power(builder: &mut Builder, base: Value, exponent: Value) -> Value {
    let operands = [base, exponent].map(|operand| builder.convert(operand, "f64"));
    let power = builder.apply("math.powf", &operands);
    builder.convert(power, &builder.get_type(base))
}

pub fn expand_integer_exponents(module: &mut Module) -> Result<()> {
    for op in module.find_all(&["math.ipowi", "math.fpowi"]) {
        let (base, exponent) = (module[op].operands[0], module[op].operands[1]);
        let compute_power = match &*module[exponent].ty {
            _ if module[op].is("math.ipowi") => compute_integer_power,
            "i64" | "i128" => compute_real_power,
            // LLVM has an intrinsic for these.
            _ => continue,
        };
        replace_result(module, op, |builder, _| {
            compute_power(builder, base, exponent)
        });
        module.detach(op);
    }
    Ok(())
}
