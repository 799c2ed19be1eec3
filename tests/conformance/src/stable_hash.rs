//! Pseudo-random choices that depend only on names.

use std::hash::Hasher;

use fastrand::Rng;
use fnv::FnvHasher;

/// Returns a generator seeded with the FNV-1a hash of `key`. Unlike the standard library's hash,
/// it is the same in every process and Rust release.
pub fn create_rng(key: &str) -> Rng {
    let mut hasher = FnvHasher::default();
    hasher.write(key.as_bytes());
    Rng::with_seed(hasher.finish())
}
