//! Recognizes the job before which the host passes run. The compiler driver includes this file too.

use std::ffi::OsString;
use std::fs;

/// The file name of the shared library.
pub const HOOK_NAME: &str = "libwarpomp-hook.so";
/// The script beside it, which runs the passes.
pub const SCRIPT_NAME: &str = "host-passes";

/// The input of `job`, if that is host bitcode with a device construct which an earlier job wrote,
/// and whether `job` optimizes it.
pub fn find_script_arguments(job: &[OsString]) -> Option<[OsString; 2]> {
    const CONSTRUCT_PREFIX: &[u8] = b"__tgt_target_";
    let find_last = |prefix: &str| {
        (job.iter()).rfind(|argument| argument.as_encoded_bytes().starts_with(prefix.as_bytes()))
    };
    let input = job
        .windows(3)
        .find(|words| words[0] == "-x" && words[1] == "ir")?;
    // The compilers do not offload a user's own IR file, so such a file is never edited.
    find_last("--offload-targets=").or(find_last("-fopenmp-targets="))?;
    find_last("-fembed-offload-object=")?;
    let is_optimized = find_last("-O").is_some_and(|level| level != "-O0");
    // Bitcode holds its symbols' names as plain bytes.
    let bitcode = fs::read(&input[2]).ok()?;
    let mut names = bitcode.windows(CONSTRUCT_PREFIX.len());
    (names.any(|name| name == CONSTRUCT_PREFIX))
        .then(|| [input[2].clone(), is_optimized.to_string().into()])
}
