//! What `atom` and `red` do to a value in memory.

use super::rounding::Float;
use super::{Compute, Int, apply_to_halves, bits, build_scalar_op, float, integer};
use crate::AtomicKind;
use crate::modifiers::{Decoded, Modifiers};
use warpomp_ptx::{Space, Type};

/// The new value as a function of the old one and the operands.
pub(crate) fn decode(
    ty: Type,
    space: Option<Space>,
    modifiers: &mut Modifiers<'_>,
) -> Decoded<(Box<dyn Compute>, AtomicKind)> {
    let names = [
        "add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas",
    ];
    let name = modifiers.take_required(&names.map(|name| (name, name)))?;
    let int = Int::whole(ty);
    let mask = int.mask;
    let function = match name {
        "exch" => build_scalar_op(|[_, new, ..]| new),
        "cas" => build_scalar_op(
            move |[old, expected, new, _]| if old == expected & mask { new } else { old },
        ),
        "add" if ty.is_float() => {
            modifiers.take_flag("noftz");
            let mut float = Float::of(ty);
            float.flush = ty.bits == 32 && space != Some(Space::Shared);
            apply_to_halves(ty, float::build_arithmetic(name, float))
        }
        _ if ty.is_float() => {
            return Err(format!(".{name} is not supported on floating-point values"));
        }
        "add" => integer::add(int),
        "min" => build_scalar_op(move |[old, b, ..]| int.min(old, b)),
        "max" => build_scalar_op(move |[old, b, ..]| int.max(old, b)),
        "inc" => {
            build_scalar_op(move |[old, limit, ..]| if old >= limit & mask { 0 } else { old + 1 })
        }
        "dec" => build_scalar_op(move |[old, limit, ..]| {
            if old == 0 || old > limit & mask {
                limit
            } else {
                old - 1
            }
        }),
        _ => bits::build_logic_op(name, int),
    };
    let kind = match name {
        "cas" => AtomicKind::CompareAndSwap,
        "exch" => AtomicKind::Exchange,
        _ if ty.is_float() => AtomicKind::Float,
        _ => AtomicKind::Integer,
    };
    Ok((function, kind))
}
