//! A parser for PTX text.
//!
//! It knows the grammar and leaves the meaning of opcodes to its callers. It never recurses on
//! the input, so its time is linear and its stack is bounded whatever it is given.
//!
//! ```
//! let text = ".version 8.0 .target sm_90 .visible .entry nothing() { ret; }";
//! let module = warpomp_ptx::parse(text)?;
//! assert_eq!(module.functions[0].name, "nothing");
//! # Ok::<(), warpomp_ptx::Error>(())
//! ```

mod body;
mod declaration;
mod lexer;
mod module;
mod syntax;
mod types;

pub use module::{parse, unescape};
pub use syntax::*;
pub use types::{Kind, Type};

/// A syntax error in PTX text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The line, from 1.
    pub line: u32,
    /// The description of the error.
    pub message: String,
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "PTX line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for Error {}

type Result<T> = std::result::Result<T, Error>;
