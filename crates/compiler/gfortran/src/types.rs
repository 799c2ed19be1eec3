//! The types and shapes that gfortran records, in Fortran's syntax.

use std::collections::BTreeMap;

use crate::module::{Symbol, SymbolId};
use crate::syntax::Node;

/// The local name of each derived type that has been declared.
pub type TypeNames = BTreeMap<SymbolId, String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Integer {
        kind: usize,
    },
    Logical {
        kind: usize,
    },
    Real {
        kind: usize,
    },
    Complex {
        kind: usize,
    },
    /// Of the default kind. `length` is `None` unless it is a constant.
    Character {
        length: Option<i64>,
    },
    Derived(SymbolId),
    /// `type(*)`
    Assumed,
}

impl Type {
    /// `None` for any other type, such as a polymorphic one.
    pub fn parse(type_spec: &Node) -> Option<Self> {
        let kind = type_spec.get_number(1)?;
        Some(match type_spec.get_str(0)? {
            "INTEGER" => Self::Integer { kind },
            "LOGICAL" => Self::Logical { kind },
            // Not every build of flang has the wider kinds.
            "REAL" if kind <= 8 => Self::Real { kind },
            "COMPLEX" if kind <= 8 => Self::Complex { kind },
            "CHARACTER" if kind == 1 => Self::Character {
                length: type_spec.get(6)?.get(0).and_then(parse_integer),
            },
            "DERIVED" => Self::Derived(kind),
            "ASSUMED" => Self::Assumed,
            _ => return None,
        })
    }

    /// `None` for a derived type that is not in `type_names`.
    pub fn format(self, type_names: &TypeNames) -> Option<String> {
        Some(match self {
            Self::Integer { kind } => format!("integer({kind})"),
            Self::Logical { kind } => format!("logical({kind})"),
            Self::Real { kind } => format!("real({kind})"),
            Self::Complex { kind } => format!("complex({kind})"),
            Self::Character {
                length: Some(length),
            } => format!("character({length})"),
            Self::Character { length: None } => "character(*)".into(),
            Self::Derived(id) => format!("type({})", type_names.get(&id)?),
            Self::Assumed => "type(*)".into(),
        })
    }
}

/// The value of `expression`, if it is an integer constant.
pub fn parse_integer(expression: &Node) -> Option<i64> {
    (expression.get_str(0)? == "CONSTANT").then(|| expression.get_str(3)?.parse().ok())?
}

/// The bounds of a constant, variable or component, such as `(1:3)`, or an empty string for a
/// scalar. `None` unless they are constants.
pub fn format_bounds(symbol: &Symbol) -> Option<String> {
    let [_rank, _corank, _kind, bounds @ ..] = symbol.array_spec.elements() else {
        return Some(String::new());
    };
    let format_range = |range: &[Node]| {
        Some(format!(
            "{}_8:{}_8",
            parse_integer(&range[0])?,
            parse_integer(range.get(1)?)?
        ))
    };
    let ranges: Option<Vec<_>> = bounds.chunks(2).map(format_range).collect();
    Some(format!("({})", ranges?.join(",")))
}
