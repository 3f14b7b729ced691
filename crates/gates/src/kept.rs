//! The gates on written pages: people's text stays, facts stay, and each request gets its prose.

mod page;

use std::collections::{BTreeMap, HashMap};

use provost_core::Result;
use provost_core::id::TreeId;
use provost_core::kpi::{Evidence, Kpi};
use provost_formats::Source;
use provost_workspace::Store;

pub use self::page::{Block, Heading, Line, Page, REQUEST, Role, block};
use crate::Work;

/// The KPI of [`text_kept`].
pub const TEXT_KEPT: &str = "text_kept";
/// The KPI of [`finished`] that holds facts to their drafts.
pub const FACTS_CHANGED: &str = "facts_changed";

pub(crate) fn measure(work: &Work<'_>) -> Result<Vec<Kpi>> {
    let kpi = || text_kept(work.store, &work.base.tree, work.tree);
    Ok(Vec::from_iter(work.calls_for(&[TEXT_KEPT]).then(kpi).transpose()?))
}

/// Whether every line of the files that changed is still there to read, in its order.
pub fn text_kept(store: &Store, from: &TreeId, to: &TreeId) -> Result<Kpi> {
    let changes = store.changes(from, to)?;
    let read = |tree| texts(store.read_all(tree, changes.iter().map(|it| it.path.as_str()))?);
    let (before, after) = (read(from)?, read(to)?);
    let mut lost = Vec::new();
    for (path, text) in &before {
        let now = Page::new(after.get(path).map_or("", String::as_str));
        lost.extend(losses(path, &Page::new(text), &now));
    }
    let detail = match lost.len() {
        0 => "every line that people wrote is still there".to_owned(),
        count => format!("lines of the base to put back as they were: {count}"),
    };
    Ok(Kpi::holds(TEXT_KEPT, lost.is_empty(), detail).with(lost))
}

/// `files` as text with line feeds, however they were saved.
pub fn texts(files: BTreeMap<String, Vec<u8>>) -> Result<BTreeMap<String, String>> {
    let decode = |(path, bytes): (String, Vec<u8>)| {
        let text = Source::new(&path, &bytes)?.text().to_owned();
        Ok((path, text))
    };
    files.into_iter().map(decode).collect()
}

/// `prose_missing` and `facts_changed`, for the files that `drafts` have become.
pub fn finished(drafts: &BTreeMap<String, String>, files: &BTreeMap<String, String>) -> [Kpi; 2] {
    let (mut missing, mut changed) = (Vec::new(), Vec::new());
    for (path, draft) in drafts {
        let (draft, now) =
            (Page::new(draft), Page::new(files.get(path).map_or("", String::as_str)));
        let open = now.positions(Role::Request);
        missing.extend(open.map(|at| Evidence::new(path, at + 1, "this request is still open")));
        if path.ends_with(".yaml") {
            changed.extend(losses(path, &draft, &now));
        } else {
            missing.extend(unanswered(path, &draft, &now));
            changed.extend(altered(path, &draft, &now));
        }
    }
    let kpi = |name, found: Vec<Evidence>, fine: &str, fault: &str| {
        let count = found.len();
        let detail = if count == 0 { fine.to_owned() } else { format!("{fault}: {count}") };
        Kpi::none_of(name, count, detail).with(found)
    };
    [
        kpi("prose_missing", missing, "every request has its prose", "requests without prose"),
        kpi(FACTS_CHANGED, changed, "the facts are the code's", "drafted facts to put back"),
    ]
}

/// The lines of `before` that `now` lacks or hides, or else the first that is out of its order.
fn losses(path: &str, before: &Page<'_>, now: &Page<'_>) -> Vec<Evidence> {
    let is_theirs = |(_, line): &(usize, &Line<'_>)| {
        matches!(line.role, Role::Text | Role::Code | Role::Hidden)
    };
    let theirs = || before.lines.iter().enumerate().filter(is_theirs);
    let tell = |how: &str, (at, line): (usize, &Line<'_>)| {
        Evidence::new(path, at + 1, format!("{how}: {}", line.text.trim_start()))
    };
    let mut stock = HashMap::<_, usize>::new();
    now.lines.iter().for_each(|line| *stock.entry(line).or_default() += 1);
    let gone = theirs().filter(|(_, line)| {
        stock.get_mut(line).filter(|left| **left > 0).map(|left| *left -= 1).is_none()
    });
    let gone: Vec<_> = gone.map(|line| tell("gone", line)).collect();
    if !gone.is_empty() {
        return gone;
    }
    let mut rest = now.lines.iter();
    let moved = theirs().find(|(_, line)| !rest.any(|it| it == *line));
    moved.map(|line| tell("moved", line)).into_iter().collect()
}

