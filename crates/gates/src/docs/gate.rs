//! The gates of the docs: a README follows its public API, and a change adds no false claim.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use provost_core::contract::{Contracts, Level};
use provost_core::id::TreeId;
use provost_core::kpi::{Evidence, Kpi};
use provost_core::suite::is_in;
use provost_core::{Error, Result};
use provost_index::language::Language;

use super::lines::words;
use super::project::{Project, decoded, folder_of, is_product, is_readme};
use super::signature::Signature;
use super::{Symbol, api, check};
use crate::work::Work;

const DRIFT: &str = "readme_drift";
const PROBLEMS: &str = "docs_problems";

/// What became of a public definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fate {
    New,
    Altered,
    Gone,
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::New => "is new",
            Self::Altered => "has another signature",
            Self::Gone => "is gone",
        })
    }
}

/// The KPIs of the docs, under the base's `contracts`. Without one, only those that the lane names.
pub fn measure(work: &Work<'_>, contracts: &Contracts) -> Result<Vec<Kpi>> {
    let mut kpis = Vec::from_iter(drift(work, contracts)?);
    if work.calls_for(&[PROBLEMS]) {
        kpis.push(new_problems(work, contracts)?);
    }
    Ok(kpis)
}

fn drift(work: &Work<'_>, contracts: &Contracts) -> Result<Option<Kpi>> {
    let is_demanded = work.calls_for(&[DRIFT]);
    if !is_demanded
        && contracts.iter().all(|it| it.meta.is_none() && it.asks.readme_update.is_none())
    {
        return Ok(None);
    }
    let files = if is_demanded { work.store.files(&work.base.tree)? } else { Vec::new() };
    let readmes = Vec::from_iter(files.iter().map(String::as_str).filter(|it| is_readme(it)));
    let mut sources: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let changed = work.changes.iter().map(|change| change.path.as_str());
    for path in changed.filter(|path| Language::of(path).is_code() && is_product(path)) {
        let by_contract = contracts.nearest(path).map(|it| (it.folder.len(), it.readme.as_str()));
        let above = readmes.iter().filter(|it| is_in(folder_of(it), path));
        let nearest = above.map(|it| (folder_of(it).len(), *it)).chain(by_contract);
        if let Some((_, readme)) = nearest.max_by_key(|(depth, _)| *depth) {
            sources.entry(readme).or_default().push(path);
        }
    }
    let wanted =
        || sources.iter().flat_map(|(readme, paths)| paths.iter().chain([readme]).copied());
    let texts = |tree: &TreeId| -> Result<BTreeMap<String, String>> {
        let files = work.store.read_all(tree, wanted())?.into_iter();
        Ok(files.filter_map(|(path, bytes)| decoded(&path, &bytes).map(|it| (path, it))).collect())
    };
    let (before, after) = (texts(&work.base.tree)?, texts(work.tree)?);

    let (mut evidence, mut stale, mut blocks, mut followed) =
        (Vec::new(), Vec::new(), false, false);
    for (readme, paths) in &sources {
        let Some(old) = before.get(*readme) else { continue };
        let changes = differences(&surface(paths, &before), &surface(paths, &after));
        // Moving white space about is no way to follow a change.
        let is_other = |new: &String| !new.split_whitespace().eq(old.split_whitespace());
        if changes.is_empty() || after.get(*readme).is_some_and(is_other) {
            followed |= !changes.is_empty();
            continue;
        }
        let contract = contracts.iter().find(|it| it.readme == *readme);
        let is_named = |name: &str| words(old).any(|word| name.rsplit('.').next() == Some(word));
        let is_false = changes.iter().any(|(it, what)| *what != Fate::New && is_named(&it.name));
        let is_asked = contracts.asks(paths).readme_update.is_some();
        let is_bound = is_asked || is_false && contract.is_some_and(|it| it.meta.is_some());
        blocks |= is_bound && may_change(work, contracts, readme);
        stale.push(*readme);
        evidence.extend(changes.iter().map(|(it, what)| {
            Evidence::new(
                &it.path,
                it.line,
                format!("`{}` {what}, and {readme} is as it was", it.name),
            )
        }));
    }
    let detail = match (stale.as_slice(), followed) {
        ([], true) => "the README changed with its public API".to_owned(),
        ([], false) if is_demanded => "no README's public API changed".to_owned(),
        ([], false) => return Ok(None),
        (stale, _) => format!("the public API changed, and not its README: {}", stale.join(", ")),
    };
    let kpi = Kpi::none_of(DRIFT, evidence.len(), detail).with(evidence);
    Ok(Some(if blocks || is_demanded { kpi } else { kpi.advisory() }))
}

