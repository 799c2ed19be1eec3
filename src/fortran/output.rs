//! `print`, and `write` to standard output or standard error. The driver has one stream for both.

use super::descriptor::{Descriptor, code};
use crate::bytes;
use crate::fatal_error::fatal;
use crate::printf_buffer::PrintfBuffer;
use crate::text::decimal::Decimal;
use crate::text::fortran_format::{EditDescriptor, FormatCursor, MAX_GROUPS};
use crate::text::real;
use crate::text::sink::Sink;

/// An output statement in progress.
pub struct Statement {
    buffer: PrintfBuffer,
    /// None for list-directed output.
    format_cursor: Option<FormatCursor<'static>>,
    follows_text: bool,
}

/// The precision of a real item: the number of significant digits that round-trips every value.
#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    Single = 9,
    Double = 17,
}

#[inline(always)]
fn report_unsupported_format(format: &[u8]) -> ! {
    fatal!(
        "_FortranAioOutput: format `%.*s` does not match the output items, or is unsupported; \
         the device supports A, I, L, F, E, ES, EN, D, G, X, /, : and strings, \
         in at most %llu nested groups",
        format.len(),
        format.as_ptr(),
        MAX_GROUPS,
    )
}

impl Statement {
    #[inline(always)]
    pub fn new(unit: i32, format: Option<&'static [u8]>) -> Self {
        const STANDARD_ERROR: i32 = 0;
        const STANDARD_OUTPUT: i32 = 6;
        if unit != STANDARD_OUTPUT && unit != STANDARD_ERROR {
            fatal!(
                "_FortranAioBeginExternalOutput: unsupported unit %lld; \
                 the device can write only to standard output and standard error",
                unit,
            );
        }
        Self {
            buffer: PrintfBuffer::new(),
            format_cursor: format.map(FormatCursor::new),
            follows_text: false,
        }
    }

    /// Starts an item, and returns its edit descriptor: one of `letters`, or the default in
    /// list-directed output.
    #[inline(never)]
    #[allow(clippy::manual_contains, reason = "`contains` calls into core")]
    fn begin_item(&mut self, letters: &[u8]) -> EditDescriptor {
        let Some(format_cursor) = &mut self.format_cursor else {
            let is_text = matches!(letters, [b'A', ..]);
            let followed_text = core::mem::replace(&mut self.follows_text, is_text);
            self.buffer
                .repeat(b' ', (!(is_text && followed_text)).into());
            return EditDescriptor::default();
        };
        match format_cursor.next_descriptor(true, &mut self.buffer) {
            Ok(Some(edit)) if letters.iter().any(|&letter| letter == edit.letter) => edit,
            _ => report_unsupported_format(format_cursor.format()),
        }
    }

    /// Writes the blanks that right-justify `bytes` in their field.
    #[inline(always)]
    fn pad_left(&mut self, edit: EditDescriptor, bytes: usize) {
        self.buffer.repeat(b' ', edit.width.saturating_sub(bytes));
    }

    #[inline(never)]
    pub fn write_text(&mut self, text: &[u8]) {
        let edit = self.begin_item(b"AG");
        self.pad_left(edit, text.len());
        let start = text.get(..edit.width).filter(|_| edit.width != 0);
        self.buffer.write(start.unwrap_or(text));
    }

    #[inline(never)]
    pub fn write_logical(&mut self, value: bool) {
        let edit = self.begin_item(b"LG");
        self.pad_left(edit, 1);
        self.buffer.put(if value { b'T' } else { b'F' });
    }

    #[inline(never)]
    pub fn write_integer(&mut self, value: i64) {
        let edit = self.begin_item(b"IG");
        let min_digits = edit.digits.filter(|_| edit.letter == b'I');
        let number = Decimal::new(value, min_digits.unwrap_or(1));
        if edit.width != 0 && number.width() > edit.width {
            return self.buffer.repeat(b'*', edit.width);
        }
        self.pad_left(edit, number.width());
        number.write_to(&mut self.buffer);
    }

    #[inline(never)]
    pub fn write_real(&mut self, value: f64, precision: Precision) {
        let EditDescriptor {
            letter,
            width,
            digits,
        } = self.begin_item(b"FSEDG");
        match (letter, digits) {
            (_, None) => self.write_exact_real(value, precision),
            (b'F', Some(digits)) => self.buffer.write_real(value, width, digits, b'f'),
            (b'S', Some(digits)) => self.buffer.write_real(value, width, digits, b'E'),
            (b'G', Some(digits)) => self.buffer.write_real(value, width, digits, b'G'),
            // `printf` puts the first significant digit before the point.
            (_, Some(digits)) => {
                self.buffer
                    .write_real(value, width, digits.saturating_sub(1), b'E')
            }
        }
    }

    #[inline(never)]
    fn write_exact_real(&mut self, value: f64, precision: Precision) {
        let narrow = |wide: f64| match precision {
            Precision::Single => (wide as f32).into(),
            Precision::Double => wide,
        };
        match real::find_min_decimals(value, narrow) {
            Some(decimals) => self.buffer.write_real(value, 0, decimals, b'f'),
            None => self.buffer.write_real(value, 0, precision as usize, b'G'),
        }
    }

    #[inline(never)]
    pub fn write_complex(&mut self, real: f64, imaginary: f64, precision: Precision) {
        if self.format_cursor.is_some() {
            self.write_real(real, precision);
            return self.write_real(imaginary, precision);
        }
        self.begin_item(b"");
        self.buffer.put(b'(');
        self.write_exact_real(real, precision);
        self.buffer.put(b',');
        self.write_exact_real(imaginary, precision);
        self.buffer.put(b')');
    }

    /// Each element of an array, or a scalar.
    #[inline(never)]
    pub fn write_array(&mut self, array: Descriptor) {
        let (mut elements, size) = (array.elements(), array.element_bytes());
        for _ in 0..array.count() {
            let element = elements.advance();
            // SAFETY: each element is live, and of the type that the descriptor names.
            unsafe {
                let integer = || match size {
                    1 => element.cast::<i8>().read().into(),
                    2 => element.cast::<i16>().read().into(),
                    4 => element.cast::<i32>().read().into(),
                    _ => element.cast::<i64>().read(),
                };
                let single = |part| f64::from(element.cast::<f32>().add(part).read());
                let double = |part| element.cast::<f64>().add(part).read();
                match array.code() {
                    code::INTEGER_1..=code::INTEGER_8 => self.write_integer(integer()),
                    code::LOGICAL_1 | code::LOGICAL_2..=code::LOGICAL_8 => {
                        self.write_logical(integer() != 0)
                    }
                    code::REAL_4 => self.write_real(single(0), Precision::Single),
                    code::REAL_8 => self.write_real(double(0), Precision::Double),
                    code::COMPLEX_4 => self.write_complex(single(0), single(1), Precision::Single),
                    code::COMPLEX_8 => self.write_complex(double(0), double(1), Precision::Double),
                    code::CHARACTER => self.write_text(bytes::slice_from_raw(element, size)),
                    _ => fatal!(
                        "_FortranAioOutputDescriptor: unsupported type code %lld with element size %llu; \
                         the device prints only intrinsic types of kinds up to 8",
                        array.code(),
                        size,
                    ),
                }
            }
        }
    }

    /// Prints the line.
    #[inline(never)]
    pub fn finish_line(&mut self) {
        if let Some(format_cursor) = &mut self.format_cursor
            && format_cursor
                .next_descriptor(false, &mut self.buffer)
                .is_err()
        {
            report_unsupported_format(format_cursor.format());
        }
        self.buffer.finish_line();
    }
}
