//! Comparisons.

use super::rounding::{Float, f32_from_bits};
use super::{Alu, Int, OpSemantics, build_scalar_op, build_vector_op};
use crate::Class;
use crate::modifiers::{Decoded, Modifiers};
use warpomp_ptx::Type;

const LESS: u64 = 1;
const EQUAL: u64 = 2;
const GREATER: u64 = 4;
const UNORDERED: u64 = 8;

/// Each operator, as the outcomes for which it holds.
const OPERATORS: [(&str, u64); 18] = [
    ("eq", EQUAL),
    ("ne", LESS | GREATER),
    ("lt", LESS),
    ("le", LESS | EQUAL),
    ("gt", GREATER),
    ("ge", GREATER | EQUAL),
    ("lo", LESS),
    ("ls", LESS | EQUAL),
    ("hi", GREATER),
    ("hs", GREATER | EQUAL),
    ("equ", UNORDERED | EQUAL),
    ("neu", !EQUAL),
    ("ltu", UNORDERED | LESS),
    ("leu", !GREATER),
    ("gtu", UNORDERED | GREATER),
    ("geu", !LESS),
    ("num", !UNORDERED),
    ("nan", UNORDERED),
];

/// Whether the outcome of comparing `a` with `b` is among `outcomes`.
#[inline(always)]
fn evaluate_comparison<T: PartialOrd>(outcomes: u64, a: T, b: T) -> u64 {
    let [less, equal, greater, unordered] = [0, 1, 2, 3].map(|bit| outcomes >> bit & 1);
    let when = |test: bool, result: u64| u64::from(test).wrapping_neg() & (result ^ unordered);
    unordered ^ when(a < b, less) ^ when(a == b, equal) ^ when(a > b, greater)
}

/// The comparison in `setp` or `set`. For a pair, bit 1 of the result compares the upper halves.
pub(crate) fn decode(ty: Type, modifiers: &mut Modifiers<'_>) -> Decoded<Alu> {
    let outcomes = modifiers.take_required(&OPERATORS)?;
    let comparison = |class, function| {
        Ok(Alu {
            semantics: OpSemantics::Comparison,
            ..Alu::new(ty, class, 2, function)
        })
    };
    if !ty.is_float() {
        let int = Int::of(ty);
        // Each operator is one of three tests, or its opposite.
        let ordered = outcomes & (LESS | EQUAL | GREATER);
        let opposite = u64::from(ordered.count_ones() > 1);
        let function = match if opposite == 1 {
            ordered ^ (LESS | EQUAL | GREATER)
        } else {
            ordered
        } {
            LESS => build_vector_op(move |[a, b, ..]| {
                u64::from(int.get_sort_key(a) < int.get_sort_key(b)) ^ opposite
            }),
            EQUAL => {
                build_vector_op(move |[a, b, ..]| u64::from((a ^ b) & int.mask == 0) ^ opposite)
            }
            GREATER => build_vector_op(move |[a, b, ..]| {
                u64::from(int.get_sort_key(a) > int.get_sort_key(b)) ^ opposite
            }),
            _ => return Err(".num and .nan require a floating-point type".into()),
        };
        return comparison(Class::Integer { bits: ty.bits }, function);
    }
    let float = Float::take(ty, modifiers);
    let one = move |a, b| evaluate_comparison(outcomes, float.read(a), float.read(b));
    let function = match float.bits {
        _ if ty.paired => build_scalar_op(move |[a, b, ..]| one(a, b) | one(a >> 16, b >> 16) << 1),
        _ if !float.is_native() => build_scalar_op(move |[a, b, ..]| one(a, b)),
        32 => build_vector_op(move |[a, b, ..]| {
            evaluate_comparison(outcomes, f32_from_bits(a), f32_from_bits(b))
        }),
        _ => build_vector_op(move |[a, b, ..]| {
            evaluate_comparison(outcomes, f64::from_bits(a), f64::from_bits(b))
        }),
    };
    comparison(Class::Float { bits: ty.bits }, function)
}

/// What `set` writes for true: one, or all ones in an integer.
pub(crate) fn get_true_value(ty: Type) -> u64 {
    if ty.is_float() {
        Float::of(ty).write(1.0)
    } else {
        Int::of(ty).mask
    }
}

/// `slct`.
pub(super) fn select_by_sign(ty: Type, modifiers: &mut Modifiers<'_>) -> Decoded<Alu> {
    let tested = modifiers.take_type()?;
    let function = if tested.is_float() {
        let float = Float::take(tested, modifiers);
        build_scalar_op(move |[a, b, c, _]| if float.read(c) >= 0.0 { a } else { b })
    } else {
        build_scalar_op(|[a, b, c, _]| if c as i32 >= 0 { a } else { b })
    };
    Ok(Alu::new(ty, Class::Integer { bits: ty.bits }, 3, function))
}
