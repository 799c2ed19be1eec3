//! Lets device code have complex powers and function results.
//!
//! flang 22 has no calling convention for returning a complex number on this target, and fails on
//! any function that does, among them those that it calls for powers. A pair of reals needs none,
//! and is what clang returns.

use anyhow::Result;

use crate::hlfir::Builder;
use crate::hlfir::types::{is_function, unwrap_type};
use crate::mlir::{Attribute, Module, Op, Value};

const DOUBLE_COMPLEX: &str = "complex<f64>";

/// Makes what `compute_new` creates after `op` replace the result of `op`.
pub(super) fn replace_result(
    module: &mut Module,
    op: Op,
    compute_new: impl FnOnce(&mut Builder, Value) -> Value,
) {
    let old = module[op].results[0];
    let users = module.list_users(module.get_parent(op).unwrap_or(Module::ROOT), old);
    let new = compute_new(&mut Builder::after(module, op), old);
    module.replace_operand(&users, old, new);
}

fn compute_integer_power(builder: &mut Builder, base: Value, exponent: Value) -> Value {
    let double_base = builder.convert(base, DOUBLE_COMPLEX);
    let [real, imaginary] =
        ["complex.re", "complex.im"].map(|part| builder.compute(part, &[double_base], "f64", &[]));
    let exponent = builder.convert(exponent, "i64");
    let power = builder.call(
        "__warpomp_complex_power",
        &[real, imaginary, exponent],
        &[DOUBLE_COMPLEX],
    );
    builder.convert(power[0], &builder.get_type(base))
}

fn compute_complex_power(builder: &mut Builder, base: Value, exponent: Value) -> Value {
    let logarithm = builder.apply("complex.log", &[base]);
    let product = builder.apply("complex.mul", &[logarithm, exponent]);
    let power = builder.apply("complex.exp", &[product]);
    let zero = builder.create_zero(&builder.get_type(base));
    let is_zero = builder.compute("complex.eq", &[base, zero], "i1", &[]);
    builder.select(is_zero, zero, power)
}

pub fn expand_powers(module: &mut Module) -> Result<()> {
    for op in module.find_all(&["complex.powi", "complex.pow"]) {
        let (base, exponent) = (module[op].operands[0], module[op].operands[1]);
        replace_result(module, op, |builder, _| {
            match builder[op].is("complex.powi") {
                true => compute_integer_power(builder, base, exponent),
                false => compute_complex_power(builder, base, exponent),
            }
        });
        module.detach(op);
    }
    Ok(())
}

/// The type of a pair of the parts of `ty`, and that of one part, if `ty` is complex.
fn get_pair_type(ty: &str) -> Option<(String, &str)> {
    unwrap_type(ty, "complex").map(|real| (format!("tuple<{real}, {real}>"), real))
}

/// The function type `ty` with a pair as its result, if its result is complex.
fn get_pair_signature(ty: &str) -> Option<String> {
    let (arguments, result) = ty.rsplit_once(" -> ").filter(|_| is_function(ty))?;
    Some(format!("{arguments} -> {}", get_pair_type(result)?.0))
}

/// A value of type `ty` with both parts of `source`, which have the type `real`.
fn copy_parts(builder: &mut Builder, source: Value, ty: &str, real: &str) -> Value {
    let undefined = builder.compute("fir.undefined", &[], ty, &[]);
    (0..2).fold(undefined, |copy, index| {
        let coordinates = [(
            "coor",
            Attribute::Array(vec![Attribute::Integer(index, "index".into())]),
        )];
        let part = builder.compute("fir.extract_value", &[source], real, &coordinates);
        builder.compute("fir.insert_value", &[copy, part], ty, &coordinates)
    })
}

fn retype_call(module: &mut Module, call: Op) -> Option<()> {
    let complex = module.get_type(*module[call].results.first()?);
    let (pair, real) = get_pair_type(&complex)?;
    if module[call].is("fir.call") && module[call].get_attribute("callee").is_none() {
        let callee = module[call].operands[0];
        let signature = get_pair_signature(&module[callee].ty)?;
        module[call].operands[0] = Builder::before(module, call).convert(callee, &signature);
    }
    replace_result(module, call, |builder, result| {
        builder[result].ty = pair.into();
        copy_parts(builder, result, &complex, real)
    });
    Some(())
}

fn retype_address(module: &mut Module, op: Op) -> Option<()> {
    let original = module.get_type(module[op].results[0]);
    let signature = get_pair_signature(&original)?;
    replace_result(module, op, |builder, address| {
        builder[address].ty = signature.into();
        builder.convert(address, &original)
    });
    Some(())
}

fn retype_return(module: &mut Module, op: Op) -> Option<()> {
    let result = *module[op].operands.first()?;
    let complex = module.get_type(result);
    let (pair, real) = get_pair_type(&complex)?;
    module[op].operands[0] = copy_parts(&mut Builder::before(module, op), result, &pair, real);
    Some(())
}

fn retype_function(module: &mut Module, function: Op) -> Option<()> {
    let signature = get_pair_signature(module[function].get_text("function_type"))?;
    module[function].set_attribute("function_type", Attribute::Opaque(signature));
    Some(())
}

/// Each `retype_` function returns `None` for an operation without a complex result.
pub fn return_as_tuples(module: &mut Module) -> Result<()> {
    for op in module.find_all(&[
        "func.func",
        "func.return",
        "fir.address_of",
        "fir.call",
        "fir.dispatch",
    ]) {
        match module[op].name.as_str() {
            "func.func" => retype_function(module, op),
            "func.return" => retype_return(module, op),
            "fir.address_of" => retype_address(module, op),
            _ => retype_call(module, op),
        };
    }
    Ok(())
}
