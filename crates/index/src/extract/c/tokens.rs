//! C's tokens, as far as they are needed to see through the preprocessor.

use std::ops::Range;

/// A word, a literal, a mark, or a whole directive.
#[derive(Clone, Copy)]
pub(super) struct Token<'t> {
    pub(super) text: &'t str,
    pub(super) start: usize,
}

impl Token<'_> {
    pub(super) fn range(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub(super) fn is_word(self) -> bool {
        self.text.starts_with(|first: char| first.is_alphabetic() || first == '_')
    }

    pub(super) fn is_literal(self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_digit() || first == '"')
    }

    /// Whether it is spelled as a macro is by custom.
    pub(super) fn is_macro(self) -> bool {
        let is_upper = |word: &str| word.len() > 2 && !word.contains(char::is_lowercase);
        let tail = self.text.rsplit('_').next().unwrap_or_default();
        let has_upper_tail = self.text.starts_with(char::is_uppercase) && is_upper(tail);
        self.is_word() && (is_upper(self.text) || has_upper_tail || self.text == "__attribute__")
    }
}

/// The tokens of `source`, without its comments.
pub(super) fn tokens(source: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut start, mut starts_line) = (0, true);
    std::iter::from_fn(move || {
        loop {
            let rest = source.get(start..)?;
            let first = rest.chars().next()?;
            let comment = comment(rest);
            let length = comment.unwrap_or_else(|| match first {
                '#' if starts_line => directive(rest),
                '"' | '\'' => quoted(rest),
                ':' if rest.starts_with("::") => 2,
                _ if is_in_word(first) => raw_string(rest).unwrap_or_else(|| word(rest)),
                _ => first.len_utf8(),
            });
            let token = Token { text: rest.get(..length)?, start };
            start += length;
            let is_blank = comment.is_some() || first.is_whitespace() || first == '\u{feff}';
            starts_line = first == '\n' || (starts_line && is_blank);
            if !is_blank {
                return Some(token);
            }
        }
    })
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn word(rest: &str) -> usize {
    let is_number = rest.starts_with(|first: char| first.is_ascii_digit());
    rest.find(|next| !(is_in_word(next) || is_number && next == '\'')).unwrap_or(rest.len())
}

fn comment(rest: &str) -> Option<usize> {
    match rest.get(..2)? {
        "//" => Some(rest.find('\n').unwrap_or(rest.len())),
        "/*" => Some(rest[2..].find("*/").map_or(rest.len(), |end| end + 4)),
        _ => None,
    }
}

/// A quote that is not closed ends with its line, as an apostrophe in dead text does.
fn quoted(rest: &str) -> usize {
    let (bytes, mut end) = (rest.as_bytes(), 1);
    while let Some(&next) = bytes.get(end) {
        match next {
            b'\n' => return end,
            b'\\' => end += if bytes[end..].starts_with(b"\\\r\n") { 3 } else { 2 },
            _ if next == bytes[0] => return end + 1,
            _ => end += 1,
        }
    }
    rest.len()
}

fn raw_string(rest: &str) -> Option<usize> {
    let inner = rest.strip_prefix("R\"")?;
    let delimiter = &inner[..inner.bytes().take(17).position(|next| next == b'(')?];
    let closing = format!("){delimiter}\"");
    Some(rest.find(&closing).map_or(rest.len(), |end| end + closing.len()))
}

/// To the end of the line, with the lines that a backslash or a comment joins to it.
fn directive(rest: &str) -> usize {
    let (bytes, mut end) = (rest.as_bytes(), 1);
    while let Some(&next) = bytes.get(end) {
        end += match next {
            b'\n' if !rest[..end].trim_end_matches('\r').ends_with('\\') => return end,
            b'/' => comment(&rest[end..]).unwrap_or(1),
            b'"' => quoted(&rest[end..]),
            _ => 1,
        };
    }
    rest.len()
}
