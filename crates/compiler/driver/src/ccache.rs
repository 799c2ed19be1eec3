//! Makes ccache's key depend on everything that selects the object's contents.
//!
//! ccache identifies a compiler by its executable, which for a wrapper says nothing of the LLVM,
//! the runtime or the default architecture. Its direct mode returns an object without running the
//! wrapper, so that mode is disabled. Its preprocessor mode hashes the output of `-E`, to which a
//! fingerprint of the compiler and of the device's preprocessed source is added.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::process::parent_id;
use std::process::Command;
use std::{env, fs, iter};

use anyhow::Result;
use warpomp_process::{capture_output, capture_stdout};
use warpomp_toolchain::get_file_version;

use crate::arguments::Stage;
use crate::cache::{self, Entry};

/// ccache sets this for the compilers that it runs, except for a command that it cannot cache.
const CCACHE_CHILD_VARIABLE: &str = "UNCACHED_ERR_FD";

/// ccache hashes line markers, and does not try to read a file whose name is in angle brackets.
const FINGERPRINT_HEADER: &[u8] = b"/* __TIME__ disables ccache's direct mode. */
#line 1 __WARPOMP_FINGERPRINT
";

/// A file that is not regular disables the direct and depend modes under any configuration. Recent
/// versions of ccache then cache nothing, so this is only the fallback.
const INCLUDE_DEVICE_FILE: [&str; 2] = ["-include", "/dev/null"];

/// The arguments to append to the complete `clang` command. Empty unless ccache started it.
pub fn get_key_flags(clang: &Command, stage: Stage) -> Result<Vec<OsString>> {
    let mut flags = Vec::new();
    if env::var_os(CCACHE_CHILD_VARIABLE).is_none() {
        return Ok(flags);
    }
    let needs_fallback = if stage == Stage::Parse {
        let name = "fingerprint.h";
        let dir = cache::unpack_entries("include", &[(name, Entry::File(FINGERPRINT_HEADER))])?;
        let fingerprint = compute_fingerprint(clang)?;
        flags.push(format!("-D__WARPOMP_FINGERPRINT=\"<warpomp {fingerprint:016x}>\"").into());
        flags.extend(["-include".into(), dir.join(name).into()]);
        may_have_setting("sloppiness", "time_macros")
    } else {
        // The depend mode never runs the preprocessor.
        may_have_setting("depend_mode", "true")
    };
    if needs_fallback {
        flags.extend(INCLUDE_DEVICE_FILE.map(OsString::from));
    }
    Ok(flags)
}

/// Whether ccache's option `key` contains `value`, or cannot be queried.
fn may_have_setting(key: &str, value: &str) -> bool {
    let is_override = |argument: &str| {
        let setting = argument.split_once('=');
        setting.is_some_and(|(name, setting)| name.trim() == key && setting.contains(value))
    };
    // From version 4.8 on, `ccache KEY=VALUE COMPILER` overrides the configuration for one command.
    iter_ancestor_command_lines().any(|line| line.split('\0').any(is_override))
        || capture_stdout(Command::new("ccache").args(["--get-config", key]))
            .map_or(true, |setting| setting.contains(value))
}

/// The NUL-separated arguments of each ancestor process. A wrapper such as `mpicc` may be between
/// ccache and this process.
fn iter_ancestor_command_lines() -> impl Iterator<Item = String> {
    let read_process_file = |pid: u32, name: &str| {
        let bytes = fs::read(format!("/proc/{pid}/{name}")).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    };
    let find_parent = move |&pid: &u32| {
        let status = read_process_file(pid, "status")?;
        let field = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
        field.trim().parse().ok()
    };
    iter::successors(Some(parent_id()), find_parent)
        .filter_map(move |pid| read_process_file(pid, "cmdline"))
}

/// A hash of warpomp, the compiler, its flags and the device's source. `preprocessor` itself prints
/// only the host's source.
fn compute_fingerprint(preprocessor: &Command) -> Result<u64> {
    let mut device_preprocessor = Command::new(preprocessor.get_program());
    let mut arguments = preprocessor.get_args();
    while let Some(argument) = arguments.next() {
        if argument == "-o" {
            arguments.next();
        } else {
            device_preprocessor.arg(argument);
        }
    }
    let output = capture_output(device_preprocessor.arg("--offload-device-only"))?;

    let mut hasher = DefaultHasher::new();
    get_file_version(&env::current_exe()?)?.hash(&mut hasher);
    get_file_version(preprocessor.get_program().as_ref())?.hash(&mut hasher);
    Vec::from_iter(device_preprocessor.get_args()).hash(&mut hasher);
    (output.stdout, output.stderr).hash(&mut hasher);
    Ok(hasher.finish())
}
