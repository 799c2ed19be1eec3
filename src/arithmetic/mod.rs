//! The runtime's arithmetic, as pure functions that the host can test.

pub mod complex;
pub mod dynamic_schedule;
pub mod heap_blocks;
pub mod index;
pub mod reduction_tree;
pub mod scan;
pub mod size_classes;
pub mod slices;
pub mod static_schedule;
