//! Steers a run from any process, by appending to its ledger. Its driver reads that, if it has one.

use provost_core::error::did_you_mean;
use provost_core::event::Event;
use provost_core::id::{Digest, QuestionId, RunId, TaskId};
use provost_core::question::Answer;
use provost_core::state::{Phase, Progress, RunState, TaskState};
use provost_core::{Error, Result};

use crate::Engine;
use crate::follow::Fold;
use crate::journal::Scribe;

impl Engine {
    /// Asks a live run to pause at its next clean place.
    pub fn pause(&self, run: &RunId) -> Result<()> {
        self.steer(run, |scribe| {
            crate::watch::refuse(&scribe.state().spec, "paused")?;
            scribe.push(None, Event::PauseRequested { by: self.user() })
        })
    }

    /// Asks a run to end, keeping its work so far. One that is not live ends when it is resumed.
    pub fn stop(&self, run: &RunId, reason: &str) -> Result<()> {
        self.steer(run, |scribe| {
            scribe.push(None, Event::StopRequested { by: self.user(), reason: reason.to_owned() })
        })
    }

    /// Leaves words for the agent of one task, or of every task that has not ended.
    pub fn tell(&self, run: &RunId, task: Option<&TaskId>, text: &str) -> Result<()> {
        self.tell_once(run, task, text, None)
    }

    /// The same, unless the run has been told something under this `ticket` before.
    pub fn tell_once(
        &self,
        run: &RunId,
        task: Option<&TaskId>,
        text: &str,
        ticket: Option<Digest>,
    ) -> Result<()> {
        if text.trim().is_empty() {
            return Err(Error::input("there is nothing to tell").hint("give the words in quotes"));
        }
        self.steer(run, |scribe| {
            if ticket.as_ref().is_some_and(|ticket| scribe.state().told_by.contains(ticket)) {
                return Ok(());
            }
            if let Some(id) = task
                && matches!(find_task(scribe.state(), id)?.progress, Progress::Ended(_))
            {
                return Err(Error::input(format!("task `{id}` has ended")));
            }
            scribe.push(task, Event::Told { text: text.trim().to_owned(), by: self.user(), ticket })
        })
    }

    /// Answers an open question, by default the oldest, and returns the chosen option's label.
    pub fn answer(
        &self,
        run: &RunId,
        id: Option<QuestionId>,
        key: &str,
        text: Option<&str>,
    ) -> Result<String> {
        self.steer(run, |scribe| {
            let asked = scribe
                .state()
                .questions
                .unanswered()
                .find(|asked| id.is_none_or(|id| id == asked.id));
            let asked = asked.cloned().ok_or_else(|| {
                let which = id.map(|id| format!(" {id}")).unwrap_or_default();
                Error::input(format!("run {run} has no open question{which}"))
                    .hint(format!("`provost status {run}` shows how it stands"))
            })?;
            let letter = key.trim().to_ascii_uppercase().parse().ok();
            let choice =
                letter.and_then(|letter| asked.question.choice(letter)).ok_or_else(|| {
                    let options: Vec<_> = asked
                        .question
                        .options
                        .iter()
                        .map(|choice| format!("{} ({})", choice.key, choice.label))
                        .collect();
                    Error::input(format!("`{key}` is not one of the options"))
                        .hint(format!("answer {}", options.join(", ")))
                })?;
            let text = text.map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
            let answer = Answer { key: choice.key, text, by: self.user() };
            scribe.push(asked.task.as_ref(), Event::QuestionAnswered { id: asked.id, answer })?;
            Ok(choice.label.clone())
        })
    }

    /// Runs `change` in one transaction on a run that has not ended.
    pub(crate) fn steer<T>(
        &self,
        run: &RunId,
        change: impl FnOnce(&mut Scribe<'_>) -> Result<T>,
    ) -> Result<T> {
        self.amend(run, |scribe| match scribe.state().phase {
            Phase::Ended(status) => Err(Error::input(format!("run {run} has ended as {status}"))
                .hint(format!("`provost report {run}` shows its result"))),
            _ => change(scribe),
        })
    }

    /// Runs `change` in one transaction on a run.
    pub(crate) fn amend<T>(
        &self,
        run: &RunId,
        change: impl FnOnce(&mut Scribe<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut ledger = self.ledger()?;
        let mut fold = Fold::load(&ledger, run)?;
        let masker = self.masker(
            provost_workspace::Repository::discover(&fold.state.spec.repository).ok().as_ref(),
            &fold.state.spec,
        );
        let mut scribe = Scribe::begin(&mut ledger, &mut fold, &masker)?;
        let answer = change(&mut scribe)?;
        scribe.commit()?;
        Ok(answer)
    }
}

pub(crate) fn find_task<'a>(state: &'a RunState, id: &TaskId) -> Result<&'a TaskState> {
    state.task(id.as_str()).ok_or_else(|| {
        let ids = state.tasks.iter().map(|task| task.card.id.as_str());
        Error::input(format!("run {} has no task `{id}`", state.id))
            .hint(did_you_mean(id.as_str(), ids))
    })
}
