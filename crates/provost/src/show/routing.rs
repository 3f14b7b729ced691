//! Which arms worked on a run's tasks, and why.

use provost_core::routing::{Arm, Try};
use provost_core::summary::{Summary, TaskSummary};

use super::screen::Length;
use super::{FAINT, count, paint};
use crate::terminal::one_line;

/// Who may work on a routed run.
pub(crate) fn choices(arms: &[Arm]) -> String {
    match arms {
        [_, _, _, _, ..] => format!("the router's choice among {}", arms.len()),
        few => Vec::from_iter(few.iter().map(|arm| one_line(arm.to_string(), 120))).join(" or "),
    }
}

/// Nothing for a run that had no choice. One screen has room for each arm's totals.
pub(crate) fn arms(run: &Summary, length: Length) -> String {
    let lines: Vec<_> = match (&run.tasks[..], length) {
        ([only], Length::OneScreen) => only.route.iter().map(turn).collect(),
        (_, Length::OneScreen) => totals(run),
        (tasks, Length::Whole) => {
            tasks.iter().flat_map(|task| reasoned(task, tasks.len() > 1)).collect()
        }
    };
    lines.join("\n")
}

fn turn(turn: &Try) -> String {
    let verdict = match turn.passed {
        Some(true) => "passed",
        Some(false) => "failed",
        None => "not judged",
    };
    format!("{}: {verdict}, {}", one_line(turn.arm.to_string(), 120), turn.cost_usd)
}

fn reasoned(task: &TaskSummary, is_named: bool) -> impl Iterator<Item = String> {
    let name =
        if is_named { format!("{} · ", one_line(&task.task_id, 40)) } else { String::new() };
    let why = |it: &Try| paint(FAINT, format_args!("why: {}", one_line(&it.why, 300)));
    task.route.iter().map(move |it| format!("{name}{}\n  {}", turn(it), why(it)))
}

fn totals(run: &Summary) -> Vec<String> {
    let mut turns: Vec<_> = run.tasks.iter().flat_map(|task| &task.route).collect();
    turns.sort_by_cached_key(|turn| turn.arm.to_string());
    let total = |turns: &[&Try]| {
        let passed = turns.iter().filter(|turn| turn.passed == Some(true)).count();
        let cost: provost_core::money::Usd = turns.iter().map(|turn| turn.cost_usd).sum();
        let (arm, all) = (one_line(turns[0].arm.to_string(), 120), count(turns.len(), "attempt"));
        format!("{arm}: passed {passed} of {all}, {cost}")
    };
    turns.chunk_by(|a, b| a.arm == b.arm).map(total).collect()
}
