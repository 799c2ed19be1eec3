//! How many decimals a real number needs.

/// An `f64` represents every integer up to this one, with a margin for rounding.
const MAX_EXACT_INTEGER: f64 = 1e15;
/// Powers of ten are exact up to this one.
const MAX_EXACT_POWER: usize = 22;

/// The minimum number of decimals with which `value` round-trips, if it is short in fixed notation.
/// `narrow` rounds to the precision of the value's own type.
///
/// Both operands of the division are exact, so its result is the number that those digits name.
#[inline(always)]
pub fn find_min_decimals(value: f64, narrow: impl Fn(f64) -> f64) -> Option<usize> {
    let (magnitude, mut scale) = (value.abs(), 1.0);
    for decimals in 0..MAX_EXACT_POWER + 1 {
        let digits = (magnitude * scale + 0.5) as u64 as f64;
        if digits < MAX_EXACT_INTEGER && narrow(digits / scale) == magnitude {
            return Some(decimals);
        }
        scale *= 10.0;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::test_support::create_seeded_config())]

        #[test]
        fn short_numbers_print_as_they_were_written(digits in -99_999..99_999i32, shift in 0..9) {
            let written = format!("{digits}e-{shift}");
            let double: f64 = written.parse().unwrap();
            let decimals = find_min_decimals(double, |wide| wide).unwrap();
            prop_assert_eq!(format!("{double:.decimals$}"), double.to_string());
            let single: f32 = written.parse().unwrap();
            prop_assert_eq!(find_min_decimals(single.into(), |wide| (wide as f32).into()), Some(decimals));
        }

        #[test]
        fn formatted_values_round_trip(value in prop_oneof![any::<f64>(), -9.0..9.0]) {
            if let Some(decimals) = find_min_decimals(value, |wide| wide) {
                prop_assert_eq!(format!("{value:.decimals$}").parse(), Ok(value));
            }
        }
    }
}
