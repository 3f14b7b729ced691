//! Puts names and sentences from the code into Markdown, where they stay text.

/// `text` as a code span on one line.
pub(super) fn code(text: &str) -> String {
    let text = one_line(text);
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or_default();
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{gap}{text}{gap}{fence}")
}

/// `text` with no markup. A comment's own code spans go too, since nobody has checked them.
pub(super) fn words(text: &str) -> String {
    let mut words = String::new();
    let text = one_line(text);
    for (at, letter) in text.char_indices().filter(|(_, it)| *it != '`') {
        let is_inside = letter == '_' && text[..at].ends_with(char::is_alphanumeric);
        if "\\*_[]<>&".contains(letter) && !is_inside {
            words.push('\\');
        }
        words.push(letter);
    }
    words
}

/// A link from the page at `from` to the file `to`.
pub(super) fn link(label: &str, from: &str, to: &str) -> String {
    let folders: Vec<_> = from.split('/').rev().skip(1).collect();
    let parts: Vec<_> = to.split('/').collect();
    let shared =
        folders.iter().rev().zip(&parts).take_while(|(ours, theirs)| ours == theirs).count();
    let mut target = "../".repeat(folders.len() - shared);
    for byte in parts[shared..].join("/").bytes() {
        match byte {
            b'/' | b'-' | b'.' | b'_' => target.push(byte.into()),
            _ if byte.is_ascii_alphanumeric() => target.push(byte.into()),
            _ => target += &format!("%{byte:02X}"),
        }
    }
    format!("[{}]({target})", words(label))
}

/// `lead` and the first `most` of `items` as a list, unless there is none.
pub(super) fn list(lead: &str, items: Vec<String>, most: usize) -> Option<String> {
    let more = items.len().checked_sub(most).filter(|more| *more > 0);
    let items = items.into_iter().take(most).chain(more.map(|more| format!("and {more} more")));
    let items: String = items.map(|item| format!("\n- {item}")).collect();
    (!items.is_empty()).then(|| format!("{lead}:\n{items}"))
}

/// `text` with single spaces between its words.
pub(super) fn one_line(text: &str) -> String {
    let words = text.split(|it: char| it.is_whitespace() || it.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_from_the_code_stays_text() {
        assert_eq!(code("f(a = `x`,\n  b)"), "`` f(a = `x`, b) ``");
        assert_eq!(words("See [`a_b`](c) <!-- _x -->"), r"See \[a_b\](c) \<!-- \_x --\>");
        assert_eq!(link("a", "docs/api/x.md", "docs/a (b).md"), "[a](../a%20%28b%29.md)");
        assert_eq!(link("a", "README.md", "core/README.md"), "[a](core/README.md)");
    }
}
