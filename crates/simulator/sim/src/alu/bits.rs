//! Logic, shifts, bit fields and selection.

use super::{Alu, Compute, Int, OpSemantics, build_scalar_op, build_vector_op, select_branchless};
use crate::Class;
use crate::lanes::low_bit_mask;
use crate::modifiers::{Decoded, Modifiers};
use warpomp_ptx::Type;

/// The result of `bfind` and `fns` when there is no such bit.
const NOT_FOUND: u64 = low_bit_mask(32);

/// The element of type `int` that starts at bit `shift`, extended to 64 bits.
pub(crate) fn extract(int: Int, shift: u32) -> Box<dyn Compute> {
    build_vector_op(move |[a, ..]| int.extend(a >> shift))
}

/// The first operand, with the second as its element at bit `shift`.
pub(crate) fn insert(int: Int, shift: u32) -> Box<dyn Compute> {
    build_vector_op(move |[a, b, ..]| a & !(int.mask << shift) | (b & int.mask) << shift)
}

/// Joins `count` operands of `bits` bits, the first lowest.
pub(crate) fn pack(bits: u32, count: usize) -> Box<dyn Compute> {
    let mask = low_bit_mask(bits);
    match count {
        2 => build_vector_op(move |[a, b, ..]| a & mask | (b & mask) << bits),
        _ => build_scalar_op(move |parts| {
            parts
                .iter()
                .rev()
                .fold(0, |whole, part| whole << bits | part & mask)
        }),
    }
}

pub(crate) fn copy() -> Box<dyn Compute> {
    build_vector_op(|[a, ..]| a)
}

pub(crate) fn not(Int { mask, .. }: Int) -> Box<dyn Compute> {
    build_vector_op(move |[a, ..]| !a & mask)
}

/// `selp`.
pub(crate) fn select() -> Box<dyn Compute> {
    build_vector_op(|[a, b, c, _]| select_branchless(c & 1 != 0, a, b))
}

/// `and`, `or` or `xor`.
pub(crate) fn build_logic_op(name: &str, Int { mask, .. }: Int) -> Box<dyn Compute> {
    match name {
        "and" => build_vector_op(move |[a, b, ..]| a & b & mask),
        "or" => build_vector_op(move |[a, b, ..]| (a | b) & mask),
        _ => build_vector_op(move |[a, b, ..]| (a ^ b) & mask),
    }
}

/// The semantics of the instruction `name`, which only moves or masks bits.
pub(crate) fn get_semantics(name: &str) -> OpSemantics {
    match name {
        "selp" => OpSemantics::Select,
        "and" | "or" => OpSemantics::AndOr,
        _ => OpSemantics::Bitwise,
    }
}

/// The low `bits` bits set, for any number of bits.
fn get_field_mask(bits: u64) -> u64 {
    !u64::MAX.unbounded_shl(bits as u32)
}

pub(super) fn decode(name: &str, ty: Type, modifiers: &mut Modifiers<'_>) -> Decoded<Option<Alu>> {
    let int = Int::of(ty);
    let (mask, width) = (int.mask, u64::from(ty.bits));
    let (arity, function) = match name {
        "and" | "or" | "xor" => (2, build_logic_op(name, int)),
        "not" => (1, not(int)),
        "selp" => (3, select()),
        "shl" => (
            2,
            build_vector_op(move |[a, b, ..]| {
                if b & low_bit_mask(32) < 64 {
                    a << (b & 63) & mask
                } else {
                    0
                }
            }),
        ),
        "shr" if int.sign == 0 => (
            2,
            build_vector_op(move |[a, b, ..]| {
                if b & low_bit_mask(32) < 64 {
                    (a & mask) >> (b & 63)
                } else {
                    0
                }
            }),
        ),
        "shr" => (
            2,
            build_vector_op(move |[a, b, ..]| {
                (int.extend(a).cast_signed() >> (b & low_bit_mask(32)).min(63)).cast_unsigned()
                    & mask
            }),
        ),
        "shf" => (3, funnel_shift(modifiers)?),
        "bfe" => (
            3,
            build_scalar_op(move |[a, start, length, _]| {
                extract_field(int, a, start & 0xff, length & 0xff)
            }),
        ),
        "bfi" => (
            4,
            build_scalar_op(move |[a, b, start, length]| {
                let start = start as u8;
                let field_mask = get_field_mask(length & 0xff).unbounded_shl(start.into());
                (b & !field_mask | a.unbounded_shl(start.into()) & field_mask) & mask
            }),
        ),
        "prmt" => (3, permute(modifiers)),
        "lop3" => (
            4,
            build_scalar_op(move |[a, b, c, table]| {
                let term = |row: u64| {
                    [(a, 4), (b, 2), (c, 1)]
                        .iter()
                        .fold(mask, |all, &(x, bit)| {
                            all & if row & bit != 0 { x } else { !x }
                        })
                };
                (0..8)
                    .filter(|row| table >> row & 1 != 0)
                    .fold(0, |any, row| any | term(row))
            }),
        ),
        "bmsk" => {
            let limit = decode_count_limit(modifiers)?;
            (
                2,
                build_scalar_op(move |[start, length, ..]| {
                    get_field_mask(limit(length)) << limit(start) & mask
                }),
            )
        }
        "szext" => {
            let limit = decode_count_limit(modifiers)?;
            (
                2,
                build_scalar_op(move |[a, length, ..]| extract_field(int, a, 0, limit(length))),
            )
        }
        _ => return Ok(decode_bit_count(name, ty, width, modifiers)),
    };
    Ok(Some(Alu {
        semantics: get_semantics(name),
        ..Alu::new(ty, Class::Integer { bits: ty.bits }, arity, function)
    }))
}

