//! Steers a run in a caller's name, and drives it where that needs a driver and it has none.

use std::sync::Arc;
use std::time::Duration;

use provost_core::Result;
use provost_core::id::{QuestionId, RunId, TaskId};
use provost_core::state::Phase;
use provost_core::status::PauseReason;
use provost_engine::{Changes, Engine};
use tokio::runtime::Handle;

use crate::app::App;
use crate::door::caller::Caller;
use crate::door::once::Ticket;
use crate::problem::{Problem, Reply};
use crate::watching::Look;

/// How long a request waits for a run that is on its way to a pause.
const PATIENCE: Duration = Duration::from_secs(60);

impl App {
    /// Answers an open question, by default the oldest, and returns the chosen option's label. A
    /// run that paused for want of an answer goes on.
    pub(crate) async fn answer(
        self: &Arc<Self>,
        caller: &Caller,
        run: &RunId,
        question: Option<QuestionId>,
        key: String,
        text: Option<String>,
    ) -> Reply<String> {
        let look = self.unended(run).await?;
        if !look.state().questions.unanswered().any(|it| question.is_none_or(|id| id == it.id)) {
            let which = question.map(|id| format!(" {id}")).unwrap_or_default();
            return Err(Problem::conflict(format!("run {run} has no open question{which}"))
                .hint("somebody else may have answered it"));
        }
        let answer =
            move |it: &Engine, run: &RunId| it.answer(run, question, &key, text.as_deref());
        let label = self.steer(caller, run, answer).await?;

        let waits = |look: &Look| {
            look.state().phase == Phase::Paused(PauseReason::Question)
                && look.state().halt.is_none()
        };
        let go_on = async {
            match waits(&*self.while_live(run, waits).await?) {
                true => self.go_on(&caller.name, run).await,
                false => Ok(()),
            }
        };
        // The answer is on record, whether or not the run can go on here.
        self.warn_of(run, go_on.await).await;
        Ok(label)
    }

    /// Asks a run to pause at its next clean place.
    pub(crate) async fn pause(self: &Arc<Self>, caller: &Caller, run: &RunId) -> Reply<()> {
        self.steer(caller, run, Engine::pause).await
    }

    /// Goes on with a paused run. One that the server is driving is first paused for `changes`,
    /// since that is how it waits at its cap.
    pub(crate) async fn resume(
        self: &Arc<Self>,
        caller: &Caller,
        run: &RunId,
        changes: Changes,
    ) -> Reply<()> {
        let look = self.unended(run).await?;
        let is_working = look.is_live() && !is_halting(&look);
        if is_working && (changes.is_empty() || !self.is_in_charge(run).await?) {
            return Err(running(run));
        }
        if is_working || (look.is_live() && look.state().usage_limit().is_some()) {
            self.pause(caller, run).await?;
        }
        if self.while_live(run, is_halting).await?.is_live() {
            return Err(running(run));
        }
        match self.steer(caller, run, move |it, run| it.resume_with(run, &changes)).await {
            Ok(driver) => {
                self.drive(driver).await;
                Ok(())
            }
            Err(problem) if is_working => {
                self.warn_of(run, self.go_on(&caller.name, run).await).await;
                Err(problem)
            }
            Err(problem) => Err(problem),
        }
    }

    /// Ends a run for good. Its work so far goes on its branch.
    pub(crate) async fn stop(
        self: &Arc<Self>,
        caller: &Caller,
        run: &RunId,
        reason: String,
    ) -> Reply<()> {
        self.steer(caller, run, move |engine, run| engine.stop(run, &reason)).await?;
        let look = self.while_live(run, |it| matches!(it.state().phase, Phase::Paused(_))).await?;
        if look.is_live() || look.has_ended() {
            return Ok(());
        }
        // With no process to see the request, this one has to write the branch.
        if look.state().spec.agent.is_watched() {
            let end = |it: &Engine, run: &RunId| Handle::current().block_on(it.end_watch(run));
            return self.steer(caller, run, end).await.map(drop);
        }
        Ok(self.go_on(&caller.name, run).await?)
    }

    /// Leaves words for the agent of one task, or of all. A ticket does so only once.
    pub(crate) async fn tell(
        self: &Arc<Self>,
        caller: &Caller,
        ticket: &Ticket,
        run: &RunId,
        task: Option<TaskId>,
        text: String,
    ) -> Reply<()> {
        let ticket = Some(ticket.0.clone());
        self.steer(caller, run, move |it, run| it.tell_once(run, task.as_ref(), &text, ticket))
            .await
    }

    /// Accepts work that needs review.
    pub(crate) async fn accept(
        self: &Arc<Self>,
        caller: &Caller,
        run: &RunId,
        reason: String,
    ) -> Reply<()> {
        let is_open = !self.look(run).await?.summary().acceptable.is_empty();
        let (engine, id) = (self.engine.acting_for(&caller.name), run.clone());
        match self.blocking(move |_| engine.accept(&id, &reason)).await.map_err(Problem::from) {
            Err(problem) if !is_open && problem.status < 500 => {
                Err(Problem::conflict(problem.detail).hint(format!("/api/runs/{run} shows why")))
            }
            outcome => outcome,
        }
    }

    /// Takes up a run as it is, unless it has ended or another process has it.
    pub(super) async fn go_on(self: &Arc<Self>, by: &str, run: &RunId) -> Result<()> {
        let (engine, id) = (self.engine.acting_for(by), run.clone());
        match self.blocking(move |_| engine.resume(&id, None)).await {
            Ok(driver) => self.drive(driver).await,
            Err(error) => {
                let look = self.look(run).await?;
                if !look.is_live() && !look.has_ended() {
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// Does `change` in the caller's name, to a run that has not ended.
    async fn steer<T: Send + 'static>(
        self: &Arc<Self>,
        caller: &Caller,
        run: &RunId,
        change: impl FnOnce(&Engine, &RunId) -> Result<T> + Send + 'static,
    ) -> Reply<T> {
        let (engine, id) = (self.engine.acting_for(&caller.name), run.clone());
        match self.blocking(move |_| change(&engine, &id)).await {
            Ok(done) => Ok(done),
            Err(error) => self.unended(run).await.and(Err(error.into())),
        }
    }

    async fn unended(self: &Arc<Self>, run: &RunId) -> Reply<Arc<Look>> {
        let look = self.look(run).await?;
        if look.has_ended() {
            let detail = format!("run {run} has ended as {}", look.summary().status);
            return Err(Problem::conflict(detail).hint("start a new run"));
        }
        Ok(look)
    }

    /// Waits while a process drives `run` and it `is_passing` through some state.
    async fn while_live(
        self: &Arc<Self>,
        run: &RunId,
        is_passing: impl Fn(&Look) -> bool,
    ) -> Result<Arc<Look>> {
        let mut watch = self.watch(run).await?;
        let wait = async {
            while watch.now().is_live() && is_passing(&watch.now()) {
                watch.changed().await?;
            }
            Some(())
        };
        let _ = tokio::time::timeout(PATIENCE, wait).await;
        Ok(watch.now())
    }
}

fn is_halting(look: &Look) -> bool {
    look.state().halt.is_some() || look.state().phase != Phase::Working
}

fn running(run: &RunId) -> Problem {
    Problem::conflict(format!("run {run} is running")).hint("pause it first")
}
