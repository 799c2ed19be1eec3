//! Builds and quotes command lines, whose arguments need not be UTF-8.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::process::Command;

use anyhow::Result;

/// The command for `argv`: a program and its arguments.
pub fn build_command(argv: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]);
    command
}

/// `words` as one line for a shell, quoted only where they must be: `$(..)` removes no quotes.
pub fn quote_for_shell(words: &[impl AsRef<OsStr>]) -> Result<OsString> {
    let is_plain = |byte: &u8| {
        byte.is_ascii_alphanumeric() || b"-_=+,./:@%".contains(byte) || !byte.is_ascii()
    };
    let mut quoted = Vec::new();
    for word in words.iter().map(|word| word.as_ref().as_bytes()) {
        quoted.push(if !word.is_empty() && word.iter().all(is_plain) {
            word.into()
        } else {
            shlex::bytes::try_quote(word)?
        });
    }
    Ok(OsString::from_vec(quoted.join(&b' ')))
}

/// `prefix` and `value` as one argument, such as `-L` and a directory.
pub fn join_argument(prefix: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut argument = OsString::from(prefix);
    argument.push(value);
    argument
}
