//! Formats numbers for the tables and the chart.

/// Three significant digits, or all the digits before the decimal point.
pub fn format_significant(value: f64) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$}")
}

/// Beyond a hundredfold, a ratio says only that one side calls the device heap or has no barrier.
pub fn format_ratio(value: f64) -> String {
    match value {
        ..0.01 => "< 0.01x".into(),
        ..=100.0 => format_significant(value) + "x",
        _ => "> 100x".into(),
    }
}

/// A dash denotes a missing value.
pub fn format_or_dash(text: Option<String>) -> String {
    text.unwrap_or_else(|| "-".into())
}
