//! Floating-point arithmetic.

use super::rounding::{Float, f32_from_bits, f32_to_bits};
use super::{Alu, Compute, apply_to_halves, build_scalar_op, build_vector_op};
use crate::Class;
use crate::lanes::low_bit_mask;
use crate::modifiers::{Decoded, Modifiers};
use warpomp_ptx::Type;

type Formula = fn(Float, [f64; 3]) -> f64;

pub(super) fn decode(name: &str, ty: Type, modifiers: &mut Modifiers<'_>) -> Decoded<Option<Alu>> {
    let float = Float::take(ty, modifiers);
    let (plain, slow) = (
        Class::Float { bits: ty.bits },
        Class::FloatDivide { bits: ty.bits },
    );
    let sign = float.sign();
    let (class, arity, function) = match name {
        _ if modifiers.take_flag("approx") => match build_approximation(name, float) {
            Some(function) => (Class::Approximate, 1 + usize::from(name == "div"), function),
            None => return Ok(None),
        },
        "div" if modifiers.take_flag("full") => {
            (Class::Approximate, 2, build_arithmetic(name, float))
        }
        "add" | "sub" | "mul" => (plain, 2, build_arithmetic(name, float)),
        "fma" | "mad" => (plain, 3, build_arithmetic("fma", float)),
        "div" => (slow, 2, build_arithmetic(name, float)),
        "rcp" | "sqrt" => (slow, 1, build_arithmetic(name, float)),
        "min" | "max" => (plain, 2, build_min_max(name == "max", float, modifiers)),
        "abs" => (
            plain,
            1,
            build_vector_op(move |[a, ..]| float.flush_subnormal(a) & !sign),
        ),
        "neg" => (
            plain,
            1,
            build_vector_op(move |[a, ..]| float.flush_subnormal(a) ^ sign),
        ),
        "copysign" => (
            plain,
            2,
            build_vector_op(move |[a, b, ..]| a & sign | b & (sign - 1)),
        ),
        "testp" => (plain, 1, classify(float, modifiers)?),
        _ => return Ok(None),
    };
    Ok(Some(Alu::new(
        ty,
        class,
        arity,
        apply_to_halves(ty, function),
    )))
}

fn build_from_formula(float: Float, formula: Formula) -> Box<dyn Compute> {
    build_scalar_op(move |[a, b, c, _]| {
        float.write(formula(
            float,
            [float.read(a), float.read(b), float.read(c)],
        ))
    })
}

/// A correctly rounded operation.
pub(super) fn build_arithmetic(name: &str, float: Float) -> Box<dyn Compute> {
    macro_rules! operation {
        (|$operands:pat_param| $native:expr, |$float:ident| $rounded:expr) => {
            match float.bits {
                _ if !float.is_native() => build_from_formula(float, |$float, $operands| $rounded),
                32 => build_vector_op(|[a, b, c, _]| {
                    let $operands = [f32_from_bits(a), f32_from_bits(b), f32_from_bits(c)];
                    f32_to_bits($native)
                }),
                _ => build_vector_op(|[a, b, c, _]| {
                    let $operands = [f64::from_bits(a), f64::from_bits(b), f64::from_bits(c)];
                    $native.to_bits()
                }),
            }
        };
    }
    match name {
        "add" => operation!(|[a, b, _]| a + b, |float| float.add(a, b)),
        "sub" => operation!(|[a, b, _]| a - b, |float| float.add(a, -b)),
        "mul" => operation!(|[a, b, _]| a * b, |float| float.multiply(a, b)),
        "div" => operation!(|[a, b, _]| a / b, |float| float.divide(a, b)),
        "rcp" => operation!(|[a, ..]| a.recip(), |float| float.divide(1.0, a)),
        "sqrt" => operation!(|[a, ..]| a.sqrt(), |float| float.square_root(a)),
        _ => operation!(|[a, b, c]| a.mul_add(b, c), |float| float
            .multiply_add(a, b, c)),
    }
}

