//! Ends the record of a watch, also of one whose process died, and undoes its changes.

use std::sync::Arc;

use provost_core::activity::Exit;
use provost_core::budget::Settlement;
use provost_core::event::Event;
use provost_core::id::{CommitId, RunId};
use provost_core::mask::Masker;
use provost_core::state::Phase;
use provost_core::status::{RunStatus, TaskStatus};
use provost_core::summary::Summary;
use provost_core::{Doing, Error, Result};
use provost_workspace::in_place::{Difference, Folder, Guards, Snapshot, Undone};
use serde::Serialize;

use super::{NO_COMMIT, task};
use crate::journal::Journal;
use crate::{Engine, RunLock};

/// The open record of a watch.
pub(crate) struct Record {
    pub(crate) engine: Engine,
    pub(crate) id: RunId,
    pub(crate) _lock: RunLock,
    pub(crate) journal: Journal,
    pub(crate) masker: Arc<Masker>,
    pub(crate) folder: Folder,
    pub(crate) snapshot: Snapshot,
}

/// What undoing a watch did, and what it left.
#[derive(Debug, Serialize)]
pub struct Undo {
    /// The files.
    #[serde(flatten)]
    pub files: Undone,
    /// The commit that was checked out at the start, if another one is checked out since.
    pub head_was: Option<CommitId>,
}

impl Record {
    /// Ends it. `exit` is `None` where nobody saw the program end.
    pub(crate) async fn end(self, exit: Result<Option<Exit>>) -> Result<Summary> {
        let Difference { tree, changes, diff, new_repositories, planted } =
            self.snapshot.compare(&self.folder)?;
        let (diff, head) = (self.masker.blob(diff), self.folder.head());
        let ended = self.journal.update(move |scribe| {
            let (state, task) = (scribe.state(), task());
            let (status, task_status) = match exit {
                _ if state.is_stopping() => (RunStatus::Terminated, TaskStatus::Terminated),
                Ok(Some(exit)) if exit.success() => (RunStatus::Completed, TaskStatus::Completed),
                _ => (RunStatus::Failed, TaskStatus::Failed),
            };
            let how = match exit {
                Ok(Some(exit)) => format!("the program ended with {exit}"),
                Ok(None) => "Provost died; the changes include any made since".to_owned(),
                Err(error) => error.message,
            };
            let broken = Settlement::Broken("the watch ended first".to_owned());
            let receipts = state.spend.open.values().zip(state.tasks.iter().cycle());
            let mut of_task: Vec<_> = receipts
                .map(|(call, task)| {
                    Event::Receipt(call.receipt(task.card.lane.clone(), &broken, None))
                })
                .collect();
            let reason = (status != RunStatus::Completed).then(|| how.clone());
            of_task.extend([
                Event::AttemptEnded {
                    tree: tree.clone(),
                    cut_short: None,
                    summary: how,
                    message: None,
                    diff: None,
                },
                Event::TaskEnded { status: task_status, reason },
            ]);
            let moved = head
                .filter(|commit| *commit != state.spec.base.commit)
                .map(|commit| format!("HEAD has moved, to {}", commit.short()));
            let made = new_repositories.iter().map(|path| {
                let path = path.display();
                format!("the program made a repository ({path}): read its settings before git does")
            });
            let planted = planted.iter().map(|path| {
                let path = path.display();
                format!("the program changed {path}, which is trusted after the watch: check it")
            });
            let breaches = super::contracts::breaches(&state.spec.contracts, &changes);
            let notices = moved.into_iter().chain(made).chain(planted).chain(breaches);
            let notices = notices.map(|text| Event::Notice { text });
            let digest = diff.digest().clone();
            let end = [Event::Changed { tree, diff: digest, changes }, Event::RunEnded { status }];
            scribe.write(Some(&task), of_task, &[])?;
            scribe.write(None, notices.chain(end), &[diff])?;
            Ok(Summary::of(scribe.state(), false))
        });
        let summary = ended.await?;
        self.snapshot.trim()?;
        provost_sandbox::remove_scratch(self.engine.home.scratch_dir(&self.id))
            .doing("remove the sandbox's temporary files")?;
        Ok(summary)
    }
}

impl Engine {
    /// Ends the record of a watch whose process died.
    pub async fn end_watch(&self, run: &RunId) -> Result<Summary> {
        let lock = self.lock(run)?;
        let folder = Folder::around(&self.follow(run)?.state().spec.repository);
        let snapshot = Snapshot::open(&self.home.snapshot_dir(run))?;
        // Raised only to be dropped, which takes away the stand-ins that the dead process left.
        let guards = Guards::raise(&folder, &snapshot, &[])?;
        let masker = Arc::new(self.masker_with(folder.root(), guards.secrets(), ""));
        let journal = Journal::open(self.ledger()?, run, Arc::clone(&masker))?;
        let (engine, id) = (self.clone(), run.clone());
        Record { engine, id, _lock: lock, journal, masker, folder, snapshot }.end(Ok(None)).await
    }

    /// Fails if `run` is a watch.
    pub fn check_resumable(&self, run: &RunId) -> Result<()> {
        super::refuse(&self.follow(run)?.state().spec, "resumed")
    }

    /// Puts the files that a watch changed back as they were at its start.
    pub fn undo(&self, run: &RunId, force: bool) -> Result<Undo> {
        let follower = self.follow(run)?;
        let (spec, phase) = (&follower.state().spec, follower.state().phase);
        if !spec.agent.is_watched() {
            return Err(Error::input(format!(
                "run {run} is no watch, and changed none of your files"
            ))
            .hint(match spec.sequel() {
                Some(_) => format!("`provost status {run}` shows how to put its branch back"),
                None => format!("its branch goes with: git branch -D {}", spec.branch),
            }));
        }
        if !matches!(phase, Phase::Ended(_)) {
            return Err(Error::input(format!("watch {run} has not ended"))
                .hint(format!("`provost stop {run}` ends it, and shows what changed")));
        }
        let folder = Folder::around(&spec.repository);
        if folder.root() != spec.repository || !spec.repository.is_dir() {
            return Err(Error::input(format!("{} is not as it was", spec.repository.display()))
                .hint("put the folder, with its .git, back in its place"));
        }
        let (_lock, base) = (self.lock(run)?, &spec.base.commit);
        let has_moved = base.as_str() != NO_COMMIT && folder.head().as_ref() != Some(base);
        Ok(Undo {
            files: folder.undo(&self.home.snapshot_dir(run), force)?,
            head_was: has_moved.then(|| base.clone()),
        })
    }
}
