//! The part of the fold that says what is due, and who has taken it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Shipment, Stage};
use crate::decide::Effect;
use crate::event::{Entry, Event};
use crate::id::{Digest, TaskId};

/// All that the events of a run say of its fleet.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Roster {
    /// The number of its latest submission, and the blob with the prices of that.
    pub terms: Option<(u64, Digest)>,
    /// Its code, oldest first.
    pub shipments: Vec<Shipment>,
    /// A task has one step at a time, and the run one ending.
    #[serde(with = "crate::pairs")]
    due: BTreeMap<Option<TaskId>, Duty>,
    /// The workers of each task, each once, with the latest last.
    hands: BTreeMap<TaskId, Vec<String>>,
    /// How many steps each worker has taken, by its name and key.
    #[serde(with = "crate::pairs")]
    steps: BTreeMap<(String, String), u64>,
}

/// An effect that has been decided on, and has not ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Duty {
    /// The number of the errand that it is part of.
    pub errand: u64,
    /// Its task, unless it is the run's ending.
    pub task: Option<TaskId>,
    /// What is to be done.
    pub effect: Effect,
    /// Who took it last.
    pub taker: Option<Taker>,
    /// How often it has been taken.
    pub takings: u32,
    /// How often it has been declined since the last time.
    pub declines: u32,
}

/// The one worker whose writes for a duty count.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Taker {
    /// Its name.
    pub worker: String,
    /// The number of the event in which it took the duty. No other taker has the same.
    pub fence: u64,
}

/// A run's fleet, as `--json` shows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FleetSummary {
    /// Those that have worked on it.
    pub workers: Vec<WorkerSummary>,
    /// How many errands no worker has taken yet.
    pub waiting: usize,
    /// Whether another machine submitted it, so that its branch is not written here unasked.
    #[serde(skip)]
    pub is_foreign: bool,
}

/// What one worker has done for a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct WorkerSummary {
    /// Its name.
    pub name: String,
    /// The key that it signs with, in hexadecimal.
    pub key: String,
    /// How many steps it has taken.
    pub steps: u64,
}

impl Roster {
    pub(crate) fn apply(&mut self, entry: &Entry) {
        match &entry.event {
            Event::Fleet(stage) => self.apply_stage(entry, stage),
            Event::StepFinished { .. }
            | Event::StepFailed { .. }
            | Event::StepSuspended { .. }
            | Event::TaskEnded { .. } => drop(self.due.remove(&entry.task_id)),
            Event::RunResumed { .. } | Event::RunPaused { .. } | Event::RunEnded { .. } => {
                self.due.clear();
            }
            _ => {}
        }
    }

    fn apply_stage(&mut self, Entry { seq, task_id: task, .. }: &Entry, stage: &Stage) {
        match (stage, self.due.get_mut(task)) {
            (Stage::Submitted { prices, .. }, _) => self.terms = Some((*seq, prices.clone())),
            (Stage::Shipped(shipment), _) => self.shipments.push(shipment.clone()),
            (Stage::Due { effect, continues }, _) => {
                let (errand, effect) = (continues.unwrap_or(*seq), effect.clone());
                let duty = Duty {
                    errand,
                    task: task.clone(),
                    effect,
                    taker: None,
                    takings: 0,
                    declines: 0,
                };
                self.due.insert(task.clone(), duty);
            }
            (Stage::Taken { worker, key, .. }, Some(duty)) => {
                duty.taker = Some(Taker { worker: worker.clone(), fence: *seq });
                (duty.takings, duty.declines) = (duty.takings + 1, 0);
                *self.steps.entry((worker.clone(), key.clone())).or_default() += 1;
                if let Some(task) = task {
                    let hands = self.hands.entry(task.clone()).or_default();
                    hands.retain(|earlier| earlier != worker);
                    hands.push(worker.clone());
                }
            }
            (Stage::Declined { .. }, Some(duty)) => duty.declines += 1,
            (Stage::Taken { .. } | Stage::Declined { .. }, None) => {}
        }
    }

    /// All that is due.
    pub fn duties(&self) -> impl Iterator<Item = &Duty> {
        self.due.values()
    }

    /// What the errand with this number has come to, unless it is over.
    pub fn duty(&self, errand: u64) -> Option<&Duty> {
        self.duties().find(|duty| duty.errand == errand)
    }

    /// Whether the taker with this `fence` still has the duty of `task`.
    pub fn admits(&self, task: &Option<TaskId>, fence: u64) -> bool {
        self.due.get(task).and_then(|duty| duty.taker.as_ref()).is_some_and(|it| it.fence == fence)
    }

    /// The workers that have had a hand in `task`, with the latest last.
    pub fn workers_of(&self, task: &TaskId) -> &[String] {
        self.hands.get(task).map_or(&[], Vec::as_slice)
    }

    /// Its summary, if the run is on a fleet.
    pub fn summary(&self) -> Option<FleetSummary> {
        let workers = self.steps.iter().map(|((name, key), steps)| WorkerSummary {
            name: name.clone(),
            key: key.clone(),
            steps: *steps,
        });
        let waiting = self.duties().filter(|duty| duty.taker.is_none()).count();
        let summary = || FleetSummary { workers: workers.collect(), waiting, is_foreign: false };
        self.terms.is_some().then(summary)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Folds events of the task `a`, written as the ledger stores them.
    fn after(events: &[Value]) -> Roster {
        let mut roster = Roster::default();
        for (seq, mut event) in (1..).zip(events.iter().cloned()) {
            (event["seq"], event["time"]) = (json!(seq), json!("2026-01-01T00:00:00Z"));
            (event["run_id"], event["task_id"]) = (json!("run"), json!("a"));
            roster.apply(&serde_json::from_value(event).unwrap());
        }
        roster
    }

    #[test]
    fn only_the_latest_taker_of_a_step_that_is_still_due_is_admitted() {
        let effect = json!({"step": ["attempt", {"secs": 0, "nanos": 0}]});
        let due = || json!({"kind": "fleet", "stage": "due", "effect": effect});
        let next = json!({"kind": "fleet", "stage": "due", "effect": effect, "continues": 1});
        let taken = || json!({"kind": "fleet", "stage": "taken", "worker": "one", "key": "00"});
        let end = || json!({"kind": "step_finished", "outcome": "success"});
        let resumed = json!({"kind": "run_resumed", "by": "someone"});
        for (events, errand, fence) in [
            (vec![due()], Some(1), None),
            (vec![due(), taken()], Some(1), Some(2)),
            (vec![due(), taken(), taken()], Some(1), Some(3)),
            (vec![due(), taken(), end()], None, None),
            (vec![due(), taken(), end(), taken()], None, None),
            (vec![due(), taken(), resumed], None, None),
            (vec![due(), taken(), end(), due()], Some(4), None),
            (vec![due(), taken(), end(), next, taken()], Some(1), Some(5)),
        ] {
            let (roster, task) = (after(&events), Some(TaskId::new("a")));
            let admitted: Vec<_> = (0..9).filter(|fence| roster.admits(&task, *fence)).collect();
            assert_eq!(admitted, Vec::from_iter(fence), "{events:?}");
            assert_eq!(roster.duties().next().map(|duty| duty.errand), errand, "{events:?}");
        }
    }
}
