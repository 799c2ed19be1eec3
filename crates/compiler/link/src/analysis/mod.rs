//! Questions about the IR, answered from call operands, types and use lists. No answer depends on
//! a name that a user can choose, and no analysis edits the module.

pub mod address_spaces;
pub mod call_graph;
pub mod cfg;
pub mod descriptors;
pub mod entry_points;
pub mod escape;
pub mod fork;
pub mod grid_loop;
pub mod kernel;
pub mod launch_expression;
pub mod loop_counters;
pub mod memory_effects;
pub mod noalias_conditions;
pub mod origin;
pub mod pointer_paths;
pub mod pointers;
pub mod reduction;
pub mod reduction_items;
pub mod reduction_updates;
pub mod side_effects;
pub mod stack;
pub mod static_loop;
pub mod variables;