/// The nearest value replaces the hardware's approximation.
fn build_approximation(name: &str, float: Float) -> Option<Box<dyn Compute>> {
    let formula: Formula = match name {
        "rcp" => |_, [a, ..]| a.recip(),
        "sqrt" => |_, [a, ..]| a.sqrt(),
        "rsqrt" => |_, [a, ..]| a.sqrt().recip(),
        "sin" => |_, [a, ..]| a.sin(),
        "cos" => |_, [a, ..]| a.cos(),
        "lg2" => |_, [a, ..]| a.log2(),
        "ex2" => |_, [a, ..]| a.exp2(),
        "tanh" => |_, [a, ..]| a.tanh(),
        // The reciprocal of a huge divisor is flushed to zero.
        "div" => |_, [a, b, _]| {
            if b.abs() > f64::from(f32::MIN_POSITIVE).recip() {
                a * 0f64.copysign(b)
            } else {
                a / b
            }
        },
        _ => return None,
    };
    let function = build_from_formula(float, formula);
    if float.bits < 64 || !float.flush {
        return Some(function);
    }
    // These forms read and write only the upper word.
    let upper = !low_bit_mask(32);
    Some(build_scalar_op(move |[a, ..]| {
        match function.compute_lane([a & upper, 0, 0, 0]) {
            result if f64::from_bits(result).is_nan() => upper >> 1 & upper,
            result => result & upper,
        }
    }))
}

fn build_min_max(largest: bool, float: Float, modifiers: &mut Modifiers<'_>) -> Box<dyn Compute> {
    let keeps_nan = modifiers.take_flag("NaN");
    let xor_signs = modifiers.take_flag("xorsign") && modifiers.take_flag("abs");
    let (sign, infinity) = (float.sign(), float.infinity());
    let is_nan = move |x: u64| x & (sign - 1) > infinity;
    // Orders values by their bits, with -0 below +0.
    let key = move |x: u64| (if x & sign != 0 { !(x & (sign - 1)) } else { x }).cast_signed();
    build_vector_op(move |[a, b, ..]| {
        let (a, b) = (float.flush_subnormal(a), float.flush_subnormal(b));
        let (kept, signs) = if xor_signs {
            (!sign, (a ^ b) & sign)
        } else {
            (u64::MAX, 0)
        };
        let (a, b) = (a & kept, b & kept);
        match (is_nan(a), is_nan(b)) {
            (true, true) => sign - 1,
            (true, _) | (_, true) if keeps_nan => sign - 1,
            (a_is_nan, b_is_nan) if b_is_nan || (!a_is_nan && (key(a) > key(b)) == largest) => {
                a | signs
            }
            _ => b | signs,
        }
    })
}

fn classify(float: Float, modifiers: &mut Modifiers<'_>) -> Decoded<Box<dyn Compute>> {
    const ZERO: u64 = 1;
    const SUBNORMAL: u64 = 2;
    const NORMAL: u64 = 4;
    const INFINITE: u64 = 8;
    const NAN: u64 = 16;
    let accepted_classes = modifiers.take_required(&[
        ("finite", ZERO | SUBNORMAL | NORMAL),
        ("infinite", INFINITE),
        ("number", !NAN),
        ("notanumber", NAN),
        // PTX counts zeros as normal.
        ("normal", ZERO | NORMAL),
        ("subnormal", SUBNORMAL),
    ])?;
    let infinity = float.infinity();
    Ok(build_scalar_op(move |[a, ..]| {
        let class = match a & (float.sign() - 1) {
            0 => ZERO,
            magnitude if magnitude & infinity == 0 => SUBNORMAL,
            magnitude if magnitude < infinity => NORMAL,
            magnitude if magnitude == infinity => INFINITE,
            _ => NAN,
        };
        u64::from(class & accepted_classes != 0)
    }))
}
