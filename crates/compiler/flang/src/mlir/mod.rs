//! A tree of MLIR operations, which is parsed from and printed in MLIR's generic operation form.
//!
//! That form has one grammar for all dialects, so nothing here knows any operation.

mod attribute;
mod lexer;
mod location;
mod parser;
mod printer;
#[cfg(test)]
mod tests;
mod tree;

pub use attribute::Attribute;
pub use lexer::split_list;
pub use tree::{Block, Module, Op, Operation, Value};
