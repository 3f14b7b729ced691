//! README contracts under a watch, which has no delivery to hold back and asks no question.

use std::collections::BTreeSet;
use std::path::Path;

use provost_core::change::Change;
use provost_core::contract::{Contracts, Level};
use provost_formats::contract::is_meta;
use provost_workspace::in_place::Guards;

/// Each path costs a mount, and a person waits for the sandbox.
const MOST_SEALED: usize = 200;
const MOST_NAMED: usize = 20;

/// Makes the forbidden ones among `files` read-only, by whole folders where it can, and says so.
pub(crate) fn seal(contracts: &Contracts, files: &[String], guards: &mut Guards) -> Option<String> {
    if contracts.is_empty() {
        return None;
    }
    let charter = contracts.charter();
    let is_banned = |path: &str| charter.rule(path).is_some_and(|it| it.level == Level::Forbidden);
    let (banned, free): (Vec<_>, Vec<_>) = files.iter().partition(|path| is_banned(path));
    let open: BTreeSet<_> = free.iter().flat_map(|path| Path::new(path).ancestors()).collect();
    let widest = |path: &'_ String| {
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        let is_whole = |it: &&str| !open.contains(Path::new(it)) && is_banned(&format!("{it}/_"));
        folders.find(is_whole).unwrap_or(path).to_owned()
    };
    let sealed = Vec::from_iter(banned.into_iter().map(widest).collect::<BTreeSet<_>>());
    sealed.iter().take(MOST_SEALED).for_each(|path| guards.keep(path.as_ref()));
    let rest = match sealed.len().saturating_sub(MOST_SEALED) {
        0 => String::new(),
        rest => {
            format!("; the last {rest} stay writable, and a change to them is named at the end")
        }
    };
    let named = crate::start::few_of(&sealed);
    (!sealed.is_empty()).then(|| format!("read-only, since a contract forbids them: {named}{rest}"))
}

/// A notice for each of `changes` that a contract has something against.
pub(super) fn breaches(contracts: &Contracts, changes: &[Change]) -> Vec<String> {
    let charter = contracts.charter();
    let breach = |Change { path, .. }: &Change| match charter
        .rule(path)
        .filter(|ruling| ruling.level > Level::Allowed)
    {
        Some(ruling) => Some(format!("the program changed {path}, which is {ruling}")),
        None => is_meta(path).then(|| format!("the program changed the contract {path}")),
    };
    let mut breaches: Vec<_> = changes.iter().filter_map(breach).collect();
    let rest = breaches.len().saturating_sub(MOST_NAMED);
    breaches.truncate(MOST_NAMED);
    breaches.extend((rest > 0).then(|| format!("{rest} more changes go against a contract")));
    breaches
}
