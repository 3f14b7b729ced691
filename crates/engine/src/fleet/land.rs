//! Writes the branch of a fleet's run into the repository that it was submitted from.
//!
//! No worker can reach that repository, so a run ends in the ledger first. Its branch follows at
//! the submitter's next look, and only once: a branch that the user has deleted stays deleted.

use std::fs::File;
use std::path::Path;

use provost_core::error::Blame;
use provost_core::event::Event;
use provost_core::id::{CommitId, RunId};
use provost_core::state::{Phase, RunState};
use provost_core::status::RunStatus;
use provost_core::{Doing, Error, Result};
use provost_ledger::{Ledger, Record};
use provost_workspace::{Moved, Repository, Store};
use serde::{Deserialize, Serialize};

use crate::steps::{diversion, movable_from};
use crate::{Engine, Fold, Follower, home};

/// Some repository has got the work of the run whose id is its key.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Landed {
    /// Whether the one that the run was submitted from has.
    is_home: bool,
}

impl Record for Landed {
    const KIND: &str = "landed";
}

/// Whether the run has ended on a fleet, with work that no repository has yet.
pub(crate) fn is_afloat(ledger: &Ledger, state: &RunState) -> Result<bool> {
    Ok(cargo(state).is_some() && ledger.record::<Landed>(state.id.as_str())?.is_none())
}

/// The commit with which a run has ended on a fleet.
fn cargo(state: &RunState) -> Option<&CommitId> {
    let has_ended = state.is_on_fleet() && matches!(state.phase, Phase::Ended(_));
    state.result.as_ref().filter(|_| has_ended).map(|result| &result.revision.commit)
}

impl Engine {
    /// Writes the branch and the note of `run`, if it began here, has ended on a fleet, and has
    /// not landed here before.
    pub fn land(&self, run: &RunId) -> Result<()> {
        if self.is_foreign(run) {
            return Ok(());
        }
        let mut ledger = self.ledger()?;
        let _turn = self.turn_to_land(run)?;
        let state = Fold::load(&ledger, run)?.state;
        if !self.is_due_here(&ledger, &state)? {
            return Ok(());
        }
        self.land_at_home(&mut ledger, &state).map_err(|error| Error {
            message: format!("the branch of run {run} could not be written: {}", error.message),
            ..error
        })
    }

    /// The same for whoever only looks at a run. It says whether it has tried, and so may have added
    /// to the record: a failure becomes a notice there, and the next look tries again.
    pub fn land_if_due(&self, ledger: &Ledger, state: &RunState) -> bool {
        if !self.is_due_here(ledger, state).unwrap_or(false) {
            return false;
        }
        // Nothing is added to a damaged record, which `verify` speaks of.
        if let Some(error) = self.land(&state.id).err().filter(|it| it.blame != Blame::Work) {
            let text = error.message;
            drop(self.amend(&state.id, |scribe| match scribe.state().notices.contains(&text) {
                true => Ok(()),
                false => scribe.push(None, Event::Notice { text }),
            }));
        }
        true
    }

    /// Writes the branch and the note of a fleet's run into the clone around `dir`, on any machine
    /// and however often. Returns the branch, and the commit that it has.
    pub fn land_in(&self, run: &RunId, dir: &Path) -> Result<(String, CommitId)> {
        let (repository, mut ledger) = (Repository::discover(dir)?, self.ledger()?);
        if repository.root() == Fold::load(&ledger, run)?.state.spec.repository {
            self.land(run)?;
        }
        let _turn = self.turn_to_land(run)?;
        let state = Fold::load(&ledger, run)?.state;
        let commit = cargo(&state).ok_or_else(|| nothing_to_land(&state))?;
        let note = ledger.attestation(run)?;
        let scratch = self.home.scratch_dir(run);
        home::make_private(&scratch)?;
        let folder = tempfile::tempdir_in(scratch).doing("make a folder for a run's code")?;
        let store = Store::open(&repository, folder.path())?;
        store.receive(&state.fleet.shipments, &|blob| ledger.blob(blob))?;
        if !store.is_related(commit)? {
            let (root, base) = (repository.root().display(), state.spec.base.commit.short());
            return Err(Error::input(format!("{root} lacks the history of run {run}"))
                .hint(format!("go to a clone of its repository, and fetch the commit {base}")));
        }
        let branch = self.branch_of(&store, &state);
        let from =
            movable_from(&state).filter(|_| matches!(repository.branch(&branch), Ok(Some(_))));
        if let Moved::No(why) = write(&store, &state, (&branch, from), commit)? {
            return Err(Error::input(format!("{branch} was left alone: {why}"))
                .hint("rename the branch that is in the way"));
        }
        note.map_or(Ok(()), |note| store.publish_note(commit, &note))?;
        mark_landed(&mut ledger, run, false).map(|()| (branch, commit.clone()))
    }

