//! What is stored of a project.

use std::collections::VecDeque;
use std::path::PathBuf;

use jiff::Timestamp;
use provost_core::Result;
use provost_core::conditions::Conditions;
use provost_core::id::{Digest, RunId};
use provost_core::money::Usd;
use provost_ledger::{Ledger, Record};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::api::runs::{Manner, Order};

/// How many projects are kept. The oldest makes room, and its runs stay.
pub(super) const MOST_PROJECTS: u32 = 10_000;

/// Of how many of the latest projects it is known which request made them.
const MOST_RECENT: usize = 256;

/// A repository and an initiative.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Project {
    pub(super) repository: PathBuf,
    pub(super) brief: Brief,
    pub(super) terms: Terms,
    pub(super) created_by: String,
    pub(super) created_at: Timestamp,
    pub(super) stage: Stage,
    /// What its charged runs may spend together. Without it, the settings' cap of a run holds.
    pub(super) budget_usd: Option<Usd>,
    pub(super) approval: Option<Approval>,
    /// What that approval demands of the runs after it.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub(super) conditions: Conditions,
    /// Oldest first. One is listed before it starts, and so may never have come about.
    pub(super) runs: Vec<Link>,
}

impl Record for Project {
    const KIND: &str = "project";
    const MOST: Option<u32> = Some(MOST_PROJECTS);
}

/// What a project is to achieve.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Brief {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) tags: Vec<String>,
    pub(super) context: String,
    /// What a plan file holds, if its client has planned it.
    pub(super) plan: Option<Value>,
}

/// The options of all of a project's runs. The repository's settings fill in the rest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[schema(as = PlmsTerms)]
pub(super) struct Terms {
    #[serde(flatten)]
    manner: Manner,
    /// The lane of all tasks, or in a given plan of those that name none.
    lane: Option<String>,
    /// Globs of the only paths that may change.
    scope: Vec<String>,
    /// The revision to start from.
    pub(super) base: Option<String>,
}

/// The furthest step that a project has been taken to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Stage {
    Ideation,
    Clarifying,
    Planning,
    Estimating,
    Approved,
}

/// A person's consent to a plan.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = PlmsApproval)]
pub(super) struct Approval {
    /// The name of their token.
    pub(super) by: String,
    #[schema(value_type = String, format = DateTime)]
    pub(super) at: Timestamp,
    /// The hash of the plan.
    #[schema(value_type = String)]
    pub(super) plan_sha256: Digest,
}

/// One of a project's runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Link {
    pub(super) run: RunId,
    pub(super) role: Role,
    /// Whether it counts against the budget, as it does until a new one is given.
    pub(super) is_charged: bool,
}

/// What a run does for its project.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = PlmsRole)]
pub(super) enum Role {
    Planning,
    Rehearsal,
    Baseline,
    Replay,
    Hotfix,
}

/// Hands out the numbers of projects.
#[derive(Default, Serialize, Deserialize)]
struct Counter {
    last: u64,
    /// The tickets of the latest projects, the newest first.
    recent: VecDeque<Digest>,
}

impl Record for Counter {
    const KIND: &str = "project_counter";
}

impl Project {
    /// Stores it and returns its number. A ticket that has made a project makes no other.
    pub(super) fn add(self, ledger: &mut Ledger, ticket: Digest) -> Result<u64> {
        let id = ledger.revise("", |counter: &mut Option<Counter>| {
            let Counter { last, recent } = counter.get_or_insert_default();
            if let Some(age) = recent.iter().position(|known| *known == ticket) {
                return Ok(last.saturating_sub(age as u64));
            }
            recent.push_front(ticket);
            recent.truncate(MOST_RECENT);
            *last += 1;
            Ok(*last)
        })?;
        ledger.revise(&id.to_string(), |slot: &mut Option<Self>| {
            slot.get_or_insert(self);
            Ok(id)
        })
    }

    /// The highest number that one has.
    pub(super) fn last_id(ledger: &Ledger) -> Result<u64> {
        Ok(ledger.record::<Counter>("")?.map_or(0, |counter| counter.last))
    }

    /// Gives it a new budget, against which only the runs from now on count.
    pub(super) fn fund(&mut self, budget_usd: Usd) {
        self.budget_usd = Some(budget_usd);
        self.runs.iter_mut().for_each(|link| link.is_charged = false);
    }

    /// A run under its terms, which lacks only its work.
    pub(super) fn order(&self, budget_usd: Option<Usd>) -> Order {
        let terms = self.terms.clone();
        Order {
            repository: Some(self.repository.to_string_lossy().into_owned()),
            budget_usd,
            lane: terms.lane,
            scope: terms.scope,
            base: terms.base,
            ..terms.manner.into()
        }
    }
}

impl Brief {
    /// All its words, as a planner is given them.
    pub(super) fn initiative(&self) -> String {
        let tags = (!self.tags.is_empty()).then(|| format!("Tags: {}", self.tags.join(", ")));
        let parts = [&self.name, &self.description, &self.context, &tags.unwrap_or_default()];
        let given = parts.into_iter().map(|part| part.trim()).filter(|part| !part.is_empty());
        given.collect::<Vec<_>>().join("\n\n")
    }
}

impl Role {
    /// Whether it carries out the whole plan.
    pub(super) fn is_work(self) -> bool {
        !matches!(self, Self::Planning | Self::Rehearsal)
    }
}
