//! Expectation comments: what a program's main file requires of the test runner.
//!
//! A comment that starts in the first column is either documentation (`///`, in Fortran `!>`) or
//! an expectation (`// KEY: VALUE`, in Fortran `! KEY: VALUE`). Anything else there is an error, so
//! a misspelt expectation cannot be mistaken for prose. `docs/conformance.md` lists the keys.

use anyhow::{Context, Result, bail, ensure};
use warpomp_testkit::Language;
use warpomp_toolchain::SUPPORTED_LLVM;

/// The expectation comments of one source file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Expectations {
    /// `flags: ARGUMENTS`: additional compiler arguments.
    pub flags: Vec<String>,
    /// `with: FILE`: additional source files, relative to the main file.
    pub extra_sources: Vec<String>,
    /// `link step: REASON`: stock LTO miscompiles the program.
    pub needs_link_step: bool,
    /// `not VERSION: REASON`: the compiler of that major version miscompiles the program.
    pub excluded_llvm_versions: Vec<u32>,
    /// `not libomptarget: REASON`: the program needs warpomp's host runtime.
    pub excludes_libomptarget: bool,
    /// `spmdized: COUNT`: the minimum number of kernels in `generic-spmd` mode.
    pub min_spmdized_count: Option<usize>,
    /// `prints: TEXT`: strings that occur exactly once in standard output.
    pub outputs: Vec<String>,
    /// `fails ARGUMENT: TEXT`: runs that must fail.
    pub failures: Vec<ExpectedFailure>,
}

/// Given `argument`, the program prints `message` and exits with a non-zero status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExpectedFailure {
    pub argument: String,
    pub message: String,
}

impl Expectations {
    /// Parses the expectation comments of `source`.
    pub fn parse(source: &str, language: Language) -> Result<Self> {
        let (marker, documentation) = match language {
            Language::Fortran => ("!", "!>"),
            Language::C | Language::Cxx => ("//", "///"),
        };
        let mut expectations = Self::default();
        for (line, line_number) in source.lines().zip(1..) {
            let is_directive = language == Language::Fortran && line.starts_with("!$");
            if line.starts_with(documentation) || is_directive {
                continue;
            }
            if let Some(comment) = line.strip_prefix(marker) {
                expectations.add_comment(comment).with_context(|| {
                    format!(
                        "line {line_number}: `{line}` is not a valid expectation \
                         (documentation starts with `{documentation}`)"
                    )
                })?;
            } else if let Some(comment) = line.trim_start().strip_prefix(marker) {
                ensure!(
                    Self::default().add_comment(comment).is_err(),
                    "line {line_number}: the expectation `{line}` must start in the first column"
                );
            }
        }
        Ok(expectations)
    }

