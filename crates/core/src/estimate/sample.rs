//! What one finished task took, and how that is read off a run's events.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::bill::Total;
use crate::cards::Purpose;
use crate::event::{Entry, Event};
use crate::id::{LaneName, ModelName, TaskId};
use crate::money::Usd;
use crate::plan::{Size, Task};
use crate::price::{Price, Prices, stem};
use crate::spec::{Agent, RunKind};
use crate::state::{Phase, Progress, RunState, TaskState};
use crate::status::{RunStatus, TaskStatus};

/// What one task took over all its attempts and models. What was not measured is `None`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// Who began it.
    pub system: System,
    /// What kind of task it was.
    #[serde(flatten)]
    pub stratum: Stratum,
    /// What it was charged.
    pub cost_usd: Option<Usd>,
    /// Prompt and output tokens.
    pub tokens: Option<u64>,
    /// The time of its steps.
    pub time_ms: Option<u64>,
    /// The energy of its model calls.
    pub energy_kwh: Option<f64>,
}

/// Tasks that are taken to be alike.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stratum {
    /// Their lane; none for imported costs.
    pub lane: Option<LaneName>,
    /// Their size.
    pub size: Size,
}

/// An agent with its model, as `agent/model`. An import may give any name. Letter case is ignored.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct System(String);

/// What is estimated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    /// Dollars.
    CostUsd,
    /// Time.
    Minutes,
    /// Prompt and output tokens.
    Tokens,
    /// Kilowatt-hours.
    EnergyKwh,
}

impl Sample {
    /// A task of which only the cost is known.
    pub fn of_cost(system: System, cost: Usd) -> Self {
        let (stratum, cost_usd) = (Stratum::default(), Some(cost));
        Self { system, stratum, cost_usd, tokens: None, time_ms: None, energy_kwh: None }
    }

    /// One of its figures.
    pub fn amount(&self, quantity: Quantity) -> Option<f64> {
        match quantity {
            Quantity::CostUsd => self.cost_usd.map(f64::from),
            Quantity::Minutes => self.time_ms.map(|millis| millis as f64 / 60_000.0),
            Quantity::Tokens => self.tokens.map(|tokens| tokens as f64),
            Quantity::EnergyKwh => self.energy_kwh,
        }
    }
}

impl Stratum {
    /// That of a task.
    pub fn of(task: &Task) -> Self {
        Self { lane: Some(task.lane.clone()), size: task.size }
    }
}

impl System {
    /// Wraps a name.
    pub fn new(name: impl Into<String>) -> Self {
        Self(name.into())
    }

    /// The agent of this name, on `model` if that is known.
    pub fn with(agent: &str, model: Option<&ModelName>) -> Self {
        Self(model.map_or_else(|| agent.to_owned(), |model| format!("{agent}/{}", model.model())))
    }

    /// That of a run. A router's tasks cost what all their arms did, and so are no one arm's.
    pub fn of_run(spec: &crate::spec::RunSpec) -> Self {
        spec.routing.system.clone().unwrap_or_else(|| Self::of(&spec.agent))
    }

    /// That of an agent.
    pub fn of(agent: &Agent) -> Self {
        Self::with(agent.subject(), named_model(agent))
    }

    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether both are one.
    pub fn is(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }

    /// Whether its name ends in the same model as `name`, dates and letter case aside.
    pub(super) fn has_model_of(&self, name: &str) -> bool {
        fn model(name: &str) -> &str {
            let last = name.rsplit('/').next().unwrap_or(name);
            stem(last).unwrap_or(last)
        }
        model(&self.0).eq_ignore_ascii_case(model(name))
    }

    pub(super) fn price<'p>(&self, prices: &'p Prices) -> Option<&'p Price> {
        let listing = prices.listings().find(|(model, _)| self.has_model_of(model.as_str()));
        listing.map(|(_, listing)| &listing.price)
    }
}

impl fmt::Display for System {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// An agent's model, whether or not it is called through the gateway.
pub(super) fn named_model(agent: &Agent) -> Option<&ModelName> {
    match agent {
        Agent::Profile(agent) => Some(&agent.model),
        other => other.model(),
    }
}

/// Adds up what each task of one run takes.
#[derive(Debug, Default)]
pub struct Sampler {
    tasks: HashMap<TaskId, Taken>,
}

#[derive(Debug)]
struct Taken {
    system: System,
    calls: Total,
    time: Duration,
    /// How long the run had worked when the step in flight began.
    since: Option<Duration>,
}

impl Sampler {
    /// Whether the tasks of this run belong in the history.
    pub fn learns_from(run: &RunState) -> bool {
        let spec = &run.spec;
        let is_work = !spec.agent.is_watched() && spec.agent.commits().is_none();
        let is_baseline = spec.kind == RunKind::Baseline && spec.replay_of.is_none();
        run.phase == Phase::Ended(RunStatus::Completed)
            && is_work
            && is_baseline
            && matches!(spec.purpose(), Purpose::Baseline | Purpose::Hotfix)
            && !run.has_reported_violation()
            && spec.rebase().is_none()
    }

    /// Takes in an entry, with the state after it.
    pub fn apply(&mut self, entry: &Entry, run: &RunState) {
        if matches!(entry.event, Event::RunResumed { .. }) {
            self.tasks.values_mut().for_each(|taken| taken.stop(run.worked));
        }
        let Some(task) = &entry.task_id else { return };
        let taken = self.tasks.entry(task.clone()).or_insert_with(|| Taken {
            system: System::of_run(&run.spec),
            calls: Total::default(),
            time: Duration::ZERO,
            since: None,
        });
        match &entry.event {
            Event::Receipt(receipt) => taken.calls.add(receipt),
            Event::StepStarted { .. } => taken.since = Some(run.worked),
            Event::StepFinished { .. } | Event::StepFailed { .. } | Event::StepSuspended { .. } => {
                taken.stop(run.worked);
            }
            _ => {}
        }
    }

    /// The accepted tasks that an agent did in this run, from their beginning.
    pub fn finish(&self, run: &RunState) -> BTreeMap<TaskId, Sample> {
        let is_metered = run.spec.agent.own_login().is_none();
        let sample = |task: &TaskState| {
            let Taken { system, calls, time, .. } = self.tasks.get(&task.card.id)?;
            let tokens = calls.tokens_in.zip(calls.tokens_out).map(|(a, b)| a.saturating_add(b));
            let made_no_call = is_metered && calls.calls == 0;
            let sample = Sample {
                system: system.clone(),
                stratum: Stratum::of(&task.card),
                cost_usd: is_metered.then_some(calls.cost_usd),
                tokens: tokens.or(made_no_call.then_some(0)),
                time_ms: time.as_millis().try_into().ok(),
                energy_kwh: calls.energy_kwh.or(made_no_call.then_some(0.0)),
            };
            Some((task.card.id.clone(), sample))
        };
        let accepted = Progress::Ended(TaskStatus::Completed);
        let is_own = |task: &TaskState| task.attempts > 0 && task.reused.is_none();
        let tasks = run.tasks.iter().filter(|task| task.progress == accepted && is_own(task));
        tasks.filter_map(sample).collect()
    }
}

impl Taken {
    fn stop(&mut self, worked: Duration) {
        self.time += self.since.take().map_or(Duration::ZERO, |since| worked.saturating_sub(since));
    }
}