/// The headings whose requests were taken out and not answered.
fn unanswered(path: &str, draft: &Page<'_>, now: &Page<'_>) -> Vec<Evidence> {
    let above = |at: usize| draft.headings.iter().rfind(|heading| heading.lines.end <= at);
    let fault = |asked: &Heading| {
        let mut alike = now.headings.iter().filter(|it| it.text == asked.text).peekable();
        let line = alike.peek().map(|it| it.lines.start + 1);
        let is_met = alike.any(|it| now.is_written(it) || now.has(now.body(it), Role::Request));
        (!is_met).then(|| Evidence::new(path, line, format!("no prose under `{}`", asked.text)))
    };
    draft.positions(Role::Request).filter_map(above).filter_map(fault).collect()
}

/// The blocks that are not as drafted, and those that were never drafted.
fn altered(path: &str, draft: &Page<'_>, now: &Page<'_>) -> Vec<Evidence> {
    let is_in = |(page, block): (&Page<'_>, &Block<'_>), other: &Page<'_>| {
        let lines = &page.lines[block.lines.clone()];
        other.blocks.iter().any(|it| other.lines[it.lines.clone()] == *lines)
    };
    let lacking = draft.blocks.iter().filter(|block| !is_in((draft, block), now)).map(|block| {
        let line = now.blocks.iter().find(|it| it.name == block.name).map(|it| it.lines.start + 1);
        Evidence::new(path, line, format!("the facts `{}` are not as drafted", block.name))
    });
    let is_foreign = |block: &&Block<'_>| draft.blocks.iter().all(|it| it.name != block.name);
    let foreign = now.blocks.iter().filter(is_foreign).map(|block| {
        Evidence::new(path, block.lines.start + 1, "these facts are not from the code")
    });
    lacking.chain(foreign).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_kept_only_if_it_can_still_be_read_in_its_place() {
        let facts = block("api", "- `add`");
        let edited = facts.replace("`add`", "`add`, which is slow");
        for (before, now, lost) in [
            ("a\nb\n", "new\n\na  \nmore\n\nb", &[][..]),
            ("a\nb\n", "a\nb!\n", &["gone: b"]),
            ("a\na\n", "a\n", &["gone: a"]),
            ("a\nb\n", "b\na\n", &["moved: b"]),
            ("a\n\nb\n", "a\n\n<!--\n\nb\n-->\n", &["gone: b"]),
            ("a\nb\n", "a <!--\nb\n-->\na\n", &["gone: b"]),
            ("a\n\nb\n", "a\n\n```\nb\n```\n", &["gone: b"]),
            ("<!-- provost:write Say. -->\n", "Said.\n", &[]),
            ("```\n# provost:write\n```\n", "```\n```\n", &["gone: # provost:write"]),
            (&facts, &block("api", "- `sub`"), &[]),
            (&edited, &facts, &["gone: - `add`, which is slow"]),
            ("<!-- provost:facts api 0 -->\n\na\n", "<!-- provost:facts api 0 -->\n", &["gone: a"]),
        ] {
            let found = losses("README.md", &Page::new(before), &Page::new(now));
            let found: Vec<_> = found.iter().map(|it| it.text.as_str()).collect();
            let found: Vec<_> = found.into_iter().filter(|it| !it.contains("<!--")).collect();
            assert_eq!(found, lost, "{before:?} to {now:?}");
        }
    }

    #[test]
    fn a_draft_is_finished_by_prose_beside_its_own_facts() {
        const ASK: &str = "<!-- provost:write Say. -->";
        let draft =
            format!("# T\n\n## API\n\n{ASK}\n\n{}\n\n## End\n\nBye.\n", block("api", "`add`"));
        let done = draft.replace(ASK, "It adds.");
        for (now, counts) in [
            (done.clone(), [0, 0]),
            (draft.clone(), [1, 0]),
            (draft.replace(ASK, ""), [1, 0]),
            (draft.replace(ASK, "<!-- It adds. -->"), [1, 0]),
            (draft.replace(ASK, "### Adding"), [1, 0]),
            (done.replace("`add`", "`sub`"), [0, 1]),
            (done.replace(&block("api", "`add`"), &block("api", "`sub`")), [0, 1]),
            (done.clone() + &block("tests", "All pass."), [0, 1]),
            (String::new(), [1, 1]),
        ] {
            let file = |text: &str| BTreeMap::from([("README.md".to_owned(), text.to_owned())]);
            let found = finished(&file(&draft), &file(&now)).map(|kpi| kpi.evidence.len());
            assert_eq!(found, counts, "{now}");
        }
    }
}
