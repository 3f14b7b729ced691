//! One task's state: where it stands in its workflow, and what work it has.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::change::Change;
use crate::dependency::NewPackage;
use crate::error::Blame;
use crate::event::{Event, Position};
use crate::id::{CommitId, QuestionId, RunId, TreeId};
use crate::kpi::Kpi;
use crate::money::Usd;
use crate::peg::{Drafts, Stage};
use crate::plan::Task;
use crate::scope::Scope;
use crate::spec::Revision;
use crate::status::TaskStatus;

/// All that the events of one task say.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskState {
    /// The task as the plan has it.
    pub card: Task,
    /// How its latest step stands.
    pub progress: Progress,
    /// Its latest step: the name, and the place in the workflow.
    pub step: Option<(String, Position)>,
    /// How often it has taken each edge.
    pub edges_taken: BTreeMap<usize, u32>,
    /// The paths that it is held to.
    pub locked: Scope,
    /// The edits that it is held to.
    pub todo: crate::todo::TodoState,
    /// What its work is a change to.
    pub base: Revision,
    /// In a follow-up, the commits since `base` that its own goes on top of.
    pub parent: Option<Revision>,
    /// Its work so far.
    pub tree: TreeId,
    /// The rehearsal that its work began in.
    pub reused: Option<RunId>,
    /// Its arms and its rounds.
    pub route: crate::routing::Trail,
    /// How many attempts have begun.
    pub attempts: u32,
    /// How many of them were spent on conflicts. Those don't count against the limit.
    pub conflict_attempts: u32,
    /// The workspace of an attempt that has begun and not ended.
    pub workspace: Option<u32>,
    /// Whether `tree` holds all that the agent has done in that workspace.
    pub checkpointed: bool,
    /// Whether a question cut that attempt off, rather than a pause or a crash.
    pub cut_by_question: bool,
    /// What the next attempt is told.
    pub feedback: Vec<String>,
    /// The limit that kept the latest attempt from finishing.
    pub cut_short: Option<String>,
    /// The agent's last words.
    pub summary: String,
    /// Its drafts, in the run of a PEG folder.
    pub drafts: Drafts,
    /// The modules that it builds.
    pub modules: crate::module::build::Builds,
    /// How it stands as a job card.
    pub job: crate::cards::CardState,
    /// The agent's own commit message.
    pub message: Option<String>,
    /// The latest verdict of the gates.
    pub gated: Option<Gated>,
    /// The packages that its work added when it was last gated.
    pub new_packages: Vec<NewPackage>,
    /// The conflict that its work holds.
    pub conflict: Option<Conflict>,
    /// Whether its work was merged onto other tasks' work.
    pub rebased: bool,
    /// Its commit, once it is accepted.
    pub commit: Option<CommitId>,
    /// What its calls cost.
    pub spent: Usd,
    /// Why it ended without being accepted.
    pub reason: Option<String>,
    /// The error that it failed with.
    pub error: Option<Error>,
}

/// How a task's latest step stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Progress {
    /// The task has not begun.
    Queued,
    /// It has begun and taken no step.
    Fresh,
    /// The step is in flight.
    Busy,
    /// The step ended with this outcome.
    Finished(String),
    /// The step met a fault.
    Failed(Error),
    /// The step is to be taken again, once this question is closed.
    Suspended(Option<QuestionId>),
    /// The task is over.
    Ended(TaskStatus),
}

/// What the gates said of a tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gated {
    /// The tree.
    pub tree: TreeId,
    /// The measurements.
    pub kpis: Vec<Kpi>,
    /// The files that it changes.
    pub changes: Vec<Change>,
    /// Those among them that need approval.
    pub protected: Vec<String>,
    /// Whether any test ran.
    pub tested: bool,
}

/// A merge that did not go through.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Conflict {
    /// The files in conflict.
    pub paths: Vec<String>,
    /// The task's base before the merge.
    pub old_base: CommitId,
    /// The task's work before the merge.
    pub old_tree: TreeId,
    /// The tree with the conflict markers.
    pub marked: TreeId,
}

impl TaskState {
    pub(super) fn new(card: Task, base: Revision) -> Self {
        Self {
            card,
            progress: Progress::Queued,
            step: None,
            edges_taken: BTreeMap::new(),
            locked: Scope::default(),
            todo: crate::todo::TodoState::default(),
            tree: base.tree.clone(),
            base,
            parent: None,
            reused: None,
            route: crate::routing::Trail::default(),
            attempts: 0,
            conflict_attempts: 0,
            workspace: None,
            checkpointed: false,
            cut_by_question: false,
            feedback: Vec::new(),
            cut_short: None,
            summary: String::new(),
            drafts: Drafts::default(),
            modules: Default::default(),
            job: Default::default(),
            message: None,
            gated: None,
            new_packages: Vec::new(),
            conflict: None,
            rebased: false,
            commit: None,
            spent: Usd::ZERO,
            reason: None,
            error: None,
        }
    }

