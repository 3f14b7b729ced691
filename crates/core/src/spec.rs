//! What a run is given at its start. It is recorded whole, so no later edit of a file changes it.

mod agent;
mod passport;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::agent::{Agent, Commits, ThirdParty};
pub use self::passport::{Drift, Passport};
use crate::activity::Recording;
use crate::estimate::Expected;
use crate::id::{CommitId, LaneName, RunId, TreeId};
use crate::lane::Lane;
use crate::lineage::Lineage;
use crate::money::Usd;
use crate::plan::Plan;
use crate::planning::Planning;
use crate::policy::Policy;
use crate::rehearsal::Rehearsal;
use crate::workflow::Workflow;

/// A plan, and the rules that it runs under.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunSpec {
    /// The root of the user's repository.
    pub repository: PathBuf,
    /// Where the work starts.
    pub base: Revision,
    /// The branch to deliver.
    pub branch: String,
    /// The tasks.
    pub plan: Plan,
    /// Who does them.
    pub agent: Agent,
    /// Who else may, and under which limits.
    #[serde(default, skip_serializing_if = "crate::routing::Routing::is_empty")]
    pub routing: crate::routing::Routing,
    /// The cap at the start; `None` where no paid model can be called.
    pub cap_usd: Option<Usd>,
    /// The caps of lanes and days at the start.
    #[serde(default)]
    pub caps: crate::cap::Caps,
    /// What its approval demands besides.
    #[serde(default, skip_serializing_if = "crate::conditions::Conditions::is_empty")]
    pub conditions: crate::conditions::Conditions,
    /// The shell line that runs the tests; `None` for a repository that has none.
    pub test: Option<String>,
    /// The suites that this line is made of, where a change need only pass those that it affects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suites: Vec<crate::suite::Suite>,
    /// What the tests need of each sandbox.
    #[serde(default, skip_serializing_if = "crate::needs::Needs::is_empty")]
    pub needs: crate::needs::Needs,
    /// How often one task's work may be rejected.
    pub attempts: u32,
    /// How many tasks work at once.
    pub jobs: u32,
    /// Whether it is to be submitted to a fleet, once it has its plan.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_for_fleet: bool,
    /// How many model calls the built-in agent may make in one attempt.
    pub max_steps: u32,
    /// How it uses its model's window.
    #[serde(default)]
    pub window: crate::window::Window,
    /// How long the run may work, pauses not counted.
    pub timeout_ms: Option<u64>,
    /// What a blocked command, a secret or a protected file leads to.
    pub on_violation: OnViolation,
    /// Whether each task is held to a TODO list, which its agent drafts if it has none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub todo: bool,
    /// How the agent is recorded.
    #[serde(default)]
    pub recording: Recording,
    /// The lanes that the plan uses.
    pub lanes: BTreeMap<LaneName, Lane>,
    /// The user's policies, then the repository's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<Policy>,
    /// The README contracts of the base.
    #[serde(default, skip_serializing_if = "crate::contract::Contracts::is_empty")]
    pub contracts: crate::contract::Contracts,
    /// The facts and rules that its agents are given, and how it remembers.
    #[serde(default, skip_serializing_if = "crate::knowledge::Knowledge::is_empty")]
    pub knowledge: crate::knowledge::Knowledge,
    /// The workflows that those lanes use.
    pub workflows: BTreeMap<String, Workflow>,
    /// The run whose passport this one repeats.
    pub replay_of: Option<RunId>,
    /// Where it comes from, and what a later run needs in order to go on from it.
    #[serde(default, skip_serializing_if = "Lineage::is_empty")]
    pub lineage: Lineage,
    /// What it is for.
    #[serde(default, skip_serializing_if = "RunKind::is_baseline")]
    pub kind: RunKind,
    /// What its tasks were expected to cost, in dollars; `None` where nothing is metered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<Expected>,
    /// How it is to come by its plan. Until it has, its only task is the planner's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub planning: Option<Box<Planning>>,
    /// What its plan is a sample of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rehearsal: Option<Box<Rehearsal>>,
    /// The docs that it writes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub writing: Option<Box<crate::writing::Writing>>,
    /// The terms on which it takes job cards. Each joins its plan, which begins empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intake: Option<Box<crate::cards::Intake>>,
    /// The PEG folder that it runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peg: Option<Box<crate::peg::Peg>>,
    /// The modules that it builds from their specs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub modules: Vec<crate::module::build::Order>,
}

impl RunSpec {
    /// A run of `plan` with one attempt a task, one task at a time, and nothing else set.
    pub fn new(repository: PathBuf, base: Revision, plan: Plan, agent: Agent) -> Self {
        Self {
            repository,
            base,
            branch: String::new(),
            plan,
            agent,
            routing: Default::default(),
            cap_usd: None,
            caps: Default::default(),
            conditions: Default::default(),
            test: None,
            suites: Vec::new(),
            needs: Default::default(),
            attempts: 1,
            jobs: 1,
            is_for_fleet: false,
            max_steps: 0,
            window: Default::default(),
            timeout_ms: None,
            on_violation: OnViolation::default(),
            todo: false,
            recording: Recording::default(),
            lanes: BTreeMap::new(),
            policies: Vec::new(),
            contracts: Default::default(),
            knowledge: Default::default(),
            workflows: BTreeMap::new(),
            replay_of: None,
            lineage: Lineage::default(),
            kind: RunKind::default(),
            expected: None,
            planning: None,
            rehearsal: None,
            writing: None,
            intake: None,
            peg: None,
            modules: Vec::new(),
        }
    }
}

/// What a run is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    /// The work itself. Estimates learn from no other kind.
    #[default]
    Baseline,
    /// A sample of a plan's tasks.
    Rehearsal,
    /// A plan, and no work on it.
    Planning,
    /// Work by a model that follows a script.
    Demo,
    /// The drafts of a PEG folder.
    Peg,
}

impl RunKind {
    /// Whether it is the usual kind.
    pub fn is_baseline(&self) -> bool {
        *self == Self::Baseline
    }
}

/// A commit, with its tree.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    /// The commit.
    pub commit: CommitId,
    /// Its tree.
    pub tree: TreeId,
}

/// What a blocked command, a secret or a protected file leads to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnViolation {
    /// Hold it and ask.
    #[default]
    Ask,
    /// Refuse or mask it, and go on.
    Refuse,
    /// End the run.
    Stop,
}
