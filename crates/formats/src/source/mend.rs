//! Mends a value that a parser has refused though its meaning is plain. All else keeps its place.

use std::ops::Range;

/// The byte offset of a line and column, both from 1.
pub(super) fn offset_of(text: &str, line: usize, column: usize) -> Option<usize> {
    let above: usize = text.split_inclusive('\n').take(line.checked_sub(1)?).map(str::len).sum();
    text[above..].char_indices().nth(column.checked_sub(1)?).map(|(offset, _)| above + offset)
}

/// The bytes from `start` up to the next one like the first, such as a closing quote.
pub(super) fn quoted_at(text: &str, start: usize) -> Option<Range<usize>> {
    let quote = text[start..].chars().next()?;
    let inside = start + quote.len_utf8();
    Some(start..inside + text[inside..].find(quote)? + quote.len_utf8())
}

/// Takes the quotes off the number or truth value at `span`, and says whether there was one.
pub(super) fn unquote(text: &mut String, span: Range<usize>) -> bool {
    let written = text.get(span.clone()).filter(|written| written.starts_with(['"', '\'']));
    let bare = written.unwrap_or_default().trim_matches(['"', '\'']).trim().to_owned();
    let is_plain = bare.parse::<f64>().is_ok_and(f64::is_finite) || bare.parse::<bool>().is_ok();
    if is_plain {
        // Padded, so that all later values keep their places.
        let width = span.len();
        text.replace_range(span, &format!("{bare:width$}"));
    }
    is_plain
}

/// Puts the keyword at `start` in lower case, if the parser's `message` says that it expected that.
pub(super) fn lower(text: &mut str, start: usize, message: &str) -> bool {
    let unknown = message.strip_prefix("unknown variant `").and_then(|it| it.split_once('`'));
    let Some((written, expected)) = unknown else { return false };
    let meant = written.to_ascii_lowercase();
    let is_meant = expected.split(['`', ',', ' ']).any(|word| word == meant);
    let start = start + usize::from(matches!(text.as_bytes().get(start), Some(b'"' | b'\'')));
    let word = text.get_mut(start..start + written.len());
    let word = word.filter(|word| is_meant && **word == *written && **word != *meant);
    word.map(str::make_ascii_lowercase).is_some()
}
