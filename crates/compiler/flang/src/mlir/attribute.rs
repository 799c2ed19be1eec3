//! The constant data of an operation.

use std::fmt;

use super::lexer::{Lexer, split_list};

#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    Unit,
    Bool(bool),
    /// A value and its type.
    Integer(i64, String),
    /// The contents, with their escape sequences.
    String(String),
    Symbol(String),
    Array(Vec<Attribute>),
    /// `array<TYPE: ..>` of integers.
    DenseArray(String, Vec<i64>),
    /// A type, a dialect's attribute, or a constant of another kind.
    Opaque(String),
}

fn parse_quoted(text: &str) -> Option<&str> {
    let mut lexer = Lexer::new(text.starts_with('"').then_some(text)?);
    lexer.take_string().ok().filter(|_| lexer.peek().is_empty())
}

impl Attribute {
    pub fn parse(text: &str) -> Self {
        Self::parse_structured(text).unwrap_or_else(|| Self::Opaque(text.to_owned()))
    }

    fn parse_structured(text: &str) -> Option<Self> {
        Some(match text.as_bytes().first()? {
            b'"' => Self::String(parse_quoted(text)?.to_owned()),
            b'@' if !text.contains("::@") => {
                Self::Symbol(parse_quoted(&text[1..]).unwrap_or(&text[1..]).to_owned())
            }
            b'[' => {
                let items = split_list(text[1..].strip_suffix(']')?);
                Self::Array(items.into_iter().map(Self::parse).collect())
            }
            b't' | b'f' => Self::Bool(text.parse().ok()?),
            b'a' => {
                let (ty, items) = text
                    .strip_prefix("array<")?
                    .strip_suffix('>')?
                    .split_once(':')?;
                let items = items.split(',').map(|item| item.trim().parse().ok());
                Self::DenseArray(ty.to_owned(), items.collect::<Option<_>>()?)
            }
            b'-' | b'0'..=b'9' => {
                // In an array, the default type is omitted.
                let (value, ty) = text.split_once(" : ").unwrap_or((text, "i64"));
                Self::Integer(value.parse().ok()?, ty.to_owned())
            }
            _ => return None,
        })
    }

    /// A string, the name of a symbol, or the text of a type.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) | Self::Symbol(text) | Self::Opaque(text) => Some(text),
            _ => None,
        }
    }

    /// The identifiers of a dialect's attribute, such as the cases of an enumeration.
    pub fn iter_keywords(&self) -> impl Iterator<Item = &str> {
        let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '_';
        (self.as_str().unwrap_or_default().split(is_separator)).filter(|word| !word.is_empty())
    }
}

impl fmt::Display for Attribute {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn join(items: &[impl ToString]) -> String {
            let items: Vec<_> = items.iter().map(ToString::to_string).collect();
            items.join(", ")
        }
        match self {
            Self::Unit => write!(out, "unit"),
            Self::Bool(value) => write!(out, "{value}"),
            Self::Integer(value, ty) => write!(out, "{value} : {ty}"),
            Self::String(text) => write!(out, "\"{text}\""),
            Self::Symbol(name) => write!(out, "@\"{name}\""),
            Self::Array(items) => write!(out, "[{}]", join(items)),
            Self::DenseArray(ty, items) if items.is_empty() => write!(out, "array<{ty}>"),
            Self::DenseArray(ty, items) => write!(out, "array<{ty}: {}>", join(items)),
            Self::Opaque(text) => out.write_str(text),
        }
    }
}
