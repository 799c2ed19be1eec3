//! Interprets a Fortran format, such as `(a, 3(i5, 1x), f8.3)`, one data edit descriptor at a time.

use super::parse::{consume_byte, consume_number};
use super::sink::Sink;

/// The deepest nesting of parentheses, the outer pair included.
pub const MAX_GROUPS: usize = 6;

/// A data edit descriptor: how one item is formatted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EditDescriptor {
    /// `A`, `D`, `E`, `F`, `G`, `I` or `L`, in upper case; `S` for `ES` and `EN`.
    pub letter: u8,
    /// Zero for as many bytes as the item needs.
    pub width: usize,
    /// The number after the period: `d` in `Fw.d`, or `m` in `Iw.m`.
    pub digits: Option<usize>,
}

/// The format is malformed, or holds a descriptor that is not listed here.
#[derive(Debug, PartialEq, Eq)]
pub struct UnsupportedFormat;

#[derive(Clone, Copy)]
struct Group<'a> {
    /// Where a repetition starts. The outermost group repeats from the reversion point instead, so
    /// for that group this is the whole format.
    start: &'a [u8],
    remaining_repeats: usize,
}

/// A position in a format.
pub struct FormatCursor<'a> {
    rest: &'a [u8],
    groups: [Group<'a>; MAX_GROUPS],
    depth: usize,
    /// The reversion point: where the format restarts if it ends before the items do.
    reversion: &'a [u8],
    repeated: EditDescriptor,
    remaining_repeats: usize,
}

impl<'a> FormatCursor<'a> {
    /// The start of `format`.
    #[inline(always)]
    pub fn new(format: &'a [u8]) -> Self {
        let start = Group {
            start: format,
            remaining_repeats: 0,
        };
        Self {
            rest: format,
            groups: [start; _],
            depth: 0,
            reversion: format,
            repeated: EditDescriptor::default(),
            remaining_repeats: 0,
        }
    }

