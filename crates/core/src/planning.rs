//! Planning: how a sentence or a PRD becomes the plan of the run that it began.
//!
//! Until then the run has one task, the planner's, which goes through [`workflow`] like any
//! other. So it is metered, paused, resumed and replayed by the same code.

mod course;
mod grounds;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub(crate) use self::course::approval;
pub use self::course::{Stage, outcome, workflow};
pub use self::grounds::{listed, ungrounded};
use crate::estimate::{Estimate, Expected};
use crate::id::{Digest, LaneName, ModelName, TaskId};
use crate::lane::{Delivery, Lane};
use crate::money::Usd;
use crate::needs::Needs;
use crate::plan::{Plan, Task};
use crate::scope::Scope;
use crate::spec::{Agent, RunSpec};
use crate::state::RunState;

/// The id of the planner's task. No task of its plan may have it.
pub const TASK: &str = "planning";

/// The name of the planner's lane, and of its workflow.
pub const LANE: &str = "Planning";

/// How many plans in a row the planner may hand in that fail their check.
pub const MOST_TRIES: u32 = 3;

/// How a run is to get its plan. The initiative itself is the goal of the planner's task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Planning {
    /// The PRD that the initiative was read from; `None` for a sentence.
    pub file: Option<PathBuf>,
    /// The planner's model.
    pub model: ModelName,
    /// Whether a person approves the plan before any work.
    pub needs_approval: bool,
    /// The lane of tasks that name none.
    pub lane: LaneName,
    /// Whether the user put all tasks in that lane.
    pub is_lane_fixed: bool,
    /// The paths that the user holds all tasks to; empty for no bound.
    pub scope: Scope,
    /// What the user is told of each lane, should the plan use it.
    pub notices: BTreeMap<LaneName, Vec<String>>,
    /// Where the user wants the plan and its PRD, if not in the run's folder.
    pub output: Option<Output>,
}

/// The files that a user has asked for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Output {
    /// Their paths.
    pub files: Files,
    /// Whether they may replace what is there.
    pub may_replace: bool,
}

/// Where a plan can be read and edited.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Files {
    /// The plan file.
    pub plan: PathBuf,
    /// Its PRD.
    pub prd: PathBuf,
}

/// A plan that has passed its check.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    /// The plan.
    pub plan: Plan,
    /// What it is to achieve, with the user's decisions, in Markdown.
    pub prd: String,
    /// Whether the user wrote this version of the plan.
    pub is_edited: bool,
    /// What it is likely to take, against what planning has left of the cap.
    pub estimate: Estimate,
    /// What the run will expect of its tasks.
    pub expected: Option<Expected>,
    /// Where it was written.
    pub files: Files,
}

/// How a run's planning stands, as `--json` shows it.
#[derive(Debug, Clone, Serialize)]
pub struct PlanningSummary {
    /// The sentence, or the path of the PRD.
    pub initiative: String,
    /// The planner's model.
    pub model: ModelName,
    /// What its calls cost. The run's spend includes that.
    pub spend_usd: Usd,
    /// The hash of the plan, once the run's tasks are those of the plan.
    pub plan_sha256: Option<Digest>,
    /// Who approved the plan; nobody under `--yes`.
    pub approved_by: Option<String>,
    /// The latest plan that passed its check.
    pub plan: Option<Plan>,
    /// Its PRD.
    pub prd: Option<String>,
    /// Its estimate.
    pub estimate: Option<Estimate>,
    /// Where both were written.
    pub files: Option<Files>,
}

impl Planning {
    /// What a planned task has where it names nothing, given the `planner`'s own task.
    pub fn template(&self, planner: &Task) -> Task {
        Task::new(planner.id.clone(), String::new(), self.lane.clone(), self.scope.clone())
    }

    /// `plan`, with the user's own lane and scope wherever it strays from them.
    pub fn bound(&self, plan: Plan) -> Plan {
        plan.reassigned(|lane, scope| {
            if self.is_lane_fixed {
                lane.clone_from(&self.lane);
            }
            if !self.scope.is_empty() && !scope.is_within(&self.scope) {
                scope.clone_from(&self.scope);
            }
        })
    }
}

/// The planner's task.
pub fn task(initiative: String) -> Task {
    Task::new(TaskId::new(TASK), initiative, LaneName::new(LANE), Scope::default())
}

impl Lane {
    /// The lane of a planner that sees what this one does, and may run, reach and change nothing.
    #[must_use]
    pub fn for_planner(&self) -> Self {
        Self {
            name: LaneName::new(LANE),
            file: None,
            allow: Vec::new(),
            deny: Vec::new(),
            allow_line: None,
            hosts: Vec::new(),
            setup: Some(String::new()),
            description: "Turn an initiative into a plan.".to_owned(),
            delivers: Delivery::Report,
            kpis: Vec::new(),
            packs: Vec::new(),
            workflow: LANE.to_owned(),
            ..self.clone()
        }
    }

    /// Whether it is the planner's.
    pub fn plans(&self) -> bool {
        self.file.is_none() && self.name.as_str() == LANE
    }
}

impl RunSpec {
    /// The run as its planner works under it, while it plans. That is always the built-in agent,
    /// and runs no test.
    pub fn for_planner(&self) -> Option<Self> {
        let agent = Agent::Builtin { model: self.planning.as_ref()?.model.clone() };
        Some(Self { agent, test: None, needs: Needs::default(), ..self.clone() })
    }

    /// The lanes that a planner may put tasks in.
    pub fn lanes_on_offer(&self) -> impl Iterator<Item = &Lane> {
        self.lanes.values().filter(|lane| !lane.plans())
    }
}

impl PlanningSummary {
    /// That of `run`, if it began with an initiative.
    pub fn of(run: &RunState) -> Option<Self> {
        let planned = run.planning.as_ref()?;
        let (terms, proposal) = (&planned.terms, planned.proposal.as_deref());
        let file = terms.file.as_ref().map(|file| file.display().to_string());
        let approval = run.plan_answer().filter(|_| planned.locked.is_some());
        Some(Self {
            initiative: file.unwrap_or_else(|| planned.initiative.clone()),
            model: terms.model.clone(),
            spend_usd: planned.spent,
            plan_sha256: planned.locked.clone(),
            approved_by: approval.map(|answer| answer.by.clone()),
            plan: proposal.map(|it| it.plan.clone()),
            prd: proposal.map(|it| it.prd.clone()),
            estimate: proposal.map(|it| it.estimate.clone()),
            files: proposal.map(|it| it.files.clone()),
        })
    }
}
