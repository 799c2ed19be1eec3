//! The outcome of a test, and the list of those that are expected to fail.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, fs};

use anyhow::{Result, bail};

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Passed,
    BuildFailed,
    RunFailed,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Passed => "passed",
            Self::BuildFailed => "build failed",
            Self::RunFailed => "run failed",
        })
    }
}

#[derive(Default)]
pub struct ExpectedFailures(BTreeMap<String, Outcome>);

impl ExpectedFailures {
    pub fn read(file: &Path) -> Result<Self> {
        let mut failures = BTreeMap::new();
        for (index, line) in fs::read_to_string(file)?.lines().enumerate() {
            let entry = line.split('#').next().unwrap_or_default().trim();
            let (name, outcome) = match entry.rsplit_once(char::is_whitespace) {
                Some((name, "build")) => (name, Outcome::BuildFailed),
                Some((name, "run")) => (name, Outcome::RunFailed),
                _ if entry.is_empty() => continue,
                _ => bail!(
                    "line {} is `{entry}`; expected a test's name, then `build` or `run`",
                    index + 1
                ),
            };
            failures.insert(name.trim_end().to_owned(), outcome);
        }
        Ok(Self(failures))
    }

    pub fn get_outcome(&self, test_name: &str) -> Outcome {
        self.0.get(test_name).copied().unwrap_or(Outcome::Passed)
    }
}
