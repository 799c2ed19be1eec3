//! An integer raised to an integer power. `warpomp fc` makes flang 23 call these entry points.

macro_rules! define_power {
    ($($name:ident: $type:ty,)*) => {$(
        /// Wraps around on overflow. A negative power is the reciprocal, truncated.
        #[unsafe(no_mangle)]
        #[allow(improper_ctypes_definitions)]
        extern "C" fn $name(base: $type, exponent: $type) -> $type {
            if exponent < 0 && base.unsigned_abs() != 1 {
                return 0;
            }
            let (mut power, mut square, mut bits): ($type, _, _) = (1, base, exponent.unsigned_abs());
            while bits != 0 {
                if bits & 1 != 0 {
                    power = power.wrapping_mul(square);
                }
                (square, bits) = (square.wrapping_mul(square), bits >> 1);
            }
            power
        }
    )*};
}

define_power! {
    __warpomp_power_i32: i32,
    __warpomp_power_i64: i64,
    __warpomp_power_i128: i128,
}
