//! Checks a run's record, and holds the repository against it.

use std::path::Path;

use provost_core::Result;
use provost_core::id::{CommitId, RunId};
use provost_core::mask::MASK_PREFIX;
use provost_core::spec::Revision;
use provost_core::state::RunState;
use provost_ledger::{Ledger, Problem, PublicKey, Verified};
use provost_workspace::Repository;

use crate::follow::Fold;
use crate::{Engine, lineage};

/// How many commits with the delivered tree are looked at.
const MOST_ALIKE: usize = 16;

impl Engine {
    /// Checks the record, note and branch of `run`, against the `trusted` key or else the user's.
    pub fn verify(&self, run: &RunId, trusted: Option<&PublicKey>) -> Result<Verified> {
        let ledger = self.ledger()?;
        // Asked first: a live run may write its note after its record was read.
        let was_driven = self.is_driven(run);
        let mut found = ledger.verify(run, trusted)?;
        let delivered = found.ending.delivered().cloned();
        if found.problems.is_empty() && found.ending.reused_from.is_some() {
            let state = Fold::load(&ledger, run)?.state;
            crate::rehearsal::check_source(&ledger, &state, trusted, &mut found)?;
        }
        if !found.problems.is_empty()
            || (delivered.is_none() && (was_driven || found.ending.is_over))
        {
            return Ok(found);
        }
        let state = Fold::load(&ledger, run)?.state;
        let spec = &state.spec;
        if state.is_live(false) || spec.agent.is_watched() || spec.agent.commits().is_some() {
            return Ok(found);
        }
        if self.land_if_due(&ledger, &state) {
            if !self.is_due_here(&ledger, &state)? {
                return self.verify(run, trusted);
            }
            found
                .warnings
                .push(format!("the branch is not written; `provost land {run}` says why"));
            return Ok(found);
        }
        let (branch, root) = (state.branch(), spec.repository.display());
        let repository = Repository::discover(&spec.repository);
        // What lies at that path here may be another clone, which the branch has not reached.
        let has_note =
            |commit| repository.as_ref().is_ok_and(|it| matches!(it.note(commit), Ok(Some(_))));
        if self.is_foreign(run) && !delivered.as_ref().is_some_and(|it| has_note(&it.commit)) {
            let text = "the run began on another machine, so its branch and note were not checked";
            found.warnings.push(text.to_owned());
            return Ok(found);
        }
        let Ok(repository) = repository else {
            found.warnings.push(format!("{root} is gone, so the branch and note were not checked"));
            return Ok(found);
        };
        let tip = repository.branch(branch)?;
        let Some(Revision { commit, tree }) = delivered else {
            if let Some(note) = tip.map(|tip| repository.note(&tip)).transpose()?.flatten() {
                found.check_rollback(&note);
            }
            return Ok(found);
        };
        let short = commit.short();
        let place = format!("in the note on {short}");
        found.check_attestation(repository.note(&commit)?.as_deref(), &place);
        for other in repository.commits_with(&tree, &spec.base.commit)?.into_iter().take(MOST_ALIKE)
        {
            if !repository.holds(&other, &commit)? && !repository.holds(&commit, &other)? {
                found.same_tree.push(other);
            }
        }
        match tip {
            Some(tip) if tip == commit => {}
            Some(tip) if repository.tree_of(&tip)? == tree => {
                found.same_tree.retain(|other| *other != tip);
                found.same_tree.insert(0, tip);
            }
            Some(tip) if let Some(later) = moved_by(&ledger, &repository, &state, &tip)? => {
                found.warnings.push(format!(
                    "run {later} has since moved the branch {branch} to {}; \
                     `provost verify {later}` checks that",
                    tip.short()
                ));
            }
            Some(tip) => found.problems.push(Problem::new(format!(
                "the branch {branch} was moved from the attested commit {short} to {}",
                tip.short()
            ))),
            None if branch.contains(MASK_PREFIX) => {
                found
                    .warnings
                    .push("the branch's name is masked, so it was not checked".to_owned());
            }
            None => found.warnings.push(format!("the branch {branch} is gone; it was {short}")),
        }
        Ok(found)
    }

    /// Checks that `rev`, of the repository at `dir`, has exactly the files that `found` attests,
    /// and says whether it has. If not, `found` gains a problem.
    pub fn verify_commit(found: &mut Verified, dir: &Path, rev: &str) -> Result<bool> {
        let repository = Repository::discover(dir)?;
        let commit = repository.resolve(rev)?;
        let (tree, short) = (repository.tree_of(&commit)?, commit.short());
        let fault = match found.ending.delivered() {
            None => format!("no commit is attested, so neither is {short}"),
            Some(attested) if attested.tree != tree => {
                format!("{short} has other files than the attested {}", attested.commit.short())
            }
            Some(attested) => {
                found.same_tree = Vec::from_iter((attested.commit != commit).then_some(commit));
                return Ok(true);
            }
        };
        found.problems.push(Problem::new(fault));
        Ok(false)
    }
}

/// The follow-up or rebase of `run` that delivered the files which its branch has at `tip`.
fn moved_by(
    ledger: &Ledger,
    repository: &Repository,
    run: &RunState,
    tip: &CommitId,
) -> Result<Option<RunId>> {
    let tree = repository.tree_of(tip)?;
    let has_it =
        |later: &RunState| later.result.as_ref().is_some_and(|it| it.revision.tree == tree);
    Ok(lineage::sequels(ledger, run, run.branch())?.into_iter().find(has_it).map(|later| later.id))
}
