//! The runway: where a run's spend is heading, and the early pause of a plan that cannot finish.

mod curve;
mod models;
mod pace;
mod projection;
mod question;
mod remedy;

use std::time::Duration;

use serde::Serialize;

pub use self::curve::Curve;
pub use self::models::{Cheaper, cost_ratio};
use self::projection::Projection;
pub use self::remedy::Remedy;
use crate::cap::Cap;
use crate::estimate::{Interval, Level};
use crate::event::Event;
use crate::id::{LaneName, QuestionId, TaskId};
use crate::money::Usd;
use crate::question::Kind;
use crate::spec::RunKind;
use crate::state::{Charge, Phase, RunState};

/// By what share of its cap a run may be heading past it.
const TOLERANCE: f64 = 0.25;

/// Past this share of the cap there is little left to save, and the cap is about to ask by itself.
const TOO_LATE: f64 = 0.9;

/// Where a run's spend is heading.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Runway {
    /// By how many percent the projected total passes the cap, or 0. `None` without a cap.
    pub projected_overrun_pct: Option<f64>,
    /// The minutes of work until the cap is gone, at the recent rate. `None` while nothing is spent.
    pub t_minus_depletion_min: Option<f64>,
    /// What is behind that, until the run ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub projection: Option<Outlook>,
}

/// What a run is projected to cost.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Outlook {
    /// Its spend, plus what its unfinished tasks are likely to need.
    pub total_usd: Usd,
    /// How many of its own tasks that rests on. With none, it is only the estimate.
    pub tasks_seen: usize,
    /// Its lanes, the one that is furthest over its estimate first.
    pub lanes: Vec<LaneOutlook>,
    /// Its last receipts, oldest first.
    pub receipts: Vec<Charge>,
}

/// What one lane is projected to cost.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LaneOutlook {
    /// The lane.
    pub lane: LaneName,
    /// What it has cost.
    pub spend_usd: Usd,
    /// What its tasks were expected to cost at the start.
    pub estimated_usd: Usd,
    /// What they are heading for.
    pub projected_usd: Usd,
}

/// Whether the runway lets a task call a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clearance {
    /// It does.
    Go,
    /// It does not, but cutting the attempt off now would waste its calls in flight.
    Later,
    /// Not until this question is answered.
    Ask(QuestionId),
    /// The attempt began on another model, and is to be taken up again on the run's.
    Restart,
}

impl Runway {
    /// That of a run which has `worked` for so long.
    pub fn of(state: &RunState, worked: Duration) -> Self {
        let Some(cap) = state.spend.cap.filter(|cap| *cap > Usd::ZERO) else {
            return Self::default();
        };
        let is_over = matches!(state.phase, Phase::Ended(_));
        let projection = Projection::of(state).filter(|_| !is_over);
        let total = projection.as_ref().map(Projection::total);
        let total = total.or(is_over.then(|| state.spend.settled.into()));
        let rate = state.course.dollars_a_minute(worked).filter(|_| !is_over);
        let tenths = |figure: f64| (figure * 10.0).round() / 10.0;
        Self {
            projected_overrun_pct: total.map(|total| tenths(overrun_pct(total, cap))),
            t_minus_depletion_min: rate
                .map(|rate| (f64::from(cap - state.spend.settled) / rate * 100.0).ceil() / 100.0),
            projection: projection.map(|projection| Outlook {
                total_usd: dollars(projection.total()),
                tasks_seen: projection.pace().map_or(0, |pace| pace.tasks),
                lanes: projection.lanes(),
                receipts: state.course.receipts().cloned().collect(),
            }),
        }
    }
}

/// The events that hold a run up, if it is heading too far past its cap. That is looked at before
/// each model call and each task. `cheaper` lists the models that the run could move to.
pub fn check(state: &RunState, cheaper: impl FnOnce() -> Vec<Cheaper>) -> Option<[Event; 2]> {
    // What the user's real tasks have cost says nothing of a script.
    let cap = state.spend.cap.filter(|_| state.spec.kind != RunKind::Demo)?;
    let spent = f64::from(state.spend.settled);
    let mut used_up = state.questions.unanswered().filter_map(|asked| asked.question.cap());
    if spent == 0.0 || spent >= TOO_LATE * f64::from(cap) || used_up.any(|it| *it == Cap::Run) {
        return None;
    }
    let projection = Projection::of(state).filter(Projection::has_more_than_a_tail)?;
    // The next look may come only after one more call of each task.
    let dearest = state.course.receipts().map(|charge| charge.cost_usd).max()?;
    let next = f64::from(dearest) * state.active().count().max(1) as f64;
    let accepted = state.course.warned_of().map_or(cap, |total| total.max(cap));
    let surely = projection.at_least((spent + next) / f64::from(cap))?;
    (surely > f64::from(accepted) * (1.0 + TOLERANCE)).then(|| {
        let id = state.questions.next_id();
        [
            Event::Overrun { projected_usd: dollars(projection.total()) },
            Event::QuestionOpened { id, question: question::of(&projection, id, cap, &cheaper()) },
        ]
    })
}

/// The projected total of a run that has not ended, between the bounds that it is likely to keep.
pub fn band(state: &RunState, level: Level) -> Option<Interval> {
    Projection::of(state).filter(|_| !matches!(state.phase, Phase::Ended(_)))?.band(level)
}

/// The question about the runway that holds a run up.
pub fn open_question(state: &RunState) -> Option<QuestionId> {
    let mut open = state.questions.unanswered();
    open.find(|asked| asked.question.kind == Kind::Runway).map(|asked| asked.id)
}

/// Whether the runway lets `task` call a model.
pub fn clearance(state: &RunState, task: &TaskId) -> Clearance {
    let is_calling = || state.spend.open.values().any(|call| call.task.as_ref() == Some(task));
    match open_question(state) {
        None if !state.course.is_outdated(task) => Clearance::Go,
        _ if is_calling() => Clearance::Later,
        Some(question) => Clearance::Ask(question),
        None => Clearance::Restart,
    }
}

fn overrun_pct(total: f64, cap: Usd) -> f64 {
    ((total / f64::from(cap) - 1.0) * 100.0).max(0.0)
}

/// A projected amount, to the digits that are shown of it.
fn dollars(amount: f64) -> Usd {
    let steps = if amount < 0.1 { 1e4 } else { 1e2 };
    Usd::try_from((amount.max(0.0) * steps).round() / steps).unwrap_or(Usd::MAX)
}
