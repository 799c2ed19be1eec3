//! A procedure's interface, if flang can call what gfortran compiled for it.

use crate::module::{Module, Symbol, SymbolId};
use crate::types::{Type, TypeNames};

/// The bit of `!GCC$ ATTRIBUTES NO_ARG_CHECK` in a symbol's directive mask.
const NO_ARG_CHECK: usize = 1 << 5;

/// How an argument is passed.
#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Reference(Type),
    Value(Type),
    /// For an assumed-shape or assumed-rank array.
    Descriptor(Type),
    Procedure,
}

pub struct Procedure<'m> {
    pub symbol: &'m Symbol,
    pub arguments: Vec<(&'m Symbol, Passing)>,
    /// `None` for a subroutine.
    pub result: Option<Type>,
}

impl<'m> Procedure<'m> {
    /// `None` if the compilers disagree on the call in a way that no adapter converts.
    pub fn from_symbol(module: &'m Module, symbol: &'m Symbol) -> Option<Self> {
        let is_bind_c = symbol.has("IS_BIND_C");
        // Only `bind(c)` makes flang pass and return a derived type as C does.
        let is_scalar_of_c = |data_type| match data_type {
            Type::Derived(id) => is_bind_c || is_c_pointer(module, id),
            Type::Character { .. } => is_bind_c,
            _ => true,
        };
        let mut arguments = Vec::new();
        for id in &symbol.arguments {
            let argument = module
                .symbols
                .get(id)
                .filter(|argument| argument.is_compatible())?;
            let passing = match argument.flavor() {
                "PROCEDURE" => {
                    is_compatible_callback(module, argument).then_some(Passing::Procedure)?
                }
                _ => get_passing(argument)?,
            };
            match passing {
                // Each compiler has its own layout of C descriptors.
                Passing::Descriptor(_) if is_bind_c => return None,
                Passing::Reference(Type::Character { length: None }) if is_bind_c => return None,
                Passing::Value(data_type)
                    if argument.has("OPTIONAL") || !is_scalar_of_c(data_type) =>
                {
                    return None;
                }
                _ => arguments.push((argument, passing)),
            }
        }
        let mut result = None;
        if symbol.has("FUNCTION") {
            let variable = module.symbols.get(&symbol.result).unwrap_or(symbol);
            let data_type = Type::parse(&variable.type_spec)?;
            let is_returned_alike = matches!(data_type, Type::Character { length: Some(_) })
                || is_scalar_of_c(data_type);
            (variable.is_compatible() && !variable.has("DIMENSION") && is_returned_alike)
                .then_some(())?;
            result = Some(data_type);
        }
        symbol.is_compatible().then_some(Self {
            symbol,
            arguments,
            result,
        })
    }

    pub fn takes_descriptor(&self) -> bool {
        (self.arguments.iter()).any(|(_, passing)| matches!(passing, Passing::Descriptor(_)))
    }

    /// The derived types that the interface names.
    pub fn list_derived_types(&self) -> Vec<SymbolId> {
        let argument_types = self
            .arguments
            .iter()
            .map(|(argument, _)| Type::parse(&argument.type_spec));
        let derived_types =
            argument_types
                .chain([self.result])
                .filter_map(|data_type| match data_type {
                    Some(Type::Derived(id)) => Some(id),
                    _ => None,
                });
        derived_types.collect()
    }

