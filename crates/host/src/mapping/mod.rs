//! The device data environment: a state machine that turns a construct's list items into a [`Plan`]
//! of transfers. It reads host memory, and never calls the driver.
//!
//! A construct changes the table atomically: a `target` construct enters and exits its items before
//! its kernel starts. The plan lists the earlier operations that it must follow, so concurrent
//! constructs behave as if they ran in the order in which they were planned.

mod aliasing;
mod construct;
mod contents;
mod enter;
mod entry;
mod exit;
mod item;
mod kernel_pointers;
mod parameters;
mod plan;
mod sections;
mod table;
#[cfg(test)]
mod tests;
mod update;
mod variables;

pub use construct::{Backend, Construct, Queries, has_parameter};
pub use item::{Item, MapType};
pub use plan::{
    ARGUMENT_BLOCK_BYTES, Block, Method, Plan, RESULT_BLOCK_BYTES, Role, Transfer, Variable,
};
pub use sections::Section;
pub use table::Table;