    /// Adds the expectation in `comment`, the text after the comment marker.
    fn add_comment(&mut self, comment: &str) -> Result<()> {
        let (key, value) = comment
            .strip_prefix(' ')
            .and_then(|text| text.split_once(": "))
            .context("expected a space and `KEY: VALUE`")?;
        ensure!(!value.trim().is_empty(), "the value of `{key}` is empty");
        match *key.split(' ').collect::<Vec<_>>() {
            ["flags"] => self.flags.extend(value.split_whitespace().map(From::from)),
            ["with"] => self.extra_sources.push(value.into()),
            ["link", "step"] => self.needs_link_step = true,
            ["not", "libomptarget"] => self.excludes_libomptarget = true,
            ["not", version]
                if let Ok(major) = version.parse()
                    && SUPPORTED_LLVM.contains(&major) =>
            {
                self.excluded_llvm_versions.push(major)
            }
            ["spmdized"] => {
                let count = value.parse().context("expected a kernel count")?;
                let previous = self.min_spmdized_count.replace(count);
                ensure!(previous.is_none(), "`spmdized` occurs twice");
            }
            ["prints"] => self.outputs.push(value.into()),
            ["fails", argument] if !argument.is_empty() => self.failures.push(ExpectedFailure {
                argument: argument.into(),
                message: value.into(),
            }),
            _ => bail!(
                "unknown key `{key}`: expected `flags`, `with`, `link step`, `not VERSION`, \
                 `not libomptarget`, `spmdized`, `prints` or `fails ARGUMENT`"
            ),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::{collection, option, sample};

    use super::*;

    const KEYS: [&str; 8] = [
        "flags",
        "with",
        "link step",
        "not 19",
        "not libomptarget",
        "spmdized",
        "prints",
        "fails x",
    ];
    const WORD: &str = "[!-9;-~]{1,8}";
    const TEXT: &str = "[!-~][ -~]{0,20}";

    /// A language with its comment and documentation markers.
    fn any_syntax() -> impl Strategy<Value = (Language, &'static str, &'static str)> {
        sample::select(vec![
            (Language::C, "//", "///"),
            (Language::Cxx, "//", "///"),
            (Language::Fortran, "!", "!>"),
        ])
    }

    prop_compose! {
        fn any_expectations()(
            flags in collection::vec(WORD, 0..3),
            extra_sources in collection::vec(WORD, 0..3),
            (needs_link_step, excludes_llvm_19, excludes_libomptarget) in any::<(bool, bool, bool)>(),
            min_spmdized_count in option::of(any::<usize>()),
            outputs in collection::vec(TEXT, 0..3),
            failures in collection::vec((WORD, TEXT), 0..3),
        ) -> Expectations {
            let failures = failures
                .into_iter()
                .map(|(argument, message)| ExpectedFailure { argument, message })
                .collect();
            Expectations {
                flags, extra_sources, needs_link_step, excludes_libomptarget,
                excluded_llvm_versions: Vec::from_iter(excludes_llvm_19.then_some(19)),
                min_spmdized_count, outputs, failures,
            }
        }
    }

    fn format_comments(expected: &Expectations) -> Vec<String> {
        let mut comments = Vec::new();
        let mut add = |key: &str, value: &str| comments.push(format!("{key}: {value}"));
        if !expected.flags.is_empty() {
            add("flags", &expected.flags.join(" "));
        }
        for file in &expected.extra_sources {
            add("with", file);
        }
        if expected.needs_link_step {
            add("link step", "a reason");
        }
        for major in &expected.excluded_llvm_versions {
            add(&format!("not {major}"), "a reason");
        }
        if expected.excludes_libomptarget {
            add("not libomptarget", "a reason");
        }
        if let Some(count) = expected.min_spmdized_count {
            add("spmdized", &count.to_string());
        }
        for text in &expected.outputs {
            add("prints", text);
        }
        for ExpectedFailure { argument, message } in &expected.failures {
            add(&format!("fails {argument}"), message);
        }
        comments
    }

    proptest! {
        #[test]
        fn round_trips_between_documentation_and_code(
            (language, marker, documentation) in any_syntax(),
            expected in any_expectations(),
            prose in TEXT,
        ) {
            let source: String = format_comments(&expected)
                .iter()
                .map(|comment| format!("{documentation} {prose}\n{marker} {comment}\nx = 1;\n"))
                .collect();
            prop_assert_eq!(Expectations::parse(&source, language).unwrap(), expected);
        }

        #[test]
        fn never_ignores_a_comment_in_the_first_column(
            (language, marker, documentation) in any_syntax(),
            comment in "[ -~]{0,30}",
        ) {
            let line = format!("{marker}{comment}");
            prop_assume!(!line.starts_with(documentation) && !line.starts_with("!$"));
            let actual = Expectations::parse(&line, language).ok();
            prop_assert_ne!(actual, Some(Expectations::default()));
        }

        #[test]
        fn rejects_an_edit_of_the_key_or_its_separators(
            (language, marker, _) in any_syntax(),
            key in sample::select(&KEYS[..7]),
            index in any::<sample::Index>(),
            removed_count in 0..=1_usize,
            inserted in "[a-zA-Z0-9 _:-]?",
        ) {
            let original = format!(" {key}: ");
            let (mut edited, start) = (original.clone(), index.index(original.len()));
            edited.replace_range(start..start + removed_count, &inserted);
            // Otherwise the edit only changes the value.
            prop_assume!(!edited.starts_with(&original));
            let line = format!("{marker}{edited}1");
            prop_assert!(Expectations::parse(&line, language).is_err(), "{}", line);
        }

        #[test]
        fn rejects_an_indented_expectation(
            (language, marker, _) in any_syntax(),
            key in sample::select(&KEYS[..]),
            indentation in "[ \t]{1,4}",
        ) {
            let line = format!("{marker} {key}: 1");
            prop_assert!(Expectations::parse(&line, language).is_ok());
            prop_assert!(Expectations::parse(&(indentation + &line), language).is_err());
        }
    }

    #[test]
    fn reports_the_line_of_an_invalid_expectation() {
        for line in [
            "// flag: -lm",
            "// print: text",
            "//prints: text",
            "// prints:",
            "// prints:  ",
            "// link-step: a reason",
            "// fails: text",
            "// fails : text",
            "// spmdized: all",
            "// Prose.",
        ] {
            let error = Expectations::parse(&format!("int x;\n{line}\n"), Language::C).unwrap_err();
            let expected = format!("line 2: `{line}`");
            assert!(error.to_string().starts_with(&expected), "{error}");
        }
    }

    #[test]
    fn rejects_a_second_kernel_count() {
        assert!(Expectations::parse("// spmdized: 2\n// spmdized: 1\n", Language::C).is_err());
    }

    #[test]
    fn ignores_directives_and_indented_prose() {
        for (source, language) in [
            ("!$omp barrier\n  ! Note: prose.\n", Language::Fortran),
            ("!is_done);\n  // Note: prose.\n", Language::C),
        ] {
            let actual = Expectations::parse(source, language).unwrap();
            assert_eq!(actual, Expectations::default());
        }
    }
}
