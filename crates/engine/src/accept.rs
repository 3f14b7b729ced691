//! Records a person's override of the gates, and renews the run's attestation.

use provost_core::event::Event;
use provost_core::id::RunId;
use provost_core::review::Overruled;
use provost_core::state::{Phase, RunState};
use provost_core::status::RunStatus;
use provost_core::{Error, Result};
use provost_workspace::{Repository, Store};

use crate::Engine;

const LONGEST_REASON: usize = 4000;

impl Engine {
    /// Accepts the work of a run that needs review, as its result holds it.
    pub fn accept(&self, run: &RunId, reason: &str) -> Result<()> {
        let reason = reason.trim();
        if reason.is_empty() || reason.len() > LONGEST_REASON {
            return Err(Error::input(format!("the reason must have 1 to {LONGEST_REASON} bytes"))
                .hint(
                    "say why the work is right: --reason \"The task asks for the new default\"",
                ));
        }
        if let Some(problem) = self.ledger()?.verify(run, None)?.problems.first() {
            let message = format!("the record of run {run} is damaged: {}", problem.message);
            return Err(Error::work(message).hint("restore the ledger from a backup"));
        }
        let earlier = self.amend(run, |scribe| {
            let earlier = scribe.state().overridden.clone();
            if earlier.is_none() {
                let overruled = overruled(scribe.state())?;
                let (by, reason) = (self.user(), reason.to_owned());
                scribe.push(None, Event::Overridden { by, reason, overruled })?;
            }
            Ok(earlier)
        })?;
        // A second call finishes what a crash left of the first.
        match (self.renew_note(run)?, earlier) {
            (false, Some(earlier)) => {
                Err(Error::input(format!("{} has accepted run {run} already", earlier.by))
                    .hint(format!("`provost status {run}` shows why")))
            }
            _ => Ok(()),
        }
    }

    /// Brings the note on the run's commit up to its record, and says whether it was behind.
    fn renew_note(&self, run: &RunId) -> Result<bool> {
        let follower = self.follow(run)?;
        let RunState { spec, result, .. } = follower.state();
        let result = result.as_ref().filter(|_| spec.agent.commits().is_none());
        let (Some(result), Ok(repository)) = (result, Repository::discover(&spec.repository))
        else {
            return Ok(false);
        };
        let (commit, note) = (&result.revision.commit, follower.ledger().attestation(run)?);
        let found = repository.note(commit)?;
        let Some(note) = note.filter(|note| found.as_deref() != Some(note.as_bytes())) else {
            return Ok(false);
        };
        Store::open(&repository, &self.home.run_dir(run))?.publish_note(commit, &note)?;
        Ok(true)
    }
}

fn overruled(state: &RunState) -> Result<Vec<Overruled>> {
    let run = &state.id;
    let why = match (state.phase, Overruled::all_of(state)) {
        // A completed run has some if a KPI was reported to fail after its end.
        (Phase::Ended(RunStatus::NeedsReview | RunStatus::Completed), tasks)
            if !tasks.is_empty() =>
        {
            return Ok(tasks);
        }
        (Phase::Ended(RunStatus::NeedsReview), _) => {
            "delivered none of the work under review".into()
        }
        (Phase::Ended(status), _) => format!("has ended as {status}, and needs no review"),
        _ => "has not ended".to_owned(),
    };
    Err(Error::input(format!("there is nothing to accept: run {run} {why}"))
        .hint(format!("`provost status {run}` shows how it stands")))
}
