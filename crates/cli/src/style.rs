//! The few styles in use. `anstream` strips them unless the stream is a terminal.

use anstyle::{AnsiColor, Style};

pub const HEADING: Style = Style::new().bold();
pub const SUCCESS: Style = AnsiColor::Green.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const ERROR: Style = AnsiColor::Red.on_default().bold();
