//! Words for figures and runs, which the command line and the pages share.

pub mod estimate;
pub mod kpi;
pub mod run;

use std::fmt::Display;

/// Text from a user, an agent or a model, with nothing in it that could steer a terminal, or
/// turn the text around it.
pub fn inert(text: impl Display) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let text = text.to_string().replace("\r\n", "\n");
    text.chars()
        .map(|c| if steers(c) && !matches!(c, '\n' | '\t') { '\u{fffd}' } else { c })
        .collect()
}

/// Such as `1 file` or `3 files`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Such as `0.4s`, `12s`, `3m 05s` or `2h 10m`.
pub fn duration(millis: u128) -> String {
    match millis / 1000 {
        0..10 => format!("{:.1}s", millis as f64 / 1000.0),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
