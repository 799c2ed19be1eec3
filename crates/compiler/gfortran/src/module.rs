//! The contents of a gfortran module file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;

use crate::syntax::{Node, parse_nodes};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The formats of gfortran 8 to 14, and of gfortran 15. Earlier ones have another calling convention.
const SUPPORTED_VERSIONS: [&str; 2] = ["15", "16"];

/// The generic specification of each list in the file's first section.
const OPERATORS: [&str; 25] = [
    "+", "-", "+", "-", "*", "/", "**", "//", ".and.", ".or.", ".eqv.", ".neqv.", "==", "/=", ">",
    ">=", "<", "<=", "==", "/=", ">", ">=", "<", "<=", ".not.",
];

/// Attributes that give an entity a representation that is gfortran's own.
const INCOMPATIBLE_ATTRIBUTES: [&str; 10] = [
    "ALLOCATABLE",
    "CODIMENSION",
    "CRAY_POINTEE",
    "IN_EQUIVALENCE",
    "IS_CLASS",
    "PDT_TEMPLATE",
    "PDT_TYPE",
    "POINTER",
    "PROC_POINTER",
    "THREADPRIVATE",
];

/// A symbol's number within one module file.
pub type SymbolId = usize;

/// A constant, variable, component, derived type or procedure.
pub struct Symbol {
    /// In lower case.
    pub name: String,
    /// The module that declares it.
    pub origin: String,
    pub binding_label: String,
    /// Its flavor, intent, procedure kind, interface source, save state, directive mask and
    /// extension depth, then any number of keywords.
    pub attributes: Node,
    pub components: Vec<Symbol>,
    pub type_spec: Node,
    pub array_spec: Node,
    /// A constant's value or a component's initializer; else an empty list.
    pub value: Node,
    pub next_in_common: SymbolId,
    pub arguments: Vec<SymbolId>,
    pub result: SymbolId,
    /// Whether a derived type has finalizers or type-bound procedures.
    pub has_bindings: bool,
}

impl Symbol {
    pub fn flavor(&self) -> &str {
        self.attributes.get_str(0).unwrap_or_default()
    }

    pub fn has(&self, attribute: &str) -> bool {
        let keywords = self.attributes.elements().iter().skip(1);
        keywords
            .filter_map(Node::as_str)
            .any(|word| word == attribute)
    }

    /// Whether no attribute makes its representation differ between the compilers.
    pub fn is_compatible(&self) -> bool {
        !INCOMPATIBLE_ATTRIBUTES
            .iter()
            .any(|attribute| self.has(attribute))
    }

    /// The symbol that gfortran gives a module's variable or procedure.
    pub fn get_link_name(&self) -> String {
        if !self.binding_label.is_empty() {
            self.binding_label.clone()
        } else if self.has("EXTERNAL") {
            format!("{}_", self.name)
        } else {
            format!("__{}_MOD_{}", self.origin, self.name)
        }
    }

    /// `fields` are a name, a module, a binding label, a namespace and a body.
    fn parse(fields: &[Node]) -> Option<Self> {
        let mut body = fields.get(4)?.elements().iter();
        let attributes = body.next()?.clone();
        let components = body.next()?.elements();
        if !components.is_empty() {
            let _component_access = body.next()?;
        }
        let type_spec = body.next()?.clone();
        let next_in_common = body.nth(1)?.as_number()?;
        let arguments = parse_ids(body.next()?.elements());
        let value = match attributes.get_str(0)? {
            "PARAMETER" => body.next()?.clone(),
            _ => Node::List(Vec::new()),
        };
        Some(Self {
            name: fields[0].as_str()?.to_lowercase(),
            origin: fields[1].as_str()?.to_owned(),
            binding_label: fields[2].as_str()?.to_owned(),
            components: components
                .iter()
                .map(Self::parse_component)
                .collect::<Option<_>>()?,
            array_spec: body.next()?.clone(),
            result: body.next()?.as_number()?,
            has_bindings: (body.next()?.elements().iter()).any(|list| !list.elements().is_empty()),
            attributes,
            type_spec,
            value,
            next_in_common,
            arguments,
        })
    }

    fn parse_component(component: &Node) -> Option<Self> {
        Some(Self {
            name: component.get_str(1)?.to_owned(),
            origin: String::new(),
            binding_label: String::new(),
            attributes: component.get(6)?.clone(),
            components: Vec::new(),
            type_spec: component.get(2)?.clone(),
            array_spec: component.get(3)?.clone(),
            value: component.get(8)?.clone(),
            next_in_common: 0,
            arguments: Vec::new(),
            result: 0,
            has_bindings: false,
        })
    }
}

pub struct CommonBlock {
    pub name: String,
    pub binding_label: String,
    pub members: Vec<SymbolId>,
}

