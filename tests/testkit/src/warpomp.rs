//! The `warpomp` command under test.

use std::env;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::reports::Stats;
use crate::{CommandOutput, InspectReport, Launch, create_command, create_temp_dir, run_command};

/// A source language. Of several, the greatest is the one whose driver can link them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    /// `.c`
    C,
    /// `.cpp`
    Cxx,
    /// `.f90` and `.F90`
    Fortran,
}

impl Language {
    /// The language of `source`, from its extension.
    pub fn from_path(source: &Path) -> Result<Self> {
        match source.extension().and_then(|extension| extension.to_str()) {
            Some("c") => Ok(Self::C),
            Some("cpp") => Ok(Self::Cxx),
            Some("f90" | "F90") => Ok(Self::Fortran),
            _ => bail!("{} is not C, C++ or Fortran", source.display()),
        }
    }

    /// The `warpomp` subcommand that compiles it.
    pub fn subcommand(self) -> &'static str {
        match self {
            Self::C => "cc",
            Self::Cxx => "c++",
            Self::Fortran => "fc",
        }
    }
}

/// A `warpomp` executable.
#[derive(Clone, Debug)]
pub struct Warpomp {
    executable: PathBuf,
}

impl Warpomp {
    /// The one named by `WARPOMP_BIN`, else the one that Cargo built in this test's profile.
    pub fn locate() -> Result<Self> {
        let executable = match env::var_os("WARPOMP_BIN") {
            Some(file) => path::absolute(file)?,
            // Test executables are in target/PROFILE/deps.
            None => env::current_exe()?
                .ancestors()
                .nth(2)
                .context("the test is not in a Cargo target directory")?
                .join("warpomp"),
        };
        ensure!(
            executable.is_file(),
            "{} is missing: run `cargo build -p warpomp`, or set WARPOMP_BIN",
            executable.display()
        );
        Ok(Self { executable })
    }

    /// The path of the executable.
    pub fn path(&self) -> &Path {
        &self.executable
    }

    /// `warpomp SUBCOMMAND`, with the default timeout, ready for more arguments and [`run_command`].
    pub fn create_command(&self, subcommand: &str) -> Command {
        let mut command = create_command(&self.executable);
        command.arg(subcommand);
        command
    }

    /// Compiles and links `sources` into `program` with the driver for the first source's language.
    /// `flags` come first, so they may start with `--llvm` or `--runtime`.
    pub fn compile(
        &self,
        sources: &[impl AsRef<Path>],
        flags: &[&str],
        program: &Path,
    ) -> Result<CommandOutput> {
        let first = sources.first().context("`sources` is empty")?;
        let mut command = self.create_command(Language::from_path(first.as_ref())?.subcommand());
        command.args(flags).args(sources.iter().map(AsRef::as_ref));
        run_command(command.arg("-o").arg(program))?.require_success()
    }

    /// `warpomp run OPTIONS PROGRAM ARGUMENTS`. A non-zero exit status is not an error.
    pub fn run(
        &self,
        options: &[&str],
        program: &Path,
        arguments: &[&str],
    ) -> Result<CommandOutput> {
        let mut command = self.create_command("run");
        run_command(command.args(options).arg(program).args(arguments))
    }

    /// Runs on the simulator, and also returns the statistics of each launch.
    pub fn run_with_stats(
        &self,
        options: &[&str],
        program: &Path,
        arguments: &[&str],
    ) -> Result<(CommandOutput, Vec<Launch>)> {
        let dir = create_temp_dir()?;
        let file = dir.path().join("stats.json");
        let mut command = self.create_command("run");
        command.args(["--sim", "--stats"]).arg(&file).args(options);
        let output = run_command(command.arg(program).args(arguments))?;
        let json = fs::read(&file).with_context(|| format!("no statistics from {output}"))?;
        let stats: Stats = serde_json::from_slice(&json)?;
        Ok((output, stats.launches))
    }

    /// `warpomp inspect --json PROGRAM`.
    pub fn inspect(&self, program: &Path) -> Result<InspectReport> {
        let output = run_command(self.create_command("inspect").arg("--json").arg(program))?
            .require_success()?;
        serde_json::from_str(&output.stdout).with_context(|| output.to_string())
    }
}
