//! Finds the identifier tokens of C, C++ and free-form Fortran, in OpenMP directives too.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::{Match, Regex};
use warpomp_testkit::Language;

/// Each token that can contain a letter. Earlier alternatives take precedence.
static C_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    compile_token_pattern(&[
        r"//.*|/\*(?s:.*?)\*/",
        r"(?m:^)#[ ]*(?:include[ ]*<.*>|[a-z]+)",
        r#"(?:u8|[uUL])?(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"#,
        r"\d(?:[eEpP][+-]|'\w|[\w.])*",
    ])
});

static FORTRAN_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    compile_token_pattern(&[
        // The sentinel of a directive, else a comment.
        r"!\$\w*|!.*",
        r"(?m:^)#[ ]*[a-z]+",
        r#"(?i:[boz])?(?:"[^"]*"|'[^']*')"#,
        r"\.[A-Za-z]+\.",
        // A kind parameter after the underscore is an identifier.
        r"\d+(?:\.?\d*[eEdD][+-]?\d+)?_?",
    ])
});

fn compile_token_pattern(other_tokens: &[&str]) -> Regex {
    let pattern = other_tokens.join("|") + r"|([A-Za-z_$][\w$]*)";
    Regex::new(&pattern).expect("the token pattern is valid")
}

/// Returns the identifier and keyword tokens of `text`, in order.
pub fn find_identifiers(text: &str, language: Language) -> impl Iterator<Item = Match<'_>> {
    let pattern: &'static Regex = match language {
        Language::Fortran => &FORTRAN_TOKEN,
        Language::C | Language::Cxx => &C_TOKEN,
    };
    pattern.captures_iter(text).filter_map(|token| token.get(1))
}

/// Returns `identifier` in lower case if `language` is case-insensitive.
pub fn normalize_case(identifier: &str, language: Language) -> Cow<'_, str> {
    match language {
        Language::Fortran => identifier.to_ascii_lowercase().into(),
        Language::C | Language::Cxx => identifier.into(),
    }
}

/// Replaces each identifier token of `text` that is a key of `new_names`.
pub fn replace_identifiers(
    text: &str,
    language: Language,
    new_names: &BTreeMap<&str, String>,
) -> String {
    let (mut result, mut offset) = (String::new(), 0);
    for token in find_identifiers(text, language) {
        if let Some(new_name) = new_names.get(&*normalize_case(token.as_str(), language)) {
            result.extend([&text[offset..token.start()], new_name]);
            offset = token.end();
        }
    }
    result + &text[offset..]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In `template`, `@` is a token `e` that must be replaced. Every other `e` must remain.
    fn assert_replaces_marked_tokens(template: &str, language: Language) {
        let new_names = BTreeMap::from([("e", "@".to_owned())]);
        let actual = replace_identifiers(&template.replace('@', "e"), language, &new_names);
        assert_eq!(actual, template);
    }

    #[test]
    fn replaces_only_identifiers_in_c() {
        let template = r#"#include <e>
            int @ = 1.e+3 + 0x1e + '"' + @.@ + 1'0 + E + e1; // e's
            /* e
               e */ puts("e \" e"), @;
            #pragma omp target map(@)"#;
        assert_replaces_marked_tokens(template, Language::Cxx);
    }

    #[test]
    fn replaces_only_identifiers_in_fortran() {
        let template = r#"@ = 1.e+3_@ + 1.5e3 + z'e' + @%@ ! e's
            if (1.eq.@.and.@ .e. e1) print *, 'e''e!', "e", @
            !$omp target map(@) ! e"#;
        assert_replaces_marked_tokens(template, Language::Fortran);
    }
}
