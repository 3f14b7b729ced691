//! What to do next: a pure function of a run's state.
//!
//! The engine records an action's intent, folds it into the state and asks again, so one action
//! at a time is enough. Only then does it start the effects.

mod cards;
mod interpret;
mod planning;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::cards::due;
use crate::budget::Settlement;
use crate::cap::Cap;
use crate::event::Event;
use crate::id::{LaneName, TaskId};
use crate::runway;
use crate::state::{Halt, Phase, Progress, RunState, TaskState};
use crate::status::{PauseReason, RunStatus, TaskStatus};

/// One decision: what to record, and what to do once that is durable.
#[derive(Debug, Clone, PartialEq)]
pub struct Action {
    /// The task that it is about.
    pub task: Option<TaskId>,
    /// The events to record. There is always one.
    pub intent: Vec<Event>,
    /// What to do then.
    pub effect: Option<Effect>,
}

/// Work for the engine, which reports back in events. A fleet's run stores it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Wait, then take a step of the action's task.
    Step(Work, Duration),
    /// Write the branch and end the run.
    Publish(RunStatus),
}

/// The steps that need the outside world.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// Run the tests on the task's base.
    Baseline,
    /// Let the agent work, or go on working.
    Attempt,
    /// Verify the task's TODO list, or a change to it.
    Todo,
    /// Measure the task's work.
    Gates,
    /// Merge the work onto the tip, gate it again if that changed it, and commit it.
    Deliver,
    /// Settle the task's conflict in its favour.
    KeepOwnSide,
    /// Run a shell line on the task's work.
    Run(String),
    /// Ask the plugin of this name about it.
    Plugin(String),
    /// Check and estimate the plan that the planner handed in.
    CheckPlan,
    /// Do the same for the plan file, if the user has edited it.
    RereadPlan,
    /// Take an action of a PEG folder.
    Peg(crate::peg::Act),
    /// Take the task's modules through a phase of their build.
    Module(crate::module::build::Phase),
}

/// The next action, or `None` until another event comes.
///
/// While a run is `attended`, a question waits for its answer. Otherwise the run pauses on it.
pub fn next(state: &RunState, attended: bool) -> Option<Action> {
    if state.phase != Phase::Working {
        return None;
    }
    let in_flight = state.active().any(|task| task.progress == Progress::Busy);
    match &state.halt {
        Some(_) if in_flight => None,
        Some(Halt::Pause) => Some(pause(PauseReason::Requested)),
        Some(Halt::Fault(_)) => Some(pause(PauseReason::Fault)),
        Some(Halt::Limit(_)) => Some(pause(PauseReason::UsageLimit)),
        Some(Halt::Stop(_)) => Some(match state.active().next() {
            Some(task) => Action::end(task, TaskStatus::Terminated, None),
            None => finish(state),
        }),
        None => {
            let moving = state.active().find_map(|task| interpret::advance(state, task));
            let held_back = || runway::open_question(state).and(state.ready().next());
            let unfinished = || state.active().next().or_else(held_back);
            let moving = moving.or_else(|| cards::settle(state));
            moving.or_else(|| start_task(state)).or_else(|| match unfinished() {
                None if cards::are_awaited(state) => None,
                None => Some(finish(state)),
                Some(_) => (!in_flight && !attended).then(|| pause(PauseReason::Question)),
            })
        }
    }
}

/// What a process records as it takes a run up. A call that was in flight stays charged.
pub fn resume(state: &RunState, by: &str) -> Vec<Action> {
    let lost = Settlement::Broken("Provost was stopped before the reply came".to_owned());
    let receipts = state.spend.open.values().filter_map(|call| {
        let task = state.task(call.task.as_ref()?.as_str())?;
        Some(Action::about(
            task,
            [Event::Receipt(call.receipt(task.card.lane.clone(), &lost, None))],
        ))
    });
    std::iter::once(Action::on_run(Event::RunResumed { by: by.to_owned() }))
        .chain(receipts)
        .collect()
}

