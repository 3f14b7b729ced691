//! What a plan will take, as intervals for its total, learned from what past tasks took.
//!
//! [`Sample`]s go into an [`Estimator`]. For each quantity it gives what is [`Expected`] of one
//! task of each [`Stratum`], and that gives a [`Forecast`] for any set of tasks. All is in closed
//! form. docs/estimates.md has the method and its limits.

pub mod backtest;
mod belief;
mod estimator;
mod expected;
mod forecast;
mod prior;
mod sample;
mod workload;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::estimator::{Billing, Estimator, Kinship, Subject};
pub use self::expected::Expected;
pub use self::forecast::{Forecast, Interval, Level};
pub use self::prior::typical_cost;
pub use self::sample::{Quantity, Sample, Sampler, Stratum, System};
pub use self::workload::Workload;
use crate::id::{LaneName, ModelName, TaskId};
use crate::money::Usd;

/// What some work is likely to take, as `--json` shows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// All of it. Its minutes are on the clock, with tasks side by side.
    #[serde(flatten)]
    pub total: Figures,
    /// The chance that each interval holds the outcome.
    pub level: Level,
    /// What it rests on.
    pub basis: Basis,
    /// How many finished tasks that is.
    pub samples: usize,
    /// How those of the history relate to `system`.
    pub kinship: Option<Kinship>,
    /// The quantities that no finished task has measured.
    pub assumed: Vec<Quantity>,
    /// Who would do the work.
    pub system: System,
    /// The cap, if one is set.
    pub cap_usd: Option<Usd>,
    /// The chance that the cost stays within it.
    pub chance_within_cap: Option<f64>,
    /// Each lane's part. Its minutes are those of its tasks, added up.
    pub lanes: Vec<LanePart>,
    /// Each model's part.
    pub models: Vec<ModelPart>,
    /// The chain of tasks that takes longest; none without a plan.
    pub critical_path: Option<CriticalPath>,
}

/// The intervals of some tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    /// How many they are.
    pub tasks: u32,
    /// Their cost; none on an agent's own login, where nothing is metered.
    pub cost_usd: Option<Interval>,
    /// Their time.
    pub minutes: Interval,
    /// Their prompt and output tokens.
    pub tokens: Interval,
    /// The energy of their model calls.
    pub energy_kwh: Interval,
}

/// The means behind an [`Estimate`]. Unlike medians, those of tasks add up.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Averages {
    /// All the work. Its minutes are on the clock, with tasks side by side.
    pub total: Amounts,
    /// The part of that cost which no finished task has paid.
    pub unpaid_usd: Option<f64>,
    /// Each task of the plan. One that has finished has what it took.
    pub tasks: BTreeMap<TaskId, Amounts>,
}

/// What some work takes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Amounts {
    /// Its cost; none where nothing is metered.
    pub cost_usd: Option<f64>,
    /// Its prompt and output tokens.
    pub tokens: f64,
    /// Its time.
    pub minutes: f64,
}

/// The tasks of one lane.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LanePart {
    /// The lane.
    pub lane: LaneName,
    /// What they take.
    #[serde(flatten)]
    pub figures: Figures,
}

/// The tasks that begin on one model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelPart {
    /// The model.
    pub model: ModelName,
    /// What they take, with any retries on other models.
    #[serde(flatten)]
    pub figures: Figures,
}

/// Tasks of which each needs the one before.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CriticalPath {
    /// First to last.
    pub tasks: Vec<TaskId>,
    /// Their time.
    pub minutes: Interval,
}

/// What an estimate rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// Public benchmark runs, for want of anything of this user's.
    Prior,
    /// Completed runs and imported costs.
    History,
    /// Finished tasks of this very plan, and any history.
    Rehearsal,
}
