//! Projects a run's total: its spend, plus its unfinished tasks at the pace of the others.

use std::collections::BTreeMap;

use super::pace::{Pace, Seen};
use super::{LaneOutlook, dollars};
use crate::cap::Cap;
use crate::estimate::{Interval, Level};
use crate::id::LaneName;
use crate::state::{Progress, RunState, TaskState};
use crate::status::TaskStatus;

/// Tasks that were expected to cost nothing still count as alike.
const LEAST_EXPECTED: f64 = 1e-9;
/// How many of a lane's own tasks the pace of the whole run is worth.
const RUN_PACE_WORTH: f64 = 2.0;

pub(super) struct Projection<'s> {
    pub(super) state: &'s RunState,
    lanes: BTreeMap<&'s LaneName, Lane>,
    pace: Option<Pace>,
}

#[derive(Default)]
struct Lane {
    /// What all its tasks were expected to cost at the start.
    estimated: f64,
    seen: Vec<Seen>,
    open: Vec<Open>,
    /// What its open tasks are taken to cost, over their estimate.
    factor: f64,
}

/// A task that its agent has yet to finish.
struct Open {
    position: usize,
    expected: f64,
    spent: f64,
}

impl<'s> Projection<'s> {
    /// `None` while the run has no plan, or where nothing is metered.
    pub(super) fn of(state: &'s RunState) -> Option<Self> {
        let estimate = state.spec.expected.as_ref().filter(|_| state.spec.planning.is_none())?;
        let mut lanes = BTreeMap::<_, Lane>::new();
        let is_wanted = |task: &TaskState| {
            !matches!(task.progress, Progress::Ended(TaskStatus::Blocked | TaskStatus::Dropped))
        };
        for (position, task) in state.tasks.iter().enumerate().filter(|(_, it)| is_wanted(it)) {
            let lane = lanes.entry(&task.card.lane).or_default();
            let estimated = estimate.mean(&task.card);
            lane.estimated += estimated;
            let expected = (estimated * state.course.factor()).max(LEAST_EXPECTED);
            let spent = task.spent.into();
            if needs_agent(task) && !state.is_prepaid(task) {
                lane.open.push(Open { position, expected, spent });
            } else if task.attempts > 0
                && task.reused.is_none()
                && state.course.tells(&task.card.id)
            {
                lane.seen.push(Seen { cost: spent, expected, is_final: true });
            }
        }

        let usual = pace_of(&lanes).map_or(1.0, |pace| pace.factor);
        for Lane { seen, open, .. } in lanes.values_mut() {
            let telling = |it: &&Open| state.course.tells(&state.tasks[it.position].card.id);
            let open = open.iter().filter(telling);
            seen.extend(open.filter_map(|it| Seen::so_far(it.spent, it.expected, usual)));
        }
        let pace = pace_of(&lanes);
        let of_run = pace.map_or(1.0, |pace| pace.factor);
        for lane in lanes.values_mut() {
            lane.factor = Pace::of(lane.seen.iter().copied()).map_or(of_run, |own| {
                let tasks = own.tasks as f64;
                (own.factor * tasks + of_run * RUN_PACE_WORTH) / (tasks + RUN_PACE_WORTH)
            });
        }
        Some(Self { state, lanes, pace })
    }

    /// What the run's own tasks show, once one does.
    pub(super) fn pace(&self) -> Option<Pace> {
        self.pace
    }

    /// Whether more is left than the rest of one task, whose cost nothing tells.
    pub(super) fn has_more_than_a_tail(&self) -> bool {
        let open = self.lanes.values().flat_map(|lane| &lane.open);
        open.enumerate().any(|(index, task)| index > 0 || task.spent == 0.0)
    }

    pub(super) fn total(&self) -> f64 {
        self.total_at(1.0)
    }

    /// The total, if the open tasks cost `times` what they are taken to.
    pub(super) fn total_at(&self, times: f64) -> f64 {
        f64::from(self.state.spend.settled) + self.needs(times).map(|(_, it)| it).sum::<f64>()
    }

    /// The total, as wide as the estimator is unsure of the open tasks, given the finished ones.
    pub(super) fn band(&self, level: Level) -> Option<Interval> {
        let tasks = &self.state.tasks;
        let is_telling = |task: &&TaskState| {
            !needs_agent(task)
                && task.attempts > 0
                && task.reused.is_none()
                && self.state.course.tells(&task.card.id)
        };
        let finished = tasks.iter().filter(is_telling).map(|it| (&it.card, it.spent.into()));
        let open: Vec<_> = self.lanes.values().flat_map(|lane| &lane.open).collect();
        if open.is_empty() {
            return Some(Interval { low: self.total(), median: self.total(), high: self.total() });
        }
        let expected = self.state.spec.expected.as_ref()?.given(finished);
        let forecast = expected.total(open.iter().map(|it| &tasks[it.position].card));
        let (mean, rest) = (forecast.mean().max(LEAST_EXPECTED), forecast.interval(level));
        Some(Interval {
            low: self.total_at((rest.low / mean).min(1.0)),
            median: self.total(),
            high: self.total_at((rest.high / mean).max(1.0)),
        })
    }

    /// The total that the run's own tasks bear out, with this share of the cap at `stake`.
    pub(super) fn at_least(&self, stake: f64) -> Option<f64> {
        Some(self.total_at(self.pace?.sure_share(stake)))
    }

    /// What each lane still needs, as far as its cap lets it.
    pub(super) fn needs(&self, times: f64) -> impl Iterator<Item = (&'s LaneName, f64)> {
        let spend = &self.state.spend;
        self.lanes.iter().map(move |(&name, lane)| {
            let need: f64 = lane.open.iter().map(|task| task.need(lane.factor * times)).sum();
            let room = spend.limit(&Cap::Lane(name.clone())).map(|it| it - spend.of_lane(name).0);
            (name, room.map_or(need, |room| need.min(room.into())))
        })
    }

    /// What each open task still needs, by its position in the plan.
    pub(super) fn needs_by_task(&self) -> BTreeMap<usize, f64> {
        let lanes = self.lanes.values();
        lanes
            .flat_map(|lane| lane.open.iter().map(|it| (it.position, it.need(lane.factor))))
            .collect()
    }

    /// The lane that is furthest over its estimate comes first.
    pub(super) fn lanes(&self) -> Vec<LaneOutlook> {
        let outlook = |(name, need): (&LaneName, f64)| {
            let spend_usd = self.state.spend.of_lane(name).0;
            LaneOutlook {
                lane: name.clone(),
                spend_usd,
                estimated_usd: dollars(self.lanes[name].estimated),
                projected_usd: dollars(f64::from(spend_usd) + need),
            }
        };
        let mut lanes: Vec<_> = self.needs(1.0).map(outlook).collect();
        lanes.sort_by_key(|it| {
            std::cmp::Reverse((it.projected_usd - it.estimated_usd, it.projected_usd))
        });
        lanes
    }
}

impl Open {
    fn need(&self, factor: f64) -> f64 {
        (self.expected * factor - self.spent).max(0.0)
    }
}

fn pace_of(lanes: &BTreeMap<&LaneName, Lane>) -> Option<Pace> {
    Pace::of(lanes.values().flat_map(|lane| &lane.seen).copied())
}

/// Work that is being gated counts as paid for, until a gate sends it back.
fn needs_agent(task: &TaskState) -> bool {
    let is_open = !matches!(task.progress, Progress::Ended(_)) && task.job.is_for_the_agent();
    is_open && (task.attempts == 0 || task.workspace.is_some())
}
