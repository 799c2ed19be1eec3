//! Integer arithmetic.

use super::{Alu, Compute, Int, apply_to_halves, build_scalar_op, build_vector_op};
use crate::Class;
use crate::lanes::low_bit_mask;
use crate::modifiers::{Decoded, Modifiers};
use warpomp_ptx::{Kind, Type};

/// The part of a product that an instruction returns.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Low,
    High,
    Wide,
}

const HALVES: [(&str, Part); 2] = [("lo", Part::Low), ("hi", Part::High)];

pub(crate) fn add(Int { mask, .. }: Int) -> Box<dyn Compute> {
    build_vector_op(move |[a, b, ..]| a.wrapping_add(b) & mask)
}

pub(super) fn decode(name: &str, ty: Type, modifiers: &mut Modifiers<'_>) -> Decoded<Option<Alu>> {
    let int = Int::of(ty);
    let (mask, bits) = (int.mask, ty.bits);
    let plain = Class::Integer { bits };
    let (class, arity, function) = match name {
        "add" if modifiers.take_flag("sat") => (
            plain,
            2,
            build_scalar_op(move |[a, b, ..]| int.saturate(int.to_i128(a) + int.to_i128(b))),
        ),
        "sub" if modifiers.take_flag("sat") => (
            plain,
            2,
            build_scalar_op(move |[a, b, ..]| int.saturate(int.to_i128(a) - int.to_i128(b))),
        ),
        "add" => (plain, 2, add(int)),
        "sub" => (
            plain,
            2,
            build_vector_op(move |[a, b, ..]| a.wrapping_sub(b) & mask),
        ),
        "neg" => (
            plain,
            1,
            build_vector_op(move |[a, ..]| a.wrapping_neg() & mask),
        ),
        "abs" => (
            plain,
            1,
            build_vector_op(move |[a, ..]| int.extend(a).cast_signed().unsigned_abs()),
        ),
        "min" if modifiers.take_flag("relu") => (
            plain,
            2,
            build_scalar_op(move |[a, b, ..]| int.max(int.min(a, b), 0)),
        ),
        "max" if modifiers.take_flag("relu") => (
            plain,
            2,
            build_scalar_op(move |[a, b, ..]| int.max(int.max(a, b), 0)),
        ),
        "min" => (plain, 2, build_vector_op(move |[a, b, ..]| int.min(a, b))),
        "max" => (plain, 2, build_vector_op(move |[a, b, ..]| int.max(a, b))),
        "sad" => (
            plain,
            3,
            build_scalar_op(move |[a, b, c, _]| {
                c.wrapping_add(int.get_sort_key(a).abs_diff(int.get_sort_key(b))) & mask
            }),
        ),
        "mul" | "mad" => (
            Class::Multiply { bits },
            2 + usize::from(name == "mad"),
            multiply_add(int, modifiers)?,
        ),
        "mul24" | "mad24" => (
            Class::Multiply { bits },
            2 + usize::from(name == "mad24"),
            multiply_24(ty, modifiers)?,
        ),
        "dp4a" | "dp2a" => (
            Class::Multiply { bits },
            3,
            dot_product(name == "dp2a", ty, modifiers)?,
        ),
        "div" | "rem" => (Class::Divide { bits }, 2, divide(int, name == "rem")),
        _ => return Ok(None),
    };
    Ok(Some(Alu::new(
        ty,
        class,
        arity,
        apply_to_halves(ty, function),
    )))
}

fn multiply_high(int: Int, a: u64, b: u64) -> u64 {
    (int.to_i128(a).wrapping_mul(int.to_i128(b)) >> int.bits()) as u64 & int.mask
}

/// `mul` is `mad` with the unused operand, which is zero.
fn multiply_add(int: Int, modifiers: &mut Modifiers<'_>) -> Decoded<Box<dyn Compute>> {
    let mask = int.mask;
    Ok(
        match modifiers.take_required(&[HALVES[0], HALVES[1], ("wide", Part::Wide)])? {
            Part::Low if int.bits() <= 32 => build_vector_op(move |[a, b, c, _]| {
                ((a & low_bit_mask(32)) * (b & low_bit_mask(32))).wrapping_add(c) & mask
            }),
            Part::Low => build_vector_op(|[a, b, c, _]| a.wrapping_mul(b).wrapping_add(c)),
            Part::High if modifiers.take_flag("sat") => build_scalar_op(move |[a, b, c, _]| {
                int.saturate(int.to_i128(multiply_high(int, a, b)) + int.to_i128(c))
            }),
            Part::High => {
                build_scalar_op(move |[a, b, c, _]| multiply_high(int, a, b).wrapping_add(c) & mask)
            }
            Part::Wide if int.bits() > 32 => {
                return Err("a .wide product needs a type of at most 32 bits".into());
            }
            Part::Wide => {
                let mask = low_bit_mask(2 * int.bits());
                build_vector_op(move |[a, b, c, _]| {
                    int.extend(a).wrapping_mul(int.extend(b)).wrapping_add(c) & mask
                })
            }
        },
    )
}