    /// The whole format.
    #[inline(always)]
    pub fn format(&self) -> &'a [u8] {
        self.groups[0].start
    }

    /// Appends the text before the next data edit descriptor, and returns that descriptor. If
    /// `has_item` is false, it also stops at a colon or at the end of the format.
    #[inline(never)]
    pub fn next_descriptor(
        &mut self,
        has_item: bool,
        sink: &mut impl Sink,
    ) -> Result<Option<EditDescriptor>, UnsupportedFormat> {
        // A second reversion without a data edit descriptor would be an infinite loop.
        let mut may_revert = true;
        while self.remaining_repeats == 0 {
            let item = self.rest;
            let is_unlimited = consume_byte(&mut self.rest, b'*');
            let repeat_count = consume_number(&mut self.rest).unwrap_or(1);
            self.skip_blanks();
            match self.read_byte()?.to_ascii_uppercase() {
                b',' => self.skip_blanks(),
                b':' if !has_item => return Ok(None),
                b':' => {}
                b'X' => sink.repeat(b' ', repeat_count),
                b'/' => sink.repeat(b'\n', repeat_count),
                quote @ (b'\'' | b'"') => self.copy_string(quote, sink)?,
                b'(' => self.open_group(
                    item,
                    if is_unlimited {
                        usize::MAX
                    } else {
                        repeat_count
                    },
                )?,
                b')' if self.depth == 1 && !has_item => return Ok(None),
                b')' => self.close_group(&mut may_revert, sink)?,
                letter @ (b'A' | b'D'..=b'G' | b'I' | b'L') => {
                    (self.repeated, self.remaining_repeats) =
                        (self.parse_edit_descriptor(letter), repeat_count);
                }
                _ => return Err(UnsupportedFormat),
            }
        }
        self.remaining_repeats -= 1;
        Ok(Some(self.repeated))
    }

    #[inline(always)]
    fn read_byte(&mut self) -> Result<u8, UnsupportedFormat> {
        self.rest
            .split_off_first()
            .copied()
            .ok_or(UnsupportedFormat)
    }

    #[inline(always)]
    fn consume_letter(&mut self, letter: u8) -> bool {
        consume_byte(&mut self.rest, letter)
            || consume_byte(&mut self.rest, letter.to_ascii_lowercase())
    }

    #[inline(always)]
    fn skip_blanks(&mut self) {
        while consume_byte(&mut self.rest, b' ') {}
    }

    #[inline(always)]
    fn copy_string(&mut self, quote: u8, sink: &mut impl Sink) -> Result<(), UnsupportedFormat> {
        loop {
            let byte = self.read_byte()?;
            if byte == quote && !consume_byte(&mut self.rest, quote) {
                return Ok(());
            }
            sink.put(byte);
        }
    }

    /// Enters the group whose repeat count is at the start of `item`.
    #[inline(always)]
    fn open_group(&mut self, item: &'a [u8], repeat_count: usize) -> Result<(), UnsupportedFormat> {
        self.skip_blanks();
        *self.groups.get_mut(self.depth).ok_or(UnsupportedFormat)? = Group {
            start: if self.depth == 0 { item } else { self.rest },
            remaining_repeats: repeat_count.saturating_sub(1),
        };
        match self.depth {
            0 => self.reversion = self.rest,
            1 => self.reversion = item,
            _ => {}
        }
        self.depth += 1;
        Ok(())
    }

    #[inline(always)]
    fn close_group(
        &mut self,
        may_revert: &mut bool,
        sink: &mut impl Sink,
    ) -> Result<(), UnsupportedFormat> {
        let group = self
            .groups
            .get_mut(self.depth.wrapping_sub(1))
            .ok_or(UnsupportedFormat)?;
        let is_unbounded = self.depth == 1 || group.remaining_repeats > u32::MAX as usize;
        if is_unbounded && !core::mem::take(may_revert) {
            return Err(UnsupportedFormat);
        }
        if self.depth == 1 {
            sink.put(b'\n');
            self.rest = self.reversion;
        } else if group.remaining_repeats > 0 {
            group.remaining_repeats -= 1;
            self.rest = group.start;
        } else {
            self.depth -= 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn parse_edit_descriptor(&mut self, letter: u8) -> EditDescriptor {
        let is_scientific =
            letter == b'E' && (self.consume_letter(b'S') || self.consume_letter(b'N'));
        let width = consume_number(&mut self.rest).unwrap_or(0);
        consume_byte(&mut self.rest, b'.');
        let digits = consume_number(&mut self.rest);
        // The exponent width is ignored.
        if digits.is_some() && self.consume_letter(b'E') {
            consume_number(&mut self.rest);
        }
        EditDescriptor {
            letter: if is_scientific { b'S' } else { letter },
            width,
            digits,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// The output for `items` items, each shown as its edit descriptor.
    fn expand_format(format: &str, items: usize) -> Result<String, UnsupportedFormat> {
        let (mut cursor, mut text) = (FormatCursor::new(format.as_bytes()), String::new());
        for _ in 0..items {
            let EditDescriptor {
                letter,
                width,
                digits,
            } = cursor.next_descriptor(true, &mut text)?.unwrap();
            let digits = digits.map_or(String::new(), |digits| format!(".{digits}"));
            text += &format!("<{}{width}{digits}>", char::from(letter));
        }
        cursor.next_descriptor(false, &mut text)?;
        Ok(text)
    }

    #[test]
    fn groups_repeat_and_the_format_reverts_to_its_last() {
        for (format, items, text) in [
            (
                "('it''s', 2x, a, /, ES12.4e2, \"!\")",
                2,
                "it's  <A0>\n<S12.4>!",
            ),
            (" ( 2i3, 'never' )", 1, "<I3>"),
            ("(f8.3)", 2, "<F8.3>\n<F8.3>"),
            ("(a, 2(i0, '-'))", 4, "<A0><I0>-<I0>-\n<I0>-"),
            ("(*(g0, :, ', '))", 3, "<G0>, <G0>, <G0>"),
        ] {
            assert_eq!(expand_format(format, items).as_deref(), Ok(text));
        }
    }

    #[test]
    fn unsupported_formats_are_rejected() {
        for format in [
            "(z8)",
            "('a')",
            "(*('a'))",
            "('open",
            "(((((((a)))))))",
            ")",
        ] {
            assert_eq!(expand_format(format, 1), Err(UnsupportedFormat), "{format}");
        }
    }

    proptest! {
        #![proptest_config(crate::test_support::create_seeded_config())]

        #[test]
        fn any_format_terminates(format in r"\((\(|\)|\*|2,|2\(|i|x|'|:|\.| ){0,14}", items in 0..9usize) {
            if let Ok(text) = expand_format(&format, items) {
                prop_assert_eq!(text.matches('<').count(), items);
            }
        }
    }
}
