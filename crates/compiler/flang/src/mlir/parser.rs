//! Parses MLIR's generic operation form.
//!
//! ```text
//! operation = [results "="] string "(" values ")" ["[" labels "]"] ["<" dictionary ">"]
//!             ["(" regions ")"] [dictionary] ":" function-type [location]
//! region    = "{" ([label ["(" arguments ")"] ":"] operation*)* "}"
//! ```

use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;

use super::attribute::Attribute;
use super::lexer::{Lexer, split_list};
use super::tree::{Block, Module, Op, Operation, Value};

/// `%NAME#INDEX`.
type ValueName<'a> = (&'a str, usize);
type Labels<'a> = FxHashMap<&'a str, Block>;

struct Parser<'a> {
    lexer: Lexer<'a>,
    module: Module,
    visible_values: FxHashMap<ValueName<'a>, Value>,
    /// The keys of `visible_values` in order of definition. Sibling regions reuse names.
    definitions: Vec<ValueName<'a>>,
    /// The values that are used, and that a later block must define.
    forward_references: FxHashMap<ValueName<'a>, Value>,
}

impl<'a> Parser<'a> {
    /// Parses comma-separated items, and the bracket `close`.
    fn parse_list<T>(
        &mut self,
        close: &str,
        mut parse_item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.lexer.accept(close) {
            if !items.is_empty() {
                self.lexer.expect(",")?;
            }
            items.push(parse_item(self)?);
        }
        Ok(items)
    }

    /// Parses `%NAME`, and the number after `separator` if there is one.
    fn parse_value_name(&mut self, separator: &str) -> Result<(&'a str, Option<usize>)> {
        self.lexer.expect("%")?;
        let name = self.lexer.take_identifier()?;
        let number = self
            .lexer
            .accept(separator)
            .then(|| self.lexer.take_number());
        Ok((name, number.transpose()?))
    }

    fn parse_operand(&mut self) -> Result<Value> {
        let (name, index) = self.parse_value_name("#")?;
        let name = (name, index.unwrap_or(0));
        Ok(match self.visible_values.get(&name) {
            Some(&value) => value,
            None => *(self.forward_references.entry(name))
                .or_insert_with(|| self.module.create_value("", None)),
        })
    }

    fn define_value(&mut self, name: ValueName<'a>, ty: &str, definition: Option<Op>) -> Value {
        let value = match self.forward_references.remove(&name) {
            Some(value) => {
                (self.module[value].ty, self.module[value].definition) = (ty.into(), definition);
                value
            }
            None => self.module.create_value(ty, definition),
        };
        self.visible_values.insert(name, value);
        self.definitions.push(name);
        value
    }

    fn parse_location(&mut self) -> Result<Option<Rc<str>>> {
        let text = self
            .lexer
            .accept("loc")
            .then(|| self.lexer.take_bracketed("(", ")"));
        Ok(text.transpose()?.map(Rc::from))
    }

    fn parse_dictionary(&mut self) -> Result<Vec<(String, Attribute)>> {
        self.parse_list("}", |parser| {
            let name = match parser.lexer.peek().starts_with('"') {
                true => parser.lexer.take_string()?,
                false => parser.lexer.take_identifier()?,
            };
            let value = match parser.lexer.accept("=") {
                true => Attribute::parse(parser.lexer.take_until(b',')),
                false => Attribute::Unit,
            };
            Ok((name.to_owned(), value))
        })
    }

    fn parse_label(&mut self, labels: &mut Labels<'a>, parent: Op) -> Result<Block> {
        self.lexer.expect("^")?;
        let label = labels.entry(self.lexer.take_identifier()?);
        Ok(*label.or_insert_with(|| self.module.create_block(parent)))
    }

    fn parse_block_argument(&mut self) -> Result<Value> {
        let (name, _) = self.parse_value_name("#")?;
        self.lexer.expect(":")?;
        let ty = self.lexer.take_type()?;
        let argument = self.define_value((name, 0), ty, None);
        self.module[argument].location = self.parse_location()?;
        Ok(argument)
    }

