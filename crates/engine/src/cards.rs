//! Records what clients and outside executors ask of a run that takes job cards.

use provost_core::cards::Outcome;
use provost_core::decide::Action;
use provost_core::id::RunId;
use provost_core::spec::{Revision, RunSpec};
use provost_core::state::RunState;
use provost_core::{Error, Result};
use provost_workspace::Repository;

use crate::Engine;

impl Engine {
    /// Records the actions that `ask` finds for the state of `run`, and returns what `reply` makes
    /// of them and of the state after them. All that is one transaction.
    pub fn ask_of_cards<T>(
        &self,
        run: &RunId,
        ask: impl FnOnce(&RunState) -> Result<Vec<Action>>,
        reply: impl FnOnce(&[Action], &RunState) -> T,
    ) -> Result<T> {
        self.amend(run, |scribe| {
            let actions = ask(scribe.state())?;
            for action in &actions {
                scribe.write(action.task.as_ref(), action.intent.iter().cloned(), &[])?;
            }
            Ok(reply(&actions, scribe.state()))
        })
    }

    /// The outcome of an outside executor that names `commit` as its work on a card of `run`.
    pub fn handed_in(&self, run: &RunSpec, commit: &str) -> Result<Outcome> {
        let repository = Repository::discover(&run.repository)?;
        let commit = repository
            .resolve(commit)
            .map_err(|error| error.hint("push the commit to the served repository first"))?;
        if !repository.holds(&commit, &run.base.commit)? {
            let (commit, base) = (commit.short(), run.base.commit.short());
            return Err(Error::input(format!("{commit} does not descend from the run's base"))
                .hint(format!("rebase the work onto {base}")));
        }
        Ok(Outcome::Committed { result: Revision { tree: repository.tree_of(&commit)?, commit } })
    }
}
