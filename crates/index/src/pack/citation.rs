//! Ids for pieces of files, which still lead to their piece after the file has been edited.
//!
//! An id says all that is needed to follow it, so nothing has to be remembered: `path#Name` is a
//! definition, `path#Name@TAG` one of several of that name, and `path#L10-40@TAG` the lines that
//! begin with a certain line.

use provost_core::id::Digest;
use rustc_hash::FxHashMap;

use crate::extract;
use crate::facts::{Definition, Facts, Kind};
use crate::language::Language;

/// What stands between a path and the place in its file.
pub const MARK: char = '#';

/// The place of a definition in its file.
pub(super) fn of_definition(facts: &Facts, definition: &Definition) -> String {
    let name = facts.qualified(definition);
    let namesakes = namesakes(facts, &name);
    match namesakes.iter().find(|(it, _)| it.line == definition.line) {
        Some((_, tag)) if namesakes.len() > 1 => format!("{name}@{tag}"),
        _ => name,
    }
}

/// The place of lines that belong to no definition, the first of which is `opening`.
pub(super) fn of_lines(first: u32, last: u32, opening: &str) -> String {
    format!("L{first}-{last}@{}", tag(opening))
}

/// The first and last line that `place` has in `text`, which is what the file at `path` now holds.
pub fn locate(path: &str, text: &str, place: &str) -> Option<(u32, u32)> {
    let (name, wanted) = place.rsplit_once('@').unwrap_or((place, ""));
    if let Some((first, last)) = range(name) {
        let openings = (1u32..).zip(text.lines()).filter(|(_, line)| tag(line) == wanted);
        let (now, _) = openings.min_by_key(|(number, _)| number.abs_diff(first))?;
        return Some((now, now.saturating_add(last.checked_sub(first)?)));
    }
    let facts = extract::facts(Language::of(path), text);
    let namesakes = namesakes(&facts, name);
    match namesakes.iter().find(|(_, tag)| tag == wanted) {
        Some((it, _)) => Some((it.first_line, it.last_line)),
        // Which one was meant is not known, so it is all of them.
        None => Some((namesakes.first()?.0.first_line, namesakes.last()?.0.last_line)),
    }
}

fn range(name: &str) -> Option<(u32, u32)> {
    let (first, last) = name.strip_prefix('L')?.split_once('-')?;
    Some((first.parse().ok()?, last.parse().ok()?))
}

/// The definitions with this qualified name, each with a tag that tells it from the others.
fn namesakes<'a>(facts: &'a Facts, name: &str) -> Vec<(&'a Definition, String)> {
    let mut repeats = FxHashMap::default();
    (facts.definitions.iter())
        .filter(|it| it.kind != Kind::Heading && name.ends_with(facts.string(it.name)))
        .filter(|it| facts.qualified(it) == name)
        .map(|it| {
            let repeat = repeats.entry(it.signature).and_modify(|count| *count += 1).or_insert(0);
            (it, tag(&format!("{}{repeat}", facts.string(it.signature))))
        })
        .collect()
}

fn tag(line: &str) -> String {
    let line = line.trim_start_matches('\u{feff}').trim();
    Digest::of(line).as_str().chars().take(6).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_citation_follows_its_piece_through_edits() {
        let before =
            "class A:\n    def f(self):\n        pass\n    def f(self, x):\n        pass\n";
        let facts = extract::facts(Language::Python, before);
        let [class, first, second] =
            [0, 1, 2].map(|at| of_definition(&facts, &facts.definitions[at]));
        let lines = of_lines(4, 5, "    def f(self, x):\r\n");
        let moved = format!("import os\n\n{before}");
        let reworded = before.replace("x)", "y)");
        for (place, text, found) in [
            (&*class, before, Some((1, 5))),
            (&class, &moved, Some((3, 7))),
            (&first, &moved, Some((4, 5))),
            (&second, &moved, Some((6, 7))),
            (&lines, &moved, Some((6, 7))),
            (&second, &reworded, Some((2, 5))),
            (&lines, &reworded, None),
            (&class, "class B: pass\n", None),
            ("", before, None),
        ] {
            assert_eq!(locate("a.py", text, place), found, "{place} in {text}");
        }
    }
}
