//! The call log: a file with the name of each driver function called, one a line.

use std::fs::File;
use std::io::Write;
use std::sync::LazyLock;

use warpomp_protocol::Settings;

use crate::console;

/// Unbuffered and in append mode, so that the program can write its own markers between the calls.
static CALL_LOG: LazyLock<Option<File>> = LazyLock::new(|| {
    // `cuInit` reports invalid settings.
    let path = Settings::from_env().ok()?.call_log?;
    let file = File::options().create(true).append(true).open(&path);
    Some(file.unwrap_or_else(|error| {
        console::exit_with_error(1, format!("cannot open {}: {error}", path.display()))
    }))
});

pub fn record_call(function_name: &str) {
    if let Some(mut file) = CALL_LOG.as_ref()
        && let Err(error) = file.write_all(format!("{function_name}\n").as_bytes())
    {
        console::exit_with_error(1, format!("cannot write the call log: {error}"));
    }
}
