//! Holds a diff against a locked list: which lines close each item, and which belong to none.

use std::collections::BTreeMap;
use std::ops::Range;

use provost_core::Result;
use provost_core::id::TreeId;
use provost_core::kpi::{Evidence, Kpi};
use provost_core::todo::{Action, Closure, DRIFT, Lines, List, OPEN, Pinned};
use provost_workspace::{Hunk, Store};

use super::text::{Text, Weight};

/// How work stands against a list.
#[derive(Debug, Clone)]
pub struct Comparison {
    /// One for each item.
    pub closures: Vec<Closure>,
    /// `todo_open` and `todo_drift`.
    pub kpis: [Kpi; 2],
}

/// One listed file that the work changes.
struct Edited<'a> {
    hunks: &'a [Hunk],
    before: Text,
    after: Text,
    is_gone: bool,
}

/// Compares the change `from` one tree `to` another with `list`. Other tasks' work may lie between
/// the list's own tree and `from`.
pub fn compare(list: &List, store: &Store, from: &TreeId, to: &TreeId) -> Result<Comparison> {
    let diff = store.hunks(from, to)?;
    let moved = if list.tree == *from { BTreeMap::new() } else { store.hunks(&list.tree, from)? };
    let span = |Pinned { item, lines, .. }: &Pinned| {
        lines.map(|lines| follow(lines, moved.get(&item.file).map_or(&[], Vec::as_slice)))
    };
    let listed = || list.items.iter().map(|pinned| pinned.item.file.as_str());
    let (before, after) = (store.read_all(from, listed())?, store.read_all(to, listed())?);
    let kept = store.files(to)?;

    let (mut closures, mut strays) = (Vec::new(), Vec::new());
    for (path, hunks) in &diff {
        let items = Vec::from_iter(list.items.iter().filter(|it| it.item.file == *path));
        if items.is_empty() {
            let line = hunks.first().filter(|it| !it.new.is_empty()).map(|it| it.new.start);
            strays.push(Evidence::new(path, line, "no item names this file"));
            continue;
        }
        let text = |files: &BTreeMap<String, Vec<u8>>| {
            Text::new(path, files.get(path).map_or(&[], Vec::as_slice))
        };
        let is_gone = !kept.contains(path);
        let file = Edited { hunks, before: text(&before), after: text(&after), is_gone };
        closures.extend(items.iter().map(|pinned| file.close(pinned, span(pinned))));
        let anchored = items.iter().map(|it| Some((it.item.action, span(it)?)));
        if let Some(spans) = anchored.collect::<Option<Vec<_>>>() {
            let stray = |line| Evidence::new(path, line, "no item's anchor covers this change");
            strays.extend(hunks.iter().filter_map(|hunk| file.stray(hunk, &spans)).map(stray));
        }
    }
    let closure = |Pinned { number, .. }: &Pinned| {
        let (number, written, removed) = (*number, Vec::new(), Vec::new());
        let found = closures.iter().find(|closure| closure.number == number).cloned();
        found.unwrap_or(Closure { number, is_closed: false, written, removed })
    };
    let closures = Vec::from_iter(list.items.iter().map(closure));
    Ok(Comparison { kpis: [open(list, &closures), drift(strays)], closures })
}

fn open(list: &List, closures: &[Closure]) -> Kpi {
    let open = list.items.iter().zip(closures).filter(|(_, closure)| !closure.is_closed);
    let open = Vec::from_iter(open.map(|(Pinned { number, item, lines }, _)| {
        let text = format!("item {number} is open: {}", item.edit());
        Evidence::new(&item.file, lines.map(|lines| lines.first), text)
    }));
    let detail = format!("items closed: {} of {}", closures.len() - open.len(), closures.len());
    Kpi::none_of(OPEN, open.len(), detail).with(open)
}

fn drift(strays: Vec<Evidence>) -> Kpi {
    let detail = match strays.is_empty() {
        true => "nothing changed outside the TODO list",
        false => "changes outside the TODO list must be taken back, or added to it",
    };
    Kpi::none_of(DRIFT, strays.len(), detail).with(strays)
}