    /// The procedure's text under `name`, without executable statements. `preamble` starts its
    /// specification part.
    pub fn format(&self, name: &str, preamble: &str, type_names: &TypeNames) -> Option<String> {
        let mut text = String::new();
        for prefix in ["PURE", "ELEMENTAL"]
            .into_iter()
            .filter(|prefix| self.symbol.has(prefix))
        {
            text += &format!("{} ", prefix.to_lowercase());
        }
        if self.symbol.has("ELEMENTAL") && !self.symbol.has("PURE") {
            text += "impure ";
        }
        let keyword = if self.result.is_some() {
            "function"
        } else {
            "subroutine"
        };
        let names = Vec::from_iter(
            self.arguments
                .iter()
                .map(|(argument, _)| argument.name.as_str()),
        );
        text += &format!("{keyword} {name}({})", names.join(","));
        let is_bind_c = self.symbol.has("IS_BIND_C");
        if is_bind_c && self.symbol.has("ABSTRACT") {
            text += " bind(c)";
        } else if is_bind_c {
            text += &format!(" bind(c,name='{}')", self.symbol.get_link_name());
        }
        text += &format!("\n{preamble}");
        for &(argument, passing) in &self.arguments {
            text += &format_argument(argument, passing, is_bind_c, type_names)?;
        }
        if let Some(result) = self.result {
            text += &format!("{}::{name}\n", result.format(type_names)?);
        }
        Some(text + "end\n")
    }
}

fn is_c_pointer(module: &Module, id: SymbolId) -> bool {
    module
        .symbols
        .get(&id)
        .is_some_and(|symbol| symbol.origin == "__iso_c_binding")
}

fn get_passing(argument: &Symbol) -> Option<Passing> {
    let data_type = Type::parse(&argument.type_spec)?;
    Some(match argument.array_spec.get_str(2) {
        Some("ASSUMED_SHAPE" | "ASSUMED_RANK") => Passing::Descriptor(data_type),
        _ if argument.has("VALUE") => Passing::Value(data_type),
        _ => Passing::Reference(data_type),
    })
}

/// Whether gfortran's code can call one of flang's procedures through the dummy `argument`.
fn is_compatible_callback(module: &Module, argument: &Symbol) -> bool {
    let named_interface = (argument.type_spec.get_number(2)).and_then(|id| module.symbols.get(&id));
    let interface = named_interface.unwrap_or(argument);
    let takes_procedure = (interface.arguments.iter()).any(|id| {
        module
            .symbols
            .get(id)
            .is_none_or(|argument| argument.flavor() == "PROCEDURE")
    });
    !takes_procedure
        && Procedure::from_symbol(module, interface).is_some_and(|callback| {
            !callback.takes_descriptor() && !matches!(callback.result, Some(Type::Character { .. }))
        })
}

/// The callee already knows its extents and lengths, so they are declared as assumed: their
/// expressions need no translation.
fn format_argument(
    argument: &Symbol,
    passing: Passing,
    is_bind_c: bool,
    type_names: &TypeNames,
) -> Option<String> {
    let name = &argument.name;
    let mut text = match passing {
        Passing::Procedure => "procedure()".into(),
        Passing::Reference(Type::Character { .. })
        | Passing::Descriptor(Type::Character { .. })
            if !is_bind_c =>
        {
            "character(*)".into()
        }
        Passing::Reference(data_type)
        | Passing::Value(data_type)
        | Passing::Descriptor(data_type) => data_type.format(type_names)?,
    };
    if let intent @ ("IN" | "OUT" | "INOUT") = argument.attributes.get_str(1)? {
        text += &format!(",intent({})", intent.to_lowercase());
    }
    for attribute in [
        "OPTIONAL",
        "VALUE",
        "TARGET",
        "ASYNCHRONOUS",
        "VOLATILE",
        "CONTIGUOUS",
    ] {
        if argument.has(attribute) {
            text += &format!(",{}", attribute.to_lowercase());
        }
    }
    let leading_rank = argument
        .array_spec
        .get_number(0)
        .unwrap_or(0)
        .saturating_sub(1);
    let shape = match argument.array_spec.get_str(2) {
        None => String::new(),
        Some("ASSUMED_RANK") => "(..)".into(),
        Some("ASSUMED_SHAPE") => format!("({}:)", ":,".repeat(leading_rank)),
        Some(_) => format!("({}*)", "1,".repeat(leading_rank)),
    };
    text += &format!("::{name}{shape}\n");
    if argument.attributes.get_number(5)? & NO_ARG_CHECK != 0 {
        text += &format!("!dir$ ignore_tkr(tkr) {name}\n");
    }
    Some(text)
}
