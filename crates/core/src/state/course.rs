//! What a run's runway is worked out from, and what a remedy does to the run.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Progress, RunState, TaskState};
use crate::cap::{Cap, Raise};
use crate::event::{Entry, Event};
use crate::id::{LaneName, ModelName, TaskId};
use crate::money::Usd;
use crate::question::Kind;
use crate::runway::{Curve, Remedy};
use crate::status::TaskStatus;

/// How many receipts are kept.
const RECEIPTS: usize = 5;

/// The working time that the rate of spending is taken over.
const WINDOW: Duration = Duration::from_secs(600);

/// A run's recent spending, and the changes that a person has made to its course.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Course {
    receipts: VecDeque<Charge>,
    /// The costs within the window, each with the time that the run had worked by then.
    recent: VecDeque<(Duration, Usd)>,
    curve: Curve,
    warned_of: Option<Usd>,
    factor: Option<f64>,
    /// The tasks that spent money on an earlier model.
    earlier: BTreeSet<TaskId>,
    /// The tasks whose attempt began on one, and has not been taken up again.
    outdated: BTreeSet<TaskId>,
}

/// A receipt in short.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Charge {
    /// Its task.
    pub task_id: TaskId,
    /// That task's lane.
    pub lane: LaneName,
    /// The model.
    pub model: ModelName,
    /// Prompt tokens.
    pub tokens_in: Option<u64>,
    /// Output tokens.
    pub tokens_out: Option<u64>,
    /// What it cost.
    pub cost_usd: Usd,
}

impl Course {
    pub(super) fn apply(&mut self, entry: &Entry, worked: Duration) {
        if let Event::Receipt(receipt) = &entry.event {
            self.curve.add(worked, receipt.cost_usd);
        }
        match (&entry.event, &entry.task_id) {
            (Event::Receipt(receipt), Some(task)) => {
                self.receipts.push_back(Charge {
                    task_id: task.clone(),
                    lane: receipt.lane.clone(),
                    model: receipt.model.clone(),
                    tokens_in: receipt.tokens_in,
                    tokens_out: receipt.tokens_out,
                    cost_usd: receipt.cost_usd,
                });
                self.receipts.drain(..self.receipts.len().saturating_sub(RECEIPTS));
                self.recent.drain(..self.first_in_window(worked));
                self.recent.push_back((worked, receipt.cost_usd));
            }
            (Event::AttemptStarted { .. }, Some(task)) => drop(self.outdated.remove(task)),
            (Event::Overrun { projected_usd }, _) => self.warned_of = Some(*projected_usd),
            _ => {}
        }
    }

    /// How the spend has grown.
    pub fn curve(&self) -> &Curve {
        &self.curve
    }

    /// The last receipts, oldest first.
    pub fn receipts(&self) -> impl Iterator<Item = &Charge> {
        self.receipts.iter()
    }

    /// The recent rate of spending of a run that has `worked` for so long, unless that is zero.
    pub fn dollars_a_minute(&self, worked: Duration) -> Option<f64> {
        let recent = self.recent.range(self.first_in_window(worked)..);
        let spent = f64::from(recent.map(|(_, cost)| *cost).sum::<Usd>());
        Some(spent * 60.0 / worked.min(WINDOW).as_secs_f64()).filter(|rate| rate.is_normal())
    }

    /// The projected total that a person was last asked about, unless a remedy has outdated it.
    pub fn warned_of(&self) -> Option<Usd> {
        self.warned_of
    }

    /// What tasks are expected to cost on the run's present model, over their first estimate.
    pub fn factor(&self) -> f64 {
        self.factor.unwrap_or(1.0)
    }

    /// Whether this task's cost tells of the present model.
    pub fn tells(&self, task: &TaskId) -> bool {
        !self.earlier.contains(task)
    }

    /// Whether this task's attempt is still on an earlier model.
    pub fn is_outdated(&self, task: &TaskId) -> bool {
        self.outdated.contains(task)
    }

    fn first_in_window(&self, worked: Duration) -> usize {
        self.recent.partition_point(|(then, _)| *then + WINDOW < worked)
    }
}

impl RunState {
    pub(super) fn remedy(&mut self, remedy: &Remedy) {
        self.course.warned_of = None;
        self.questions.withdraw(|asked| asked.question.kind == Kind::Runway);
        match remedy {
            Remedy::Model { model, factor } => self.move_to(model, *factor),
            Remedy::LaneCaps(caps) => {
                for (lane, &cap_usd) in caps {
                    self.change_cap(Raise { of: Cap::Lane(lane.clone()), cap_usd });
                }
            }
            Remedy::Drop(tasks) => {
                for &position in tasks.iter().filter_map(|id| self.positions.get(id)) {
                    if self.tasks[position].progress == Progress::Queued {
                        self.schedule.remove(position);
                        self.tasks[position].progress = Progress::Ended(TaskStatus::Dropped);
                    }
                }
            }
        }
    }

    fn move_to(&mut self, model: &ModelName, factor: f64) {
        let spec = Arc::make_mut(&mut self.spec);
        let old = spec.agent.model();
        if let Some(planning) = spec.planning.as_mut().filter(|it| Some(&it.model) == old) {
            planning.model = model.clone();
        }
        spec.agent.move_to(model);
        let those = |is: fn(&TaskState) -> bool| {
            self.tasks.iter().filter(|task| is(task)).map(|task| task.card.id.clone()).collect()
        };
        self.course.earlier = those(|task| task.spent > Usd::ZERO);
        self.course.outdated = those(|task| task.workspace.is_some());
        self.course.factor = Some(factor);
        // A call that did not fit under a cap may fit now.
        self.questions.withdraw(|asked| asked.question.kind == Kind::Budget);
    }
}
