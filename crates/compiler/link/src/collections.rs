//! Collections that iterate in insertion order. Handles hash by address, so any other order would
//! make the image differ from run to run.

use rustc_hash::FxBuildHasher;

pub type Set<T> = indexmap::IndexSet<T, FxBuildHasher>;
pub type Map<K, V> = indexmap::IndexMap<K, V, FxBuildHasher>;
