//! Instructions whose result in a lane depends only on that lane's operands.
//!
//! Each is decoded once into a closure over one lane. The common ones are wrapped in a 32-lane
//! loop that the compiler vectorises.

pub(crate) mod atomic;
pub(crate) mod bits;
pub(crate) mod compare;
mod convert;
mod float;
pub(crate) mod integer;
mod rounding;

use crate::Class;

use crate::lanes::{Lanes, MAX_SCALAR_LANES, iter_lanes, low_bit_mask};
use crate::modifiers::{Decoded, Modifiers};
use warpomp_ptx::{Kind, Type};

/// A function of up to four operands.
pub(crate) trait Compute: Send + Sync {
    fn compute_lane(&self, operands: [u64; 4]) -> u64;

    /// Computes the lanes of `mask`.
    ///
    /// # Safety
    /// All pointers are valid, and no reference to their targets is live. `to` may be in `from`.
    unsafe fn compute_warp(&self, to: *mut Lanes, from: &[*const Lanes; 4], mask: u32) {
        // SAFETY: the caller guarantees that `to` and `from` are valid and not borrowed.
        unsafe { compute_each_lane(self, to, from, mask) }
    }
}

/// # Safety
/// As for [`Compute::compute_warp`].
#[inline(always)]
unsafe fn compute_each_lane(
    function: &(impl Compute + ?Sized),
    to: *mut Lanes,
    from: &[*const Lanes; 4],
    mask: u32,
) {
    let [a, b, c, d] = *from;
    for lane in iter_lanes(mask) {
        // SAFETY: the caller guarantees that `to` and `from` are valid and not borrowed.
        unsafe {
            (*to).0[lane] =
                function.compute_lane([(*a).0[lane], (*b).0[lane], (*c).0[lane], (*d).0[lane]])
        }
    }
}

/// The closure behind a [`Compute`].
pub(crate) trait LaneFn: Fn([u64; 4]) -> u64 + Send + Sync + 'static {}
impl<F: Fn([u64; 4]) -> u64 + Send + Sync + 'static> LaneFn for F {}

struct Scalar<F>(F);

impl<F: LaneFn> Compute for Scalar<F> {
    #[inline(always)]
    fn compute_lane(&self, operands: [u64; 4]) -> u64 {
        self.0(operands)
    }
}

/// Exists only where [`has_vector_unit`] holds.
struct Vector<F>(F);

impl<F: LaneFn> Compute for Vector<F> {
    #[inline(always)]
    fn compute_lane(&self, operands: [u64; 4]) -> u64 {
        self.0(operands)
    }

    unsafe fn compute_warp(&self, to: *mut Lanes, from: &[*const Lanes; 4], mask: u32) {
        // SAFETY: the caller guarantees that `to` and `from` are valid, and `self` exists only if
        // the processor has the target features.
        unsafe { self.run_vectorised(to, from, mask) }
    }
}

impl<F: LaneFn> Vector<F> {
    /// # Safety
    /// As for [`Compute::compute_warp`], on a processor for which [`has_vector_unit`] holds.
    #[cfg_attr(
        target_arch = "x86_64",
        target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")
    )]
    unsafe fn run_vectorised(&self, to: *mut Lanes, from: &[*const Lanes; 4], mask: u32) {
        let [a, b, c, d] = *from;
        // SAFETY: the caller guarantees that `to` and `from` are valid and not borrowed. All
        // operands are read before `to` is written.
        unsafe {
            if mask.count_ones() <= MAX_SCALAR_LANES {
                return compute_each_lane(self, to, from, mask);
            }
            let result = Lanes::from_fn(|i| self.0([(*a).0[i], (*b).0[i], (*c).0[i], (*d).0[i]]));
            (*to).blend(mask, |lane| result.0[lane]);
        }
    }
}

/// Whether this processor runs the code that is compiled for wide vectors.
pub(crate) fn has_vector_unit() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt");
    #[cfg(not(target_arch = "x86_64"))]
    true
}

/// A function that is run one lane at a time.
pub(crate) fn build_scalar_op(function: impl LaneFn) -> Box<dyn Compute> {
    Box::new(Scalar(function))
}

/// A function that is cheap and total, so that it can be run on idle lanes too.
pub(crate) fn build_vector_op(function: impl LaneFn) -> Box<dyn Compute> {
    if has_vector_unit() {
        Box::new(Vector(function))
    } else {
        build_scalar_op(function)
    }
}

