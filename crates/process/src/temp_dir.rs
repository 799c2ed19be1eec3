//! A temporary directory that is removed even if a signal terminates this process.
//!
//! A signal handler would race with the child processes that still write to the directory, and
//! cannot handle SIGKILL. So a cleanup process reads a pipe whose write end this process and its
//! descendants hold, and removes the directory at end of file.

use std::os::fd::AsRawFd;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result};

/// A batch scheduler signals every process of a job, in any process group.
const CLEANUP_SCRIPT: &str = r#"trap '' HUP INT QUIT TERM; read -r line; command -p rm -rf "$1""#;

/// A directory that is removed on drop, or else once this process and its descendants have exited.
pub struct TempDir {
    path: PathBuf,
    _cleanup_process: CleanupProcess,
}

impl TempDir {
    /// Creates a directory in `TMPDIR`.
    pub fn new() -> Result<Self> {
        Self::new_in(&env::temp_dir())
    }

    /// Creates a directory in `parent`, with access for its owner only.
    pub fn new_in(parent: &Path) -> Result<Self> {
        let created = tempfile::Builder::new()
            .disable_cleanup(true)
            .make_in(parent, |path| {
                // Started first, so that the directory never exists without it.
                let cleanup_process = CleanupProcess::spawn(path)?;
                fs::DirBuilder::new().mode(0o700).create(path)?;
                Ok(Self {
                    path: path.to_owned(),
                    _cleanup_process: cleanup_process,
                })
            })
            .with_context(|| format!("cannot create a directory in {}", parent.display()))?;
        Ok(created.into_file())
    }

    /// The directory's absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for TempDir {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.path);
    }
}

/// Dropping it cancels the cleanup.
struct CleanupProcess(Child);

impl CleanupProcess {
    fn spawn(dir: &Path) -> io::Result<Self> {
        // It inherits standard error, so a caller that reads that to its end waits for the cleanup.
        let child = Command::new("/bin/sh")
            .args(["-c", CLEANUP_SCRIPT, "warpomp-cleanup"])
            .arg(dir)
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .process_group(0)
            .spawn()?;
        if let Some(write_end) = &child.stdin {
            // SAFETY: `child` owns the descriptor. Clearing FD_CLOEXEC passes it to later children.
            unsafe { libc::fcntl(write_end.as_raw_fd(), libc::F_SETFD, 0) };
        }
        Ok(Self(child))
    }
}

impl Drop for CleanupProcess {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
