//! The library calls that multiply and divide `_Complex` numbers, unless `complex.h` is included.
//!
//! clang expects the result as a pair of reals. The Rust calling convention returns a tuple that
//! way, whereas `extern "C"` would coerce it to integers.

use crate::arithmetic::complex::{Complex, divide, multiply};

#[inline(always)]
fn apply_to_f32(
    operation: impl Fn(Complex, Complex) -> Complex,
    [a, b, c, d]: [f32; 4],
) -> (f32, f32) {
    let (real, imaginary) = operation((a.into(), b.into()), (c.into(), d.into()));
    (real as f32, imaginary as f32)
}

#[unsafe(no_mangle)]
fn __muldc3(a: f64, b: f64, c: f64, d: f64) -> Complex {
    multiply((a, b), (c, d))
}

#[unsafe(no_mangle)]
fn __divdc3(a: f64, b: f64, c: f64, d: f64) -> Complex {
    divide((a, b), (c, d))
}

#[unsafe(no_mangle)]
fn __mulsc3(a: f32, b: f32, c: f32, d: f32) -> (f32, f32) {
    apply_to_f32(multiply, [a, b, c, d])
}

#[unsafe(no_mangle)]
fn __divsc3(a: f32, b: f32, c: f32, d: f32) -> (f32, f32) {
    apply_to_f32(divide, [a, b, c, d])
}
