//! `cvt`.

use super::rounding::{Float, Rounding, f32_from_bits, f32_to_bits};
use super::{Alu, Compute, Int, OpSemantics, build_scalar_op, build_vector_op};
use crate::Class;
use crate::modifiers::{Decoded, Modifiers};
use warpomp_ptx::Type;

pub(super) fn decode(to: Type, modifiers: &mut Modifiers<'_>) -> Decoded<Alu> {
    let from = modifiers.take_type()?;
    let function = match (to.is_float(), from.is_float()) {
        (false, false) => return Ok(convert_between_integers(Int::of(to), from, modifiers)),
        (false, true) => {
            convert_float_to_integer(Int::of(to), Float::take(from, modifiers), modifiers)?
        }
        (true, false) => convert_integer_to_float(Float::take(to, modifiers), Int::of(from)),
        (true, true) => convert_between_floats(to, from, modifiers),
    };
    Ok(Alu::new(
        from,
        Class::Convert {
            bits: to.bits.max(from.bits),
        },
        1 + usize::from(to.paired),
        function,
    ))
}

fn convert_between_integers(to: Int, ty: Type, modifiers: &mut Modifiers<'_>) -> Alu {
    let from = Int::of(ty);
    if modifiers.take_flag("sat") {
        return Alu::new(
            ty,
            Class::Integer { bits: ty.bits },
            1,
            build_scalar_op(move |[a, ..]| to.saturate(from.to_i128(a))),
        );
    }
    Alu {
        semantics: OpSemantics::Bitwise,
        ..Alu::new(
            ty,
            Class::Move,
            1,
            build_vector_op(move |[a, ..]| to.extend(from.extend(a))),
        )
    }
}

fn convert_float_to_integer(
    to: Int,
    from: Float,
    modifiers: &mut Modifiers<'_>,
) -> Decoded<Box<dyn Compute>> {
    let round = Rounding::take_integral(modifiers).ok_or("expected .rni, .rzi, .rmi or .rpi")?;
    let for_nan = if from.bits == 64 || to.bits() == 64 {
        to.extend(1 << (to.bits() - 1))
    } else {
        0
    };
    Ok(build_scalar_op(move |[a, ..]| match round(from.read(a)) {
        value if value.is_nan() => for_nan,
        value if value < 0.0 => to.saturate((value as i64).into()),
        value => to.saturate((value as u64).into()),
    }))
}

fn convert_integer_to_float(to: Float, from: Int) -> Box<dyn Compute> {
    let signed = move |a| from.extend(a).cast_signed();
    match to.bits {
        32 if to.is_native() && from != Int::unsigned(64) => {
            build_vector_op(move |[a, ..]| (signed(a) as f32).to_bits().into())
        }
        64 if to.is_native() && from != Int::unsigned(64) => {
            build_vector_op(move |[a, ..]| (signed(a) as f64).to_bits())
        }
        _ => build_scalar_op(move |[a, ..]| {
            let exact = from.to_i128(a);
            let nearest = exact as f64;
            to.write(to.round_exact(nearest, (exact - nearest as i128) as f64))
        }),
    }
}

fn convert_between_floats(
    to_type: Type,
    from_type: Type,
    modifiers: &mut Modifiers<'_>,
) -> Box<dyn Compute> {
    let round = Rounding::take_integral(modifiers);
    let (mut to, mut from) = (Float::take(to_type, modifiers), Float::of(from_type));
    // `.ftz` concerns only single-precision operands and results.
    from.flush = to.flush && from.bits == 32;
    to.flush &= to.bits == 32;
    let native = round.is_none() && to.is_native() && from.is_native();
    let convert = move |a| to.write(round.map_or(from.read(a), |round| round(from.read(a))));
    match (to.bits, from.bits) {
        (64, 32) if native => build_vector_op(|[a, ..]| f64::from(f32_from_bits(a)).to_bits()),
        (32, 64) if native => build_vector_op(|[a, ..]| f32_to_bits(f64::from_bits(a) as f32)),
        _ if to_type.paired => {
            build_scalar_op(move |[high, low, ..]| convert(high) << 16 | convert(low))
        }
        _ => build_scalar_op(move |[a, ..]| convert(a)),
    }
}
