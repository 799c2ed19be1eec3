//! Translates the model's expressions and clauses to Fortran.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

/// A name, and one or two subscripts or sections. The generator never nests subscripts.
static SUBSCRIPTED_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\w+)\[([^\]]*)\](?:\[([^\]]*)\])?").expect("a valid pattern"));

static INTEGER_LITERAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b\d+\b").expect("a valid pattern"));

/// The lower bound of the array `name`, which varies with the number that ends a generated name.
pub(super) fn get_lower_bound(name: &str) -> i64 {
    let digits = name.trim_start_matches(|character: char| !character.is_ascii_digit());
    match digits.parse::<usize>() {
        Ok(number) => [1, 0, -3, 1, 5][number % 5],
        Err(_) if name == "data" => -2,
        // A fixed-size component of a type in the support file.
        Err(_) => 1,
    }
}

/// The bounds of `length` elements from `lower_bound`.
pub(super) fn format_bounds(lower_bound: i64, length: u32) -> String {
    format!("{lower_bound}:{}", lower_bound + i64::from(length) - 1)
}

fn translate_subscript(subscript: &str, lower_bound: i64) -> String {
    if let Some((first, length)) = subscript.split_once(':') {
        let [first, length] =
            [first, length].map(|text| text.parse::<u32>().expect("a section has constant bounds"));
        return format_bounds(lower_bound + i64::from(first), length);
    }
    match lower_bound {
        0 => subscript.into(),
        1.. => format!("{subscript} + {lower_bound}"),
        _ => format!("{subscript} - {}", -lower_bound),
    }
}

/// Translates a clause, or an expression whose literals may have the default kind.
pub(super) fn translate_clause(text: &str) -> String {
    let text = SUBSCRIPTED_NAME.replace_all(text, |captures: &Captures| {
        let name = &captures[1];
        let column = captures.get(3).map_or(String::new(), |subscript| {
            translate_subscript(subscript.as_str(), 1) + ", "
        });
        format!(
            "{name}({column}{})",
            translate_subscript(&captures[2], get_lower_bound(name))
        )
    });
    let replacements = [
        ("->", "%"),
        (".", "%"),
        ("!=", "/="),
        ("&", ""),
        ("^", "ieor"),
        ("to_int(", "int("),
        ("to_schedule_kind(", "int("),
    ];
    replacements
        .iter()
        .fold(text.into(), |text, (from, to)| text.replace(from, to))
}

/// Translates an expression or an assignment, giving its literals the kind of a word.
pub(super) fn translate_expression(text: &str) -> String {
    INTEGER_LITERAL
        .replace_all(&translate_clause(text), "${0}_8")
        .into()
}