    pub(super) fn apply(&mut self, event: &Event) {
        self.drafts.apply(event);
        match event {
            Event::Peg(Stage::Begun { number, .. }) => self.attempts = *number,
            Event::Peg(_) => self.summary = self.drafts.shown(),
            Event::Module(stage) => self.modules.apply(stage),
            Event::TaskStarted { base } => {
                (self.base, self.tree) = (base.clone(), base.tree.clone());
                self.progress = Progress::Fresh;
            }
            Event::StepStarted { step, at, edge } => {
                self.step = Some((step.clone(), at.clone()));
                self.progress = Progress::Busy;
                if let Some(edge) = edge {
                    *self.edges_taken.entry(*edge).or_default() += 1;
                }
            }
            Event::StepFinished { outcome } => self.progress = Progress::Finished(outcome.clone()),
            Event::StepFailed { error } => {
                self.cut_by_question = false;
                self.progress = Progress::Failed(error.clone());
            }
            Event::StepSuspended { question } => {
                self.cut_by_question = question.is_some();
                self.progress = Progress::Suspended(*question);
            }
            Event::TaskEnded { status, reason } => {
                if let Progress::Failed(error) =
                    std::mem::replace(&mut self.progress, Progress::Ended(*status))
                {
                    self.error = Some(error);
                }
                self.reason = reason.clone();
                self.workspace = None;
            }
            Event::ScopeLocked { scope } => self.locked = scope.clone(),
            Event::AttemptStarted { number, workspace, .. } => {
                self.conflict_attempts +=
                    u32::from(*number > self.attempts && self.conflict.is_some());
                self.attempts = *number;
                (self.workspace, self.checkpointed) = (Some(*workspace), false);
            }
            Event::Reused { rehearsal, tree } => {
                (self.reused, self.tree) = (Some(rehearsal.clone()), tree.clone());
            }
            Event::Checkpoint { tree } => (self.tree, self.checkpointed) = (tree.clone(), true),
            Event::AttemptEnded { tree, cut_short, summary, message, .. } => {
                self.tree = tree.clone();
                self.cut_short = cut_short.clone();
                self.workspace = None;
                self.feedback.clear();
                // Words about a conflict do not describe the task's work.
                if self.conflict.is_none() {
                    self.summary = summary.clone();
                    self.message = message.clone().or(self.message.take());
                }
            }
            Event::Gated { tree, kpis, changes, protected, tested } => {
                self.conflict = None;
                let (tree, kpis, changes, protected) =
                    (tree.clone(), kpis.clone(), changes.clone(), protected.clone());
                self.gated = Some(Gated { tree, kpis, changes, protected, tested: *tested });
            }
            Event::PackagesAdded { packages } => self.new_packages = packages.clone(),
            Event::Feedback { text } => self.feedback.push(text.clone()),
            Event::Rebased { onto, tree, conflicts } => {
                let old_base = std::mem::replace(&mut self.base, onto.clone()).commit;
                let old_tree = std::mem::replace(&mut self.tree, tree.clone());
                self.conflict = (!conflicts.is_empty()).then(|| Conflict {
                    paths: conflicts.clone(),
                    old_base,
                    old_tree,
                    marked: tree.clone(),
                });
                self.rebased = true;
            }
            Event::OwnSideKept { tree } => {
                self.tree = tree.clone();
                self.conflict = None;
                self.feedback.clear();
            }
            Event::Delivered { result } => self.commit = Some(result.commit.clone()),
            Event::Receipt(receipt) => self.spent += receipt.cost_usd,
            _ => {}
        }
        self.apply_to_todo(event);
    }

    /// The process that was taking its step is gone. So, perhaps, is a fault that was not the
    /// task's own and came while the run wound down: acting on that would only pause it again.
    pub(super) fn interrupt(&mut self) {
        let is_stale =
            matches!(&self.progress, Progress::Failed(error) if error.blame != Blame::Work);
        if self.progress == Progress::Busy || is_stale {
            self.cut_by_question = false;
            self.progress = Progress::Suspended(None);
        }
    }

    /// Whether it was accepted, or is no longer wanted.
    pub fn owes_nothing(&self) -> bool {
        matches!(self.progress, Progress::Ended(TaskStatus::Completed | TaskStatus::Dropped))
    }

    /// Whether the gates passed its work as it stands.
    pub fn passed_gates(&self) -> bool {
        self.conflict.is_none()
            && self
                .gated
                .as_ref()
                .is_some_and(|gated| gated.tree == self.tree && !gated.kpis.iter().any(Kpi::blocks))
    }

    /// Whether it has work that was not accepted.
    pub fn has_loose_work(&self) -> bool {
        self.commit.is_none() && self.tree != self.head().tree
    }
}
