//! Tokens, and a cursor that looks one token ahead.

use crate::{Error, Literal, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Token<'a> {
    /// A name, or an opcode with its modifiers.
    Word(&'a str),
    /// `.name`, without the dot.
    Directive(&'a str),
    Number(&'a str),
    /// A string, without its quotes.
    StringLiteral(&'a str),
    Punct(u8),
    End,
}

pub(crate) struct Cursor<'a> {
    text: &'a str,
    pub token: Token<'a>,
    /// The line of `token`.
    pub line: u32,
    /// Where `token` starts.
    pub start: usize,
    /// Where the token before it ended.
    pub previous_end: usize,
    end: usize,
}

const fn is_identifier_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

/// A cubin keeps its PTX with NUL between the lines.
const fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | 0)
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let mut cursor = Self {
            text,
            token: Token::End,
            line: 1,
            start: 0,
            previous_end: 0,
            end: 0,
        };
        cursor.advance()?;
        Ok(cursor)
    }

    pub fn error<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error {
            line: self.line,
            message: message.into(),
        })
    }

    pub fn error_expected<T>(&self, description: &str) -> Result<T> {
        match self.token {
            Token::End => self.error(format!("expected {description}, found end of input")),
            _ => self.error(format!(
                "expected {description}, found `{:.60}`",
                &self.text[self.start..self.end]
            )),
        }
    }

    fn peek_byte(&self, at: usize) -> Option<u8> {
        self.text.as_bytes().get(at).copied()
    }

    fn scan(&self, from: usize, keep: impl Fn(u8) -> bool) -> usize {
        from + self.text.as_bytes()[from..]
            .iter()
            .take_while(|&&byte| keep(byte))
            .count()
    }

    fn skip_whitespace(&mut self) -> Result<()> {
        loop {
            match self.text.as_bytes()[self.end..] {
                [byte, ..] if is_line_end(byte) => {
                    self.line = self.line.saturating_add(1);
                    self.end += 1;
                }
                [b' ' | b'\t' | b'\r', ..] => self.end += 1,
                [b'/', b'/', ..] => self.end = self.scan(self.end, |byte| !is_line_end(byte)),
                [b'/', b'*', ..] => {
                    let rest = &self.text[self.end + 2..];
                    let Some((comment, _)) = rest.split_once("*/") else {
                        return self.error("unterminated comment");
                    };
                    let lines = comment.bytes().filter(|&byte| is_line_end(byte)).count();
                    self.line = self.line.saturating_add(lines as u32);
                    self.end += comment.len() + 4;
                }
                _ => return Ok(()),
            }
        }
    }

    /// The end of a name that may hold `::`, as `shared::cta` does.
    fn find_name_end(&self, from: usize, dots: bool) -> usize {
        let mut end = from;
        loop {
            end = self.scan(end, |byte| {
                is_identifier_byte(byte) || (dots && byte == b'.')
            });
            if !self.text[end..].starts_with("::") {
                return end;
            }
            end += 2;
        }
    }

    fn find_number_end(&self) -> usize {
        let end = self.scan(self.start, |byte| is_identifier_byte(byte) || byte == b'.');
        let mantissa = self.text[self.start..end].strip_suffix(['e', 'E']);
        let is_decimal = mantissa.is_some_and(|digits| {
            digits
                .bytes()
                .all(|byte| byte.is_ascii_digit() || byte == b'.')
        });
        match self.peek_byte(end) {
            Some(b'+' | b'-') if is_decimal => self.scan(end + 1, is_identifier_byte),
            _ => end,
        }
    }

    fn find_string_end(&self) -> Result<usize> {
        let mut at = self.start + 1;
        loop {
            match self.peek_byte(at) {
                Some(b'"') => return Ok(at + 1),
                Some(b'\\') => at += 2,
                Some(byte) if !is_line_end(byte) => at += 1,
                _ => return self.error("unterminated string"),
            }
        }
    }

    /// Moves to the next token.
    pub fn advance(&mut self) -> Result<()> {
        self.previous_end = self.end;
        self.skip_whitespace()?;
        let (text, start) = (self.text, self.end);
        self.start = start;
        self.token = match self.peek_byte(start) {
            None => Token::End,
            Some(b'0'..=b'9') => {
                self.end = self.find_number_end();
                Token::Number(&text[start..self.end])
            }
            Some(byte) if is_identifier_byte(byte) || byte == b'%' => {
                self.end = self.find_name_end(start + 1, true);
                Token::Word(&text[start..self.end])
            }
            Some(b'.') => {
                self.end = self.find_name_end(start + 1, false);
                Token::Directive(&text[start + 1..self.end])
            }
            Some(b'"') => {
                self.end = self.find_string_end()?;
                Token::StringLiteral(&text[start + 1..self.end - 1])
            }
            Some(byte) if byte.is_ascii_punctuation() => {
                self.end += 1;
                Token::Punct(byte)
            }
            Some(byte) => return self.error(format!("byte {byte:#04x} cannot appear in PTX")),
        };
        Ok(())
    }

    /// Consumes the token if it is `punct`, and returns whether it was.
    pub fn eat(&mut self, punct: u8) -> Result<bool> {
        let found = self.token == Token::Punct(punct);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn expect(&mut self, punct: u8) -> Result<()> {
        if self.eat(punct)? {
            Ok(())
        } else {
            self.error_expected(&format!("`{}`", char::from(punct)))
        }
    }

    pub fn parse_word(&mut self) -> Result<&'a str> {
        let Token::Word(word) = self.token else {
            return self.error_expected("a name");
        };
        self.advance()?;
        Ok(word)
    }

    /// Items separated by commas, up to and including `close`.
    pub fn parse_list<T>(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close)? {
            if !items.is_empty() && !self.eat(b',')? {
                return self.error_expected(&format!("`,` or `{}`", char::from(close)));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Drops tokens up to and including `punct`.
    pub fn skip_past(&mut self, punct: u8) -> Result<()> {
        while self.token != Token::Punct(punct) && self.token != Token::End {
            self.advance()?;
        }
        self.expect(punct)
    }

    /// A number, which may be negated.
    pub fn parse_literal(&mut self) -> Result<Literal> {
        let negative = self.eat(b'-')?;
        let literal = match self.token {
            Token::Number(digits) => parse_number(digits),
            Token::Word("WARP_SZ") => Some(Literal::Integer(32)),
            _ => None,
        };
        let Some(literal) = literal else {
            return self.error_expected("a number");
        };
        self.advance()?;
        Ok(match literal {
            _ if !negative => literal,
            Literal::Integer(value) => Literal::Integer(value.wrapping_neg()),
            Literal::Single(bits) => Literal::Single(bits ^ 1 << 31),
            Literal::Double(bits) => Literal::Double(bits ^ 1 << 63),
        })
    }

    pub fn parse_integer<T: TryFrom<u64>>(&mut self) -> Result<T> {
        match self.parse_literal()? {
            Literal::Integer(value) => {
                T::try_from(value).or_else(|_| self.error(format!("{value} is too large")))
            }
            _ => self.error("expected an integer, found a floating-point number"),
        }
    }

    /// The sum of any `+4`, `+-4` and `-4` that follow a name.
    pub fn parse_offset(&mut self) -> Result<i64> {
        let mut sum = 0u64;
        while self.eat(b'+')? || self.token == Token::Punct(b'-') {
            sum = sum.wrapping_add(self.parse_integer()?);
        }
        Ok(sum.cast_signed())
    }
}

fn parse_number(text: &str) -> Option<Literal> {
    let text = text.strip_suffix('U').unwrap_or(text);
    let integer = |digits, radix| u64::from_str_radix(digits, radix).ok();
    Some(match text.split_at_checked(2) {
        Some(("0f" | "0F", digits)) if digits.len() == 8 => {
            Literal::Single(integer(digits, 16)? as u32)
        }
        Some(("0d" | "0D", digits)) if digits.len() == 16 => Literal::Double(integer(digits, 16)?),
        Some(("0x" | "0X", digits)) => Literal::Integer(integer(digits, 16)?),
        Some(("0b" | "0B", digits)) => Literal::Integer(integer(digits, 2)?),
        _ if text.contains(['.', 'e', 'E']) => Literal::Double(text.parse::<f64>().ok()?.to_bits()),
        _ => Literal::Integer(integer(text, if text.starts_with('0') { 8 } else { 10 })?),
    })
}
