//! An estimate: its intervals, its lanes, its critical path and what it rests on.

use provost_core::estimate::{CriticalPath, Estimate, Figures, Interval, LanePart};
use provost_core::words::estimate::{assumed, basis, chance, energy, tokens};
pub(crate) use provost_core::words::estimate::{dollars, minutes, range};

use super::{FAINT, STRONG, count, paint, table};
use crate::terminal::one_line;

const MOST_STEPS_NAMED: usize = 6;

/// All of it, on one screen.
pub(crate) fn of(estimate: &Estimate) -> String {
    let Estimate { total, level, system, lanes, .. } = estimate;
    let who = format!("{} by {}", count(total.tasks, "task"), one_line(system, 80));
    let mut parts = vec![format!("{}, as {level} intervals", paint(STRONG, who)), totals(total)];
    parts.extend((lanes.len() > 1).then(|| by_lane(lanes)));
    parts.push(table(&remarks(estimate), ""));
    parts.join("\n\n")
}

fn totals(total: &Figures) -> String {
    let row = |name: &str, Interval { low, median, high }, unit: fn(f64) -> String| {
        vec![name.to_owned(), unit(low), paint(STRONG, unit(median)), unit(high)]
    };
    let heading = ["", "low", "median", "high"].map(|word| paint(FAINT, word)).into();
    let rows = [
        Some(heading),
        total.cost_usd.map(|cost| row("cost", cost, dollars)),
        Some(row("time", total.minutes, minutes)),
        Some(row("tokens", total.tokens, tokens)),
        Some(row("energy", total.energy_kwh, energy)),
    ];
    table(&rows.into_iter().flatten().collect::<Vec<_>>(), "  ")
}

fn by_lane(lanes: &[LanePart]) -> String {
    let heading = ["lane", "tasks", "cost", "work"].map(|word| paint(FAINT, word)).into();
    let row = |LanePart { lane, figures }: &LanePart| {
        let cost = figures.cost_usd.map_or("unknown".to_owned(), |cost| range(&cost, dollars));
        vec![one_line(lane, 30), figures.tasks.to_string(), cost, range(&figures.minutes, minutes)]
    };
    table(&std::iter::once(heading).chain(lanes.iter().map(row)).collect::<Vec<_>>(), "  ")
}

fn remarks(estimate: &Estimate) -> Vec<Vec<String>> {
    let is_unmetered = estimate.total.cost_usd.is_none();
    let cap = estimate.cap_usd.zip(estimate.chance_within_cap);
    let path = estimate.critical_path.as_ref().filter(|path| path.tasks.len() > 1);
    let remarks = [
        ("cost", is_unmetered.then(|| "unknown: an agent's own login is not metered".to_owned())),
        (
            "cap",
            cap.map(|(cap, it)| format!("{cap}, with {} chance to finish within it", chance(it))),
        ),
        ("critical path", path.map(chain)),
        ("basis", Some(basis(estimate))),
        ("assumed", assumed(estimate)),
    ];
    let row = |(name, text): (&str, Option<String>)| Some(vec![paint(FAINT, name), text?]);
    remarks.into_iter().filter_map(row).collect()
}

fn chain(CriticalPath { tasks, minutes: time }: &CriticalPath) -> String {
    let mut steps: Vec<_> = tasks.iter().map(|task| one_line(task, 24)).collect();
    if steps.len() > MOST_STEPS_NAMED {
        let middle = MOST_STEPS_NAMED - 2..steps.len() - 1;
        steps.splice(middle.clone(), [format!("{} more", middle.len())]);
    }
    format!("{}: {}", steps.join(" → "), range(time, minutes))
}
