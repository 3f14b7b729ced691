//! The workers of a fleet's run.

use provost_core::fleet::{FleetSummary, WorkerSummary};

use super::count;
use super::screen::Length;
use crate::terminal::one_line;

/// How many are named on one screen.
const FEW: usize = 6;

/// Who has worked on it, the busiest first, and what waits for a worker.
pub(super) fn standing(fleet: &FleetSummary, length: Length) -> String {
    let mut workers: Vec<_> = fleet.workers.iter().collect();
    workers.sort_by_key(|worker| std::cmp::Reverse(worker.steps));
    let most = if length == Length::Whole { usize::MAX } else { FEW };
    let named = |WorkerSummary { name, steps, .. }: &WorkerSummary| {
        format!("{} ({})", one_line(name, 40), count(*steps, "step"))
    };
    let mut parts: Vec<_> = workers.iter().take(most).map(|worker| named(worker)).collect();
    parts.extend((workers.len() > most).then(|| format!("and {} more", workers.len() - most)));
    let workers = if parts.is_empty() { "none yet".to_owned() } else { parts.join(", ") };
    match fleet.waiting {
        0 => format!("workers: {workers}"),
        waiting => format!("workers: {workers} · {} waiting for one", count(waiting, "step")),
    }
}
