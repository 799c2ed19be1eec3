//! Parses a list item as clang prints it for the runtime, such as `a[0:n:step]`.

/// Whether a section of `item` has a stride other than the literal 1.
pub fn has_stride(item: &str) -> bool {
    // For each open bracket, its separators so far less the `?` operators that await their `:`.
    // A parenthesis has none: it encloses an expression, or the subscripts of a Fortran array.
    let mut separator_counts = Vec::<Option<i32>>::new();
    // `::` is a scope operator, unless it follows a number and so encloses an omitted length.
    let item = (item.split_inclusive("::").map(|part| {
        let prefix = part.trim_end_matches(':');
        let is_number = (prefix
            .rsplit(|other: char| !other.is_alphanumeric() && other != '_')
            .next())
        .is_some_and(|token| token.parse::<u64>().is_ok());
        if is_number {
            part
        } else {
            part.strip_suffix("::").unwrap_or(part)
        }
    }))
    .collect::<String>();
    for (index, character) in item.char_indices() {
        match (character, separator_counts.last_mut()) {
            ('[', _) => separator_counts.push(Some(0)),
            ('(', _) => separator_counts.push(None),
            (']' | ')', _) => drop(separator_counts.pop()),
            ('?', Some(Some(count))) => *count -= 1,
            (':', Some(Some(count))) => {
                *count += 1;
                let stride = &item[index + 1..];
                if *count == 2 && !stride.starts_with(']') && !stride.starts_with("1]") {
                    return true;
                }
            }
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::has_stride;

    #[test]
    fn finds_only_strides() {
        for item in [
            "a[0:n:s]",
            "a[:n:s][1]",
            "a[1][c ? 1 : 2:n:b[0]]",
            "a[0:2:10]",
            "a[0::s]",
        ] {
            assert!(has_stride(item), "{item}");
        }
        for item in [
            "a",
            "a[0:n][0:m]",
            "a[0:n:1]",
            "a(2:3,2:4)",
            "a[0:n:]",
            "n::a[0:n::k]",
            "a[0:c ? 1 : 2]",
        ] {
            assert!(!has_stride(item), "{item}");
        }
    }
}
