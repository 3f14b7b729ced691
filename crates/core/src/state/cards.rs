//! The part of the fold that is about job cards.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Progress, RunState, TaskState};
use crate::cards::Stage;
use crate::event::{Entry, Event};
use crate::money::Usd;
use crate::plan::Task;
use crate::status::TaskStatus;

/// How a run's intake of cards stands.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct IntakeState {
    is_closed: bool,
    /// When a process last took the run up. Nobody is blamed for a silence before that.
    pub(crate) resumed: Timestamp,
    /// When a card last came, ended or was spoken of.
    pub(crate) stirred: Timestamp,
}

impl RunState {
    pub(super) fn apply_to_cards(&mut self, entry: &Entry) {
        match &entry.event {
            Event::RunResumed { .. } => self.intake.resumed = entry.time,
            Event::Card(Stage::Closed { .. }) => self.intake.is_closed = true,
            Event::Card(stage) => {
                if let Stage::Posted { card, .. } = stage {
                    self.add(&card.task);
                }
                if let Some(&at) = entry.task_id.as_ref().and_then(|id| self.positions.get(id)) {
                    self.tasks[at].job.apply(stage, entry.time);
                }
            }
            Event::TaskEnded { .. } => {}
            _ => return,
        }
        self.intake.stirred = entry.time;
    }

    fn add(&mut self, task: &Task) {
        let lane = self.spec.lanes.get(&task.lane);
        let has_rules = lane.is_some_and(|lane| self.spec.workflows.contains_key(&lane.workflow));
        if !has_rules || self.positions.contains_key(&task.id) {
            return;
        }
        let deps = task.deps.iter().filter_map(|dep| self.positions.get(dep).copied());
        let progress = |at: &usize| &self.tasks[*at].progress;
        let lacking: Vec<_> =
            deps.filter(|at| *progress(at) != Progress::Ended(TaskStatus::Completed)).collect();
        let is_blocked = lacking.iter().any(|at| matches!(progress(at), Progress::Ended(_)));
        let goes_first = |other: usize| self.tasks[other].card.priority >= task.priority;
        self.schedule.add((!is_blocked).then_some(&lacking[..]), goes_first);

        let mut state = TaskState::new(task.clone(), self.spec.base.clone());
        if is_blocked {
            state.progress = Progress::Ended(TaskStatus::Blocked);
        }
        self.positions.insert(task.id.clone(), self.tasks.len());
        self.tasks.push(state);
        Arc::make_mut(&mut self.spec).plan.push(task.clone());
    }

    /// Whether it takes cards, and has not been closed to them.
    pub fn is_open_to_cards(&self) -> bool {
        self.spec.intake.is_some() && !self.intake.is_closed
    }

    /// What outside executors say that they have spent.
    pub fn reported_usd(&self) -> Usd {
        self.tasks.iter().map(|task| task.job.reported.cost_usd).sum()
    }

    /// Whether that, with its own spend, is past its cap.
    pub fn is_overspent(&self) -> bool {
        let reported = self.reported_usd();
        reported > Usd::ZERO
            && self.spend.cap.is_some_and(|cap| self.spend.settled + reported > cap)
    }

    /// The energy of its model calls, and what outside executors say of theirs.
    pub fn energy_kwh(&self) -> f64 {
        let reported = self.tasks.iter().map(|task| task.job.reported.energy_kwh);
        reported.fold(self.spend.energy_kwh, |sum, part| sum + part)
    }

    /// Whether somebody has reported that a critical KPI failed.
    pub fn has_reported_violation(&self) -> bool {
        self.tasks.iter().any(|task| task.job.reported.violations().next().is_some())
    }
}
