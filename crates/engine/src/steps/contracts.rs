//! What README contracts add to a task's steps: words for the agent, approvals and a checklist.

use std::collections::BTreeSet;

use provost_core::change::Change;
use provost_core::contract::Contracts;
use provost_core::id::TreeId;
use provost_core::kpi::{Evidence, Kpi};
use provost_core::policy::{Access, Exempt, Request};
use provost_core::{Error, Result};
use provost_formats::Source;
use provost_formats::contract::{self, Found};
use provost_workspace::Store;

use super::Step;
use crate::judge::Judge;

/// How much pre-reading a brief holds, of one file and in all. The agent can read the rest.
const LONGEST_EXCERPT: usize = 8 << 10;
const MOST_READING: usize = 24 << 10;

/// What a tree's contracts make of a change.
#[derive(Default)]
pub(super) struct Terms {
    /// The files that a person has to approve, each with why.
    pub(super) held: Vec<Evidence>,
    pub(super) kpis: Vec<Kpi>,
}

impl Step {
    /// The contracts in words, and the pre-reading of those that the task surely meets.
    pub(super) async fn contracted(&self) -> Result<Vec<String>> {
        let (run, card) = (&self.run, &self.task.card);
        let Some(briefing) = run.spec.contracts.briefing(&card.goal, &card.scope) else {
            return Ok(Vec::new());
        };
        let attempt = (&card.id, self.task.attempts);
        let judge = Judge::new(&run.id, &run.spec, self.lane(), attempt, Exempt::default());
        let nearest_first =
            run.spec.contracts.bearing_on(&card.goal, &card.scope).into_iter().rev();
        let mut files: Vec<String> =
            nearest_first.flat_map(|it| &it.pre_reading).filter_map(|it| it.file.clone()).collect();
        let mut seen = BTreeSet::new();
        files.retain(|path| {
            let request = Request::Path { op: Access::Read, path: path.clone() };
            seen.insert(path.clone()) && judge.rules.judge(&request).allows()
        });
        let tree = self.task.base.tree.clone();
        let reading = run.git(move |store| excerpts(store, &tree, &files)).await?;
        Ok([vec![briefing], reading].concat())
    }

    /// Holds the `changes` that lead from `from` to `to` against the contracts.
    pub(super) async fn terms(
        &self,
        (from, to): (&TreeId, &TreeId),
        changes: &[Change],
    ) -> Result<Terms> {
        let contracts = &self.run.spec.contracts;
        let paths: Vec<_> = changes.iter().map(|change| change.path.clone()).collect();
        let (charter, mut terms) = (contracts.charter(), Terms::default());
        for path in &paths {
            let ruling = charter.rule(path).filter(|it| it.level.needs_approval());
            terms.held.extend(ruling.map(|it| Evidence::new(path, None, it.to_string())));
        }
        terms.kpis.extend(contracts.checklist_kpi(&paths));

        let matters = |path: &String| {
            contract::is_source(path) && (contract::is_meta(path) || !contracts.is_empty())
        };
        let edited: Vec<_> = paths.into_iter().filter(matters).collect();
        if edited.is_empty() {
            return Ok(terms);
        }
        let (spec, from, to) = (self.run.spec.clone(), from.clone(), to.clone());
        let read = move |store: &Store| both_sides(store, &spec.contracts, [&from, &to], &edited);
        let [before, after] = self.run.git(read).await?;
        let broken = after.problems.iter().filter(|it| !before.problems.contains(it));
        terms.kpis.extend(invalid(&broken.collect::<Vec<_>>()));
        for file in before.contracts.loosened_in(&after.contracts) {
            // What loosens may be a file that is gone, while the clause stands in another.
            let is_changed = changes.iter().any(|change| change.path == file);
            let blamed = changes
                .iter()
                .map(|change| change.path.as_str())
                .filter(|path| if is_changed { *path == file } else { contract::is_source(path) });
            terms
                .held
                .extend(blamed.map(|path| Evidence::new(path, None, "it loosens a contract")));
        }
        Ok(terms)
    }
}

fn excerpts(store: &Store, tree: &TreeId, files: &[String]) -> Result<Vec<String>> {
    let (mut excerpts, mut room) = (Vec::new(), MOST_READING);
    for path in files {
        let source = store.read(tree, path)?.and_then(|bytes| Source::new(path, &bytes).ok());
        let Some(text) = source.as_ref().map(Source::text).filter(|it| !it.contains('\0')) else {
            continue;
        };
        let most = room.min(LONGEST_EXCERPT);
        if text.len() <= most {
            excerpts.push(format!("Pre-reading, {path}:\n{}", text.trim_end()));
        } else if let Some((start, _)) = text[..text.floor_char_boundary(most)].rsplit_once('\n') {
            let lines = start.lines().count();
            excerpts
                .push(format!("Pre-reading, {path} up to line {lines}; read the rest:\n{start}"));
        }
        room -= text.len().min(most);
        if room == 0 {
            break;
        }
    }
    Ok(excerpts)
}

/// The contracts of two trees that differ in the `edited` sources. Both are held against the files
/// of both, so that an entry which is left as it was means the same on each side.
fn both_sides(
    store: &Store,
    known: &Contracts,
    trees: [&TreeId; 2],
    edited: &[String],
) -> Result<[Found; 2]> {
    let files = [store.files(trees[0])?, store.files(trees[1])?].concat();
    let known = known.iter().flat_map(|contract| [contract.readme.as_str(), contract.file()]);
    let paths: BTreeSet<_> = known.chain(edited.iter().map(String::as_str)).collect();
    let [before, after] = trees.map(|tree| -> Result<Found> {
        let mut sources = Vec::new();
        for path in paths.iter().filter(|path| contract::is_source(path)) {
            sources.extend(store.read(tree, path)?.map(|bytes| ((*path).to_owned(), bytes)));
        }
        Ok(contract::read(&files, sources))
    });
    Ok([before?, after?])
}

/// A faulty meta file binds less than it seems to, or keeps every later run from starting.
fn invalid(faults: &[&Error]) -> Option<Kpi> {
    let evidence = faults.iter().filter_map(|Error { message, place, hint, .. }| {
        let (place, hint) = (place.as_ref()?, hint.as_deref().unwrap_or_default());
        Some(Evidence::new(place.path.to_str()?, place.line, format!("{message}; {hint}")))
    });
    let kpi = Kpi::none_of("contracts_invalid", faults.len(), "a meta file can no longer be read");
    (!faults.is_empty()).then(|| kpi.with(evidence))
}
