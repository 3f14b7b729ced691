//! The KPIs that need only the list of changed files: was something done, and only where allowed?

use crate::change::Change;
use crate::kpi::Kpi;
use crate::lane::{Forbidden, Lane};
use crate::state::TaskState;

const MOST_NAMED: usize = 8;

/// The KPIs of `changes`, and the protected files among them.
///
/// After a merge, no change is fine: another task may have made the same one.
pub fn measure(
    task: &TaskState,
    lane: &Lane,
    changes: &[Change],
    merged: bool,
) -> (Vec<Kpi>, Vec<String>) {
    let paths = || changes.iter().map(|change| change.path.as_str());
    let mut kpis = Vec::new();
    if !merged || !changes.is_empty() {
        let detail = if changes.is_empty() {
            "the agent changed nothing".to_owned()
        } else {
            named(paths().collect())
        };
        kpis.push(Kpi::at_least("files_changed", changes.len() as f64, 1.0, detail));
    }
    let bounds = [&task.locked, &lane.writable, &lane.roots];
    let bounds = bounds.into_iter().filter(|scope| !scope.is_empty());
    let forbidden = Forbidden::new(&lane.forbidden);
    if bounds.clone().next().is_some() || !forbidden.is_empty() {
        let mut outside: Vec<&str> = bounds.flat_map(|scope| scope.partition(paths()).1).collect();
        outside.extend(paths().filter(|path| forbidden.covers(path.as_ref())));
        outside.sort_unstable();
        outside.dedup();
        let count = outside.len();
        let detail = if count == 0 {
            "all changes are in scope".to_owned()
        } else {
            format!("out of scope: {}", named(outside))
        };
        kpis.push(Kpi::none_of("scope_drift", count, detail));
    }
    kpis.extend(unfinished(task));
    (kpis, lane.protected.partition(paths()).0.into_iter().map(str::to_owned).collect())
}

/// The KPIs of a task that hands in its last words. Its `changes` are dropped.
pub fn measure_report(task: &TaskState, changes: &[Change]) -> Vec<Kpi> {
    let words = task.summary.split_whitespace().count();
    let detail = if words == 0 { "the report is empty" } else { "a report was handed in" };
    let dropped = (!changes.is_empty()).then(|| {
        let paths = named(changes.iter().map(|change| change.path.as_str()).collect());
        let kpi = Kpi::none_of("changes_dropped", changes.len(), format!("not delivered: {paths}"));
        Kpi { critical: false, ..kpi }
    });
    let report = Kpi::at_least("report_words", words as f64, 1.0, detail);
    [Some(report), dropped, unfinished(task)].into_iter().flatten().collect()
}

fn unfinished(task: &TaskState) -> Option<Kpi> {
    task.cut_short.as_ref().map(|why| Kpi::at_least("agent_finished", 0.0, 1.0, why))
}

/// What the agent is told of those `kpis` that failed.
pub fn feedback(kpis: &[Kpi]) -> String {
    let failed = kpis.iter().filter(|kpi| kpi.blocks());
    let told = |kpi: &Kpi| {
        let places: String = kpi.evidence.iter().map(|place| format!("- {place}\n")).collect();
        format!("Your work was not accepted. {}: {}.\n{places}", kpi.name, kpi.detail)
    };
    failed.map(told).collect()
}

pub(crate) fn named(mut paths: Vec<&str>) -> String {
    let more = paths.len().saturating_sub(MOST_NAMED);
    paths.truncate(MOST_NAMED);
    if more == 0 { paths.join(", ") } else { format!("{} and {more} more", paths.join(", ")) }
}
