//! Errors, and the one message that ends the process.

use std::fmt::{self, Display};
use std::io::Write;
use std::sync::Mutex;

/// A message, with the driver's status if a driver call failed.
#[derive(Debug)]
pub struct Error(Box<(String, Option<i32>)>);

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    #[cold]
    pub fn new(message: impl Display) -> Self {
        Self(Box::new((message.to_string(), None)))
    }

    #[cold]
    pub fn from_driver(message: impl Display, status: i32) -> Self {
        Self(Box::new((message.to_string(), Some(status))))
    }

    pub fn has_status(&self, status: i32) -> bool {
        self.0.1 == Some(status)
    }

    /// Prefixes the message with what was being done.
    #[cold]
    pub fn add_context(mut self, context: impl Display) -> Self {
        self.0.0 = format!("{context}: {}", self.0.0);
        self
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.0)
    }
}

/// Writes one line to standard error, in one system call so that threads do not interleave.
#[cold]
pub fn print_message(message: impl Display) {
    let _ = std::io::stderr().write_all(format!("warpomp: {message}\n").as_bytes());
}

/// Prints `error` and aborts, so that a debugger stops at the construct.
#[cold]
pub fn abort_with(error: Error) -> ! {
    // Never unlocked: after a kernel fault every thread fails, and only the first reports it.
    static REPORTER: Mutex<()> = Mutex::new(());
    let _reporter = REPORTER.lock();
    // SAFETY: a null stream selects all streams.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    print_message(format_args!("error: {error}"));
    std::process::abort()
}

pub trait OrAbort<T> {
    fn or_abort(self) -> T;
}

impl<T> OrAbort<T> for Result<T> {
    #[inline]
    fn or_abort(self) -> T {
        self.unwrap_or_else(|error| abort_with(error))
    }
}