/// Whether a task waits for a person. It then leaves its place among the jobs to another.
pub fn is_waiting(state: &RunState, task: &TaskState) -> bool {
    match task.progress {
        Progress::Suspended(question) => question.is_some_and(|id| state.questions.is_open(id)),
        _ => state.questions.unanswered().any(|asked| asked.task.as_ref() == Some(&task.card.id)),
    }
}

fn start_task(state: &RunState) -> Option<Action> {
    let working = state.active().filter(|task| !is_waiting(state, task)).count();
    // Without money, a new task would only join the wait.
    let used_up = || state.questions.unanswered().filter_map(|asked| asked.question.cap());
    let out_of_money = used_up().any(|cap| !matches!(cap, Cap::Lane(_)));
    // Rehearsed work goes first and in its old order, so that nothing conflicts with it.
    let is_reusing = state.active().any(|task| state.is_prepaid(task) && !is_waiting(state, task));
    if working >= state.spec.jobs as usize || out_of_money || is_reusing {
        return None;
    }
    let full = full_lanes(state, state.active().filter(|task| !is_waiting(state, task)));
    let task = state
        .ready_to_reuse()
        .chain(state.ready())
        .filter(|task| task.job.is_for_the_agent() && !full.contains(&&task.card.lane))
        .filter(|task| !used_up().any(|cap| matches!(cap, Cap::Lane(it) if *it == task.card.lane)))
        .find(|task| !state.active().any(|other| other.card.scope.overlaps(&task.card.scope)))?;
    Some(Action::about(task, [Event::TaskStarted { base: state.tip.clone() }]))
}

/// The lanes that have no room for a task beside those `at_work`.
fn full_lanes<'s>(
    state: &'s RunState,
    at_work: impl Iterator<Item = &'s TaskState> + Clone,
) -> Vec<&'s LaneName> {
    let count = |lane: &LaneName| at_work.clone().filter(|task| task.card.lane == *lane).count();
    let lanes = state.spec.lanes.iter();
    let full = lanes
        .filter(|(name, lane)| lane.max_parallel.is_some_and(|most| count(name) >= most as usize));
    full.map(|(name, _)| name).collect()
}

fn pause(reason: PauseReason) -> Action {
    Action::on_run(Event::RunPaused { reason })
}

fn finish(state: &RunState) -> Action {
    let is = |status| move |task: &TaskState| task.progress == Progress::Ended(status);
    let is_all_dropped = state.tasks.iter().all(is(TaskStatus::Dropped));
    let is_disputed = state.has_reported_violation();
    let is_done = state.tasks.iter().all(TaskState::owes_nothing) && !state.is_open_to_cards();
    let status = if is_done && !is_all_dropped && !is_disputed {
        RunStatus::Completed
    } else if state.is_stopping() || is_all_dropped {
        RunStatus::Terminated
    } else if is_disputed || state.tasks.iter().any(is(TaskStatus::NeedsReview)) {
        RunStatus::NeedsReview
    } else {
        RunStatus::Failed
    };
    Action { effect: Some(Effect::Publish(status)), ..Action::on_run(Event::RunEnding { status }) }
}

impl Action {
    pub(crate) fn on_run(event: Event) -> Self {
        Self { task: None, intent: vec![event], effect: None }
    }

    fn about(task: &TaskState, intent: impl IntoIterator<Item = Event>) -> Self {
        Self {
            task: Some(task.card.id.clone()),
            intent: intent.into_iter().collect(),
            effect: None,
        }
    }

    /// Ends a task. One whose work was delivered is completed, whatever stops it afterwards.
    fn end(task: &TaskState, otherwise: TaskStatus, reason: Option<String>) -> Self {
        let (status, reason) =
            if task.commit.is_some() { (TaskStatus::Completed, None) } else { (otherwise, reason) };
        Self::about(task, [Event::TaskEnded { status, reason }])
    }
}
