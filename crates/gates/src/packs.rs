//! `pack_violations` and `pack_warnings`: what a change adds that its lane's rule packs forbid.

mod checker;
mod form;
mod grammar;
mod predicate;
mod program;
mod proof;
mod scan;
mod spots;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use provost_core::Result;
use provost_core::id::TreeId;
use provost_core::kpi::Kpi;
use provost_core::pack::{Pack, Severity, VIOLATIONS, WARNINGS};

pub use self::checker::{Checker, Finding};
pub use self::proof::faults;
use crate::work::Work;

/// Contents, by path.
pub type Files = BTreeMap<String, Vec<u8>>;

pub(crate) fn measure(work: &Work<'_>) -> Result<Vec<Kpi>> {
    if work.lane.packs.is_empty() {
        return Ok(Vec::new());
    }
    let (mut found, mut judged) = (Vec::new(), BTreeSet::new());
    for pack in &work.lane.packs {
        let changed = work.changes.iter().map(|change| change.path.as_str());
        let paths = pack.except.partition(changed.filter(|path| grammar::is_for(pack, path))).1;
        found.extend(added(work, pack, &paths)?);
        judged.extend(paths);
    }
    let names = Vec::from_iter(work.lane.packs.iter().map(|pack| pack.name.as_str())).join(", ");
    let (errors, warnings): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|finding| finding.severity == Severity::Error);
    let kept = match judged.is_empty() {
        true => format!("no changed file is one that {names} has rules for"),
        false => format!("the rules of {names} are kept"),
    };
    let mut kpis = vec![count(VIOLATIONS, errors, &kept)];
    if !warnings.is_empty() || work.calls_for(&[WARNINGS]) {
        kpis.push(count(WARNINGS, warnings, &kept).advisory());
    }
    Ok(kpis)
}

/// The findings in `paths` that none of them had on the base. So code may move, and files too.
fn added(work: &Work<'_>, pack: &Pack, paths: &[&str]) -> Result<Vec<Finding>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let checker = Checker::new(pack)?;
    let check = |tree: &TreeId| {
        let all = || {
            let files = work.store.files(tree)?;
            let own = files.iter().map(String::as_str).filter(|path| grammar::is_for(pack, path));
            work.store.read_all(tree, own)
        };
        checker.check(&work.store.read_all(tree, paths.iter().copied())?, &all)
    };
    let mut new = check(work.tree)?;
    if new.is_empty() {
        return Ok(new);
    }
    let mut old = HashMap::<_, Vec<_>>::new();
    for finding in check(&work.base.tree)? {
        old.entry(finding.identity()).or_default().push(finding.path);
    }
    // An old finding excuses one in its own file before one that may have moved.
    for may_move in [false, true] {
        new.retain(|finding| {
            let Some(paths) = old.get_mut(&finding.identity()) else { return true };
            let excuse = paths.iter().position(|path| may_move || *path == finding.path);
            excuse.map(|index| paths.swap_remove(index)).is_none()
        });
    }
    Ok(new)
}

/// The first finding of each rule leads the evidence, of which a KPI keeps only so much.
fn count(name: &str, found: Vec<Finding>, kept: &str) -> Kpi {
    let mut seen = BTreeSet::new();
    let (first, rest): (Vec<_>, Vec<_>) = found.iter().partition(|it| seen.insert(&it.rule));
    let broken = Vec::from_iter(first.iter().map(|finding| finding.rule.as_str())).join(", ");
    let detail = if found.is_empty() { kept.to_owned() } else { format!("it breaks {broken}") };
    Kpi::none_of(name, found.len(), detail)
        .with(first.into_iter().chain(rest).map(Finding::evidence))
}
