//! A whole module.

use super::function::Function;
use super::text;
use anyhow::{Context, Result};
use std::collections::{BTreeMap, HashMap};
use std::fmt;

/// A module: its functions, and the lines around them.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The target, types, comdats and global variables.
    pub globals: Vec<String>,
    /// Declarations and definitions.
    pub functions: Vec<Function>,
    /// Attribute groups, which calls refer to, and metadata.
    pub trailer: Vec<String>,
}

impl Module {
    /// Parses `source`, the output of an LLVM tool. Comments are dropped.
    pub fn parse(source: &str) -> Result<Self> {
        let groups: HashMap<_, _> = source
            .lines()
            .filter_map(|line| {
                line.strip_prefix("attributes ")?
                    .strip_suffix('}')?
                    .split_once(" = {")
            })
            .collect();
        let mut module = Self::default();
        let mut lines = source
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with(';'));
        while let Some(line) = lines.next() {
            if let Some(header) = line
                .strip_prefix("define ")
                .or(line.strip_prefix("declare "))
            {
                let mut function = Function::parse_header(header, &groups)
                    .with_context(|| format!("cannot parse the function header `{line}`"))?;
                if line.starts_with("define ") {
                    function.body = lines
                        .by_ref()
                        .take_while(|&line| line != "}")
                        .map(str::to_owned)
                        .collect();
                }
                module.functions.push(function);
            } else if line.starts_with('!') || line.starts_with("attributes ") {
                module.trailer.push(line.to_owned());
            } else {
                module.globals.push(line.to_owned());
            }
        }
        Ok(module)
    }

    /// The function called `name`.
    pub fn get_function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name)
    }

    /// Each global variable's name, and its whole line.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.globals
            .iter()
            .filter_map(|line| Some((text::parse_name(line.strip_prefix('@')?), line.as_str())))
    }

    /// Every line that can reference a symbol, other than functions' headers.
    pub fn lines_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let bodies = self
            .functions
            .iter_mut()
            .flat_map(|function| &mut function.body);
        self.globals
            .iter_mut()
            .chain(bodies)
            .chain(&mut self.trailer)
    }
}

impl fmt::Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_group = |line: &&String| line.starts_with("attributes ");
        let first_unused_number = self.trailer.iter().filter(is_group).filter_map(|line| {
            text::parse_name(line.strip_prefix("attributes #")?)
                .parse::<usize>()
                .ok()
        });
        let first_unused_number = first_unused_number.max().map_or(0, |last| last + 1);
        let mut groups = BTreeMap::new();
        self.globals
            .iter()
            .try_for_each(|line| writeln!(out, "{line}"))?;
        for function in &self.functions {
            let mut group = String::new();
            if !function.attributes.is_empty() {
                let next = first_unused_number + groups.len();
                group = format!("#{}", groups.entry(&function.attributes).or_insert(next));
            }
            write!(out, "{}", function.format_header(&group))?;
            if function.is_defined() {
                write!(out, " {{\n{}\n}}", function.body.join("\n"))?;
            }
            writeln!(out)?;
        }
        for (attributes, number) in groups {
            writeln!(out, "attributes #{number} = {{ {} }}", attributes.join(" "))?;
        }
        self.trailer
            .iter()
            .try_for_each(|line| writeln!(out, "{line}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_malformed_header_is_an_error() {
        for header in ["void f()", "void @f(", "void @\"f()", "void @f)"] {
            let error = Module::parse(&format!("declare {header}")).unwrap_err();
            assert!(error.to_string().contains(header), "{error}");
        }
    }

    #[test]
    fn adding_an_attribute_does_not_change_other_functions_of_the_group() {
        let source = "@g = global i32 0\ndefine void @f(ptr %p) unnamed_addr #0 comdat !dbg !1 {\n  ret void\n}\n\
                      declare i32 @h() #0\nattributes #0 = { nounwind \"a\"=\"b c\" }\n";
        let mut module = Module::parse(source).unwrap();
        module.functions[0].add_attribute("convergent");
        let printed = module.to_string();
        let reparsed = Module::parse(&printed).unwrap();
        assert_eq!(
            reparsed.functions[0].attributes,
            ["nounwind", "\"a\"=\"b c\"", "convergent"]
        );
        assert_eq!(
            reparsed.functions[1].attributes,
            ["nounwind", "\"a\"=\"b c\""]
        );
        assert!(printed.contains("unnamed_addr #1 comdat !dbg !1 {"));
    }
}
