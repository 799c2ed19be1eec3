//! Decimal formatting of integers.

use super::sink::Sink;

/// An integer in decimal.
#[derive(Clone, Copy)]
pub struct Decimal {
    value: i64,
    digits: usize,
    zeros: usize,
}

impl Decimal {
    /// `value`, with leading zeros if it has fewer than `min_digits`.
    #[inline(always)]
    pub fn new(value: i64, min_digits: usize) -> Self {
        let (mut digits, mut rest) = (0, value.unsigned_abs());
        while rest != 0 {
            (digits, rest) = (digits + 1, rest / 10);
        }
        let zeros = min_digits.saturating_sub(digits);
        Self {
            value,
            digits,
            zeros,
        }
    }

    /// The length of the text in bytes.
    #[inline(always)]
    pub fn width(self) -> usize {
        usize::from(self.value < 0) + self.zeros + self.digits
    }

    /// Appends the text to `sink`.
    #[inline(never)]
    pub fn write_to(self, sink: &mut impl Sink) {
        sink.repeat(b'-', (self.value < 0).into());
        sink.repeat(b'0', self.zeros);
        for position in (0..self.digits).rev() {
            let leading = (0..position).fold(self.value.unsigned_abs(), |rest, _| rest / 10);
            sink.put(b'0' + (leading % 10) as u8);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::test_support::create_seeded_config())]

        #[test]
        fn decimal_matches_rust_formatting(
            value in prop_oneof![-200..200i64, any::<i64>(), Just(i64::MIN)],
            min_digits in 1..25usize,
        ) {
            let (decimal, mut text) = (Decimal::new(value, min_digits), String::new());
            decimal.write_to(&mut text);
            let width = min_digits + usize::from(value < 0);
            prop_assert_eq!(&text, &format!("{value:0width$}"));
            prop_assert_eq!(decimal.width(), text.len());
        }
    }
}
