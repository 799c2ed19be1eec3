//! Operations, blocks and values, which a module owns and indices refer to.

use std::iter;
use std::ops::{Index, IndexMut};
use std::rc::Rc;

use super::attribute::Attribute;

/// The text of a type, whose syntax its dialect defines.
pub type Type = Rc<str>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Op(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(usize);

#[derive(Clone, Default)]
pub struct Operation {
    pub name: String,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    pub successors: Vec<Block>,
    /// The attributes that the operation's definition declares.
    pub properties: Vec<(String, Attribute)>,
    /// The others, which MLIR calls discardable.
    pub attributes: Vec<(String, Attribute)>,
    pub regions: Vec<Vec<Block>>,
    /// The text in `loc(..)`.
    pub location: Option<Rc<str>>,
    pub parent: Option<Block>,
}

#[derive(Clone, Default)]
pub struct BlockData {
    pub arguments: Vec<Value>,
    pub operations: Vec<Op>,
    pub parent: Option<Op>,
}

#[derive(Clone)]
pub struct ValueData {
    pub ty: Type,
    /// The operation whose result this is. A block argument has none.
    pub definition: Option<Op>,
    /// The location of a block argument.
    pub location: Option<Rc<str>>,
}

#[derive(Clone, Default)]
pub struct Module {
    operations: Vec<Operation>,
    blocks: Vec<BlockData>,
    values: Vec<ValueData>,
    /// The definitions `#NAME = TEXT` and `!NAME = TEXT`, each after those that it uses.
    pub aliases: Vec<(String, String)>,
    /// Whether anything was borrowed mutably since the module was parsed.
    pub is_changed: bool,
}

macro_rules! implement_index {
    ($index:ty, $data:ty, $table:ident) => {
        impl Index<$index> for Module {
            type Output = $data;
            fn index(&self, index: $index) -> &$data {
                &self.$table[index.0]
            }
        }

        impl IndexMut<$index> for Module {
            fn index_mut(&mut self, index: $index) -> &mut $data {
                self.is_changed = true;
                &mut self.$table[index.0]
            }
        }
    };
}

implement_index!(Op, Operation, operations);
implement_index!(Block, BlockData, blocks);
implement_index!(Value, ValueData, values);

impl Operation {
    pub fn is(&self, name: &str) -> bool {
        self.name == name
    }

    pub fn get_attribute(&self, name: &str) -> Option<&Attribute> {
        let mut all = self.properties.iter().chain(&self.attributes);
        all.find(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// The string, symbol or type in the attribute `name`; empty if there is none.
    pub fn get_text(&self, name: &str) -> &str {
        (self.get_attribute(name).and_then(Attribute::as_str)).unwrap_or_default()
    }

    /// The items of the array in the attribute `name`; none if there is no such array.
    pub fn get_array(&self, name: &str) -> &[Attribute] {
        match self.get_attribute(name) {
            Some(Attribute::Array(items)) => items,
            _ => &[],
        }
    }

    /// The same for a dense array.
    pub fn get_integers(&self, name: &str) -> &[i64] {
        match self.get_attribute(name) {
            Some(Attribute::DenseArray(_, items)) => items,
            _ => &[],
        }
    }

    pub fn has_keyword(&self, name: &str, keyword: &str) -> bool {
        (self.get_attribute(name))
            .is_some_and(|value| value.iter_keywords().any(|own| own == keyword))
    }

    pub fn remove_attribute(&mut self, name: &str) {
        self.properties.retain(|(own, _)| own != name);
        self.attributes.retain(|(own, _)| own != name);
    }

    /// Sets a property, or a discardable attribute if `name` has a dialect's prefix.
    pub fn set_attribute(&mut self, name: &str, value: Attribute) {
        self.remove_attribute(name);
        match name.contains('.') {
            true => self.attributes.push((name.to_owned(), value)),
            false => self.properties.push((name.to_owned(), value)),
        }
    }
}

impl Module {
    /// The top-level operation, which is created first.
    pub const ROOT: Op = Op(0);

    /// Creates an operation that is in no block yet.
    pub fn create_operation(&mut self, operation: Operation) -> Op {
        self.operations.push(operation);
        Op(self.operations.len() - 1)
    }

    /// Creates a block that is in no region yet.
    pub fn create_block(&mut self, parent: Op) -> Block {
        self.blocks.push(BlockData {
            parent: Some(parent),
            ..BlockData::default()
        });
        Block(self.blocks.len() - 1)
    }

    pub fn create_value(&mut self, ty: &str, definition: Option<Op>) -> Value {
        self.values.push(ValueData {
            ty: ty.into(),
            definition,
            location: None,
        });
        Value(self.values.len() - 1)
    }

    pub fn get_type(&self, value: Value) -> Type {
        self[value].ty.clone()
    }

    /// The operation that computes `value`, if it is called `name`.
    pub fn find_definition(&self, value: Value, name: &str) -> Option<Op> {
        self[value].definition.filter(|&op| self[op].is(name))
    }

    pub fn get_parent(&self, op: Op) -> Option<Op> {
        self[self[op].parent?].parent
    }

    /// The operations around `op`, innermost first.
    pub fn iter_ancestors(&self, op: Op) -> impl Iterator<Item = Op> {
        iter::successors(self.get_parent(op), |&op| self.get_parent(op))
    }

    /// The nearest operation around `op` that has one of these `names`.
    pub fn find_enclosing(&self, op: Op, names: &[&str]) -> Option<Op> {
        (self.iter_ancestors(op)).find(|&ancestor| names.contains(&self[ancestor].name.as_str()))
    }

    pub fn is_inside(&self, op: Op, ancestor: Op) -> bool {
        self.iter_ancestors(op).any(|own| own == ancestor)
    }

    /// The first block of the first region of `op`, which must have one.
    pub fn get_entry_block(&self, op: Op) -> Block {
        self[op].regions[0][0]
    }

    /// The block that holds `op`, which must be in one, and its index there.
    pub fn get_position(&self, op: Op) -> (Block, usize) {
        let block = self[op].parent.expect("the operation is in a block");
        let index = self[block].operations.iter().position(|&own| own == op);
        (block, index.expect("a block lists its operations"))
    }

    /// The operations directly in the regions of `op`.
    pub fn iter_children(&self, op: Op) -> impl DoubleEndedIterator<Item = Op> {
        let blocks = self[op].regions.iter().flatten();
        blocks.flat_map(|&block| self[block].operations.iter().copied())
    }

    /// The operations at any depth in `op`, in pre-order.
    pub fn iter_descendants(&self, op: Op) -> impl Iterator<Item = Op> {
        let mut stack: Vec<_> = self.iter_children(op).rev().collect();
        iter::from_fn(move || {
            let next = stack.pop()?;
            stack.extend(self.iter_children(next).rev());
            Some(next)
        })
    }

    /// The operations in `scope` that have one of these `names`, in pre-order.
    pub fn find_nested(&self, scope: Op, names: &[&str]) -> Vec<Op> {
        let descendants = self.iter_descendants(scope);
        descendants
            .filter(|&op| names.contains(&self[op].name.as_str()))
            .collect()
    }

    pub fn find_all(&self, names: &[&str]) -> Vec<Op> {
        self.find_nested(Self::ROOT, names)
    }

    /// The top-level operation called `name` that defines `symbol`.
    pub fn find_symbol(&self, name: &str, symbol: &str) -> Option<Op> {
        (self.iter_children(Self::ROOT))
            .find(|&op| self[op].is(name) && self[op].get_text("sym_name") == symbol)
    }

    /// The operations that precede `op` in its region and in those around it, nearest first.
    pub fn list_preceding(&self, op: Op) -> Vec<Op> {
        let mut preceding = Vec::new();
        for inner in iter::once(op).chain(self.iter_ancestors(op)) {
            let (Some(block), Some(parent)) = (self[inner].parent, self.get_parent(inner)) else {
                break;
            };
            let regions = self[parent]
                .regions
                .iter()
                .filter(|region| region.contains(&block));
            let siblings = regions.flatten().flat_map(|&block| &self[block].operations);
            preceding.extend(siblings.rev().skip_while(|&&own| own != inner).skip(1));
        }
        preceding
    }

    /// The operations in `scope` that have `value` as an operand.
    pub fn list_users(&self, scope: Op, value: Value) -> Vec<Op> {
        let descendants = self.iter_descendants(scope);
        descendants
            .filter(|&op| self[op].operands.contains(&value))
            .collect()
    }

    /// Replaces the operand `old` of `users` with `new`.
    pub fn replace_operand(&mut self, users: &[Op], old: Value, new: Value) {
        for &user in users {
            for operand in self[user].operands.iter_mut().filter(|own| **own == old) {
                *operand = new;
            }
        }
    }

    pub fn insert(&mut self, op: Op, block: Block, index: usize) {
        self[block].operations.insert(index, op);
        self[op].parent = Some(block);
    }

    /// Removes `op` from its block.
    pub fn detach(&mut self, op: Op) {
        let (block, index) = self.get_position(op);
        self[block].operations.remove(index);
        self[op].parent = None;
    }

    pub fn move_before(&mut self, op: Op, successor: Op) {
        self.detach(op);
        let (block, index) = self.get_position(successor);
        self.insert(op, block, index);
    }
}
