//! The entries of the ledger. A run's state is a fold over them and nothing else.
//!
//! These types are a stored format: a field may be added with a default, but never renamed.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::activity::Activity;
use crate::budget::Receipt;
use crate::cap::{Cap, Caps};
use crate::change::Change;
use crate::dependency::{Granted, NewPackage};
use crate::estimate::{Estimate, Expected};
use crate::id::{CallId, Digest, LaneName, ModelName, NodeId, QuestionId, RunId, TaskId, TreeId};
use crate::kpi::Kpi;
use crate::lineage::Diversion;
use crate::money::Usd;
use crate::planning::Proposal;
use crate::policy::{Decision, Outcome};
use crate::provider::UsageLimit;
use crate::question::{Answer, Question};
use crate::reuse::Offer;
use crate::review::Overruled;
use crate::runway::Remedy;
use crate::scope::Scope;
use crate::spec::{Passport, Revision, RunSpec};
use crate::status::{PauseReason, RunStatus, TaskStatus};

/// An event in its place in a run's chain.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Its position, counted from 1.
    pub seq: u64,
    /// When it happened.
    pub time: Timestamp,
    /// Its run.
    pub run_id: RunId,
    /// Its task, unless it is about the whole run.
    pub task_id: Option<TaskId>,
    /// The task's latest attempt, counted from 1.
    pub attempt: Option<u32>,
    /// The hash of the entry before it.
    pub prev: Option<Digest>,
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
}

/// Something that happened in a run, or that is about to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's line covers its fields")]
pub enum Event {
    /// Always the first.
    RunStarted { spec: Arc<RunSpec>, passport: Passport },
    /// A process took the run up again. Whatever was in flight before is over.
    RunResumed { by: String },
    /// Something that the user should know.
    Notice { text: String },
    /// A person wants the run paused.
    PauseRequested { by: String },
    /// A person, a rule or the clock wants the run ended.
    StopRequested { by: String, reason: String },
    /// The machine or a service failed, so the run winds down to a pause.
    Faulted { error: Error },
    /// A provider takes no more calls for now, so the run winds down to a pause.
    LimitReached(UsageLimit),
    /// A person set another cap.
    CapChanged {
        cap_usd: Usd,
        #[serde(default)]
        of: Cap,
        by: String,
    },
    /// The settings give other caps to lanes and days than they did.
    CapsSet { caps: Caps },
    /// All lanes gain these registries, which the repository was granted after the run began.
    Granted { granted: Granted, by: String },
    /// The tests have these needs from here on. No result of theirs is on record yet.
    NeedsSet { needs: Box<crate::needs::Needs>, by: String },
    /// The run is heading for this total, too far past its cap. A question follows.
    Overrun { projected_usd: Usd },
    /// A person changed the rest of the run as they resumed it.
    Remedied { remedy: Remedy, by: String },
    /// A person has words for one task's agent, or for all.
    Told {
        text: String,
        by: String,
        /// Names the request, which its sender may repeat.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ticket: Option<Digest>,
    },
    /// Nothing is in flight, and no process drives the run.
    RunPaused { reason: PauseReason },
    /// The work is over, and the branch is about to be written.
    RunEnding { status: RunStatus },
    /// This commit is about to become the branch. `unmerged` tasks' work would not merge into it.
    Publishing { result: Revision, diff: Digest, changes: Vec<Change>, unmerged: Vec<TaskId> },
    /// The branch could not be moved, so the commit is about to go on a new one.
    Diverted(Diversion),
    /// A watched program left the user's folder as `tree`.
    Changed { tree: TreeId, diff: Digest, changes: Vec<Change> },
    /// The run is over.
    RunEnded { status: RunStatus },
    /// After its end, a person accepted work that the gates had not.
    Overridden { by: String, reason: String, overruled: Vec<Overruled> },
    /// A stage on the branch's way to a remote and a pull request.
    Share(crate::share::Stage),
    /// A stage in the work of a fleet.
    Fleet(crate::fleet::Stage),

    /// A plan of the planner's, or the user's edit of one, failed its check.
    PlanRefused { flaws: Vec<Error>, is_edited: bool },
    /// One passed.
    PlanProposed { proposal: Arc<Proposal> },
    /// The latest proposal, which has this hash, is the run's plan. It keeps these of its lanes.
    Planned { plan_sha256: Digest, lanes: Vec<LaneName> },

    /// A rehearsal's tasks are over, and this is what its whole plan is now likely to take.
    Rehearsed { estimate: Arc<Estimate> },
    /// A rehearsal has work for some of the run's tasks, and has shown what to expect of the rest.
    ReuseOffered { offer: Arc<Offer>, expected: Option<Expected> },
    /// In place of an attempt, the task takes its rehearsed work over, as `tree`.
    Reused { rehearsal: RunId, tree: TreeId },

    /// A stage in the drafts of a PEG folder's run.
    Peg(crate::peg::Stage),
    /// A stage in the build of a module.
    Module(crate::module::build::Stage),

    /// A stage in the way of a job card.
    Card(crate::cards::Stage),

