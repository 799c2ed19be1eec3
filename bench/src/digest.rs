//! Content hashes, the keys of the program and measurement caches.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::{Context, Result};

pub fn hash_value(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub fn hash_file(path: &Path) -> Result<u64> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(hash_value(bytes))
}

/// Covers the files directly in `dir`.
pub fn hash_dir(dir: &Path) -> Result<u64> {
    let mut digests = Vec::new();
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        if path.is_file() {
            digests.push(hash_value((path.file_name(), hash_file(&path)?)));
        }
    }
    digests.sort_unstable();
    Ok(hash_value(digests))
}
