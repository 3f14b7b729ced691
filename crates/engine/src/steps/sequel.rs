//! What a follow-up or a rebase changes about a task's steps.

use std::time::Duration;

use provost_core::Result;
use provost_core::change::Change;
use provost_core::id::TreeId;
use provost_core::message::commit_message;
use provost_core::spec::{Revision, RunSpec};
use provost_core::state::TaskState;
use provost_workspace::Transplant;

use super::{Step, brief};
use crate::run::Run;

impl Step {
    /// For an agent with no memory of them: the runs before this one, and what has happened since.
    pub(super) fn handover(&self) -> Option<String> {
        Some(format!("{}\n\n{}", brief::recap(self.run.spec.sequel()?), self.since()?))
    }

    /// For one that remembers them: only what has happened since.
    pub(super) fn since(&self) -> Option<String> {
        Some(brief::since(&self.run.spec, self.run.spec.sequel()?, &self.task))
    }

    /// This step as the gates see it, with all that the branch was to do as its task.
    pub(super) fn for_gates(&self) -> Self {
        let mut step = self.clone();
        step.task.card = self.run.spec.whole_task(&self.task.card);
        step
    }

    /// The changes in `tree` that need leave, given all `changes` to the base; and whether it is
    /// fine if there are none. The user's own commits need no leave, nor does accepted work again.
    pub(super) async fn own_changes(
        &self,
        tree: &TreeId,
        changes: &[Change],
        merged: bool,
    ) -> Result<(Vec<Change>, bool)> {
        let Some(sequel) = self.run.spec.sequel() else { return Ok((changes.to_vec(), merged)) };
        let is_unsettled = |change: &Change| sequel.unsettled.binary_search(&change.path).is_ok();
        let (from, to) = (sequel.start.clone(), tree.clone());
        let mut own = self.run.git(move |store| store.changes(&from, &to)).await?;
        own.retain(|change| !is_unsettled(change));
        own.extend(changes.iter().filter(|change| is_unsettled(change)).cloned());
        // With nothing left to test, the gates must not pass a follow-up that undid everything.
        if changes.is_empty() && !merged {
            return Ok((Vec::new(), false));
        }
        Ok((own, merged || *tree != sequel.start))
    }
}

/// The files that `task` found, whoever wrote them.
pub(crate) fn found_by<'a>(spec: &'a RunSpec, task: &'a TaskState) -> &'a TreeId {
    spec.sequel().map_or(&task.base.tree, |sequel| &sequel.start)
}

/// Whether `tree`, which was not accepted, still goes on the branch of a sequel. A rebase rewrites
/// the branch, and so does only where it got as far as a verdict.
pub(super) fn is_worth_keeping(spec: &RunSpec, task: &TaskState, tree: &TreeId) -> bool {
    match spec.rebase() {
        Some(_) => task.gated.as_ref().is_some_and(|gated| gated.tree == *tree),
        None => tree != found_by(spec, task),
    }
}

/// Commits `tree` as the work of `task`: on `tip`, or in a sequel on all that the branch holds.
pub(super) fn commit(
    Run { id, spec, store, .. }: &Run,
    task: &TaskState,
    tip: &Revision,
    tree: TreeId,
    accepted: bool,
) -> Result<Revision> {
    let on = |parent: &Revision, task: &TaskState| {
        let message = commit_message(id, task, accepted);
        Ok(Revision { commit: store.commit(&tree, &parent.commit, &message)?, tree: tree.clone() })
    };
    let Some((transplant, rebase)) = Transplant::of(spec).zip(spec.rebase()) else {
        return on(task.parent.as_ref().unwrap_or(tip), task);
    };
    let mut moved = store.transplant(transplant, &tree)?;
    // The same rebase within one second gives the same commit, which has room for only one note.
    if moved != *transplant.head && store.repository().note(&moved.commit)?.is_some() {
        std::thread::sleep(Duration::from_secs(1));
        moved = store.transplant(transplant, &tree)?;
    }
    if moved.tree == tree {
        return Ok(moved);
    }
    let mut task = task.clone();
    task.card.goal = format!("Adapt the work to {}", rebase.onto);
    on(&moved, &task)
}
