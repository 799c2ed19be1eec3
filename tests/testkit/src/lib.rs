//! Shared test utilities: running the `warpomp` command and parsing its JSON reports.
//!
//! ```no_run
//! use warpomp_testkit::{Warpomp, get_repository_root, create_temp_dir};
//!
//! let (warpomp, dir) = (Warpomp::locate()?, create_temp_dir()?);
//! let program = dir.path().join("program");
//! let source = get_repository_root().join("tests/programs/cases/nest_lock_depth.c");
//! warpomp.compile(&[source], &["-O2"], &program)?;
//! warpomp.inspect(&program)?.require_warpomp_runtime()?;
//! let (output, launches) = warpomp.run_with_stats(&["--check"], &program, &[])?;
//! assert!(output.status.success() && !launches.is_empty(), "{output}");
//! # anyhow::Ok(())
//! ```

mod process;
mod reports;
mod warpomp;

use std::path::Path;

pub use process::{CommandOutput, create_command, create_command_with_timeout, run_command};
pub use reports::{InspectReport, Kernel, Launch};
pub use tempfile::TempDir;
pub use warpomp::{Language, Warpomp};

/// The root of the checkout that the tests were built from.
pub fn get_repository_root() -> &'static Path {
    let crate_dir = Path::new(env!("CARGO_MANIFEST_DIR"));
    crate_dir.ancestors().nth(2).expect("tests/testkit")
}

/// An empty directory that is removed when dropped.
pub fn create_temp_dir() -> std::io::Result<TempDir> {
    TempDir::with_prefix("warpomp-test-")
}
