//! Floating-point formats and rounding.
//!
//! Every value is held as an `f64`. A result for a narrower format is exact there, or rounded to
//! odd, so that rounding it once more gives what rounding the exact result would.

use crate::lanes::low_bit_mask;
use crate::modifiers::Modifiers;
use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float as _, Round, StatusAnd};
use warpomp_ptx::{Kind, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

impl Rounding {
    /// `.rn`, `.rz`, `.rm` or `.rp`.
    pub fn take(modifiers: &mut Modifiers<'_>) -> Option<Self> {
        modifiers.take_choice(&[
            ("rn", Self::Nearest),
            ("rz", Self::Zero),
            ("rm", Self::Down),
            ("rp", Self::Up),
        ])
    }

    /// `.rni`, `.rzi`, `.rmi` or `.rpi`, as a function.
    pub fn take_integral(modifiers: &mut Modifiers<'_>) -> Option<fn(f64) -> f64> {
        modifiers.take_choice(&[
            ("rni", f64::round_ties_even as fn(f64) -> f64),
            ("rzi", f64::trunc),
            ("rmi", f64::floor),
            ("rpi", f64::ceil),
        ])
    }

    fn is_away_from_zero(self, negative: bool) -> bool {
        self == if negative { Self::Down } else { Self::Up }
    }
}

/// A format, and how an instruction reads and writes it.
#[derive(Clone, Copy)]
pub(super) struct Float {
    pub bits: u32,
    fraction_bits: u32,
    pub rounding: Rounding,
    /// `.ftz`: subnormal values become zeros of the same sign.
    pub flush: bool,
    /// `.sat`: results are clamped to `[0, 1]`.
    pub saturate: bool,
    /// `.relu`: negative results become zero.
    pub rectify: bool,
    /// `.satfinite`: infinite results become the largest finite value.
    pub finite: bool,
}

#[inline(always)]
pub(super) fn f32_from_bits(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// The bits of an `f32` result. A GPU returns one canonical NaN.
#[inline(always)]
pub(super) fn f32_to_bits(value: f32) -> u64 {
    u64::from(if value.is_nan() {
        0x7fff_ffff
    } else {
        value.to_bits()
    })
}

impl Float {
    pub fn of(ty: Type) -> Self {
        let fraction_bits = match (ty.kind, ty.bits) {
            (Kind::BrainFloat, _) => 7,
            (_, 16) => 10,
            (_, 32) => 23,
            _ => 52,
        };
        Self {
            bits: ty.bits.into(),
            fraction_bits,
            rounding: Rounding::Nearest,
            flush: false,
            saturate: false,
            rectify: false,
            finite: false,
        }
    }

    /// `ty`, with the modifiers that an arithmetic instruction may have.
    pub fn take(ty: Type, modifiers: &mut Modifiers<'_>) -> Self {
        Self {
            rounding: Rounding::take(modifiers).unwrap_or(Rounding::Nearest),
            flush: modifiers.take_flag("ftz"),
            saturate: modifiers.take_flag("sat"),
            rectify: modifiers.take_flag("relu"),
            finite: modifiers.take_flag("satfinite"),
            ..Self::of(ty)
        }
    }

    /// Whether the host's own arithmetic does the same.
    pub fn is_native(self) -> bool {
        self.bits >= 32
            && self.rounding == Rounding::Nearest
            && !(self.flush || self.saturate || self.rectify || self.finite)
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits - 1)
    }

    pub fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_bits)
    }

    pub fn flush_subnormal(self, bits: u64) -> u64 {
        bits & if self.flush && bits & self.infinity() == 0 {
            self.sign()
        } else {
            low_bit_mask(self.bits)
        }
    }

    pub fn read(self, bits: u64) -> f64 {
        let bits = self.flush_subnormal(bits);
        match self.fraction_bits {
            52 => f64::from_bits(bits),
            23 => f32_from_bits(bits).into(),
            7 => f32_from_bits(bits << 16).into(),
            _ => {
                // As the top of an `f64`'s fraction, a half is only scaled wrongly.
                let magnitude = bits & low_bit_mask(15);
                let special = if magnitude >= self.infinity() {
                    f64::INFINITY.to_bits()
                } else {
                    0
                };
                f64::from_bits(bits >> 15 << 63 | special | magnitude << 42)
                    * f64::from_bits((2046 - 15) << 52)
            }
        }
    }

    pub fn write(self, mut value: f64) -> u64 {
        if self.saturate {
            value = if value > 0.0 { value.min(1.0) } else { 0.0 };
        }
        if self.rectify && value <= 0.0 {
            value = 0.0;
        }
        self.flush_subnormal(match self.bits {
            64 => value.to_bits(),
            32 if self.rounding == Rounding::Nearest && !self.finite => f32_to_bits(value as f32),
            _ if value.is_nan() => self.sign() - 1,
            _ => self.narrow(value),
        })
    }

    fn narrow(self, value: f64) -> u64 {
        let negative = value.is_sign_negative();
        let bits = value.abs().to_bits();
        let significand = bits & low_bit_mask(52) | u64::from(bits >> 52 != 0) << 52;
        let bias = (self.infinity() >> self.fraction_bits >> 1).cast_signed();
        let exponent = (bits >> 52).cast_signed() - 1023 + bias;
        let dropped = (52 - i64::from(self.fraction_bits) + (1 - exponent).max(0)).min(63) as u32;
        let (kept, rest, half) = (
            significand >> dropped,
            significand & low_bit_mask(dropped),
            1 << (dropped - 1),
        );
        let away = self.rounding.is_away_from_zero(negative);
        let nearest = self.rounding == Rounding::Nearest;
        let round_up = if nearest {
            rest + (kept & 1) > half
        } else {
            away && rest != 0
        };
        // A carry out of the significand lands in the exponent, where it belongs.
        let magnitude = ((exponent.max(1) - 1).cast_unsigned() << self.fraction_bits)
            + kept
            + u64::from(round_up);
        let reaches_infinity = !self.finite && (nearest || away || value.is_infinite());
        magnitude.min(self.infinity() - u64::from(!reaches_infinity))
            | if negative { self.sign() } else { 0 }
    }

    /// Rounds an exact result, given the `f64` nearest to it and the sign of the `residual`.
    pub fn round_exact(self, nearest: f64, residual: f64) -> f64 {
        if residual == 0.0 || !nearest.is_finite() {
            return nearest;
        }
        let beyond = if residual > 0.0 {
            nearest.next_up()
        } else {
            nearest.next_down()
        };
        let moves = match self.rounding {
            _ if self.bits < 64 => nearest.to_bits() & 1 == 0,
            Rounding::Nearest => false,
            Rounding::Zero => beyond.abs() < nearest.abs(),
            Rounding::Down => residual < 0.0,
            Rounding::Up => residual > 0.0,
        };
        if moves { beyond } else { nearest }
    }

    /// An `f64` operation whose rounding the host cannot be asked for.
    fn compute_in_software(
        self,
        operands: [f64; 3],
        operation: fn([Double; 3], Round) -> StatusAnd<Double>,
    ) -> f64 {
        let round = match self.rounding {
            Rounding::Nearest => Round::NearestTiesToEven,
            Rounding::Zero => Round::TowardZero,
            Rounding::Down => Round::TowardNegative,
            Rounding::Up => Round::TowardPositive,
        };
        let operands = operands.map(|x| Double::from_bits(x.to_bits().into()));
        f64::from_bits(operation(operands, round).value.to_bits() as u64)
    }

    pub fn add(self, a: f64, b: f64) -> f64 {
        if self.bits == 64 {
            return self.compute_in_software([a, b, 0.0], |[a, b, _], round| a.add_r(b, round));
        }
        let sum = a + b;
        if sum == 0.0 && self.rounding == Rounding::Down {
            // Values that cancel give -0 in this mode alone.
            return -(-a - b);
        }
        let b_part = sum - a;
        self.round_exact(sum, (a - (sum - b_part)) + (b - b_part))
    }

    pub fn multiply(self, a: f64, b: f64) -> f64 {
        if self.bits == 64 {
            self.compute_in_software([a, b, 0.0], |[a, b, _], round| a.mul_r(b, round))
        } else {
            a * b
        }
    }

    pub fn multiply_add(self, a: f64, b: f64, c: f64) -> f64 {
        if self.bits == 64 {
            self.compute_in_software([a, b, c], |[a, b, c], round| a.mul_add_r(b, c, round))
        } else {
            self.add(a * b, c)
        }
    }

    /// An inexact quotient or root of narrow values is never within an `f64`'s error of a narrow
    /// value or of a tie, so neither needs rounding to odd.
    pub fn divide(self, a: f64, b: f64) -> f64 {
        if self.bits == 64 {
            self.compute_in_software([a, b, 0.0], |[a, b, _], round| a.div_r(b, round))
        } else {
            a / b
        }
    }

    pub fn square_root(self, a: f64) -> f64 {
        // Scaling keeps the residue of a tiny operand from underflowing.
        let scale = if a < 1.0 {
            f64::from_bits((1023 + 200) << 52)
        } else {
            1.0
        };
        let (root, scaled) = (a.sqrt(), a.sqrt() * scale);
        self.round_exact(root, (-scaled).mul_add(scaled, a * scale * scale))
    }
}
