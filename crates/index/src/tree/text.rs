//! Turns a file's bytes into text, and tells the text that nobody wrote by hand.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use crate::language::Language;
use crate::view::Flaw;

/// How much of a file tells what it is.
const HEAD_BYTES: usize = 8000;

/// The text, with no byte order mark and LF for line ends, and whether its encoding had to be guessed.
pub(crate) fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let guessed = Encoding::for_bom(bytes).is_none() && str::from_utf8(bytes).is_err();
    let (text, _, is_malformed) = if guessed { WINDOWS_1252 } else { UTF_8 }.decode(bytes);
    let line_end = if text.contains('\n') { "\r\n" } else { "\r" };
    let text = if text.contains('\r') { text.replace(line_end, "\n").into() } else { text };
    (text, guessed || is_malformed)
}

/// Why a file is not worth indexing at all, if it is not.
pub(crate) fn refusal(path: &str, language: Language, bytes: &[u8]) -> Option<Flaw> {
    const LOCKS: [&str; 5] = [".lock", "-lock.json", "-lock.yaml", "go.sum", ".js.map"];
    // Prose may have a whole paragraph on each line.
    let widest = match language {
        Language::JavaScript => 250,
        Language::Text => 2000,
        _ => usize::MAX,
    };
    let line_end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
    let lines = || 1 + bytes.iter().filter(|byte| **byte == line_end).count();
    if Encoding::for_bom(bytes).is_none() && is_binary(&bytes[..bytes.len().min(HEAD_BYTES)]) {
        Some(Flaw::Binary)
    } else if LOCKS.iter().any(|ending| path.ends_with(ending)) {
        Some(Flaw::Generated)
    } else if bytes.len() > widest.max(2000) && bytes.len() / lines() > widest {
        Some(Flaw::Minified)
    } else {
        None
    }
}

/// A tenth of compressed or encrypted bytes are control codes, and a parser takes seconds over them.
fn is_binary(head: &[u8]) -> bool {
    // Those from backspace to carriage return, and escape, also stand in logs and manuals.
    let controls = head.iter().filter(|byte| matches!(byte, 0..=0x07 | 0x0e..=0x1a | 0x1c..=0x1f));
    head.contains(&0) || controls.count() > 8 + head.len() / 16
}

/// Whether a comment at its top says that a program wrote it.
pub(crate) fn is_generated(text: &str) -> bool {
    let comments = text.lines().take(5).filter(|line| {
        ["//", "#", "/*", "*", "<!--"].iter().any(|mark| line.trim_start().starts_with(mark))
    });
    comments.map(str::to_ascii_lowercase).any(|line| {
        line.contains("@generated") || (line.contains("generated") && line.contains("do not edit"))
    })
}
