//! A complex number raised to an integer power. `warpomp fc` makes flang call this entry point.

use crate::arithmetic::complex::{Complex, divide, multiply};

/// Returns a pair of reals, in the Rust calling convention.
#[unsafe(no_mangle)]
fn __warpomp_complex_power(real: f64, imaginary: f64, exponent: i64) -> Complex {
    const ONE: Complex = (1.0, 0.0);
    let (mut power, mut square, mut bits) = (ONE, (real, imaginary), exponent.unsigned_abs());
    while bits != 0 {
        if bits & 1 != 0 {
            power = multiply(power, square);
        }
        (square, bits) = (multiply(square, square), bits >> 1);
    }
    if exponent < 0 {
        divide(ONE, power)
    } else {
        power
    }
}
