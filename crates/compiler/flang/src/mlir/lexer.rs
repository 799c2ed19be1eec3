//! Splits MLIR's text into identifiers, strings and bracketed spans.

use anyhow::{Result, anyhow};

/// A position in MLIR's text.
pub struct Lexer<'a> {
    text: &'a str,
    position: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, position: 0 }
    }

    /// The remaining text, after white space and comments.
    pub fn peek(&mut self) -> &'a str {
        let mut rest = self.text[self.position..].trim_ascii_start();
        while rest.starts_with("//") {
            rest = rest
                .split_once('\n')
                .map_or("", |(_, next)| next.trim_ascii_start());
        }
        self.position = self.text.len() - rest.len();
        rest
    }

    pub fn build_error(&self, expected: &str) -> anyhow::Error {
        let line = self.text[..self.position].matches('\n').count() + 1;
        let found: String = self.text[self.position..].chars().take(40).collect();
        anyhow!("line {line}: expected {expected}, found {found:?}")
    }

    /// Consumes `token` if it is next.
    pub fn accept(&mut self, token: &str) -> bool {
        let is_next = self.peek().starts_with(token);
        if is_next {
            self.position += token.len();
        }
        is_next
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        match self.accept(token) {
            true => Ok(()),
            false => Err(self.build_error(&format!("`{token}`"))),
        }
    }

    fn take_bytes(&mut self, length: usize) -> &'a str {
        self.position += length;
        &self.text[self.position - length..self.position]
    }

    pub fn take_identifier(&mut self) -> Result<&'a str> {
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$-".contains(byte);
        match self.peek().bytes().take_while(is_part).count() {
            0 => Err(self.build_error("an identifier")),
            length => Ok(self.take_bytes(length)),
        }
    }

    pub fn take_number(&mut self) -> Result<usize> {
        let digits = self.take_identifier()?;
        digits.parse().map_err(|_| self.build_error("a number"))
    }

    /// The contents of a string, with its escape sequences.
    pub fn take_string(&mut self) -> Result<&'a str> {
        self.expect("\"")?;
        let length = find_string_end(&self.text.as_bytes()[self.position..]);
        let length = length.ok_or_else(|| self.build_error("the end of a string"))?;
        Ok(&self.take_bytes(length + 1)[..length])
    }

    /// The text up to the next `separator` outside brackets, or to an unmatched closing bracket.
    pub fn take_until(&mut self, separator: u8) -> &'a str {
        let length = find_item_end(self.peek().as_bytes(), separator);
        self.take_bytes(length).trim_ascii_end()
    }

    /// The text between the brackets `open` and `close`.
    pub fn take_bracketed(&mut self, open: &str, close: &str) -> Result<&'a str> {
        self.expect(open)?;
        let contents = self.take_until(close.as_bytes()[0]);
        self.expect(close)?;
        Ok(contents)
    }

    pub fn take_type(&mut self) -> Result<&'a str> {
        let is_function = self.peek().starts_with('(');
        let start = self.position;
        if is_function {
            self.take_bracketed("(", ")")?;
            self.expect("->")?;
            match self.peek().starts_with('(') {
                true => self.take_bracketed("(", ")")?,
                false => self.take_type()?,
            };
        } else {
            self.accept("!");
            self.take_identifier()?;
            if self.text[self.position..].starts_with('<') {
                self.take_bracketed("<", ">")?;
            }
        }
        Ok(&self.text[start..self.position])
    }
}

/// The index of the quote that ends the string whose contents start `bytes`.
fn find_string_end(bytes: &[u8]) -> Option<usize> {
    let mut index = 0;
    while *bytes.get(index)? != b'"' {
        index += if bytes[index] == b'\\' { 2 } else { 1 };
    }
    Some(index)
}

fn find_item_end(bytes: &[u8], separator: u8) -> usize {
    let (mut index, mut depth) = (0, 0_usize);
    while let Some(&byte) = bytes.get(index) {
        match byte {
            b'(' | b'<' | b'[' | b'{' => depth += 1,
            b'>' if index > 0 && bytes[index - 1] == b'-' => {}
            b')' | b'>' | b']' | b'}' if depth == 0 => return index,
            b')' | b'>' | b']' | b'}' => depth -= 1,
            b'"' => index += 1 + find_string_end(&bytes[index + 1..]).unwrap_or(bytes.len()),
            _ if depth == 0 && byte == separator => return index,
            _ => {}
        }
        index += 1;
    }
    bytes.len()
}

/// The items of a comma-separated list.
pub fn split_list(list: &str) -> Vec<&str> {
    let (mut lexer, mut items) = (Lexer::new(list), Vec::new());
    while !lexer.peek().is_empty() {
        items.push(lexer.take_until(b','));
        if !lexer.accept(",") {
            break;
        }
    }
    items
}
