//! What to do next about job cards: those that need no agent, and what the clock brings about.

use std::time::Duration;

use jiff::Timestamp;

use super::Action;
use crate::cards::{Intake, Outcome, Stage};
use crate::event::Event;
use crate::state::{Phase, Progress, RunState, TaskState};
use crate::status::TaskStatus;

/// How long a run waits for its first card.
const FOR_THE_FIRST: Duration = Duration::from_secs(3600);

/// Begins a card that is only to be gated, or ends one that nobody can do.
pub(super) fn settle(state: &RunState) -> Option<Action> {
    state.spec.intake.as_ref()?;
    state.ready().find_map(|task| {
        let failed: Vec<_> = task.job.reported.violations().map(|it| it.name.as_str()).collect();
        let (status, reason) = match &task.job.outcome {
            // Its commit is a change to the base, since the run's own commits are not yet public.
            Some(Outcome::Committed { result }) => {
                let started = Event::TaskStarted { base: state.spec.base.clone() };
                let work = Event::Checkpoint { tree: result.tree.clone() };
                return Some(Action::about(task, [started, work]));
            }
            Some(Outcome::Succeeded) if failed.is_empty() => (TaskStatus::Completed, None),
            Some(Outcome::Succeeded) => {
                (TaskStatus::NeedsReview, Some(format!("it failed {}", failed.join(", "))))
            }
            Some(Outcome::Failed) => {
                (TaskStatus::Failed, Some("its executor reports a failure".to_owned()))
            }
            None if task.job.is_refresh => {
                return Some(Action::about(task, [Event::TaskStarted { base: state.tip.clone() }]));
            }
            None if task.job.is_for_the_agent() && task.card.stated_goal().is_none() => {
                (TaskStatus::Failed, Some("its card does not say what to do".to_owned()))
            }
            None => return None,
        };
        let started = Event::TaskStarted { base: state.tip.clone() };
        Some(Action::about(task, [started, Event::TaskEnded { status, reason }]))
    })
}

/// Whether a run with no task under way has to wait for a card, or for an outside executor.
pub(super) fn are_awaited(state: &RunState) -> bool {
    state.is_open_to_cards() || (state.spec.intake.is_some() && state.ready().next().is_some())
}

/// What has come due at `now` in a run that takes cards. It goes before [`next`](super::next).
pub fn due(state: &RunState, now: Timestamp) -> Vec<Action> {
    let is_working = state.phase == Phase::Working && state.halt.is_none();
    let Some(intake) = state.spec.intake.as_deref().filter(|_| is_working) else {
        return Vec::new();
    };
    let since = |time: Timestamp| {
        Duration::try_from(now.duration_since(time.max(state.intake.resumed))).unwrap_or_default()
    };
    let lapse = |task: &TaskState| {
        let holder = task.job.holder.as_ref().filter(|it| since(it.heard) >= intake.lease())?;
        let executor = holder.executor.clone();
        Some(Action::about(task, [Event::Card(Stage::Lapsed { executor })]))
    };
    let quiet = since(state.intake.stirred.max(state.started));
    let of_the_run = of_the_run(state, intake, quiet).into_iter().map(Action::on_run);
    state.ready().filter_map(lapse).chain(of_the_run).collect()
}

fn of_the_run(state: &RunState, intake: &Intake, quiet: Duration) -> Vec<Event> {
    let stop = |by: &str, reason| vec![Event::StopRequested { by: by.to_owned(), reason }];
    if state.tasks.is_empty() {
        let reason = "no card came in an hour".to_owned();
        return if quiet >= FOR_THE_FIRST { stop("timeout", reason) } else { Vec::new() };
    }
    let is_over = |task: &TaskState| matches!(task.progress, Progress::Ended(_));
    if state.tasks.iter().all(is_over) {
        let is_due = state.is_open_to_cards() && quiet >= Duration::from_millis(intake.linger_ms);
        let closed = || Event::Card(Stage::Closed { by: "timeout".to_owned() });
        return Vec::from_iter(is_due.then(closed));
    }
    // Work that is handed in has been paid for, so nothing is saved by holding it up.
    if state.tasks.iter().all(|task| is_over(task) || task.job.outcome.is_some()) {
        return Vec::new();
    }
    if let Some(most) = intake.energy_kwh.filter(|most| state.energy_kwh() > *most) {
        return stop("budget", format!("it passed its cap of {most} kWh"));
    }
    if !state.is_overspent() {
        return Vec::new();
    }
    let text = format!(
        "outside executors report {}, which takes the run past its cap; resume it with a higher one",
        state.reported_usd()
    );
    let news = (!state.notices.contains(&text)).then_some(Event::Notice { text });
    news.into_iter().chain([Event::PauseRequested { by: "budget".to_owned() }]).collect()
}
