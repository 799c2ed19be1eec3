//! A self-checking test program, and the runs that its expectation comments require.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use warpomp_testkit::{Language, Warpomp, get_repository_root};

use crate::expectations::{Expectations, ExpectedFailure};

/// Returns the directory of the test programs, which has a subdirectory for each topic.
pub fn get_programs_directory() -> PathBuf {
    get_repository_root().join("tests/programs")
}

/// A program that exits with 0 if, and only if, it ran on the device and its checks passed.
#[derive(Clone, Debug)]
pub struct Program {
    /// Its topic and file name, such as `sync/locks.c`.
    pub name: String,
    /// The language of its main file.
    pub language: Language,
    /// The main file, then those of its `with` comments.
    pub(crate) sources: Vec<PathBuf>,
    pub(crate) expectations: Expectations,
}

impl Program {
    /// Reads every runnable program, sorted by name.
    pub fn read_all() -> Result<Vec<Self>> {
        let mut programs = Vec::new();
        for topic in fs::read_dir(get_programs_directory())? {
            let topic = topic?.path();
            if !topic.ends_with("support") && !topic.ends_with("corpus") {
                for file in fs::read_dir(topic)? {
                    programs.push(Self::read(&file?.path())?);
                }
            }
        }
        programs.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(programs)
    }

    /// Reads the program whose main file is `source`.
    pub fn read(source: &Path) -> Result<Self> {
        let format_path = || source.display().to_string();
        let text = fs::read_to_string(source).with_context(format_path)?;
        let language = Language::from_path(source)?;
        let expectations = Expectations::parse(&text, language).with_context(format_path)?;
        let mut sources = vec![source.to_owned()];
        let extra_sources = expectations.extra_sources.iter();
        sources.extend(extra_sources.map(|file| source.with_file_name(file)));
        let name = source
            .strip_prefix(get_programs_directory())
            .unwrap_or(source);
        Ok(Self {
            name: name.display().to_string(),
            language,
            sources,
            expectations,
        })
    }

    /// Runs `executable`, a build of this program, and requires status 0 and the expected output.
    pub fn expect_success(
        &self,
        warpomp: &Warpomp,
        options: &[&str],
        executable: &Path,
    ) -> Result<()> {
        let output = warpomp.run(options, executable, &[])?.require_success()?;
        for text in &self.expectations.outputs {
            let count = output.stdout.matches(text).count();
            ensure!(
                count == 1,
                "expected `{text}` once, found it {count} times in the output of {output}"
            );
        }
        Ok(())
    }

    /// Runs `executable` for each `fails` comment, and requires a failure with its message.
    pub fn expect_failures(
        &self,
        warpomp: &Warpomp,
        options: &[&str],
        executable: &Path,
    ) -> Result<()> {
        for ExpectedFailure { argument, message } in &self.expectations.failures {
            let output = warpomp.run(options, executable, &[argument])?;
            ensure!(
                !output.status.success() && output.contains(message),
                "expected a non-zero exit status and `{message}` from {output}"
            );
        }
        Ok(())
    }
}
