//! A function's declaration or definition.

use super::call::{Call, Operand};
use super::text;
use std::collections::HashMap;

/// A function, with its attribute group expanded.
#[derive(Clone, Debug)]
pub struct Function {
    /// Linkage, visibility, calling convention and the type of the result.
    pub prefix: String,
    /// Without its `@`, but with quotes if it needs them.
    pub name: String,
    /// The parameters.
    pub parameters: Vec<Operand>,
    /// Such as `noinline` and `"kernel"`.
    pub attributes: Vec<String>,
    /// The lines between the braces; none for a declaration.
    pub body: Vec<String>,
    /// The tokens between the parameters and the attributes.
    qualifiers: String,
    /// The tokens after the attributes: section, comdat, alignment and metadata.
    suffix: String,
}

impl Function {
    pub(super) fn parse_header(header: &str, groups: &HashMap<&str, &str>) -> Option<Self> {
        let sigil_index = text::find_top_level(header, b'@').next()?;
        let name = text::parse_name(&header[sigil_index + 1..]);
        let (parameters, rest) =
            text::split_parenthesized(&header[sigil_index + 1 + name.len()..])?;
        let tokens = text::split(rest.trim_end_matches('{'), b' ');
        let is_qualifier =
            |token: &&&str| token.ends_with("unnamed_addr") || token.starts_with("addrspace(");
        let (qualifiers, mut suffix) =
            tokens.split_at(tokens.iter().take_while(is_qualifier).count());
        let group = suffix.first().and_then(|token| groups.get(token));
        if group.is_some() {
            suffix = &suffix[1..];
        }
        let attributes = text::split(group.unwrap_or(&""), b' ');
        Some(Self {
            prefix: header[..sigil_index].trim().to_owned(),
            name: name.to_owned(),
            parameters: Operand::parse_list(parameters),
            attributes: attributes.into_iter().map(str::to_owned).collect(),
            body: Vec::new(),
            qualifiers: qualifiers.join(" "),
            suffix: suffix.join(" "),
        })
    }

    /// The line that starts the function, given its attribute group's name.
    pub(super) fn format_header(&self, group: &str) -> String {
        let Self {
            prefix,
            name,
            qualifiers,
            suffix,
            ..
        } = self;
        let keyword = if self.is_defined() {
            "define"
        } else {
            "declare"
        };
        let parameters = Operand::join(&self.parameters);
        format!("{keyword} {prefix} @{name}({parameters}) {qualifiers} {group} {suffix}")
    }

    /// Whether it has a body.
    pub fn is_defined(&self) -> bool {
        !self.body.is_empty()
    }

    /// Whether it has internal or private linkage.
    pub fn is_internal(&self) -> bool {
        self.prefix.starts_with("internal ") || self.prefix.starts_with("private ")
    }

    /// The type of its result.
    pub fn get_return_type(&self) -> &str {
        text::split(&self.prefix, b' ')
            .last()
            .copied()
            .unwrap_or_default()
    }

    /// Whether it has `attribute`.
    pub fn has_attribute(&self, attribute: &str) -> bool {
        self.attributes.iter().any(|existing| existing == attribute)
    }

    /// Adds `attribute`, unless it is present.
    pub fn add_attribute(&mut self, attribute: &str) {
        if !self.has_attribute(attribute) {
            self.attributes.push(attribute.to_owned());
        }
    }

    /// Removes the attributes that start with `prefix`.
    pub fn remove_attributes(&mut self, prefix: &str) {
        self.attributes
            .retain(|existing| !existing.starts_with(prefix));
    }

    /// Its calls, each with the index of its line.
    pub fn calls(&self) -> impl Iterator<Item = (usize, Call)> {
        self.body
            .iter()
            .enumerate()
            .filter_map(|(index, line)| Some((index, Call::parse(line)?)))
    }

    /// Its direct calls of functions whose names start with `prefix`.
    pub fn find_calls_to(&self, prefix: &str) -> Vec<(usize, Call)> {
        let candidates = self
            .body
            .iter()
            .enumerate()
            .filter(|(_, line)| line.contains(prefix));
        candidates
            .filter_map(|(index, line)| Some((index, Call::parse(line)?)))
            .filter(|(_, call)| {
                call.get_callee_name()
                    .is_some_and(|name| name.starts_with(prefix))
            })
            .collect()
    }
}
