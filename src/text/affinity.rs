//! OpenMP's affinity format: text with fields of the form `%[[[0].]size]type`.

use super::decimal::Decimal;
use super::parse::{consume_byte, consume_number};
use super::sink::Sink;

/// The fields that have a value on a GPU, by short and long name.
const FIELDS: [(u8, &[u8]); 7] = [
    (b't', b"team_num"),
    (b'T', b"num_teams"),
    (b'L', b"nesting_level"),
    (b'n', b"thread_num"),
    (b'N', b"num_threads"),
    (b'a', b"ancestor_tnum"),
    (b'i', b"native_thread_id"),
];
const UNDEFINED: &[u8] = b"undefined";

/// The values of the fields `t`, `T`, `L`, `n`, `N`, `a` and `i`.
pub type FieldValues = [i64; FIELDS.len()];

/// Appends `format` with its fields filled in.
#[inline(never)]
pub fn expand_format(mut format: &[u8], values: &FieldValues, sink: &mut impl Sink) {
    while let [byte, rest @ ..] = format {
        format = rest;
        if *byte != b'%' || consume_byte(&mut format, b'%') {
            sink.put(*byte);
            continue;
        }
        let has_zeros = consume_byte(&mut format, b'0');
        let is_right_justified = consume_byte(&mut format, b'.');
        let size = consume_number(&mut format).unwrap_or(0);
        let number = consume_field(&mut format, values).map(|value| {
            let digits = size.saturating_sub((value < 0).into());
            let is_filled = has_zeros && is_right_justified;
            Decimal::new(value, if is_filled { digits.max(1) } else { 1 })
        });
        let blanks = size.saturating_sub(number.map_or(UNDEFINED.len(), Decimal::width));
        let before = if is_right_justified { blanks } else { 0 };
        sink.repeat(b' ', before);
        match number {
            Some(number) => number.write_to(sink),
            None => sink.write(UNDEFINED),
        }
        sink.repeat(b' ', blanks - before);
    }
}

/// Consumes a field name from the start of `format`, and returns the field's value.
#[inline(always)]
fn consume_field(format: &mut &[u8], values: &FieldValues) -> Option<i64> {
    let is_long = consume_byte(format, b'{');
    let length = if is_long {
        format.iter().take_while(|&&byte| byte != b'}').count()
    } else {
        1
    };
    let (name, rest) = format.split_at_checked(length)?;
    *format = rest;
    if is_long {
        consume_byte(format, b'}');
    }
    let is_named = |&(short, long): &(u8, &[u8])| match name {
        [letter] => *letter == short,
        _ => name.len() == long.len() && name.iter().zip(long).all(|(a, b)| a == b),
    };
    values.get(FIELDS.iter().position(is_named)?).copied()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn expand_to_string(format: &str) -> String {
        let mut text = String::new();
        expand_format(format.as_bytes(), &[1, 2, 3, 45, 128, -1, 77], &mut text);
        text
    }

    #[test]
    fn fields_are_named_padded_and_justified() {
        assert_eq!(
            expand_to_string("%t/%T %{thread_num} of %N 100%%"),
            "1/2 45 of 128 100%"
        );
        assert_eq!(
            expand_to_string("[%4n][%.4n][%0.4n][%0.4a][%1N]"),
            "[45  ][  45][0045][-001][128]"
        );
        assert_eq!(
            expand_to_string("%H,%.10{host},%{n"),
            "undefined, undefined,45"
        );
    }

    proptest! {
        #![proptest_config(crate::test_support::create_seeded_config())]

        #[test]
        fn any_format_keeps_the_text_before_its_first_field(start in "[a-z{}]{0,5}", rest in "(%|0|\\.|3 |n|\\{|\\}){0,12}") {
            let format = format!("{start}%{rest}");
            prop_assert!(expand_to_string(&format).starts_with(&start));
        }
    }
}
