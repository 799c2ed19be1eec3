//! Floating-point operations that stable `core` lacks.

/// The correctly rounded square root.
#[inline(always)]
pub fn sqrt(value: f64) -> f64 {
    core::intrinsics::sqrtf64(value)
}
