//! Prints MLIR's generic operation form. Values and blocks are numbered in order of appearance.

use std::fmt::{self, Formatter};
use std::hash::Hash;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::attribute::Attribute;
use super::tree::{Block, Module, Op, Value};

struct Printer<'a, 'b> {
    module: &'a Module,
    out: &'a mut Formatter<'b>,
    value_numbers: FxHashMap<Value, usize>,
    block_numbers: FxHashMap<Block, usize>,
}

fn get_number<T: Eq + Hash>(numbers: &mut FxHashMap<T, usize>, key: T) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
}

impl Printer<'_, '_> {
    /// Prints `items` between two brackets.
    fn print_list<T>(
        &mut self,
        [open, close]: [&str; 2],
        items: &[T],
        print_item: impl Fn(&mut Self, &T) -> fmt::Result,
    ) -> fmt::Result {
        self.out.write_str(open)?;
        for (index, item) in items.iter().enumerate() {
            self.out.write_str(if index == 0 { "" } else { ", " })?;
            print_item(self, item)?;
        }
        self.out.write_str(close)
    }

    fn print_value(&mut self, value: &Value) -> fmt::Result {
        write!(self.out, "%{}", get_number(&mut self.value_numbers, *value))
    }

    fn print_type(&mut self, value: &Value) -> fmt::Result {
        self.out.write_str(&self.module[*value].ty)
    }

    fn print_label(&mut self, block: &Block) -> fmt::Result {
        write!(
            self.out,
            "^bb{}",
            get_number(&mut self.block_numbers, *block)
        )
    }

    fn print_location(&mut self, location: &Option<Rc<str>>) -> fmt::Result {
        location
            .iter()
            .try_for_each(|text| write!(self.out, " loc({text})"))
    }

    fn print_attribute(&mut self, (name, value): &(String, Attribute)) -> fmt::Result {
        match value {
            Attribute::Unit => write!(self.out, "\"{name}\""),
            _ => write!(self.out, "\"{name}\" = {value}"),
        }
    }

    fn print_region(&mut self, blocks: &[Block], indent: usize) -> fmt::Result {
        let module = self.module;
        self.out.write_str("{\n")?;
        for block in blocks {
            write!(self.out, "{:indent$}", "")?;
            self.print_label(block)?;
            self.print_list(
                ["(", "):\n"],
                &module[*block].arguments,
                |printer, argument| {
                    printer.print_value(argument)?;
                    write!(printer.out, ": {}", module[*argument].ty)?;
                    printer.print_location(&module[*argument].location)
                },
            )?;
            for &op in &module[*block].operations {
                self.print_operation(op, indent + 2)?;
            }
        }
        write!(self.out, "{:indent$}}}", "")
    }

    fn print_operation(&mut self, op: Op, indent: usize) -> fmt::Result {
        let operation = &self.module[op];
        write!(self.out, "{:indent$}", "")?;
        if !operation.results.is_empty() {
            self.print_list(["", " = "], &operation.results, Self::print_value)?;
        }
        write!(self.out, "\"{}\"", operation.name)?;
        self.print_list(["(", ")"], &operation.operands, Self::print_value)?;
        if !operation.successors.is_empty() {
            self.print_list(["[", "]"], &operation.successors, Self::print_label)?;
        }
        if !operation.properties.is_empty() {
            self.print_list([" <{", "}>"], &operation.properties, Self::print_attribute)?;
        }
        if !operation.regions.is_empty() {
            self.print_list([" (", ")"], &operation.regions, |printer, region| {
                printer.print_region(region, indent)
            })?;
        }
        if !operation.attributes.is_empty() {
            self.print_list([" {", "}"], &operation.attributes, Self::print_attribute)?;
        }
        self.print_list([" : (", ")"], &operation.operands, Self::print_type)?;
        self.print_list([" -> (", ")"], &operation.results, Self::print_type)?;
        self.print_location(&operation.location)?;
        self.out.write_str("\n")
    }
}

impl fmt::Display for Module {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for (name, text) in &self.aliases {
            writeln!(out, "{name} = {text}")?;
        }
        let mut printer = Printer {
            module: self,
            out,
            value_numbers: FxHashMap::default(),
            block_numbers: FxHashMap::default(),
        };
        printer.print_operation(Self::ROOT, 0)
    }
}
