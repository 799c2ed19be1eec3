//! Parses, edits and prints LLVM's textual IR, as rustc and LLVM's tools print it.
//!
//! Only function headers, calls and symbols are parsed. Everything else stays a line of text.

mod call;
mod call_graph;
mod function;
mod module;
pub mod text;

pub use call::Call;
pub use call_graph::CallGraph;
pub use function::Function;
pub use module::Module;