/// A module that gfortran compiled, with all that it imports.
pub struct Module {
    /// A symbol whose record has an unknown layout is absent.
    pub(crate) symbols: BTreeMap<SymbolId, Symbol>,
    /// The public entities, by the names that they have in this module.
    pub(crate) exports: BTreeMap<String, SymbolId>,
    /// The specific procedures of each generic specification, such as `operator(==)`.
    pub(crate) generics: BTreeMap<String, Vec<SymbolId>>,
    pub(crate) common_blocks: Vec<CommonBlock>,
}

/// Whether the module file `path` is gfortran's, which unlike flang compresses it.
pub fn is_gfortran_module(path: &Path) -> bool {
    let mut magic = [0; 2];
    File::open(path)
        .and_then(|mut file| file.read_exact(&mut magic))
        .is_ok()
        && magic == GZIP_MAGIC
}

impl Module {
    /// Reads the module file `path`.
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        GzDecoder::new(File::open(path)?).read_to_end(&mut bytes)?;
        Self::parse(&String::from_utf8_lossy(&bytes))
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        let (header, body) = text.split_once('\n').unwrap_or((text, ""));
        let version = (header.strip_prefix("GFORTRAN module version '"))
            .and_then(|rest| rest.split('\'').next())
            .context("it has no gfortran header")?;
        ensure!(
            SUPPORTED_VERSIONS.contains(&version),
            "its format is version {version}; expected that of gfortran 8 to 15"
        );
        let sections = parse_nodes(body)?;
        let [
            operators,
            user_operators,
            generics,
            common_blocks,
            ..,
            symbols,
            exports,
        ] = &sections[..]
        else {
            anyhow::bail!("it has only {} sections", sections.len());
        };
        let parse_symbol =
            |record: &[Node]| Some((record[0].as_number()?, Symbol::parse(&record[1..])?));
        let mut module = Self {
            symbols: symbols
                .elements()
                .chunks(6)
                .filter_map(parse_symbol)
                .collect(),
            exports: BTreeMap::new(),
            generics: BTreeMap::new(),
            common_blocks: Vec::new(),
        };

        let specifications = OPERATORS
            .iter()
            .map(|operator| format!("operator({operator})"));
        for (specification, list) in specifications
            .chain(["assignment(=)".into()])
            .zip(operators.elements())
        {
            module.add_specifics(specification, list.elements());
        }
        for operator in user_operators.elements() {
            let name = operator.get_str(0).context("an operator has no name")?;
            module.add_specifics(format!("operator(.{name}.)"), operator.elements());
        }
        for generic in generics.elements() {
            let name = generic.get_str(0).context("a generic has no name")?;
            module.add_specifics(name.to_owned(), generic.elements());
        }
        for record in exports.elements().chunks(3) {
            module.add_export(record);
        }
        module.common_blocks = (common_blocks.elements().iter())
            .filter_map(|block| module.parse_common_block(block))
            .collect();
        Ok(module)
    }

    /// gfortran also lists a derived type as a specific of the generic that has its name.
    fn add_specifics(&mut self, specification: String, list: &[Node]) {
        for id in parse_ids(list) {
            if self
                .symbols
                .get(&id)
                .is_some_and(|symbol| symbol.flavor() == "PROCEDURE")
            {
                self.generics
                    .entry(specification.clone())
                    .or_default()
                    .push(id);
            }
        }
    }

    /// `record` is a name, an ambiguity flag and a symbol. The name of a derived type is capitalized.
    fn add_export(&mut self, record: &[Node]) -> Option<()> {
        let (name, id) = (
            record[0].as_str()?.to_lowercase(),
            record.get(2)?.as_number()?,
        );
        let symbol = self.symbols.get(&id);
        let is_specific = self
            .generics
            .get(&name)
            .is_some_and(|specifics| specifics.contains(&id));
        let is_entity = symbol.is_none_or(|symbol| {
            symbol.flavor() != "MODULE" && (is_specific || !symbol.has("GENERIC"))
        });
        if is_entity && name.starts_with(char::is_alphabetic) {
            self.exports.insert(name, id);
        }
        Some(())
    }

    fn parse_common_block(&self, block: &Node) -> Option<CommonBlock> {
        let mut members = Vec::new();
        let mut id = block.get_number(1)?;
        while id != 0 && !members.contains(&id) {
            members.push(id);
            id = self.symbols.get(&id)?.next_in_common;
        }
        Some(CommonBlock {
            name: block.get_str(0)?.replace("__BLNK__", ""),
            binding_label: block.get_str(4)?.to_owned(),
            members,
        })
    }
}

fn parse_ids(nodes: &[Node]) -> Vec<SymbolId> {
    nodes.iter().filter_map(Node::as_number).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unsupported_file_is_rejected_with_the_cause() {
        for (text, expected_message) in [
            ("", "no gfortran header"),
            (
                "GFORTRAN module version '14' created from a.f90\n",
                "version 14",
            ),
            (
                "GFORTRAN module version '15' created from a.f90\n() ()",
                "2 sections",
            ),
        ] {
            let message = Module::parse(text).err().unwrap().to_string();
            assert!(message.contains(expected_message), "{message}");
        }
    }
}
