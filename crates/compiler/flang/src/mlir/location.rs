//! Resolves an operation's location to a line of source.

use std::fmt;

use super::lexer::Lexer;
use super::tree::{Module, Op};

#[derive(Clone, Debug, PartialEq)]
pub struct SourceLine {
    pub path: String,
    pub line: usize,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.path, self.line)
    }
}

/// The text of a string in which `\XX` encodes a byte.
fn unescape_string(string: &str) -> Option<String> {
    let (mut bytes, mut rest) = (Vec::new(), string);
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let (byte, length) = match escape.starts_with('\\') {
            true => (b'\\', 1),
            false => (u8::from_str_radix(escape.get(..2)?, 16).ok()?, 2),
        };
        bytes.push(byte);
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

impl Module {
    /// The text of the location `text`, which may be an alias.
    fn expand_alias<'a>(&'a self, text: &'a str) -> Option<&'a str> {
        if !text.starts_with('#') {
            return Some(text);
        }
        let (_, definition) = self.aliases.iter().find(|(name, _)| name == text)?;
        self.expand_alias(definition.strip_prefix("loc(")?.strip_suffix(')')?)
    }

    /// Whether the location `text` has the form `"name"(..)`.
    pub fn is_name_location(&self, text: &str) -> bool {
        let mut lexer = Lexer::new(self.expand_alias(text).unwrap_or_default());
        lexer.take_string().is_ok() && !lexer.accept(":")
    }

    fn resolve_location(&self, text: &str) -> Option<SourceLine> {
        let mut lexer = Lexer::new(self.expand_alias(text)?);
        if lexer.accept("fused") {
            // In an included file, the location of each `include` follows the first.
            if lexer.peek().starts_with('<') {
                lexer.take_bracketed("<", ">").ok()?;
            }
            lexer.expect("[").ok()?;
            return self.resolve_location(lexer.take_until(b','));
        }
        let string = lexer.take_string().ok()?;
        match lexer.accept(":") {
            true => Some(SourceLine {
                path: unescape_string(string)?,
                line: lexer.take_number().ok()?,
            }),
            false => self.resolve_location(lexer.take_bracketed("(", ")").ok()?),
        }
    }

    pub fn find_source_line(&self, op: Op) -> Option<SourceLine> {
        self.resolve_location(self[op].location.as_ref()?)
    }

    /// `PATH:LINE` of `op`, or of the nearest operation around it that has a source line.
    pub fn format_location(&self, op: Op) -> String {
        let mut candidates = std::iter::once(op).chain(self.iter_ancestors(op));
        let source_line = candidates.find_map(|op| self.find_source_line(op));
        source_line.map_or("<unknown>".to_owned(), |line| line.to_string())
    }
}
