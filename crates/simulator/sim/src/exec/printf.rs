//! Device `printf`. As with NVIDIA's driver, the host's C library does each conversion.

use super::ExecResult;
use std::ffi::{CString, c_char, c_int};

/// The longest text that one conversion gives: the size of the driver's whole buffer.
const MAX_CONVERSION_BYTES: i64 = 1 << 20;

/// Reads a value of so many bytes at a device address.
type ReadScalar<'a> = dyn FnMut(u64, u32) -> ExecResult<u64> + 'a;

/// At most `limit` bytes of the C string at `address`.
pub(super) fn read_c_string(
    address: u64,
    limit: usize,
    read_scalar: &mut ReadScalar<'_>,
) -> ExecResult<Vec<u8>> {
    if address == 0 {
        return Ok(b"(null)".into());
    }
    let bytes = (0..limit as u64)
        .map(|offset| read_scalar(address.wrapping_add(offset), 1).map(|byte| byte as u8));
    bytes.take_while(|byte| !matches!(byte, Ok(0))).collect()
}

/// The packed arguments, each aligned to its size.
struct Arguments<'a, 'p> {
    next: u64,
    used: u64,
    read_scalar: &'a mut ReadScalar<'p>,
}

impl Arguments<'_, '_> {
    fn take(&mut self, bytes: u32) -> ExecResult<u64> {
        let address = self
            .next
            .checked_next_multiple_of(bytes.into())
            .unwrap_or(0);
        (self.next, self.used) = (address.wrapping_add(bytes.into()), self.used + 1);
        (self.read_scalar)(address, bytes)
    }

    /// A width or precision: digits, or `*` for an argument.
    fn parse_number(&mut self, rest: &mut &[u8]) -> ExecResult<c_int> {
        let value = match rest.strip_prefix(b"*") {
            Some(after) => {
                *rest = after;
                (self.take(4)? as i32).into()
            }
            None => take_prefix(rest, b"0123456789")
                .iter()
                .fold(0, |value, digit| {
                    (value * 10 + i64::from(digit - b'0')).min(MAX_CONVERSION_BYTES)
                }),
        };
        Ok(value.clamp(-MAX_CONVERSION_BYTES, MAX_CONVERSION_BYTES) as c_int)
    }
}

/// Takes the leading bytes that are among `allowed`.
fn take_prefix<'a>(rest: &mut &'a [u8], allowed: &[u8]) -> &'a [u8] {
    let taken;
    (taken, *rest) = rest.split_at(
        rest.iter()
            .take_while(|byte| allowed.contains(byte))
            .count(),
    );
    taken
}

/// The text, and the number of arguments that it used.
pub(super) fn format(
    format: u64,
    arguments: u64,
    read_scalar: &mut ReadScalar<'_>,
) -> ExecResult<(Vec<u8>, u64)> {
    let format = read_c_string(format, usize::MAX, read_scalar)?;
    let mut arguments = Arguments {
        next: arguments,
        used: 0,
        read_scalar,
    };
    let (mut text, mut rest) = (Vec::new(), &format[..]);
    while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
        text.extend(&rest[..start]);
        let whole = &rest[start..];
        rest = &whole[1..];
        match format_conversion(&mut rest, &mut arguments)? {
            Some(converted) => text.extend(converted),
            None => text.extend(&whole[..whole.len() - rest.len()]),
        }
    }
    text.extend(rest);
    Ok((text, arguments.used))
}

/// Takes what follows a `%`. `None` if that is no conversion.
fn format_conversion(
    rest: &mut &[u8],
    arguments: &mut Arguments<'_, '_>,
) -> ExecResult<Option<Vec<u8>>> {
    let flags = take_prefix(rest, b"-+ #0");
    let width = arguments.parse_number(rest)?;
    let precision = if take_prefix(rest, b".").is_empty() {
        -1
    } else {
        arguments.parse_number(rest)?
    };
    let length = take_prefix(rest, b"hlLjzt");
    let Some(&letter) = rest.split_off_first() else {
        return Ok(None);
    };

    macro_rules! convert {
        ($length:expr, $value:expr) => {{
            let (spec, value) = (
                [b"%", flags, b"*.*", $length, &[letter, 0]].concat(),
                $value,
            );
            // SAFETY: the specification takes two `int`s and one value of the type given, and
            // `snprintf` writes no more than `size` bytes.
            let print = |to: *mut c_char, size| unsafe {
                libc::snprintf(to, size, spec.as_ptr().cast(), width, precision, value)
            };
            let mut text = vec![0u8; print(std::ptr::null_mut(), 0).max(0) as usize + 1];
            print(text.as_mut_ptr().cast(), text.len());
            text.pop();
            text
        }};
    }
    Ok(Some(match (letter, length) {
        (b'%', _) => b"%".into(),
        (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', b"" | b"h" | b"hh") => {
            convert!(length, arguments.take(4)? as c_int)
        }
        (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', _) => convert!(b"ll", arguments.take(8)?),
        (b'c', _) => convert!(b"", arguments.take(4)? as c_int),
        (b'p', _) => convert!(b"", arguments.take(8)? as *const u8),
        (b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G', _) => {
            convert!(b"", f64::from_bits(arguments.take(8)?))
        }
        (b's', _) => {
            let address = arguments.take(8)?;
            let text = read_c_string(
                address,
                precision.try_into().unwrap_or(usize::MAX),
                arguments.read_scalar,
            )?;
            let text = CString::new(text).unwrap_or_default();
            convert!(b"", text.as_ptr())
        }
        _ => return Ok(None),
    }))
}
