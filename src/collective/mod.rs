//! Collective operations and waiting.

pub mod element;
pub mod group;
pub mod once;
pub mod ordered_update;
pub mod reduce;
pub mod spin;