/// `if test { a } else { b }`, in a form that the compiler is sure to vectorise.
#[inline(always)]
const fn select_branchless(test: bool, a: u64, b: u64) -> u64 {
    b ^ (a ^ b) & (test as u64).wrapping_neg()
}

/// Applies a 16-bit function to both halves of its operands, if `ty` is a pair.
fn apply_to_halves(ty: Type, half: Box<dyn Compute>) -> Box<dyn Compute> {
    if !ty.paired {
        return half;
    }
    build_scalar_op(move |operands| {
        half.compute_lane(operands) & 0xffff
            | (half.compute_lane(operands.map(|x| x >> 16)) & 0xffff) << 16
    })
}

/// A decoded instruction.
pub(crate) struct Alu {
    pub function: Box<dyn Compute>,
    pub class: Class,
    pub arity: usize,
    /// The type to which literal operands are converted.
    pub ty: Type,
    pub semantics: OpSemantics,
}

impl Alu {
    fn new(ty: Type, class: Class, arity: usize, function: Box<dyn Compute>) -> Self {
        Self {
            function,
            class,
            arity,
            ty,
            semantics: OpSemantics::Arithmetic,
        }
    }
}

/// Decodes the instruction `name`.
pub(crate) fn decode(name: &str, modifiers: &mut Modifiers<'_>) -> Decoded<Alu> {
    const UNKNOWN: &str = "unknown opcode or type";
    let ty = modifiers.take_type().map_err(|_| UNKNOWN)?;
    let alu = match name {
        "cvt" => Some(convert::decode(ty, modifiers)?),
        "slct" => Some(compare::select_by_sign(ty, modifiers)?),
        _ if ty.is_float() && name != "selp" => float::decode(name, ty, modifiers)?,
        _ => match bits::decode(name, ty, modifiers)? {
            None => integer::decode(name, ty, modifiers)?,
            found => found,
        },
    };
    alu.ok_or_else(|| UNKNOWN.into())
}

/// An integer type, in a form that needs no branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Int {
    pub mask: u64,
    /// The sign bit, or 0 if it is unsigned.
    pub sign: u64,
}

impl Int {
    pub const fn unsigned(bits: u32) -> Self {
        Self {
            mask: low_bit_mask(bits),
            sign: 0,
        }
    }

    /// One element of `ty`. Anything but a signed integer counts as unsigned.
    pub fn of(ty: Type) -> Self {
        Self {
            mask: low_bit_mask(ty.bits.into()),
            sign: u64::from(ty.kind == Kind::Signed) << (ty.bits - 1),
        }
    }

    /// All of `ty`, even if it is a pair.
    pub fn whole(ty: Type) -> Self {
        if ty.paired {
            Self::unsigned(32)
        } else {
            Self::of(ty)
        }
    }

    #[inline(always)]
    pub const fn bits(self) -> u32 {
        64 - self.mask.leading_zeros()
    }

    #[inline(always)]
    pub const fn bytes(self) -> u64 {
        self.bits().div_ceil(8) as u64
    }

    /// Extends a value to 64 bits.
    #[inline(always)]
    pub const fn extend(self, value: u64) -> u64 {
        (value & self.mask ^ self.sign).wrapping_sub(self.sign)
    }

    /// A number that orders values as the type does.
    #[inline(always)]
    pub const fn get_sort_key(self, value: u64) -> i64 {
        (value & self.mask ^ self.sign ^ 1 << 63).cast_signed()
    }

    pub const fn to_i128(self, value: u64) -> i128 {
        (value & self.mask ^ self.sign) as i128 - self.sign as i128
    }

    pub fn saturate(self, value: i128) -> u64 {
        value.clamp(-i128::from(self.sign), (self.mask - self.sign).into()) as u64
    }

    #[inline(always)]
    pub const fn min(self, a: u64, b: u64) -> u64 {
        self.mask & select_branchless(self.get_sort_key(a) < self.get_sort_key(b), a, b)
    }

    #[inline(always)]
    pub const fn max(self, a: u64, b: u64) -> u64 {
        self.mask & select_branchless(self.get_sort_key(a) > self.get_sort_key(b), a, b)
    }
}

/// The properties of a computation that the checks depend on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OpSemantics {
    Arithmetic,
    /// It only moves or masks bits, so undefined ones do not taint the others.
    Bitwise,
    /// Bitwise, and `src[2]` picks one of `src[..2]`.
    Select,
    /// Bitwise, and either of `src[..2]` can decide the result alone: `and` or `or`.
    AndOr,
    /// A comparison. A loop whose compared values keep changing makes progress, and is not a spin.
    Comparison,
}
