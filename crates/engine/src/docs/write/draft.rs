//! Lays a template over a page as it stands. It only adds lines, but for its own blocks of facts.

use std::ops::Range;

use provost_core::Result;
use provost_formats::Source;
use provost_formats::templates::Part;
use provost_gates::docs::gist;
use provost_gates::kept::{Heading, Page, REQUEST, Role, block};

use super::facts::{Facts, VARIABLES};

const BYTE_ORDER_MARK: char = '\u{feff}';
const NOTHING: &str = "The code has none of these.";

/// What a page is to hold.
pub(super) struct Outline {
    pub(super) title: String,
    pub(super) entries: Vec<Entry>,
    /// Whether it has to name the variables, with or without a section for them.
    pub(super) is_readme: bool,
}

/// One section of it.
pub(super) struct Entry {
    pub(super) part: Part,
    /// The other headings that `docs check` takes for it.
    pub(super) aliases: Vec<String>,
    /// Whether it is added to a page that lacks it.
    pub(super) is_required: bool,
}

/// Paragraphs that take the place of some lines, or of none.
struct Edit {
    lines: Range<usize>,
    paragraphs: Vec<String>,
}

/// The page at `path` with fresh facts, and with a request in each section that has no prose.
pub(super) fn draft(
    path: &str,
    saved: &[u8],
    outline: &Outline,
    facts: &Facts<'_>,
) -> Result<String> {
    let source = Source::new(path, saved)?;
    let page = Page::new(source.text());
    let mut edits = Vec::new();
    if page.lines.iter().all(|line| line.role == Role::Blank) {
        let paragraphs = vec![format!("# {}", outline.title)];
        edits.push(Edit { lines: 0..page.lines.len(), paragraphs });
    }
    for old in page.blocks.iter().filter(|it| !it.is_edited) {
        let new = block(old.name, facts.named(old.name).as_deref().unwrap_or(NOTHING));
        // The first line has the checksum. If that is the same, a formatter's work can stay.
        if new.lines().next() != Some(page.lines[old.lines.start].text) {
            edits.push(Edit { lines: old.lines.clone(), paragraphs: vec![new] });
        }
    }
    let lacks_variables = !facts.are_variables_named(source.text());
    for (at, entry) in outline.entries.iter().enumerate() {
        let is_fresh = |name: &&String| page.blocks.iter().all(|it| it.name != *name);
        let names = entry.part.facts.iter().filter(is_fresh);
        let blocks = |is_wanted: &dyn Fn(&str) -> bool| -> Vec<String> {
            let wanted = names.clone().filter(|name| is_wanted(name));
            wanted.filter_map(|name| Some(block(name, &facts.named(name)?))).collect()
        };
        // Beside a person's own account, facts would only repeat it.
        let needed = blocks(&|name| name == VARIABLES && lacks_variables);
        let request = format!("<!-- {REQUEST} {} -->", entry.part.ask);
        let (line, paragraphs) = match entry.heading_in(&page) {
            Some(it) if page.is_written(it) || page.has(page.body(it), Role::Request) => {
                (end_of_own_text(&page, it), needed)
            }
            Some(it) => (it.lines.end, [vec![request], blocks(&|_| true)].concat()),
            None if entry.is_required || !needed.is_empty() => {
                let later = outline.entries[at + 1..].iter().filter_map(|it| it.heading_in(&page));
                let next = later.filter(|it| it.level == 2).map(|it| it.lines.start).next();
                let opening = vec![format!("## {}", entry.part.heading), request];
                (next.unwrap_or(page.lines.len()), [opening, blocks(&|_| true)].concat())
            }
            None => continue,
        };
        edits.extend((!paragraphs.is_empty()).then_some(Edit { lines: line..line, paragraphs }));
    }
    let has_place = outline.entries.iter().flat_map(|it| &it.part.facts).any(|it| it == VARIABLES);
    if outline.is_readme
        && lacks_variables
        && !has_place
        && page.blocks.iter().all(|it| it.name != VARIABLES)
    {
        let list =
            facts.named(VARIABLES).map(|it| vec!["## Variables".to_owned(), block(VARIABLES, &it)]);
        let end = page.lines.len();
        edits.extend(list.map(|paragraphs| Edit { lines: end..end, paragraphs }));
    }
    // What ends one section comes before the heading that is put after it.
    edits.sort_by_key(|it| (it.lines.start, it.paragraphs[0].starts_with("## "), it.lines.end));
    Ok(apply(as_saved(saved, &source), &edits))
}

impl Entry {
    fn heading_in<'p>(&self, page: &'p Page<'_>) -> Option<&'p Heading> {
        let gists = Vec::from_iter(
            [&self.part.heading].into_iter().chain(&self.aliases).map(|it| gist(it)),
        );
        let has_title = page.headings.first().is_some_and(|it| it.level == 1);
        let headings = page.headings.iter().skip(usize::from(has_title));
        let alike = headings.filter(|it| gists.contains(&gist(&it.text)));
        alike.min_by_key(|it| !page.is_written(it))
    }
}

fn end_of_own_text(page: &Page<'_>, heading: &Heading) -> usize {
    let mut starts = page.headings.iter().map(|it| it.lines.start);
    starts.find(|start| *start >= heading.lines.end).unwrap_or(page.lines.len())
}

/// The file's own bytes where they are UTF-8 with the lines of `source`, so that no old line changes.
fn as_saved<'t>(saved: &'t [u8], source: &'t Source) -> &'t str {
    let has_same_lines = |text: &&str| text.lines().count() == source.text().lines().count();
    str::from_utf8(saved).ok().filter(has_same_lines).unwrap_or(source.text())
}

fn apply(text: &str, edits: &[Edit]) -> String {
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let bare = text.trim_start_matches(BYTE_ORDER_MARK);
    let old: Vec<_> = bare.split_inclusive('\n').collect();
    let (mut new, mut taken) = (String::new(), 0);
    let leave_a_line = |new: &mut String| {
        if !new.is_empty() && !new.ends_with('\n') {
            *new += ending;
        }
        if new.lines().next_back().is_some_and(|last| !last.trim().is_empty()) {
            *new += ending;
        }
    };
    for Edit { lines, paragraphs } in edits {
        new.extend(old.get(taken..lines.start).unwrap_or_default().iter().copied());
        for paragraph in paragraphs {
            leave_a_line(&mut new);
            new += &(paragraph.replace('\n', ending) + ending);
        }
        taken = taken.max(lines.end);
        if old.get(taken).is_some_and(|next| !next.trim().is_empty()) {
            leave_a_line(&mut new);
        }
    }
    new.extend(old.get(taken..).unwrap_or_default().iter().copied());
    format!("{}{new}", &text[..text.len() - bare.len()])
}

#[cfg(test)]
mod tests;
