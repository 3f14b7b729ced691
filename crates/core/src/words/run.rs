//! Words for what a run is about, and for why it stands as it does.

use std::fmt::Display;

use super::count;
use crate::plan::UNSTATED_GOAL;
use crate::planning::PlanningSummary;
use crate::status::{PauseReason, RunStatus, TaskStatus};
use crate::summary::Summary;

/// What it was asked to do. Of a plan file, that is the first task.
pub fn goal(run: &Summary) -> String {
    match (run.agent.commits(), &run.planning) {
        (Some(commits), _) => format!("gate {}..{}", run.base.short(), commits.head.commit.short()),
        (_, Some(planning)) => planning.initiative.clone(),
        _ => run.tasks.first().map(|task| task.goal.clone()).unwrap_or_default(),
    }
}

/// What there is to it beyond its [`goal`], such as `and 2 more`.
pub fn extent(run: &Summary) -> Option<String> {
    Some(match &run.rehearsal {
        _ if let Some(cards) = &run.cards => {
            let name = cards.name.as_ref().map(|it| format!("{it}, ")).unwrap_or_default();
            format!("{name}{}", count(run.tasks.len(), "card"))
        }
        _ if unstarted(run).is_some() => "planning".to_owned(),
        Some(whole) => format!("rehearsal, {} of {}", whole.tasks_sampled, whole.tasks_planned),
        _ if run.planning.is_some() => count(run.tasks.len(), "task"),
        _ if run.tasks.len() > 1 => format!("and {} more", run.tasks.len() - 1),
        _ => return None,
    })
}

/// The planning of a run that has begun no other work.
pub fn unstarted(run: &Summary) -> Option<&PlanningSummary> {
    run.planning.as_ref().filter(|planning| planning.plan_sha256.is_none())
}

/// What follows its status. `fit` makes text from outside fit into so many columns.
pub fn why(run: &Summary, fit: impl Fn(&dyn Display, usize) -> String) -> String {
    let accepted = run.tasks.iter().filter(|task| task.status == TaskStatus::Completed).count();
    match (run.pause_reason, &run.stop_reason, run.tasks.as_slice()) {
        (Some(PauseReason::Crashed), ..) => {
            "its process died; nothing that it recorded is lost".to_owned()
        }
        (Some(PauseReason::Fault), ..) => format!(
            "after an error: {}",
            run.error.as_ref().map(|error| fit(error, 200)).unwrap_or_default()
        ),
        (Some(_), ..) if run.question.is_some() => "a question needs your answer".to_owned(),
        (Some(_), ..) => "ready to be resumed".to_owned(),
        (_, Some(reason), _) if run.status == RunStatus::Terminated => fit(reason, 200),
        (_, _, []) => "it waits for job cards".to_owned(),
        (_, _, [only]) if let Some(planning) = unstarted(run) => {
            fit(only.reason.as_ref().unwrap_or(&planning.initiative), 200)
        }
        (_, _, [only]) if only.reason.is_none() && only.goal == UNSTATED_GOAL => {
            format!("the gates of lane {}", fit(&only.lane, 60))
        }
        (_, _, [only]) => fit(only.reason.as_ref().unwrap_or(&only.goal), 200),
        (_, _, tasks) if run.overridden.is_some() => {
            format!("{accepted} of {} passed the gates", count(tasks.len(), "task"))
        }
        (_, _, tasks) => {
            let dropped = match tasks.iter().filter(|it| it.status == TaskStatus::Dropped).count() {
                0 => String::new(),
                some => format!(", {some} dropped"),
            };
            format!("{accepted} of {} accepted{dropped}", count(tasks.len(), "task"))
        }
    }
}