    /// A task begins, on the work accepted so far.
    TaskStarted { base: Revision },
    /// A step is about to be taken.
    StepStarted { step: String, at: Position, edge: Option<usize> },
    /// The step is done.
    StepFinished { outcome: String },
    /// The step met a fault.
    StepFailed { error: Error },
    /// The step stopped half-way, for a pause or for this question, and will be taken again.
    StepSuspended { question: Option<QuestionId> },
    /// The task is over.
    TaskEnded { status: TaskStatus, reason: Option<String> },

    /// This arm takes the task's next attempt.
    Routed(crate::routing::Choice),
    /// A score, in place of the gates, ends a round.
    Rated { score: f64, passed: bool },
    /// Rounds got nowhere, so the next takes another approach.
    Stalled(crate::loops::Stall),
    /// The agent goes in a circle, and its attempt is about to be ended.
    Looped(crate::loops::Cycle),
    /// The task has reached a limit of its lane's, and its attempt is about to be ended.
    Capped { limit: String },
    /// A provider is down, and is avoided for a while.
    Tripped { provider: String, reason: String },

    /// The task may change these paths and no others.
    ScopeLocked { scope: Scope },
    /// A stage in the way of the task's TODO list.
    Todo(crate::todo::Stage),
    /// An agent is about to work in this workspace, which holds `tree`.
    AttemptStarted { number: u32, workspace: u32, tree: TreeId },
    /// The files of an attempt that was cut off.
    Checkpoint { tree: TreeId },
    /// The agent left this tree, its last words, and perhaps a commit message of its own.
    /// `cut_short` names the limit that kept it from finishing.
    AttemptEnded {
        tree: TreeId,
        cut_short: Option<String>,
        summary: String,
        message: Option<String>,
        /// The task's work so far, against its base.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        diff: Option<Digest>,
    },
    /// The tests of `tree` are slow, so attempts begin while its baseline runs.
    BaselineDeferred { tree: TreeId },
    /// The tests ran on a tree. `report` holds each test's result.
    Tested {
        tree: TreeId,
        summary: String,
        found_tests: bool,
        /// Whether only the failed and the affected tests ran.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        partial: bool,
        report: Digest,
        output: Digest,
    },
    /// The gates measured the task's work against its base.
    Gated {
        tree: TreeId,
        kpis: Vec<Kpi>,
        changes: Vec<Change>,
        protected: Vec<String>,
        tested: bool,
    },
    /// The packages that the task's work, as it now stands, adds to its base.
    PackagesAdded { packages: Vec<NewPackage> },
    /// What the agent is told at its next attempt.
    Feedback { text: String },
    /// The task's work was merged onto a newer base, giving `tree`.
    Rebased { onto: Revision, tree: TreeId, conflicts: Vec<String> },
    /// The task's conflicts were settled in its favour, giving `tree`.
    OwnSideKept { tree: TreeId },
    /// The task's work was accepted as this commit.
    Delivered { result: Revision },

    /// A decision waits for a person.
    QuestionOpened { id: QuestionId, question: Question },
    /// A person decided.
    QuestionAnswered { id: QuestionId, answer: Answer },
    /// An answer that held for one request was used up.
    AnswerUsed { id: QuestionId },

    /// Money is set aside, and a request is about to go to a model.
    ModelCall {
        call: CallId,
        model: ModelName,
        reserved_usd: Usd,
        output_limit: u64,
        request: Digest,
    },
    /// What a call cost.
    Receipt(Receipt),
    /// The rules decided a request.
    Decision(Decision),

    /// Something that an agent did. It carries its own `kind`.
    #[serde(untagged)]
    Activity(Activity),
}

/// Where a task stands in its workflow.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The node.
    pub node: NodeId,
    /// Which of the node's steps, counted from 0.
    pub index: usize,
    /// How many steps the task has come to, this one included. Repeats don't count.
    pub count: u32,
    /// Which try of this step it is, counted from 1.
    pub tries: u32,
}

impl Event {
    /// The blobs that it names.
    pub fn blobs(&self) -> Vec<&Digest> {
        match self {
            Self::Publishing { diff: blob, .. }
            | Self::Changed { diff: blob, .. }
            | Self::ModelCall { request: blob, .. } => {
                vec![blob]
            }
            Self::AttemptEnded { diff, .. } => diff.iter().collect(),
            Self::Tested { report, output, .. } => vec![report, output],
            Self::Fleet(stage) => stage.blobs(),
            Self::Module(stage) => stage.blob().into_iter().collect(),
            Self::Activity(activity) => activity.blob().into_iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Those of its blobs that are for people to read. A fleet's shipments are not: they hold the
    /// whole repository, which whoever is shown a record has no claim to.
    pub fn evidence(&self) -> Vec<&Digest> {
        match self {
            Self::Fleet(crate::fleet::Stage::Shipped(_)) => Vec::new(),
            _ => self.blobs(),
        }
    }

    /// Whether it is part of the system-call trace, which is bulky and which no decision reads.
    pub fn is_trace(&self) -> bool {
        matches!(
            self,
            Self::Activity(
                Activity::Exec { .. }
                    | Activity::Exit { .. }
                    | Activity::File { .. }
                    | Activity::Net { .. }
                    | Activity::Recording { .. }
                    | Activity::Service { .. }
            ) | Self::Decision(Decision { outcome: Outcome::Allowed, .. })
        )
    }
}

impl From<Activity> for Event {
    fn from(activity: Activity) -> Self {
        Self::Activity(activity)
    }
}
