//! The way of a list: drafted, locked, widened and closed, and what its events add up to.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Amendment, Closure, List, OPEN};
use crate::Error;
use crate::contract::Contract;
use crate::event::Event;
use crate::id::{Digest, TreeId};
use crate::lane::Delivery;
use crate::scope::Scope;
use crate::state::{RunState, TaskState};

/// Something that happens to a task's list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "stage", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's line covers its fields")]
pub enum Stage {
    /// Until a list is locked, attempts only draft one, and each begins on `tree` again.
    Asked { by: String, tree: TreeId },
    /// A list failed its check.
    Refused { flaws: Vec<Error> },
    /// One passed, and the work is held to it.
    Locked { sha256: Digest, list: List },
    /// The agent wants it changed. `held` says why that takes a person, and `words` are the
    /// agent's last ones without this wish.
    Proposed { amendment: Amendment, held: Option<String>, words: String },
    /// The proposal is part of the list, which now has this hash. `by` is a person who agreed.
    Widened { sha256: Digest, by: Option<String> },
    /// The list stays as it is.
    Declined { why: String },
    /// The work was held against it.
    Compared { closures: Vec<Closure> },
}

/// All that a task's events say of its list.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TodoState {
    /// The tree that drafts begin on, until one is locked.
    pub drafting_on: Option<TreeId>,
    /// How many attempts went into drafts. Those don't count against the limit.
    pub drafts: u32,
    /// Whether an attempt's last words have yet to be searched for items.
    pub is_unread: bool,
    /// What is wrong with the latest list.
    pub flaws: Vec<Error>,
    /// The list as it stands.
    pub list: Option<List>,
    /// The hash that it was first locked by.
    pub locked_as: Option<Digest>,
    /// The change that waits for a decision, and why that takes a person.
    pub proposal: Option<(Amendment, Option<String>)>,
    /// The changes that were made.
    pub widenings: Vec<Widening>,
    /// How the work last stood against it.
    pub closures: Vec<Closure>,
}

impl TodoState {
    /// The tests that the items of its list name.
    pub fn tests(&self) -> impl Iterator<Item = &String> {
        self.list.iter().flat_map(|list| &list.items).filter_map(|it| it.item.test.as_ref())
    }
}

/// A change that was made to a locked list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Widening {
    /// The change.
    #[serde(flatten)]
    pub amendment: Amendment,
    /// The person who agreed; nobody where the policies allow it.
    pub approved_by: Option<String>,
    /// The list's hash afterwards.
    pub sha256: Digest,
}

impl TaskState {
    /// Takes note of `event`, after all else has.
    pub(crate) fn apply_to_todo(&mut self, event: &Event) {
        let todo = &mut self.todo;
        let stage = match event {
            Event::Todo(stage) => stage,
            Event::AttemptEnded { .. } => {
                todo.is_unread = self.conflict.is_none();
                if let Some(tree) = &todo.drafting_on {
                    todo.drafts += 1;
                    (self.tree, self.message) = (tree.clone(), None);
                }
                return;
            }
            _ => return,
        };
        todo.is_unread = false;
        match stage {
            Stage::Asked { tree, .. } => todo.drafting_on = Some(tree.clone()),
            Stage::Refused { flaws } => todo.flaws.clone_from(flaws),
            Stage::Locked { sha256, list } => {
                if todo.drafting_on.take().is_some() {
                    (self.summary, self.cut_short) = (String::new(), None);
                }
                (todo.list, todo.locked_as) = (Some(list.clone()), Some(sha256.clone()));
                todo.flaws.clear();
            }
            Stage::Proposed { amendment, held, words } => {
                todo.proposal = Some((amendment.clone(), held.clone()));
                self.summary.clone_from(words);
            }
            Stage::Widened { sha256, by } => {
                let Some((amendment, _)) = todo.proposal.take() else { return };
                todo.list = todo.list.take().map(|list| list.amended(&amendment));
                let (approved_by, sha256) = (by.clone(), sha256.clone());
                todo.widenings.push(Widening { amendment, approved_by, sha256 });
            }
            Stage::Declined { .. } => todo.proposal = None,
            Stage::Compared { closures } => todo.closures.clone_from(closures),
        }
    }

    /// The attempts that count against the limit.
    pub fn counted_attempts(&self) -> u32 {
        self.attempts.saturating_sub(self.conflict_attempts + self.todo.drafts)
    }

    /// Whether its attempts are only to draft a list.
    pub fn is_drafting(&self) -> bool {
        self.todo.drafting_on.is_some()
    }
}

/// What calls for a list for `task`, if anything does.
pub fn asked_by(state: &RunState, task: &TaskState) -> Option<String> {
    let (spec, lane) = (&state.spec, state.lane(task));
    // These have no edits ahead of them, or have them fixed already.
    if lane.delivers == Delivery::Report
        || spec.agent.commits().is_some()
        || task.job.is_only_gated()
        || spec.rebase().is_some()
        || spec.writing.is_some()
    {
        return None;
    }
    let by_contract = || {
        let asking = |it: &Contract| {
            it.asks.todo_list.as_ref().filter(|_| is_for(it, task)).map(|it| it.place.to_string())
        };
        spec.contracts.iter().find_map(asking)
    };
    if !task.card.todo.is_empty() {
        Some("the plan".to_owned())
    } else if spec.todo {
        Some("--todo".to_owned())
    } else if lane.kpis.iter().any(|demand| demand.name == OPEN) {
        Some(format!("lane {}", lane.name))
    } else {
        by_contract()
    }
}

/// Before any edit, only a task's scope and its words tell which folders it is about.
fn is_for(contract: &Contract, task: &TaskState) -> bool {
    let folder = contract.folder.trim_end_matches('/');
    let scope = Scope::try_from(vec![globset::escape(folder)]);
    folder.is_empty()
        || task.card.goal.contains(&format!("{folder}/"))
        || scope.is_ok_and(|scope| scope.overlaps(&task.card.scope))
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Asked { by, .. } => write!(f, "drafting a TODO list, as {by} asks"),
            Self::Refused { flaws } => {
                let flaws = Vec::from_iter(flaws.iter().map(|flaw| flaw.message.as_str()));
                write!(f, "the TODO list fails its check: {}", flaws.join("; "))
            }
            Self::Locked { sha256, .. } => write!(f, "the TODO list is locked as {sha256:.10}"),
            Self::Proposed { amendment, .. } => {
                write!(f, "the agent wants the TODO list changed: {amendment}")
            }
            Self::Widened { sha256, .. } => write!(f, "the TODO list is now {sha256:.10}"),
            Self::Declined { why } => write!(f, "the TODO list stays as it is: {why}"),
            Self::Compared { closures } => {
                let closed = closures.iter().filter(|closure| closure.is_closed).count();
                write!(f, "TODO items closed: {closed} of {}", closures.len())
            }
        }
    }
}
