//! What becomes of a verdict: a person's override of it, and whether the estimator may learn from it.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::cards::Purpose;
use crate::id::TaskId;
use crate::kpi::Kpi;
use crate::money::Usd;
use crate::spec::RunKind;
use crate::state::{Phase, Progress, RunState, TaskState};
use crate::status::{RunStatus, TaskStatus};

/// A person's word that work is good although its gates did not accept it. No KPI changes by it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Override {
    /// Who gave it.
    pub by: String,
    /// Why.
    pub reason: String,
    /// When.
    pub time: Timestamp,
    /// The verdicts that it sets aside.
    pub tasks: Vec<Overruled>,
}

/// The verdict on one task, as an override sets it aside.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overruled {
    /// The task.
    pub task_id: TaskId,
    /// Its failed critical KPIs.
    pub kpis: Vec<String>,
}

/// Whether a run's cost may enter the estimator's history.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Admission {
    /// Whether it may.
    pub eligible: bool,
    /// Why not.
    pub reason: Option<Exclusion>,
}

/// Why a run does not tell what good work costs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Exclusion {
    /// Its work failed a critical KPI, whether a person accepted it or not.
    FailedKpi,
    /// It is a watch, a rebase, or a plan or the gates alone.
    NoTask,
    /// It has not ended with every task through its gates.
    Unfinished,
    /// Part of its spend is a reservation and not a measurement.
    UnmeasuredSpend,
    /// Its agent worked on its user's own login.
    NotMetered,
    /// It is a rehearsal.
    Rehearsal,
    /// It repeats another run.
    Replay,
    /// Its model followed a script.
    Demo,
}

impl Override {
    /// Whether it covers this task.
    pub fn covers(&self, task: &TaskId) -> bool {
        self.tasks.iter().any(|overruled| overruled.task_id == *task)
    }
}

impl Overruled {
    /// The verdicts that a person could set aside: those on work that is in the run's result.
    pub fn all_of(state: &RunState) -> Vec<Self> {
        let Some(result) = &state.result else { return Vec::new() };
        let awaits_review = |task: &&TaskState| {
            let is_rejected = task.progress == Progress::Ended(TaskStatus::NeedsReview)
                && task.has_loose_work()
                && !result.unmerged.contains(&task.card.id);
            is_rejected || (task.owes_nothing() && task.job.reported.violations().next().is_some())
        };
        let overruled = |task: &TaskState| Self {
            task_id: task.card.id.clone(),
            kpis: blocking(task).map(|kpi| kpi.name.clone()).collect(),
        };
        state.tasks.iter().filter(awaits_review).map(overruled).collect()
    }
}

impl Admission {
    /// The one rule. A KPI that failed in an early attempt and passed in the last keeps no run out.
    pub fn of(state: &RunState) -> Self {
        let (agent, spend) = (&state.spec.agent, &state.spend);
        let exclusions = [
            (Exclusion::FailedKpi, state.tasks.iter().flat_map(blocking).next().is_some()),
            (Exclusion::NoTask, agent.is_watched() || agent.commits().is_some()),
            (Exclusion::NoTask, state.spec.rebase().is_some() || state.spec.planning.is_some()),
            (Exclusion::Rehearsal, state.spec.kind == RunKind::Rehearsal),
            (Exclusion::Replay, state.spec.replay_of.is_some()),
            (Exclusion::Rehearsal, state.spec.purpose() == Purpose::Rehearsal),
            (Exclusion::Replay, state.spec.purpose() == Purpose::Replay),
            (Exclusion::Demo, state.spec.kind == RunKind::Demo),
            (Exclusion::Unfinished, state.phase != Phase::Ended(RunStatus::Completed)),
            (Exclusion::UnmeasuredSpend, spend.unmeasured + spend.reserved() > Usd::ZERO),
            (Exclusion::NotMetered, agent.own_login().is_some()),
        ];
        let reason = exclusions.into_iter().find_map(|(reason, holds)| holds.then_some(reason));
        Self { eligible: reason.is_none(), reason }
    }
}

/// Whether an override leaves no task unaccepted.
pub(crate) fn is_settled(state: &RunState) -> bool {
    state.overridden.as_ref().is_some_and(|given| {
        state.tasks.iter().all(|task| task.owes_nothing() || given.covers(&task.card.id))
    })
}

fn blocking(task: &TaskState) -> impl Iterator<Item = &Kpi> {
    let measured = task.gated.iter().flat_map(|gated| &gated.kpis).filter(|kpi| kpi.blocks());
    measured.chain(task.job.reported.violations())
}

impl fmt::Display for Exclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::FailedKpi => "a critical KPI failed",
            Self::NoTask => "no agent was given a task",
            Self::Unfinished => "not every task has passed its gates",
            Self::UnmeasuredSpend => "part of its spend was not measured",
            Self::NotMetered => "its spend was not metered",
            Self::Rehearsal => "it is a rehearsal",
            Self::Replay => "it repeats another run",
            Self::Demo => "its model followed a script",
        })
    }
}
