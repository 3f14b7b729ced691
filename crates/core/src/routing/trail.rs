//! What the events say of arms, rounds and providers: a task's trail, and the run's router.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Arm, Cause, Choice, Experience, Lesson};
use crate::event::Event;
use crate::id::Digest;
use crate::kpi::Kpi;
use crate::loops;
use crate::money::Usd;
use crate::runway::Remedy;
use crate::spec::Agent;
use crate::state::{RunState, TaskState};

/// The working time for which a provider is left alone. It doubles with each further trip.
const COOL_DOWN: Duration = Duration::from_secs(300);

/// What a run has learned so far, and which providers it avoids.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Router {
    /// This run's own lessons, oldest first.
    pub lessons: Vec<Lesson>,
    pub(super) experience: Experience,
    pub(super) choices: u64,
    breakers: BTreeMap<String, Breaker>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Breaker {
    trips: u32,
    until: Duration,
}

/// The arms and rounds of one task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trail {
    /// Its arms, oldest first.
    pub tries: Vec<Try>,
    /// The loops at which its attempts were stopped.
    pub cycles: Vec<Digest>,
    /// The limit of its lane that it has reached.
    pub capped: Option<String>,
    /// The scores of the failed rounds since it last passed or changed its approach.
    pub(crate) scores: Vec<f64>,
    pub(crate) has_stalled: bool,
    pub(super) tokens: u64,
    due: Option<Cause>,
    /// Whether an attempt has ended that the gates have not judged.
    is_unjudged: bool,
    /// Whether the last arm no longer holds, since a person has changed the model or the lane.
    is_overruled: bool,
}

/// One arm's turn at a task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Try {
    /// The arm.
    #[serde(flatten)]
    pub arm: Arm,
    /// Why it was chosen.
    pub why: String,
    /// Whether its work passed, once that is known.
    pub passed: Option<bool>,
    /// What it cost until then.
    pub cost_usd: Usd,
}

impl Router {
    pub(crate) fn knowing(experience: &Experience) -> Self {
        Self { experience: experience.clone(), ..Self::default() }
    }
}

impl Trail {
    /// The arm that is at work.
    pub fn arm(&self) -> Option<&Arm> {
        self.tries.last().filter(|_| !self.is_overruled).map(|last| &last.arm)
    }

    /// The name of the latest macro.
    pub fn prompt(&self) -> Option<&str> {
        self.tries.last()?.arm.prompt.as_deref()
    }

    pub(super) fn failed(&self) -> impl Iterator<Item = &Arm> {
        self.tries.iter().filter(|it| it.passed == Some(false)).map(|it| &it.arm)
    }

    pub(super) fn due(&self) -> Option<Cause> {
        self.due.clone().or(self.arm().is_none().then_some(Cause::Start))
    }

    fn begin(&mut self, choice: &Choice) {
        let (arm, why) = (choice.arm.clone(), choice.why());
        self.tries.push(Try { arm, why, passed: None, cost_usd: Usd::ZERO });
        (self.due, self.is_overruled) = (None, false);
    }

    /// The turn that awaits its verdict.
    fn open_try(&mut self) -> Option<&mut Try> {
        self.tries.last_mut().filter(|last| last.passed.is_none() && !self.is_overruled)
    }
}

impl RunState {
    /// The agent that is at work on `task`, or is next if no choice is due.
    pub fn agent_of(&self, task: &TaskState) -> &Agent {
        let chosen = |arm: &Arm| self.spec.routing.agents().find(|agent| arm.is_by(agent));
        task.route.arm().and_then(chosen).unwrap_or(&self.spec.agent)
    }

    /// Whether the breaker of `provider` is open.
    pub fn is_down(&self, provider: &str) -> bool {
        self.router.breakers.get(provider).is_some_and(|breaker| self.worked < breaker.until)
    }

    /// A model that a person names holds for the rest of the run.
    pub(crate) fn pin_route(&mut self, remedy: &Remedy) {
        if matches!(remedy, Remedy::Model { .. }) && self.spec.routing.chooses() {
            Arc::make_mut(&mut self.spec).routing.pin();
            self.tasks.iter_mut().for_each(|task| task.route.is_overruled = true);
        }
    }

    /// A task that has moved to another lane may have other arms there.
    pub(crate) fn reroute(&mut self, position: usize) {
        self.tasks[position].route.is_overruled |= !self.spec.routing.lanes.is_empty();
    }

    pub(crate) fn apply_to_routing(&mut self, position: Option<usize>, event: &Event) {
        if let Event::RunResumed { .. } = event {
            self.router.breakers.clear();
        }
        let Some(position) = position else { return };
        let task = &mut self.tasks[position];
        let trail = &mut task.route;
        match event {
            Event::Routed(choice) => {
                self.router.choices += 1;
                trail.begin(choice);
            }
            Event::Receipt(receipt) => {
                let tokens = [receipt.tokens_in, receipt.tokens_out].into_iter().flatten();
                trail.tokens = tokens.fold(trail.tokens, u64::saturating_add);
                trail.open_try().into_iter().for_each(|it| it.cost_usd += receipt.cost_usd);
            }
            Event::AttemptEnded { .. } => trail.is_unjudged = true,
            Event::Gated { kpis, .. } if trail.is_unjudged => {
                self.end_round(position, loops::score(kpis), !kpis.iter().any(Kpi::blocks));
            }
            Event::Rated { score, passed } => self.end_round(position, *score, *passed),
            Event::Stalled(stall) => {
                (trail.scores, trail.has_stalled) = (Vec::new(), true);
                trail.due = Some(Cause::Stalled);
                task.feedback.push(stall.advice());
            }
            Event::Looped(cycle) => trail.cycles.push(cycle.mark.clone()),
            Event::Capped { limit } => trail.capped = Some(limit.clone()),
            Event::Tripped { provider, .. } => {
                let breaker = self.router.breakers.entry(provider.clone()).or_default();
                breaker.until = self.worked + COOL_DOWN * (1 << breaker.trips.min(8));
                breaker.trips += 1;
            }
            _ => {}
        }
    }

    fn end_round(&mut self, position: usize, score: f64, passed: bool) {
        let TaskState { route: trail, card, .. } = &mut self.tasks[position];
        trail.is_unjudged = false;
        if passed {
            trail.scores.clear();
        } else {
            trail.scores.push(score);
            trail.due = Some(Cause::Failed);
        }
        let failures = trail.failed().count();
        let Some(turn) = trail.open_try() else { return };
        turn.passed = Some(passed);
        let (lane, arm, cost) = (card.lane.clone(), turn.arm.clone(), turn.cost_usd.into());
        let lesson = Lesson { lane, arm, failures, passed, cost };
        self.router.experience.learn(&lesson);
        self.router.lessons.push(lesson);
    }
}
