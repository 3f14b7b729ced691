//! Checks a run's record, and holds the repository against it.

use provost_core::Result;
use provost_core::id::RunId;
use provost_core::mask::MASK_PREFIX;
use provost_ledger::{Problem, PublicKey, Verified};
use provost_workspace::Repository;

use crate::Engine;
use crate::follow::Fold;

impl Engine {
    /// Checks the record, note and branch of `run`, against the `trusted` key or else the user's.
    pub fn verify(&self, run: &RunId, trusted: Option<&PublicKey>) -> Result<Verified> {
        let ledger = self.ledger()?;
        // Asked first: a live run may write its note after its record was read.
        let was_driven = self.home.is_driven(run);
        let mut found = ledger.verify(run, trusted)?;
        let delivered = found.ending.delivered().map(|result| result.commit.clone());
        if !found.problems.is_empty()
            || (delivered.is_none() && (was_driven || found.ending.is_over))
        {
            return Ok(found);
        }
        let spec = Fold::load(&ledger, run)?.state.spec;
        if spec.agent.is_watched() || spec.agent.commits().is_some() {
            return Ok(found);
        }
        let (branch, root) = (&spec.branch, spec.repository.display());
        let Ok(repository) = Repository::discover(&spec.repository) else {
            found.warnings.push(format!("{root} is gone, so the branch and note were not checked"));
            return Ok(found);
        };
        let tip = repository.branch(branch)?;
        let Some(commit) = delivered else {
            if let Some(note) = tip.map(|tip| repository.note(&tip)).transpose()?.flatten() {
                found.check_rollback(&note);
            }
            return Ok(found);
        };
        let short = commit.short();
        let place = format!("in the note on {short}");
        found.check_attestation(repository.note(&commit)?.as_deref(), &place);
        match tip {
            Some(tip) if tip == commit => {}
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
}
