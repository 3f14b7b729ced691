//! Where each attempt lies in a run's record, so that a reader can go straight to it.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::event::{Entry, Event};
use crate::id::TaskId;
use crate::money::Usd;
use crate::peg::Stage;
use crate::routing::Arm;
use crate::timeline::Stamp;

/// The attempts of all tasks. The planner's stay when its plan takes its place.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempts(HashMap<TaskId, Series>);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Series {
    /// The task's first event.
    origin: u64,
    /// The router's latest choice.
    arm: Option<Arm>,
    attempts: Vec<Attempt>,
}

/// One attempt, with the gates and whatever else follows before the next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// Which of its task's, counted from 1.
    pub number: u32,
    /// Its task's first event.
    pub origin: u64,
    /// Its own first event. What a task does before its first attempt counts as part of that.
    pub first: u64,
    /// Its last, once the next attempt has begun or the task has ended.
    pub last: Option<u64>,
    /// When its agent began.
    pub began: Timestamp,
    /// The event with its agent's last words and its diff.
    pub ended: Option<Stamp>,
    /// The event with the latest verdict of its gates.
    pub gated: Option<u64>,
    /// Whether that verdict, or a score in its place, was a pass.
    pub passed: Option<bool>,
    /// Whom the router chose for it.
    pub arm: Option<Arm>,
    /// How many model calls it has settled.
    pub calls: u64,
    /// What they cost.
    pub spent: Usd,
}

impl Attempts {
    /// Those of `task`, oldest first.
    pub fn of(&self, task: &str) -> &[Attempt] {
        self.0.get(task).map(|series| series.attempts.as_slice()).unwrap_or_default()
    }

    pub(super) fn apply(&mut self, entry: &Entry) {
        let Some(task) = &entry.task_id else { return };
        if let Event::TaskStarted { .. } = entry.event {
            self.0.insert(task.clone(), Series { origin: entry.seq, ..Series::default() });
        }
        let Some(series) = self.0.get_mut(task) else { return };
        let at = Stamp { seq: entry.seq, time: entry.time };
        match (&entry.event, series.attempts.last_mut()) {
            (Event::Routed(choice), _) => series.arm = Some(choice.arm.clone()),
            (Event::AttemptStarted { number, .. } | Event::Peg(Stage::Begun { number, .. }), _) => {
                series.begin(*number, at);
            }
            (event, Some(attempt)) => attempt.apply(event, at),
            (_, None) => {}
        }
    }
}

impl Series {
    fn begin(&mut self, number: u32, at: Stamp) {
        let first = match self.attempts.last_mut() {
            // One that was cut off goes on.
            Some(latest) if latest.number >= number => return,
            Some(latest) => *latest.last.insert(at.seq.saturating_sub(1)) + 1,
            None => self.origin,
        };
        self.attempts.push(Attempt {
            number,
            origin: self.origin,
            first,
            last: None,
            began: at.time,
            ended: None,
            gated: None,
            passed: None,
            arm: self.arm.clone(),
            calls: 0,
            spent: Usd::ZERO,
        });
    }
}

impl Attempt {
    /// Its events, among those of other tasks, in a record that has come to `last_seq`.
    pub fn events(&self, last_seq: u64) -> RangeInclusive<u64> {
        self.first..=self.last.unwrap_or(last_seq)
    }

    fn apply(&mut self, event: &Event, at: Stamp) {
        match event {
            Event::AttemptEnded { .. } => self.ended = Some(at),
            Event::Gated { kpis, .. } => {
                self.gated = Some(at.seq);
                self.passed = Some(!kpis.iter().any(crate::kpi::Kpi::blocks));
            }
            Event::Rated { passed, .. } => self.passed = Some(*passed),
            Event::Receipt(receipt) => {
                self.calls += 1;
                self.spent += receipt.cost_usd;
            }
            Event::TaskEnded { .. } => self.last = Some(at.seq),
            _ => {}
        }
    }
}
