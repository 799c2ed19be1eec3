//! The ways in which a case can detect a broken runtime, and how its process reports each.
//!
//! A wrong result has its own exit status. A failed `assert!` would exit as any other panic does,
//! and a bug in a test, the harness or the simulator would then pass for a killed mutant.

use std::fmt;

use anyhow::{Result, ensure};
use warpomp_protocol::DIAGNOSTIC_EXIT_STATUS;
use warpomp_testkit::CommandOutput;

/// The exit status of a case that returned [`WrongResult`]. Any other error exits with 1.
pub const WRONG_RESULT_EXIT_STATUS: u8 = 65;

/// The error for a kernel that ran to completion, and whose output differs from the expected one.
#[derive(Debug)]
pub struct WrongResult(pub String);

impl fmt::Display for WrongResult {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "wrong result: {}", self.0)
    }
}

impl std::error::Error for WrongResult {}

/// Returns [`WrongResult`], with `context` and both values, unless `actual` equals `expected`.
pub fn check_result<A, E>(actual: A, expected: E, context: &str) -> Result<()>
where
    A: PartialEq<E> + fmt::Debug,
    E: fmt::Debug,
{
    ensure!(
        actual == expected,
        WrongResult(format!(
            "{context}: expected {expected:?}, actual {actual:?}"
        ))
    );
    Ok(())
}

/// How a case's process is expected to fail.
#[derive(Clone, Copy, Debug)]
pub enum Failure {
    /// The simulator stops it with a report that contains this text.
    Diagnostic(&'static str),
    /// The case returns [`WrongResult`].
    WrongResult,
}

impl Failure {
    /// Whether the process ended with this failure, and none of its threads panicked.
    pub fn matches(self, output: &CommandOutput) -> bool {
        let (status, text) = match self {
            Self::Diagnostic(text) => (DIAGNOSTIC_EXIT_STATUS, text),
            Self::WrongResult => (WRONG_RESULT_EXIT_STATUS.into(), "wrong result"),
        };
        output.status.code() == Some(status)
            && output.stderr.contains(text)
            && !output.stderr.contains("panicked at")
    }
}