/// Where `lines` are after `hunks`.
fn follow(lines: Lines, hunks: &[Hunk]) -> Range<usize> {
    let now = |line: usize| match hunks.iter().rfind(|hunk| hunk.old.start <= line) {
        Some(hunk) if hunk.old.contains(&line) => hunk.new.clone(),
        Some(hunk) => line - hunk.old.end + hunk.new.end..line - hunk.old.end + hunk.new.end + 1,
        None => line..line + 1,
    };
    now(lines.first).start..now(lines.last).end
}

/// Whether `hunk` takes out some of `span`, or only adds lines in it or at its edge.
fn touches(hunk: &Hunk, span: &Range<usize>) -> bool {
    match hunk.old.is_empty() {
        true => (span.start..=span.end).contains(&hunk.old.start),
        false => hunk.old.start < span.end && span.start < hunk.old.end,
    }
}

impl Edited<'_> {
    fn close(&self, pinned: &Pinned, span: Option<Range<usize>>) -> Closure {
        let action = pinned.item.action;
        let is_own = |hunk: &&Hunk| span.as_ref().is_none_or(|it| self.serves(hunk, action, it));
        let own = Vec::from_iter(self.hunks.iter().filter(is_own));
        let said = |text: &Text, lines: &Range<usize>| {
            let mut lines = text.weighing(lines.clone(), Weight::Incidental);
            let first = lines.next()?;
            Some(Lines { first, last: lines.next_back().unwrap_or(first) })
        };
        let written = Vec::from_iter(own.iter().filter_map(|it| said(&self.after, &it.new)));
        let removed = Vec::from_iter(own.iter().filter_map(|it| said(&self.before, &it.old)));
        let is_closed = match (action, span) {
            (Action::Delete, None) => self.is_gone,
            (Action::Delete, Some(span)) => {
                let mut lines = self.before.weighing(span, Weight::Substance);
                !own.is_empty() && lines.all(|line| own.iter().any(|it| it.old.contains(&line)))
            }
            _ if self.is_gone => false,
            (Action::Create | Action::Replace, None) => true,
            (Action::Replace, _) => !written.is_empty() || !removed.is_empty(),
            (Action::Create | Action::Insert | Action::Wrap, _) => !written.is_empty(),
        };
        Closure { number: pinned.number, is_closed, written, removed }
    }

    /// Whether `hunk` is a way to do `action` at `span`.
    fn serves(&self, hunk: &Hunk, action: Action, span: &Range<usize>) -> bool {
        if action == Action::Insert || action == Action::Wrap {
            return touches(hunk, span) || self.adds_near(hunk, span);
        }
        // What a blank line sets off from the anchor is its neighbour, and no change to it.
        let is_blank = |line| self.after.weight(line) == Some(Weight::Blank);
        let is_apart = hunk.old == (span.end..span.end) && is_blank(hunk.new.start)
            || hunk.old == (span.start..span.start) && is_blank(hunk.new.end - 1);
        touches(hunk, span) && !is_apart
    }

    fn adds_near(&self, hunk: &Hunk, span: &Range<usize>) -> bool {
        self.first_written(hunk).is_some() && touches(hunk, &self.before.with_margin(span.clone()))
    }

    fn first_written(&self, hunk: &Hunk) -> Option<usize> {
        self.after.weighing(hunk.new.clone(), Weight::Substance).next()
    }

    /// A line of the work at which `hunk` goes beyond all `spans`.
    fn stray(&self, hunk: &Hunk, spans: &[(Action, Range<usize>)]) -> Option<usize> {
        let is_listed = |line: &usize| spans.iter().any(|(_, span)| span.contains(line));
        let mut removed = self.before.weighing(hunk.old.clone(), Weight::Substance);
        if let Some(line) = removed.find(|line| !is_listed(line)) {
            let last = hunk.new.end.saturating_sub(1).max(hunk.new.start);
            return Some(last.min(hunk.new.start + (line - hunk.old.start)));
        }
        let has_item = spans.iter().any(|(action, span)| self.serves(hunk, *action, span));
        self.first_written(hunk).filter(|_| !has_item)
    }
}
