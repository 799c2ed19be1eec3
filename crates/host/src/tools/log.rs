//! The host log: a JSON line for each event, which `warpomp run` reads.

use std::fmt::{Display, Write as _};
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::sync::LazyLock;
use std::time::SystemTime;

use warpomp_abi::tools::HOST_LOG_VARIABLE;

use crate::error::{Error, OrAbort};
use crate::settings::SETTINGS;
use crate::source::Location;

/// Only used if the setting is present.
static FILE: LazyLock<File> = LazyLock::new(|| {
    let path = SETTINGS.host_log.clone().unwrap_or_default();
    let file = File::options().create(true).append(true).open(path);
    file.map_err(describe_failure).or_abort()
});

fn describe_failure(error: std::io::Error) -> Error {
    Error::new(error).add_context(format_args!("cannot write the file in {HOST_LOG_VARIABLE}"))
}

/// Nanoseconds since the Unix epoch.
pub fn read_clock() -> u64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed();
    elapsed.map_or(0, |elapsed| elapsed.as_nanos() as u64)
}

/// An event's JSON object, without the closing brace.
pub struct Event(String);

impl Event {
    pub fn new(kind: &str, time: Range<u64>, location: Location) -> Self {
        // SAFETY: `gettid` has no precondition.
        let thread = unsafe { libc::gettid() };
        Self(format!(r#"{{"kind":"{kind}""#))
            .add_number("start", time.start)
            .add_number("end", time.end)
            .add_number("process", std::process::id())
            .add_number("thread", thread)
            .add_text("location", location.format_if_known().as_deref())
    }

    pub fn add_number(mut self, key: &str, value: impl Display) -> Self {
        _ = write!(self.0, r#","{key}":{value}"#);
        self
    }

    pub fn add_text(mut self, key: &str, value: Option<&str>) -> Self {
        if let Some(value) = value {
            _ = write!(self.0, r#","{key}":""#);
            for character in value.chars() {
                match character {
                    '"' | '\\' | ..' ' => _ = write!(self.0, "\\u{:04x}", character as u32),
                    _ => self.0.push(character),
                }
            }
            self.0.push('"');
        }
        self
    }

    /// One system call, so that the log survives a crash and several processes can share it.
    pub fn write(self) {
        let result = (&*FILE).write_all((self.0 + "}\n").as_bytes());
        result.map_err(describe_failure).or_abort();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_escaped() {
        let event = Event(String::new()).add_text("key", Some("a[\"é\\\n]"));
        assert_eq!(event.0, r#","key":"a[\u0022é\u005c\u000a]""#);
    }
}