fn decode_bit_count(
    name: &str,
    ty: Type,
    width: u64,
    modifiers: &mut Modifiers<'_>,
) -> Option<Alu> {
    let int = Int::of(ty);
    let mask = int.mask;
    let (arity, function) = match name {
        "cnot" => {
            return Some(Alu::new(
                ty,
                Class::Integer { bits: ty.bits },
                1,
                build_scalar_op(move |[a, ..]| u64::from(a & mask == 0)),
            ));
        }
        "popc" => (
            1,
            build_scalar_op(move |[a, ..]| (a & mask).count_ones().into()),
        ),
        "clz" => (
            1,
            build_scalar_op(move |[a, ..]| u64::from((a & mask).leading_zeros()) + width - 64),
        ),
        "brev" => (
            1,
            build_scalar_op(move |[a, ..]| a.reverse_bits() >> (64 - width)),
        ),
        "bfind" => {
            let as_shift = modifiers.take_flag("shiftamt");
            (
                1,
                build_scalar_op(move |[a, ..]| {
                    match (mask & if a & int.sign != 0 { !a } else { a }).checked_ilog2() {
                        None => NOT_FOUND,
                        Some(bit) if as_shift => width - 1 - u64::from(bit),
                        Some(bit) => bit.into(),
                    }
                }),
            )
        }
        "fns" => (
            3,
            build_scalar_op(|[set, base, offset, _]| {
                find_nth_set_bit(set, base & 31, offset as i32).unwrap_or(NOT_FOUND)
            }),
        ),
        _ => return None,
    };
    Some(Alu::new(ty, Class::BitCount, arity, function))
}

fn find_nth_set_bit(set: u64, base: u64, offset: i32) -> Option<u64> {
    let is_set = |bit: &u64| set >> bit & 1 != 0;
    let skipped = offset.unsigned_abs().saturating_sub(1) as usize;
    match offset {
        0 => Some(base).filter(is_set),
        1.. => (base..32).filter(is_set).nth(skipped),
        _ => (0..=base).rev().filter(is_set).nth(skipped),
    }
}

fn extract_field(int: Int, value: u64, start: u64, length: u64) -> u64 {
    if length == 0 {
        return 0;
    }
    let last = (start + length).min(int.bits().into()) - 1;
    let present = get_field_mask((last + 1).saturating_sub(start));
    let negative = int.sign != 0 && value >> last & 1 != 0;
    (value.unbounded_shr(start as u32) & present | if negative { !present } else { 0 }) & int.mask
}

/// How `.clamp` or `.wrap` brings a bit count into range.
fn decode_count_limit(modifiers: &mut Modifiers<'_>) -> Decoded<impl Fn(u64) -> u64 + use<>> {
    let kept = modifiers.take_required(&[("clamp", low_bit_mask(32)), ("wrap", 31)])?;
    Ok(move |count: u64| (count & kept).min(32))
}

fn funnel_shift(modifiers: &mut Modifiers<'_>) -> Decoded<Box<dyn Compute>> {
    let left = modifiers.take_required(&[("l", true), ("r", false)])?;
    let limit = decode_count_limit(modifiers)?;
    Ok(build_vector_op(move |[low, high, count, _]| {
        (high << 32 | low & low_bit_mask(32))
            >> if left {
                32 - limit(count)
            } else {
                limit(count)
            }
            & low_bit_mask(32)
    }))
}

fn permute(modifiers: &mut Modifiers<'_>) -> Box<dyn Compute> {
    // Each mode is a choice among four ordinary selectors.
    let mode: Option<[u64; 4]> = modifiers.take_choice(&[
        ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
        ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
        ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
        ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
        ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
        ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
    ]);
    build_scalar_op(move |[low, high, control, _]| {
        let selectors = mode.map_or(control, |mode| mode[control as usize & 3]);
        let bytes = (high << 32 | low & low_bit_mask(32)).to_le_bytes();
        let pick = |selector: u64| match bytes[selector as usize & 7] {
            byte if selector & 8 != 0 => (byte.cast_signed() >> 7).cast_unsigned(),
            byte => byte,
        };
        u32::from_le_bytes([0, 4, 8, 12].map(|shift| pick(selectors >> shift))).into()
    })
}