    /// A warning, if this machine has tried to land the run that `follower` reads, and could not.
    pub fn unlanded(&self, follower: &Follower) -> Option<Error> {
        let run = &follower.state().id;
        self.is_due_here(follower.ledger(), follower.state()).ok()?.then(|| {
            Error::machine(format!("the branch of run {run} could not be written"))
                .hint(format!("`provost land {run}` tries again, and says why"))
        })
    }

    /// Whether this machine has yet to land the run.
    pub(crate) fn is_due_here(&self, ledger: &Ledger, state: &RunState) -> Result<bool> {
        Ok(cargo(state).is_some()
            && !self.is_foreign(&state.id)
            && !ledger.record::<Landed>(state.id.as_str())?.is_some_and(|landed| landed.is_home))
    }

    /// Keeps the follower of a run and a `status` beside it from landing it at once.
    fn turn_to_land(&self, run: &RunId) -> Result<File> {
        let dir = self.home.run_dir(run);
        home::make_private(&dir)?;
        let lock = File::create(dir.join("landing")).and_then(|it| it.lock().map(|()| it));
        lock.doing(format_args!("lock {}", dir.display()))
    }

    fn land_at_home(&self, ledger: &mut Ledger, state: &RunState) -> Result<()> {
        let (run, Some(commit)) = (&state.id, cargo(state)) else { return Ok(()) };
        Repository::discover(&state.spec.repository)?;
        // It comes first, so that no code of a record that does not verify reaches the user.
        let mut note = ledger.attestation(run)?;
        let store = self.store_of(state)?;
        let (branch, from) = (self.branch_of(&store, state), movable_from(state));
        let is_new = from.is_none();
        // The run cannot pause any more, so its work goes on another branch where there is one.
        if let Moved::No(why) = write(&store, state, (&branch, from), commit)? {
            let diversion = diversion(run, &state.spec, &why);
            let other = diversion.branch.clone();
            if is_new && other == branch {
                return Err(Error::input(why).hint("rename the branch that is in the way"));
            }
            self.amend(run, |scribe| scribe.push(None, Event::Diverted(diversion)))?;
            store.publish(commit, &other)?;
            note = ledger.attestation(run)?;
        }
        note.map_or(Ok(()), |note| store.publish_note(commit, &note))?;
        mark_landed(ledger, run, true)
    }

    fn branch_of(&self, store: &Store, state: &RunState) -> String {
        self.masker(Some(store.repository()), &state.spec).restore(state.branch())
    }
}

/// Moves `branch` to `commit` if it is to come `from` somewhere, and otherwise creates it.
fn write(
    store: &Store,
    state: &RunState,
    (branch, from): (&str, Option<CommitId>),
    commit: &CommitId,
) -> Result<Moved> {
    if let Some(from) = from {
        let is_accepted = matches!(state.phase, Phase::Ended(RunStatus::Completed));
        return store.move_branch(branch, &from, commit, is_accepted);
    }
    let repository = store.repository();
    // The user may have gone on from an earlier landing.
    if let Some(tip) = repository.branch(branch)?
        && repository.holds(&tip, commit)?
    {
        return Ok(Moved::Yes);
    }
    match repository.check_new_branch(branch) {
        Ok(()) => store.publish(commit, branch).map(|()| Moved::Yes),
        Err(error) if error.blame == Blame::Input => Ok(Moved::No(error.message)),
        Err(error) => Err(error),
    }
}

fn mark_landed(ledger: &mut Ledger, run: &RunId, is_home: bool) -> Result<()> {
    ledger.revise(run.as_str(), |landed: &mut Option<Landed>| {
        landed.get_or_insert_default().is_home |= is_home;
        Ok(())
    })
}

fn nothing_to_land(state: &RunState) -> Error {
    let run = &state.id;
    let why = match state.phase {
        _ if !state.is_on_fleet() => "was on no fleet, so its code is not in the ledger",
        Phase::Ended(_) => "changed no file",
        _ => "has not ended",
    };
    Error::input(format!("there is nothing to land: run {run} {why}"))
        .hint(format!("`provost status {run}` shows how it stands"))
}
