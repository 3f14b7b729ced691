//! A unified diff, file by file, with the numbers of its lines.

use maud::{Markup, html};
use provost_core::words::count;

use super::parts::{Tone, badge, text};

/// The lines that a page shows beside other things.
const USUAL_LINES: usize = 3000;

#[derive(Debug, Default, PartialEq)]
struct File<'a> {
    path: String,
    remarks: Vec<&'a str>,
    added: usize,
    removed: usize,
    lines: Vec<Line<'a>>,
    /// How many lines did not fit.
    left_out: usize,
}

#[derive(Debug, PartialEq)]
struct Line<'a> {
    class: &'static str,
    old: Option<u64>,
    new: Option<u64>,
    text: &'a str,
}

/// What git wrote, as far as it fits beside other things. Every file is named.
pub(super) fn diff(unified: &[u8]) -> Markup {
    up_to(USUAL_LINES, unified)
}

/// The same, with room for so many lines.
pub(super) fn up_to(most_lines: usize, unified: &[u8]) -> Markup {
    let unified = String::from_utf8_lossy(unified);
    let files = parse(&unified, most_lines);
    let sum = |part: fn(&File<'_>) -> usize| files.iter().map(part).sum();
    html! {
        div.diff {
            @if files.is_empty() { p.faint { "No file changed." } } @else {
                p.faint { (count(files.len(), "file")) " " (tally(sum(|it| it.added), sum(|it| it.removed))) }
            }
            @for file in &files { (show(file)) }
        }
    }
}

fn show(file: &File<'_>) -> Markup {
    let number = |number: Option<u64>| html! { td.at { @if let Some(it) = number { (it) } } };
    html! {
        details.file open {
            summary {
                code { (text(&file.path)) }
                @for remark in &file.remarks { " " (badge(Tone::Plain, remark)) }
                " " (tally(file.added, file.removed))
            }
            @if !file.lines.is_empty() {
                table {
                    @for line in &file.lines {
                        tr class=(line.class) { (number(line.old)) (number(line.new)) td { (text(line.text)) } }
                    }
                }
            }
            @if file.left_out > 0 {
                p.alert.wary { "Not shown: " (count(file.left_out, "line")) ". " code { "provost diff" } " has them all." }
            }
        }
    }
}

fn tally(added: usize, removed: usize) -> Markup {
    html! { span.tally { span.good { "+" (added) } " " span.bad { "−" (removed) } } }
}

/// Each line of a file's content has a mark in front, so none can pass for a header.
fn parse(unified: &str, mut room: usize) -> Vec<File<'_>> {
    let mut files: Vec<File<'_>> = Vec::new();
    let mut next = None;
    for text in unified.lines() {
        if let Some(names) = text.strip_prefix("diff --git ") {
            files.push(File { path: path(names), ..File::default() });
            next = None;
            continue;
        }
        let Some(file) = files.last_mut() else { continue };
        let take = |number: &mut u64| Some(std::mem::replace(number, number.saturating_add(1)));
        let (class, old, new) = match (text.bytes().next(), &mut next) {
            (Some(b'@'), _) => {
                next = hunk(text);
                ("hunk", None, None)
            }
            (_, None) => {
                file.remarks.extend(remark(text));
                continue;
            }
            (Some(b'+'), Some((_, new))) => {
                file.added += 1;
                ("added", None, take(new))
            }
            (Some(b'-'), Some((old, _))) => {
                file.removed += 1;
                ("removed", take(old), None)
            }
            (Some(b'\\'), _) => ("hunk", None, None),
            (_, Some((old, new))) => ("same", take(old), take(new)),
        };
        match room.checked_sub(1) {
            Some(rest) => {
                room = rest;
                file.lines.push(Line { class, old, new, text });
            }
            None => file.left_out += 1,
        }
    }
    files
}

/// The first line of each side, from `@@ -3,4 +3,5 @@`.
fn hunk(line: &str) -> Option<(u64, u64)> {
    let mut sides = line.split(' ').skip(1);
    let mut first = || sides.next()?.get(1..)?.split(',').next()?.parse().ok();
    first().zip(first())
}

fn remark(header: &str) -> Option<&str> {
    match header {
        "new file mode 100755" => Some("new, executable"),
        "new file mode 120000" => Some("new link"),
        _ if header.starts_with("new file") => Some("new"),
        _ if header.starts_with("deleted file") => Some("deleted"),
        _ if header.starts_with("new mode") => Some(header),
        _ if header.starts_with("Binary files") || header == "GIT binary patch" => Some("binary"),
        _ => None,
    }
}

/// The path in `a/PATH b/PATH`. No rename is looked for, so both are the same.
fn path(names: &str) -> String {
    let name = names.get(..names.len() / 2).unwrap_or(names);
    let quoted = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
    let name = quoted.map_or_else(|| name.to_owned(), unescaped);
    name.strip_prefix("a/").unwrap_or(&name).to_owned()
}

/// Turns git's octal escapes back into letters. Those of control characters stay in sight.
fn unescaped(name: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), name.as_bytes());
    loop {
        let (byte, tail) = match rest {
            [b'\\', byte @ (b'\\' | b'"'), tail @ ..] => (*byte, tail),
            [b'\\', a @ b'2'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', tail @ ..] => {
                (((a - b'0') << 6) | ((b - b'0') << 3) | (c - b'0'), tail)
            }
            [byte, tail @ ..] => (*byte, tail),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = tail;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIFF: &str = "diff --git a/a b.sql b/a b.sql\nindex 1..2 100644\n--- a/a b.sql\n\
        +++ b/a b.sql\n@@ -7,2 +9,2 @@ fn x\n same\n--- a comment\n+diff --git a/x b/x\n\
        \\ No newline at end of file\n\
        diff --git \"a/caf\\303\\251\" \"b/caf\\303\\251\"\nnew file mode 100644\n\
        GIT binary patch\nliteral 3\nKcmZQzWC8#H2LJ>B\n";

    #[test]
    fn content_that_looks_like_a_header_stays_content() {
        let [sql, picture] = &parse(DIFF, 100)[..] else { panic!("not two files") };
        assert_eq!((&*sql.path, sql.added, sql.removed), ("a b.sql", 1, 1));
        let numbers: Vec<_> = sql.lines.iter().map(|line| (line.old, line.new)).collect();
        assert_eq!(numbers[1..4], [(Some(7), Some(9)), (Some(8), None), (None, Some(10))]);
        assert_eq!((&*picture.path, &picture.remarks[..]), ("café", &["new", "binary"][..]));
        assert_eq!(picture.lines, []);
    }

    #[test]
    fn what_does_not_fit_is_counted_and_named() {
        let page = up_to(2, DIFF.as_bytes()).into_string();
        assert!(page.contains("Not shown: 3 lines") && page.contains("café"), "{page}");
    }
}
