//! The constant expressions that gfortran records, in Fortran's syntax.

use crate::syntax::Node;
use crate::types::{Type, TypeNames};

/// `None` if `expression` is not a constant that can be translated.
pub fn format_constant(expression: &Node, type_names: &TypeNames) -> Option<String> {
    let format_elements = || {
        let format_element = |element: &Node| format_constant(element.get(0)?, type_names);
        let elements = expression.get(3)?.elements().iter().map(format_element);
        Some(elements.collect::<Option<Vec<_>>>()?.join(","))
    };
    Some(
        match (expression.get_str(0)?, Type::parse(expression.get(1)?)?) {
            ("CONSTANT", Type::Integer { kind }) => format!("{}_{kind}", expression.get_str(3)?),
            ("CONSTANT", Type::Logical { kind }) => {
                format!(".{}._{kind}", expression.get_number(3)? != 0)
            }
            ("CONSTANT", Type::Real { kind }) => format_real(expression.get_str(3)?, kind)?,
            ("CONSTANT", Type::Complex { kind }) => {
                let format_part = |index| format_real(expression.get_str(index)?, kind);
                format!("({},{})", format_part(3)?, format_part(4)?)
            }
            ("CONSTANT", Type::Character { .. }) => format_string(expression.get_str(4)?)?,
            ("STRUCTURE", Type::Derived(id)) => {
                format!("{}({})", type_names.get(&id)?, format_elements()?)
            }
            ("ARRAY", _) => {
                let extents = expression
                    .get(4)?
                    .elements()
                    .iter()
                    .filter_map(Node::as_str);
                let elements = format_elements().filter(|elements| !elements.is_empty())?;
                format!(
                    "reshape([{elements}],[{}])",
                    Vec::from_iter(extents).join(",")
                )
            }
            _ => return None,
        },
    )
}

/// `text` is a hexadecimal fraction and a decimal power of 16, such as `-0.18@1` for -1.5.
fn format_real(text: &str, kind: usize) -> Option<String> {
    let (sign, fraction) = text.split_once("0.")?;
    let (digits, exponent) = fraction.split_once('@')?;
    let exponent = exponent
        .parse::<i32>()
        .ok()?
        .checked_sub(digits.len() as i32)?;
    let mantissa = u64::from_str_radix(digits, 16).ok()? as f64;
    // In two steps, since the whole power may be out of range where the value is not.
    let value = mantissa * 16f64.powi(exponent / 2) * 16f64.powi(exponent - exponent / 2);
    Some(format!("{sign}{value:e}_{kind}"))
}

/// gfortran escapes a backslash as `\\`, and a character that is not printable as `\UXXXXXXXX`.
fn format_string(escaped: &str) -> Option<String> {
    let mut parts = Vec::new();
    let mut rest = escaped;
    while let Some((text, escape)) = rest.split_once('\\') {
        let (code, length) = match escape.starts_with('\\') {
            true => (b'\\', 1),
            false => (u8::from_str_radix(escape.get(1..9)?, 16).ok()?, 9),
        };
        parts.push(format!("'{}'//char({code})", text.replace('\'', "''")));
        rest = &escape[length..];
    }
    parts.push(format!("'{}'", rest.replace('\'', "''")));
    Some(parts.join("//"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reals_are_exact() {
        for (text, expected) in [
            ("-0.18@1", -1.5),
            ("0.0000000@0", 0.0),
            ("0.fffffffffffff8@256", f64::MAX),
            ("0.40000000000000@-255", f64::MIN_POSITIVE),
        ] {
            assert_eq!(format_real(text, 8), Some(format!("{expected:e}_8")));
        }
        assert_eq!(format_real("0.@Inf@@0", 8), None);
    }

    #[test]
    fn escapes_become_calls_of_char() {
        let expected = "'a''b'//char(10)//''//char(92)//'c'";
        assert_eq!(
            format_string(r"a'b\U0000000a\\c").as_deref(),
            Some(expected)
        );
    }
}
