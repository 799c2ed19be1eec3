//! What the operations of flang's intermediate representation, HLFIR, mean.

mod builder;
mod groups;
mod liveness;
mod mappings;
mod privates;
pub mod types;
mod variables;

pub use builder::{Builder, Predicate};
pub use groups::Group;
pub use mappings::{BY_VALUE, MapKind, Mapping, TO_BY_REFERENCE, TOFROM_BY_REFERENCE};
pub use privates::PrivateEntry;
pub use variables::get_source_name;
