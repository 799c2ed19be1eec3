//! A safe wrapper of the part of LLVM's C API that the link step uses.
//!
//! [`Library`] loads libLLVM at run time, so one binary serves every supported version.
//!
//! # Why the wrapper is safe
//!
//! - A handle such as [`Value`] borrows its [`Module`]. Whatever can free IR (running passes,
//!   linking) takes the module by `&mut`, so no handle outlives its object.
//! - [`Instruction::erase`] only detaches an instruction; the module frees it later.
//! - The C API casts its arguments unchecked. Here each kind of value has its own type, and
//!   accessors that need one opcode, type kind or index range assert it.
//!
//! Ill-typed IR is not prevented: [`Module::verify`] reports it, and also a reference to a value
//! of another module.

#[macro_use]
mod ffi;
mod attribute;
mod builder;
mod call;
mod constant;
mod function;
mod global;
mod handles;
mod host_code;
mod instruction;
mod library;
mod metadata;
mod module;
mod opcode;
mod replacement;
mod target_machine;
mod types;
mod value;

pub use attribute::AttributeSite;
pub use builder::Builder;
pub use handles::{
    Attribute, Attributes, Block, Call, Function, Global, Instruction, Module, Type, Value,
};
pub use library::Library;
pub use opcode::{
    AtomicOperation, AtomicOrdering, Linkage, Opcode, Predicate, TypeKind, Visibility,
};
pub use target_machine::TargetMachine;
