//! Numbers and names as the profile shows them.

use warpomp_protocol::host_log::Direction;

/// `1234567` as `1,234,567`.
pub fn format_with_commas(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", format_with_commas(thousands), number % 1000),
    }
}

/// `file:line` without the file's directory.
pub fn shorten_location(location: Option<&str>) -> &str {
    location.map_or("-", |location| {
        location.rsplit('/').next().unwrap_or(location)
    })
}

pub fn format_variable(variable: Option<&str>) -> &str {
    variable.unwrap_or("(unnamed)")
}

pub fn format_direction(direction: Direction) -> &'static str {
    match direction {
        Direction::ToDevice => "to device",
        Direction::ToHost => "to host",
    }
}
