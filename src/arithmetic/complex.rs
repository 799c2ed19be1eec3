//! Complex products and quotients, with the infinities of annex G of the C standard: a number
//! with an infinite part is infinite, even if its other part is a NaN.

/// The real and the imaginary part.
pub type Complex = (f64, f64);

#[inline(always)]
fn is_infinite((real, imaginary): Complex) -> bool {
    real.is_infinite() || imaginary.is_infinite()
}

#[inline(always)]
fn is_finite((real, imaginary): Complex) -> bool {
    real.is_finite() && imaginary.is_finite()
}

#[inline(always)]
fn is_nan_in_both_parts((real, imaginary): Complex) -> bool {
    real.is_nan() && imaginary.is_nan()
}

/// A finite number in the direction of `z`.
#[inline(always)]
fn normalise_infinity(z: Complex) -> Complex {
    let part = |part: f64| match is_infinite(z) || part.is_nan() {
        true => f64::from(u8::from(part.is_infinite())).copysign(part),
        false => part,
    };
    (part(z.0), part(z.1))
}

#[inline(always)]
fn scale((real, imaginary): Complex, factor: f64) -> Complex {
    (real * factor, imaginary * factor)
}

#[inline(always)]
fn multiply_naive((a, b): Complex, (c, d): Complex) -> Complex {
    (a * c - b * d, a * d + b * c)
}

/// Smith's method: it never squares the divisor, which could overflow.
#[inline(always)]
fn divide_smith((a, b): Complex, (c, d): Complex) -> Complex {
    let ((a, b), (c, d)) = match c.abs() >= d.abs() {
        true => ((a, b), (c, d)),
        false => ((b, -a), (d, -c)),
    };
    let ratio = d / c;
    let divisor = c + d * ratio;
    ((a + b * ratio) / divisor, (b - a * ratio) / divisor)
}

/// `z` times `w`.
#[inline(always)]
pub fn multiply(z: Complex, w: Complex) -> Complex {
    match multiply_naive(z, w) {
        result if is_nan_in_both_parts(result) && (is_infinite(z) || is_infinite(w)) => scale(
            multiply_naive(normalise_infinity(z), normalise_infinity(w)),
            f64::INFINITY,
        ),
        result => result,
    }
}

/// `z` divided by `w`.
#[inline(always)]
pub fn divide(z: Complex, w: Complex) -> Complex {
    let factor = match divide_smith(z, w) {
        result if !is_nan_in_both_parts(result) => return result,
        _ if w == (0.0, 0.0) => return scale(z, f64::INFINITY.copysign(w.0)),
        _ if is_infinite(z) && is_finite(w) => f64::INFINITY,
        _ if is_finite(z) && is_infinite(w) => 0.0,
        result => return result,
    };
    scale(
        divide_smith(normalise_infinity(z), normalise_infinity(w)),
        factor,
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn infinities_and_zeros_follow_the_standard() {
        let (infinite, finite) = ((f64::INFINITY, f64::NAN), (2.0, 3.0));
        assert!(
            is_infinite(multiply(infinite, finite)) && is_infinite(multiply(infinite, infinite))
        );
        assert!(is_infinite(divide(infinite, finite)) && is_infinite(divide(finite, (0.0, 0.0))));
        assert_eq!(divide(finite, infinite), (0.0, 0.0));
        assert!(
            is_nan_in_both_parts(multiply(infinite, (0.0, 0.0)))
                && is_nan_in_both_parts(divide(infinite, infinite))
        );
    }

    proptest! {
        #![proptest_config(crate::test_support::create_seeded_config())]

        #[test]
        fn divide_inverts_multiply_at_any_scale(
            z in (-9.0..9.0, -9.0..9.0),
            w in (0.1..9.0, -9.0..9.0),
            power in -290..290,
        ) {
            let w = scale(w, 10f64.powi(power));
            let actual = divide(multiply(z, w), w);
            prop_assert!((actual.0 - z.0).hypot(actual.1 - z.1) < 1e-13);
        }
    }
}
