//! Writes to the terminal. A closed terminal or pipe is no error: the run goes on without it.

use std::fmt::Display;
use std::io::{self, Write};

pub(crate) use provost_core::words::inert;
use serde::Serialize;

/// Prints a line or more on stdout.
pub(crate) fn out(text: impl Display) {
    let _ = writeln!(anstream::stdout(), "{text}");
}

/// Prints a line or more on stderr.
pub(crate) fn err(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// Prints bytes on stdout as they are.
pub(crate) fn raw(bytes: &[u8]) {
    let _ = io::stdout().write_all(bytes);
}

/// Prints one JSON document on stdout.
pub(crate) fn json(value: &impl Serialize) {
    raw((serde_json::to_string_pretty(value).unwrap_or_default() + "\n").as_bytes());
}

/// [`inert`] text on one line of at most `width` columns.
pub(crate) fn one_line(text: impl Display, width: usize) -> String {
    let text = inert(text).split_whitespace().collect::<Vec<_>>().join(" ");
    console::truncate_str(&text, width, "…").into_owned()
}
