//! Child processes with a timeout and captured output.

use std::ffi::OsStr;
use std::fmt;
use std::process::{Command, ExitStatus};

use anyhow::{Result, ensure};
use warpomp_process::capture_output;

/// Far above any test's run time on a loaded machine, so that only a hang reaches it.
const DEFAULT_TIMEOUT: &str = "600s";

/// A command for `program`, with the default timeout.
pub fn create_command(program: impl AsRef<OsStr>) -> Command {
    create_command_with_timeout(DEFAULT_TIMEOUT, program)
}

/// A command for `program` that is killed, with its descendants, after `timeout`, such as `90s`.
pub fn create_command_with_timeout(timeout: &str, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command
        .args(["--verbose", "--kill-after=5s", timeout])
        .arg(program)
        // Every link in a test runs the verifier after each pass.
        .env("WARPOMP_VERIFY_EACH", "1");
    command
}

/// Runs `command` and captures its output. Only a failure to spawn it is an error.
pub fn run_command(command: &mut Command) -> Result<CommandOutput> {
    let output = capture_output(command)?;
    Ok(CommandOutput {
        command: format!("{command:?}"),
        status: output.status,
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    })
}

/// The exit status and output of a command. `Display` prints them after the command line.
#[derive(Debug)]
pub struct CommandOutput {
    command: String,
    /// The exit status.
    pub status: ExitStatus,
    /// All of standard output.
    pub stdout: String,
    /// All of standard error.
    pub stderr: String,
}

impl CommandOutput {
    /// Returns `self` if the exit status is 0, else an error with the command line and output.
    pub fn require_success(self) -> Result<Self> {
        ensure!(self.status.success(), "{self}");
        Ok(self)
    }

    /// Whether `text` occurs in standard output or standard error.
    pub fn contains(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

impl fmt::Display for CommandOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\nterminated with {}", self.command, self.status)?;
        write!(f, "{}{}", self.stdout, self.stderr)
    }
}
