//! Job cards: the tasks of a run that gets its plan piece by piece, from a client.
//!
//! A card becomes an ordinary task as it is posted. Until it begins, an outside executor may take
//! it. What such an executor says is kept apart from what Provost measures, as [`Reported`].

mod reported;
pub mod requests;
mod standing;

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::reported::{Figures, Reported, ReportedKpi};
pub use self::standing::{CardState, CardsSummary, Holder};
use crate::id::{Digest, LaneName, RunId, TaskId};
use crate::money::Usd;
use crate::plan::Task;
use crate::spec::Revision;

/// How many cards one run takes.
pub const MOST_CARDS: usize = 1000;

/// After so many heartbeats have failed to come, a card is free again.
pub const MISSED_BEATS: u32 = 3;

/// The id of the run that a client calls `name`.
pub fn run_id(name: &str) -> RunId {
    RunId::new(format!("{:.12}", Digest::of(format!("job cards\n{name}"))))
}

/// The terms on which a run takes cards.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Intake {
    /// What its client calls it.
    pub name: Option<String>,
    /// And its project.
    pub project: Option<String>,
    /// What its client says that it is for.
    pub purpose: Purpose,
    /// Whether all its cards are for outside executors.
    pub is_outside: bool,
    /// How long it waits for another card once all have ended.
    pub linger_ms: u64,
    /// How often an outside executor has to be heard from.
    pub heartbeat_ms: u64,
    /// The energy past which it ends.
    pub energy_kwh: Option<f64>,
    /// Whether its cap is the sum of its cards' budgets, for want of one of its own.
    pub is_funded_by_cards: bool,
    /// Tells the request that started it from another for the same name.
    pub ticket: Digest,
    /// The passport that its client showed. The run's own is captured as that of any run.
    pub passport: Option<ShownPassport>,
    /// What the user should know of each lane, once a card is in it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub notices: BTreeMap<LaneName, Vec<String>>,
}

/// What a client says that a run is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// The work itself.
    #[default]
    Baseline,
    /// The same, in a hurry.
    Hotfix,
    /// A trial, which estimates do not learn from.
    Rehearsal,
    /// Work that was done before, which they do not learn from either.
    Replay,
}

/// A client's own account of a run's circumstances.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShownPassport {
    /// Its providers. A value that was no string is kept as JSON text.
    pub provider_matrix_json: BTreeMap<String, String>,
    /// Its environment, likewise.
    pub env_snapshot: BTreeMap<String, String>,
    /// The hash of its PRD.
    pub prd_sha256: String,
    /// The commit that the work starts from.
    pub git_commit: String,
    /// The version of its rules.
    pub allowlist_policy_version: String,
}

/// One job card.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Card {
    /// The work.
    pub task: Task,
    /// The most that its model calls may cost.
    pub budget_usd: Usd,
    /// Whether it waits for an outside executor.
    pub is_outside: bool,
    /// Whether it only has the index brought up to date, which its lane's gates do with no agent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_refresh: bool,
}

/// A stage in the way of a card, or of a run that takes cards.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "stage", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's line covers its fields")]
pub enum Stage {
    /// The plan gains a task.
    Posted { card: Box<Card>, by: String },
    /// The run takes no more cards.
    Closed { by: String },
    /// An outside executor holds the card.
    Taken { executor: String, by: String },
    /// It is still at work.
    Beat { progress: Option<f64>, remaining_ms: Option<u64> },
    /// It was not heard from, so the card is free.
    Lapsed { executor: String },
    /// Somebody says what their work on the card took.
    Billed { figures: Figures, by: String },
    /// Somebody says how the work did.
    Rated { kpi: Box<ReportedKpi>, by: String },
    /// The holder is done.
    HandedIn(Outcome),
}

/// How an outside executor's work ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Outcome {
    /// With a commit, which has yet to pass the gates.
    Committed {
        /// It descends from the run's base.
        result: Revision,
    },
    /// Well, by its own word, and with nothing for the branch.
    Succeeded,
    /// Badly.
    Failed,
}

impl Intake {
    /// How long a card stays with an executor that is not heard from.
    pub fn lease(&self) -> Duration {
        Duration::from_millis(self.heartbeat_ms) * MISSED_BEATS
    }
}

impl crate::spec::RunSpec {
    /// What its client says that it is for, if it takes cards.
    pub(crate) fn purpose(&self) -> Purpose {
        self.intake.as_ref().map(|intake| intake.purpose).unwrap_or_default()
    }
}

/// What a card that names `wanted` waits for, among the `earlier` ones.
///
/// Clients name labels that nobody issued. `task-3` is then the third card, and any other label
/// stands for all the earlier ones, so that no work starts before what it may need.
pub fn dependencies(wanted: &[TaskId], earlier: &[Task]) -> Vec<TaskId> {
    let known = |label: &TaskId| {
        let numbered = || {
            let number: usize = label.as_str().strip_prefix("task-")?.parse().ok()?;
            earlier.get(number.checked_sub(1)?)
        };
        earlier.iter().find(|task| task.id == *label).or_else(numbered).map(|task| &task.id)
    };
    let found: Vec<_> = wanted.iter().map(known).collect();
    let waits_for_all = found.contains(&None);
    let found: HashSet<_> = found.into_iter().flatten().collect();
    // Whatever another card waits for is waited for through that one.
    let covered: HashSet<_> = earlier.iter().flat_map(|task| &task.deps).collect();
    let is_needed = |id: &&TaskId| found.contains(id) || (waits_for_all && !covered.contains(id));
    earlier.iter().map(|task| &task.id).filter(is_needed).cloned().collect()
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Posted { card, by } => {
                let Task { lane, goal, .. } = &card.task;
                write!(f, "{by} posted a card in {lane}: {}", goal.lines().next().unwrap_or(goal))
            }
            Self::Closed { by } => write!(f, "closed to further cards by {by}"),
            Self::Taken { executor, .. } => write!(f, "taken by {executor}"),
            Self::Beat { progress: Some(share), .. } => {
                write!(f, "heartbeat, at {:.0}%", share * 100.0)
            }
            Self::Beat { progress: None, .. } => f.write_str("heartbeat"),
            Self::Lapsed { executor } => {
                write!(f, "{executor} missed {MISSED_BEATS} heartbeats, so the card is free")
            }
            Self::Billed { figures, by } => {
                let cost = figures.cost_usd.map_or("no cost".to_owned(), |it| it.to_string());
                write!(f, "{by} reports {cost} (not measured)")
            }
            Self::Rated { kpi, .. } => {
                let verdict = if kpi.kpi.pass { "passes" } else { "fails" };
                write!(f, "{} {verdict}: {}", kpi.kpi.name, kpi.kpi.detail)
            }
            Self::HandedIn(Outcome::Committed { result }) => {
                write!(f, "its executor hands in {}", result.commit.short())
            }
            Self::HandedIn(Outcome::Succeeded) => f.write_str("its executor reports success"),
            Self::HandedIn(Outcome::Failed) => f.write_str("its executor reports a failure"),
        }
    }
}
