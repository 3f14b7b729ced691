//! A workflow: the graph of steps that carries one task from intake to delivery.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::id::NodeId;
use crate::module::build::Phase;
use crate::planning::Stage;

/// The outcomes of the built-in steps, as the conditions of edges name them.
pub mod outcome {
    /// A step with nothing to decide did its work.
    pub const SUCCESS: &str = "success";
    /// Gates or a command passed.
    pub const PASSED: &str = "passed";
    /// Gates or a command failed, or a protected file was not approved.
    pub const FAILED: &str = "failed";
    /// The work clashes with another task's.
    pub const CONFLICT: &str = "conflict";
    /// The agent gets another attempt.
    pub const AGAIN: &str = "again";
    /// The attempts are used up.
    pub const EXHAUSTED: &str = "exhausted";
    /// The work is on the run's line of commits.
    pub const DELIVERED: &str = "delivered";
    /// A person chose this task's side of a conflict.
    pub const KEEP: &str = "keep";
    /// A person chose to leave the task for review.
    pub const REVIEW: &str = "review";
}

/// A graph whose edges all join nodes that it has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Workflow {
    /// What it is for.
    pub description: String,
    /// Where a task begins.
    pub entry_point: NodeId,
    /// The nodes.
    pub nodes: Vec<Node>,
    /// The edges. Their order breaks ties.
    pub edges: Vec<Edge>,
    /// The most steps that one task takes, which bounds every loop.
    pub max_steps: u32,
}

/// Steps that are taken in order for as long as each succeeds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Unique in its workflow. It never decides what the node does.
    pub id: NodeId,
    /// For people.
    pub label: String,
    /// Its part in the graph.
    pub kind: NodeKind,
    /// What it does.
    pub steps: Vec<Step>,
    /// How a step of it is tried again.
    pub retry: Retry,
}

/// A node's part in its graph.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeKind {
    /// Where tasks begin.
    Start,
    /// It does some work.
    #[default]
    Process,
    /// Its outcome picks the way.
    Decision,
    /// It reaches outside.
    Trigger,
    /// A person decides.
    Human,
    /// The task ends after it, whatever edges leave it.
    End,
}

/// One thing that a node does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Fixes the paths that the task may change.
    LockScope,
    /// Runs the tests on the tree that the task starts from.
    Baseline,
    /// Lets the agent work.
    Attempt,
    /// Measures the work.
    Gates,
    /// Decides whether an attempt is left.
    Retry,
    /// Merges the work with that of other tasks, gates the result and commits it.
    Deliver,
    /// Asks a person what to do about a conflict.
    AskConflict,
    /// Settles each conflict in this task's favour.
    KeepOwnSide,
    /// Runs a shell line on the work, in a sandbox whose changes are dropped.
    Run(String),
    /// Asks the plugin of this name about the work, likewise.
    Plugin(String),
    /// Asks a person.
    Ask {
        /// The question.
        text: String,
        /// Two or three ways on.
        options: Vec<Way>,
    },
    /// Takes a planner's plan further. No workflow file can name such a step.
    Planning(Stage),
    /// An action of a PEG folder. Only the graph of such a folder can name one.
    Peg(crate::peg::Action),
    /// A phase in the build of a module.
    Module(Phase),
    /// An action that Provost does not have. Such a graph can be shown, but not run.
    Unknown(String),
}

/// One option of a human step.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Way {
    /// What the person reads.
    pub label: String,
    /// The step's outcome when they choose it.
    pub outcome: String,
}

/// How often a step is tried when it meets a fault, or when its command fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retry {
    /// Tries in all.
    pub max_attempts: u32,
    /// The wait before the second try. It doubles with each further one.
    pub backoff_ms: u64,
}

/// A way from one node to another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Edge {
    /// Where it begins.
    pub from: NodeId,
    /// Where it ends.
    pub to: NodeId,
    /// The outcome that takes it. With none, it is taken when no other edge is.
    pub condition: Option<String>,
    /// How often one task may take it.
    pub limit: Option<u32>,
}

impl Workflow {
    /// The node with this id.
    pub fn node(&self, id: &NodeId) -> Option<&Node> {
        self.nodes.iter().find(|node| node.id == *id)
    }

    /// The position of the edge that leaves `from` on `outcome`, given how often each was taken.
    pub fn route(
        &self,
        from: &NodeId,
        outcome: &str,
        taken: &BTreeMap<usize, u32>,
    ) -> Option<usize> {
        let first = |condition: Option<&str>| {
            self.edges.iter().enumerate().position(|(position, edge)| {
                let times = taken.get(&position).copied().unwrap_or(0);
                edge.from == *from
                    && edge.condition.as_deref() == condition
                    && edge.limit.is_none_or(|limit| times < limit)
            })
        };
        first(Some(outcome)).or_else(|| first(None))
    }
}

impl Step {
    /// The steps that an action's name alone describes.
    pub const PLAIN: [Self; 10] = [
        Self::LockScope,
        Self::Baseline,
        Self::Attempt,
        Self::Gates,
        Self::Retry,
        Self::Deliver,
        Self::AskConflict,
        Self::KeepOwnSide,
        Self::Module(Phase::Extract),
        Self::Module(Phase::Package),
    ];

    /// Its name as an action in a workflow file.
    pub fn name(&self) -> &str {
        match self {
            Self::LockScope => "lock_scope",
            Self::Baseline => "baseline",
            Self::Attempt => "attempt",
            Self::Gates => "gates",
            Self::Retry => "retry",
            Self::Deliver => "deliver",
            Self::AskConflict => "ask_conflict",
            Self::KeepOwnSide => "keep_own_side",
            Self::Run(_) => "run",
            Self::Plugin(_) => "plugin",
            Self::Ask { .. } => "ask",
            Self::Planning(stage) => stage.name(),
            Self::Peg(action) => &action.name,
            Self::Module(phase) => phase.name(),
            Self::Unknown(name) => name,
        }
    }

    /// The outcomes that it can have, or `None` for an unknown action.
    pub fn outcomes(&self) -> Option<Vec<&str>> {
        use outcome::*;
        Some(match self {
            Self::LockScope | Self::Baseline | Self::Attempt | Self::KeepOwnSide => vec![SUCCESS],
            Self::Gates => vec![PASSED, FAILED, CONFLICT],
            Self::Retry => vec![AGAIN, EXHAUSTED],
            Self::Deliver => vec![DELIVERED, FAILED, CONFLICT, REVIEW],
            Self::AskConflict => vec![AGAIN, KEEP, REVIEW],
            Self::Run(_) | Self::Plugin(_) => vec![PASSED, FAILED],
            Self::Ask { options, .. } => options.iter().map(|way| way.outcome.as_str()).collect(),
            Self::Planning(stage) => stage.outcomes(),
            Self::Peg(action) => action.act.outcomes(),
            Self::Module(_) => vec![SUCCESS],
            Self::Unknown(_) => return None,
        })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Retry {
    /// The wait before try number `next`, which is at most ten minutes.
    pub fn wait(self, next: u32) -> Duration {
        let doublings = next.saturating_sub(2);
        Duration::from_millis(
            self.backoff_ms.saturating_mul(2_u64.saturating_pow(doublings)).min(600_000),
        )
    }
}

impl Default for Retry {
    fn default() -> Self {
        Self { max_attempts: 1, backoff_ms: 1000 }
    }
}
