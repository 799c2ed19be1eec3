//! Runs the host passes between two of clang's jobs.
//!
//! With offloading, one job writes the host's bitcode, and a later one compiles it. Under `-fplugin`
//! each job loads this library before it opens its input. The library uses nothing of clang or LLVM,
//! so it suits any version, and clang's driver still runs the jobs.

mod trigger;

use std::ffi::{CStr, OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{self, Command};

/// glibc passes each constructor the arguments of `main`.
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, *const *const c_char) = prepare_job;

unsafe extern "C" fn prepare_job(count: c_int, arguments: *const *const c_char) {
    // SAFETY: `arguments` holds `count` C strings.
    let get_argument = |index| unsafe { CStr::from_ptr(*arguments.add(index)) };
    let job: Vec<OsString> = (0..count as usize)
        .map(|index| OsStr::from_bytes(get_argument(index).to_bytes()).into())
        .collect();
    let hook = job
        .iter()
        .map(Path::new)
        .find(|path| path.ends_with(trigger::HOOK_NAME));
    if let Some(hook) = hook
        && let Some(script_arguments) = trigger::find_script_arguments(&job)
    {
        let script = hook.with_file_name(trigger::SCRIPT_NAME);
        match Command::new(&script).args(script_arguments).status() {
            Ok(status) if status.success() => return,
            Ok(status) => eprintln!("warpomp: error: {} failed ({status})", script.display()),
            Err(error) => eprintln!("warpomp: error: cannot run {}: {error}", script.display()),
        }
        process::exit(1);
    }
}