/// Work is not rejected for leaving alone what it must leave alone.
fn may_change(work: &Work<'_>, contracts: &Contracts, readme: &str) -> bool {
    let scope = &work.task.scope;
    (scope.is_empty() || !scope.partition([readme]).0.is_empty())
        && contracts.charter().rule(readme).is_none_or(|it| it.level != Level::Forbidden)
}

/// The public definitions of `paths` by name, so that one that only moves is the same.
fn surface(paths: &[&str], texts: &BTreeMap<String, String>) -> BTreeMap<String, Vec<Symbol>> {
    let mut surface: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let files = paths.iter().filter_map(|path| texts.get_key_value(*path));
    for symbol in files.flat_map(|(path, text)| api::public(path, text)) {
        surface.entry(symbol.name.clone()).or_default().push(symbol);
    }
    surface
}

fn differences(
    before: &BTreeMap<String, Vec<Symbol>>,
    after: &BTreeMap<String, Vec<Symbol>>,
) -> Vec<(Symbol, Fate)> {
    let gone = before.iter().filter(|(name, _)| !after.contains_key(*name));
    let others = after.iter().filter_map(|(name, now)| match before.get(name) {
        None => Some((now, Fate::New)),
        Some(then) => {
            let [old, new] = [then, now].map(|it| BTreeSet::from_iter(it.iter().map(shape)));
            (old != new).then_some((now, Fate::Altered))
        }
    });
    let all = gone.map(|(_, then)| (then, Fate::Gone)).chain(others);
    all.filter_map(|(symbols, what)| Some((symbols.first()?.clone(), what))).collect()
}

/// What of a definition its users depend on. A constant's value is not part of that.
fn shape(symbol: &Symbol) -> (Option<Signature>, Vec<&str>) {
    let header = words(&symbol.signature);
    let header = match Language::of(&symbol.path) {
        _ if !symbol.kind.is_function() && !symbol.kind.is_type() => Vec::new(),
        // Here the types stand where `Signature` does not look for them.
        Language::Go | Language::Java | Language::C | Language::Cpp => header.collect(),
        _ if symbol.kind.is_type() => header.collect(),
        _ => header.filter(|word| *word == "async").collect(),
    };
    (symbol.takes.clone().map(Signature::evened), header)
}

/// What `docs check` finds in the work and did not find in the base.
fn new_problems(work: &Work<'_>, contracts: &Contracts) -> Result<Kpi> {
    let problems =
        |tree| Ok::<_, Error>(check(&Project::at(work.store, tree)?, contracts).problems);
    let key = |it: &Error| (it.place.clone().map(|place| place.path), it.message.clone());
    let old = BTreeSet::from_iter(problems(&work.base.tree)?.iter().map(key));
    let mut new = problems(work.tree)?;
    new.retain(|it| !old.contains(&key(it)));
    let evidence = new.iter().filter_map(|it| {
        let (place, hint) = (it.place.as_ref()?, it.hint.as_deref().unwrap_or_default());
        Some(Evidence::new(place.path.to_str()?, place.line, format!("{it}; {hint}")))
    });
    let detail = match new.len() {
        0 => "`docs check` finds nothing new".to_owned(),
        count => format!("new problems that `docs check` finds: {count}"),
    };
    Ok(Kpi::none_of(PROBLEMS, new.len(), detail).with(evidence))
}
