//! The lines of a file that take effect. A name that only a comment keeps is not in the code.

use provost_index::language::Language;

/// Each line with its number, less comments, docstrings and a Rust file's module of tests.
pub(super) fn live<'t>(path: &str, text: &'t str) -> Vec<(usize, &'t str)> {
    let language = Language::of(path);
    let uses_slashes = language.is_code() && language != Language::Python;
    let (mark, trailing) = if uses_slashes { ("//", " // ") } else { ("#", " # ") };
    let mut live: Vec<(usize, &str)> = Vec::new();
    // What ends the comment that is open.
    let mut until = None;
    for (number, line) in (1..).zip(text.lines()) {
        let trimmed = line.trim_start();
        let before = live.last().map_or("", |(_, line)| line.trim_end());
        if let Some(end) = until {
            let is_over = if end == "}" { line == end } else { line.contains(end) };
            until = until.filter(|_| !is_over);
        } else if before == "#[cfg(test)]" && line.starts_with("mod ") && line.ends_with('{') {
            until = Some("}");
        } else if let Some(rest) = trimmed.strip_prefix("/*").filter(|_| uses_slashes) {
            until = Some("*/").filter(|end| !rest.contains(end));
        } else if language == Language::Python
            && (before.is_empty() || before.ends_with(':'))
            && let Some(quotes) = ["\"\"\"", "'''"].into_iter().find(|it| trimmed.starts_with(it))
        {
            until = Some(quotes).filter(|end| !trimmed[end.len()..].contains(end));
        } else if !trimmed.is_empty() && !trimmed.starts_with(mark) {
            let code = line.split_once(trailing).map(|(code, _)| code);
            let is_outside_quotes =
                |code: &&str| code.matches(['"', '\'']).count().is_multiple_of(2);
            live.push((number, code.filter(is_outside_quotes).unwrap_or(line)));
        }
    }
    live
}

/// The identifiers of a text.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}
