//! Scanning one line of IR, with strings and brackets respected.

/// The bytes of `line` that are outside strings, each with its index and the depth of the brackets
/// around it. A bracket itself has the outer depth.
fn scan_unquoted(line: &str) -> impl Iterator<Item = (usize, u8, usize)> {
    let (mut is_quoted, mut depth) = (false, 0_usize);
    line.bytes().enumerate().filter_map(move |(index, byte)| {
        is_quoted ^= byte == b'"';
        match byte {
            _ if is_quoted || byte == b'"' => return None,
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        Some((
            index,
            byte,
            depth - usize::from(matches!(byte, b'(' | b'[' | b'{' | b'<')),
        ))
    })
}

/// The indices of `delimiter` outside strings and brackets.
pub(super) fn find_top_level(line: &str, delimiter: u8) -> impl Iterator<Item = usize> {
    scan_unquoted(line)
        .filter(move |&(_, byte, depth)| byte == delimiter && depth == 0)
        .map(|found| found.0)
}

/// The trimmed, non-empty substrings of `line` between top-level `separator`s.
pub fn split(line: &str, separator: u8) -> Vec<&str> {
    let mut start = 0;
    find_top_level(line, separator)
        .chain([line.len()])
        .map(|end| line[std::mem::replace(&mut start, end + 1)..end].trim())
        .filter(|substring| !substring.is_empty())
        .collect()
}

/// Splits `text`, which starts with `(`, into the text inside the parentheses and the text after them.
pub(super) fn split_parenthesized(text: &str) -> Option<(&str, &str)> {
    let close = find_top_level(text, b')').next()?;
    Some((
        text.strip_prefix('(')?.get(..close - 1)?,
        &text[close + 1..],
    ))
}

/// The name at the start of `text`, with its quotes if it has them.
pub(super) fn parse_name(text: &str) -> &str {
    let length = match text.strip_prefix('"') {
        Some(quoted) => quoted.find('"').map(|end| end + 2),
        None => text.find(|c: char| !c.is_ascii_alphanumeric() && !"_.$-".contains(c)),
    };
    &text[..length.unwrap_or(text.len())]
}

/// The index of each `@` outside strings, and the name after it.
fn locate_symbols(line: &str) -> impl Iterator<Item = (usize, &str)> {
    let line = if line.contains('@') { line } else { "" };
    scan_unquoted(line)
        .filter(|&(_, byte, _)| byte == b'@')
        .map(|(index, ..)| (index, parse_name(&line[index + 1..])))
}

/// Replaces each `@symbol` for which `get_replacement` returns a text.
pub fn replace_symbols(line: &mut String, get_replacement: impl Fn(&str) -> Option<String>) {
    let edits: Vec<_> = locate_symbols(line)
        .filter_map(|(index, name)| Some((index..index + 1 + name.len(), get_replacement(name)?)))
        .collect();
    for (range, text) in edits.into_iter().rev() {
        line.replace_range(range, &text);
    }
}

/// The global symbols that `line` references, without their `@`.
pub fn find_symbols(line: &str) -> impl Iterator<Item = &str> {
    locate_symbols(line).map(|found| found.1)
}

/// The value that the instruction on `line` defines, with its `%`, and the instruction itself.
pub fn split_result(line: &str) -> (Option<&str>, &str) {
    let line = line.trim_start();
    let defined = line
        .strip_prefix('%')
        .map(|rest| line.split_at(1 + parse_name(rest).len()));
    match defined.and_then(|(value, rest)| Some((value, rest.strip_prefix(" = ")?))) {
        Some((value, instruction)) => (Some(value), instruction),
        None => (None, line),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separators_and_symbols_in_strings_are_ignored() {
        let line = r#"ptr @a, [3 x i8] c"@b,", { i8, ptr } { i8 1, ptr @"c d" }"#;
        assert_eq!(split(line, b',').len(), 3);
        assert_eq!(find_symbols(line).collect::<Vec<_>>(), ["a", "\"c d\""]);
    }

    #[test]
    fn only_whole_symbols_are_replaced() {
        let mut line = "call void @f(ptr @f.1, ptr @f)".to_owned();
        replace_symbols(&mut line, |name| (name == "f").then(|| "@g".to_owned()));
        assert_eq!(line, "call void @g(ptr @f.1, ptr @g)");
    }
}