    fn parse_region(&mut self, parent: Op) -> Result<Vec<Block>> {
        let (mut blocks, mut labels) = (Vec::new(), Labels::default());
        let outer_count = self.definitions.len();
        self.lexer.expect("{")?;
        while !self.lexer.accept("}") {
            if self.lexer.peek().starts_with('^') {
                let block = self.parse_label(&mut labels, parent)?;
                if self.lexer.accept("(") {
                    self.module[block].arguments =
                        self.parse_list(")", Self::parse_block_argument)?;
                }
                self.lexer.expect(":")?;
                blocks.push(block);
                continue;
            }
            if blocks.is_empty() {
                blocks.push(self.module.create_block(parent));
            }
            let (op, block) = (
                self.parse_operation(&mut labels, parent)?,
                blocks[blocks.len() - 1],
            );
            self.module
                .insert(op, block, self.module[block].operations.len());
        }
        if let Some((label, _)) = labels.iter().find(|(_, block)| !blocks.contains(block)) {
            bail!("the block ^{label} is not defined");
        }
        for name in self.definitions.drain(outer_count..) {
            self.visible_values.remove(&name);
        }
        Ok(blocks)
    }

    /// Parses an operation in the region of `parent` that has these `labels`.
    fn parse_operation(&mut self, labels: &mut Labels<'a>, parent: Op) -> Result<Op> {
        let result_groups = match self.lexer.peek().starts_with('%') {
            true => self.parse_list("=", |parser| parser.parse_value_name(":"))?,
            false => Vec::new(),
        };
        let op = self.module.create_operation(Operation::default());
        self.module[op].name = self.lexer.take_string()?.to_owned();
        self.lexer.expect("(")?;
        self.module[op].operands = self.parse_list(")", Self::parse_operand)?;
        if self.lexer.accept("[") {
            self.module[op].successors =
                self.parse_list("]", |parser| parser.parse_label(labels, parent))?;
        }
        if self.lexer.accept("<{") {
            self.module[op].properties = self.parse_dictionary()?;
            self.lexer.expect(">")?;
        }
        if self.lexer.accept("(") {
            self.module[op].regions = self.parse_list(")", |parser| parser.parse_region(op))?;
        }
        if self.lexer.accept("{") {
            self.module[op].attributes = self.parse_dictionary()?;
        }
        self.lexer.expect(":")?;
        // Each operand has its type from its definition.
        self.lexer.take_bracketed("(", ")")?;
        self.lexer.expect("->")?;
        let types = match self.lexer.peek().starts_with('(') {
            true => split_list(self.lexer.take_bracketed("(", ")")?),
            false => vec![self.lexer.take_type()?],
        };
        let names = (result_groups.into_iter())
            .flat_map(|(name, count)| (0..count.unwrap_or(1)).map(move |index| (name, index)));
        let names: Vec<_> = names.take(types.len() + 1).collect();
        if names.len() != types.len() {
            return Err(self.lexer.build_error("one type for each result"));
        }
        self.module[op].results = (names.into_iter().zip(types))
            .map(|(name, ty)| self.define_value(name, ty, Some(op)))
            .collect();
        self.module[op].location = self.parse_location()?;
        Ok(op)
    }

    fn parse_aliases(&mut self) -> Result<()> {
        while self.lexer.peek().starts_with(['#', '!']) {
            let name = self.lexer.take_until(b'=').to_owned();
            self.lexer.expect("=")?;
            self.module
                .aliases
                .push((name, self.lexer.take_until(b'\n').to_owned()));
        }
        Ok(())
    }

    fn parse_module(mut self) -> Result<Module> {
        self.parse_aliases()?;
        self.parse_operation(&mut Labels::default(), Module::ROOT)?;
        ensure!(
            self.module[Module::ROOT].successors.is_empty(),
            "the module has a successor"
        );
        self.parse_aliases()?;
        if !self.lexer.peek().is_empty() {
            return Err(self.lexer.build_error("the end of the module"));
        }
        if let Some((name, index)) = self.forward_references.keys().next() {
            bail!("the value %{name}#{index} is not defined");
        }
        self.module.is_changed = false;
        Ok(self.module)
    }
}

impl Module {
    pub fn parse(text: &str) -> Result<Self> {
        let parser = Parser {
            lexer: Lexer::new(text),
            module: Self::default(),
            visible_values: FxHashMap::default(),
            definitions: Vec::new(),
            forward_references: FxHashMap::default(),
        };
        parser
            .parse_module()
            .context("cannot parse MLIR's generic operation form")
    }
}