fn multiply_24(ty: Type, modifiers: &mut Modifiers<'_>) -> Decoded<Box<dyn Compute>> {
    let (int, factor) = (Int::of(ty), Int::of(Type::new(ty.kind, 24)));
    let shift = if modifiers.take_required(&HALVES)? == Part::High {
        16
    } else {
        0
    };
    let saturate = modifiers.take_flag("sat");
    Ok(build_scalar_op(move |[a, b, c, _]| {
        let sum =
            int.to_i128(((factor.to_i128(a) * factor.to_i128(b)) >> shift) as u64) + int.to_i128(c);
        int.mask
            & if saturate {
                int.saturate(sum)
            } else {
                sum as u64
            }
    }))
}

fn dot_product(
    two_way: bool,
    ty: Type,
    modifiers: &mut Modifiers<'_>,
) -> Decoded<Box<dyn Compute>> {
    let (ways, a_bits) = if two_way { (2, 16) } else { (4, 8) };
    let skipped = if two_way && modifiers.take_required(&HALVES)? == Part::High {
        2
    } else {
        0
    };
    let (left, right) = (
        Int::of(Type::new(ty.kind, a_bits)),
        Int::of(Type::new(modifiers.take_type()?.kind, 8)),
    );
    Ok(build_scalar_op(move |[a, b, c, _]| {
        let term = |i: u8| {
            left.extend(a >> (i * a_bits))
                .wrapping_mul(right.extend(b >> ((i + skipped) * 8)))
        };
        (0..ways).map(term).fold(c, u64::wrapping_add) & low_bit_mask(32)
    }))
}

/// PTX leaves division by zero unspecified. It returns all ones here, and does not trap.
fn divide(int: Int, remainder: bool) -> Box<dyn Compute> {
    build_scalar_op(move |[a, b, ..]| {
        let (a, b) = (int.extend(a), int.extend(b));
        if b == 0 {
            return int.mask;
        }
        let quotient = if int.sign == 0 {
            a / b
        } else {
            a.cast_signed()
                .wrapping_div(b.cast_signed())
                .cast_unsigned()
        };
        int.mask
            & if remainder {
                a.wrapping_sub(quotient.wrapping_mul(b))
            } else {
                quotient
            }
    })
}

/// `add`, `sub` or `mad` with a carry in the fourth operand. Returns the result, and the carry out.
pub(crate) fn decode_with_carry(
    name: &str,
    modifiers: &mut Modifiers<'_>,
) -> Decoded<(Alu, Box<dyn Compute>)> {
    let ty = modifiers.take_type()?;
    if !matches!(ty.kind, Kind::Signed | Kind::Unsigned) {
        return Err("a carry needs an integer type".into());
    }
    let (int, subtract) = (Int::of(ty), name.starts_with("sub"));
    let product = if name.starts_with("mad") {
        Some(modifiers.take_required(&HALVES)?)
    } else {
        None
    };
    let exact = move |[a, b, c, carry]: [u64; 4]| {
        let (left, right) = match product {
            None => (a, b),
            Some(Part::High) => (multiply_high(int, a, b), c),
            Some(_) => (a.wrapping_mul(b), c),
        };
        let right = i128::from(right & int.mask) + i128::from(carry & 1);
        i128::from(left & int.mask) + if subtract { -right } else { right }
    };
    let (class, arity) = match product {
        None => (Class::Integer { bits: ty.bits }, 2),
        Some(_) => (Class::Multiply { bits: ty.bits }, 3),
    };
    let result = Alu::new(
        ty,
        class,
        arity,
        build_scalar_op(move |operands| exact(operands) as u64 & int.mask),
    );
    Ok((
        result,
        build_scalar_op(move |operands| (exact(operands) >> int.bits()) as u64 & 1),
    ))
}
