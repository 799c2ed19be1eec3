//! The cache into which the binary unpacks embedded files that other programs must read.
//!
//! A directory is named by a hash of its contents, and each file is created by an atomic rename, so
//! several versions and any number of parallel builds can share the cache without a lock. Every use
//! checks for each file: a cleaner may delete any of them and keep the directories.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{self, Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use warpomp_process::{TempDir, quote_for_shell};
use warpomp_toolchain::get_env_path;

static RESTORED_FILE_COUNT: AtomicUsize = AtomicUsize::new(0);

/// One file of a cached directory.
#[derive(Hash)]
pub enum Entry<'a> {
    /// A regular file with these contents.
    File(&'a [u8]),
    /// An executable file with these contents.
    Script(Vec<u8>),
    /// A symbolic link to this path.
    Link(PathBuf),
}

impl Entry<'_> {
    /// A script that runs `command` with its own arguments added.
    pub fn create_wrapper_script(command: &[&OsStr]) -> Result<Self> {
        let words = quote_for_shell(command)?;
        Ok(Self::Script(
            [b"#!/bin/sh\nexec ", words.as_bytes(), b" \"$@\"\n"].concat(),
        ))
    }

    fn create(&self, path: &Path) -> std::io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        match self {
            Self::File(bytes) => fs::write(path, bytes),
            Self::Link(target) => symlink(target, path),
            Self::Script(text) => {
                fs::write(path, text)?;
                fs::set_permissions(path, Permissions::from_mode(0o755))
            }
        }
    }
}

/// A directory that holds `entries`, each under its relative name.
pub fn unpack_entries(name_prefix: &str, entries: &[(&str, Entry)]) -> Result<PathBuf> {
    let file_names = Vec::from_iter(entries.iter().map(|(name, _)| *name));
    get_or_create_dir(name_prefix, entries, &file_names, |dir| {
        for (name, entry) in entries {
            entry.create(&dir.join(name))?;
        }
        Ok(())
    })
}

/// The directory for `inputs`, which holds `file_names`. If any is missing, `populate` creates them
/// all in the directory that it is given. `inputs` must determine their contents.
pub fn get_or_create_dir(
    name_prefix: &str,
    inputs: impl Hash,
    file_names: &[&str],
    populate: impl Fn(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    let name = format!("{name_prefix}-{:016x}", hasher.finish());

    let populate_in = |cache: PathBuf| {
        let dir = path::absolute(cache.join(&name))?;
        create_missing_files(&cache, &dir, file_names, &populate)
            .with_context(|| format!("cannot create {}", dir.display()))?;
        anyhow::Ok(dir)
    };
    // On a compute node the home directory is often absent or read-only.
    let cached = get_user_cache_dir().and_then(populate_in);
    cached.or_else(|_| populate_in(create_temp_cache_dir()?))
}

/// The number of files that this process found missing from an existing directory, and restored.
pub fn get_restored_file_count() -> usize {
    RESTORED_FILE_COUNT.load(Ordering::Relaxed)
}

fn create_missing_files(
    cache: &Path,
    dir: &Path,
    file_names: &[&str],
    populate: impl Fn(&Path) -> Result<()>,
) -> Result<()> {
    // A link's target need not exist.
    let is_missing = |name: &&&str| dir.join(name).symlink_metadata().is_err();
    let missing_names = Vec::from_iter(file_names.iter().filter(is_missing));
    if missing_names.is_empty() {
        return Ok(());
    }
    let is_restoration = dir.is_dir();
    fs::create_dir_all(cache)?;
    let staging_dir = TempDir::new_in(cache)?;
    populate(staging_dir.path())?;
    for name in missing_names {
        let file = dir.join(name);
        fs::create_dir_all(file.parent().unwrap_or(dir))?;
        // If another process has created the file meanwhile, its contents are the same.
        fs::rename(staging_dir.path().join(name), file)?;
        RESTORED_FILE_COUNT.fetch_add(is_restoration.into(), Ordering::Relaxed);
    }
    Ok(())
}

fn get_user_cache_dir() -> Result<PathBuf> {
    let cache =
        get_env_path("XDG_CACHE_HOME").or_else(|| Some(get_env_path("HOME")?.join(".cache")));
    Ok(cache.context("no home directory")?.join("warpomp"))
}

fn create_temp_cache_dir() -> Result<PathBuf> {
    // SAFETY: `geteuid` has no preconditions.
    let uid = unsafe { libc::geteuid() };
    let dir = env::temp_dir().join(format!("warpomp-{uid}"));
    let created = DirBuilder::new().recursive(true).mode(0o700).create(&dir);
    created.with_context(|| format!("cannot create {}: set XDG_CACHE_HOME", dir.display()))?;
    // Programs load code from here, so no other user may own it or write to it.
    let metadata = dir.symlink_metadata()?;
    ensure!(
        metadata.uid() == uid && metadata.mode() & 0o022 == 0,
        "other users can write to {}: set XDG_CACHE_HOME",
        dir.display()
    );
    Ok(dir)
}
