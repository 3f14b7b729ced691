//! A plan, as a person approves it: its tasks, its estimate and its files.

use provost_core::estimate::Estimate;
use provost_core::plan::{Plan, Task};
use provost_core::planning::{Files, PlanningSummary};
use provost_core::state::RunState;
pub(crate) use provost_core::words::run::unstarted;

use super::screen::Length;
use super::{FAINT, STRONG, estimate, paint, table};
use crate::terminal::{inert, one_line};

/// A plan is approved by reading it, so it gets more than one screen before the rest is left out.
const MOST_TASKS: usize = 40;
const WIDTH: usize = 100;

/// The [`proposal`] of a live run, set apart from the lines of its progress.
pub(crate) fn of_run(run: &RunState) -> Option<String> {
    proposal(&PlanningSummary::of(run)?, Length::OneScreen).map(|text| format!("\n{text}\n"))
}

/// The plan that a run has come up with, if it has.
pub(crate) fn proposal(planning: &PlanningSummary, length: Length) -> Option<String> {
    let Files { plan, prd } = planning.files.as_ref()?;
    let row =
        |(name, path): (&str, &std::path::PathBuf)| vec![paint(FAINT, name), inert(path.display())];
    let whole = of(planning.plan.as_ref()?, planning.estimate.as_ref()?, length);
    Some(format!("{whole}\n{}", table(&[("PRD", prd), ("plan file", plan)].map(row), "")))
}

pub(crate) fn of(plan: &Plan, figures: &Estimate, length: Length) -> String {
    let most = if length == Length::Whole { usize::MAX } else { MOST_TASKS };
    let mut parts: Vec<_> = plan.tasks().iter().take(most).map(card).collect();
    let more = plan.tasks().len() - parts.len();
    parts.extend((more > 0).then(|| format!("and {more} more, in the plan file")));
    format!("{}\n\n{}", parts.join("\n"), estimate::of(figures))
}

/// The command line that goes on with the plan in `files`.
pub(crate) fn command(verb: &str, files: &Files) -> String {
    let path = files.plan.to_string_lossy();
    format!("provost {verb} --plan {}", inert(shlex::try_quote(&path).unwrap_or_default()))
}

fn card(task: &Task) -> String {
    let mut traits = vec![one_line(&task.lane, 30), task.size.to_string()];
    traits.extend((!task.criticality.is_low()).then(|| "critical".to_owned()));
    let deps: Vec<_> = task.deps.iter().map(ToString::to_string).collect();
    let scope = task.scope.globs().iter().filter(|glob| !task.creates.contains(glob)).cloned();
    let scope = if task.scope.is_empty() { vec!["any file".to_owned()] } else { scope.collect() };
    let lists = [
        ("after", deps.join(", ")),
        ("changes", scope.join(", ")),
        ("adds", task.creates.join(", ")),
        ("done when", task.acceptance.join("; ")),
        ("tests", task.tests.join(", ")),
    ];
    let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
    let rows =
        lists.map(|(name, list)| vec![paint(FAINT, format!("{name:9}")), one_line(list, WIDTH)]);
    format!(
        "{}  {}  {}\n{}",
        paint(STRONG, one_line(&task.id, 30)),
        one_line(task.goal.trim().lines().next().unwrap_or_default(), WIDTH),
        paint(FAINT, format!("({})", traits.join(", "))),
        table(&rows.collect::<Vec<_>>(), "  ")
    )
}
