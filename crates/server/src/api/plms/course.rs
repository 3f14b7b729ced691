//! A project with its runs as they stand, and the one way to give it another.
//!
//! A project has one run at a time, whose cap is what the earlier ones have left of its budget.

use std::sync::Arc;

use axum::http::StatusCode;
use provost_core::conditions::Conditions;
use provost_core::id::{Digest, RunId};
use provost_core::money::Usd;
use provost_core::planning::Proposal;
use provost_core::status::{PauseReason, RunStatus};
use provost_core::{Error, Result};
use provost_engine::project::Itemized;
use provost_engine::{Changes, Driver, Engine};
use serde::Serialize;
use tokio::sync::{Mutex, MutexGuard};
use utoipa::ToSchema;

use super::Writer;
use super::project::{Link, Project, Role, Stage};
use crate::app::Shared;
use crate::door::once::Ticket;
use crate::problem::{Problem, Reply};
use crate::watching::Look;

/// How many runs one project may have.
const MOST_RUNS: usize = 100;

/// Lets one request at a time start a run for a project, or change its budget.
#[derive(Default)]
pub(crate) struct Turns([Mutex<()>; 16]);

/// A project at one moment.
pub(super) struct Course {
    pub(super) app: Shared,
    pub(super) id: u64,
    pub(super) project: Project,
    /// Its runs that the ledger has, oldest first.
    pub(super) runs: Vec<Run>,
}

pub(super) struct Run {
    pub(super) link: Link,
    pub(super) look: Arc<Look>,
}

/// How a project stands. From its start on, that is how its latest run does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = PlmsStatus)]
pub(super) enum Status {
    Ideation,
    Clarifying,
    Planning,
    Estimating,
    Approved,
    Executing,
    Paused,
    Completed,
    NeedsReview,
    Failed,
    Terminated,
}

impl Turns {
    pub(super) async fn take(&self, project: u64) -> MutexGuard<'_, ()> {
        self.0[project as usize % self.0.len()].lock().await
    }
}

impl Writer {
    /// What names the run that it starts in `role`. One request may plan, and then start the work.
    pub(super) fn ticket_for(&self, role: Role) -> Ticket {
        let step = if role == Role::Planning { "planning" } else { "work" };
        Ticket(Digest::of(format!("{}\n{step}", self.ticket.0)))
    }
}

impl Course {
    /// A project of a repository that is not served is as unknown as one that never was.
    pub(super) async fn load(app: &Shared, id: u64) -> Reply<Self> {
        let project = app.ledger(move |ledger| ledger.record::<Project>(&id.to_string())).await?;
        match project.filter(|it| app.repositories.iter().any(|own| own.root == it.repository)) {
            Some(project) => Ok(Self::of(app, id, project).await?),
            None => Err(Problem::not_found(format!("there is no project {id}"))
                .hint("/api/projects lists them")),
        }
    }

    pub(super) async fn of(app: &Shared, id: u64, project: Project) -> Result<Self> {
        let mut runs = Vec::new();
        for link in project.runs.clone() {
            let run = link.run.clone();
            if app.ledger(move |ledger| ledger.last_seq(&run)).await? > 0 {
                runs.push(Run { look: app.look(&link.run).await?, link });
            }
        }
        Ok(Self { app: Arc::clone(app), id, project, runs })
    }

    pub(super) async fn refresh(&mut self) -> Reply<()> {
        Self::load(&self.app, self.id).await.map(|now| *self = now)
    }

    /// Changes what is stored.
    pub(super) async fn revise(
        &mut self,
        change: impl FnOnce(&mut Project) -> Result<()> + Send + 'static,
    ) -> Reply<()> {
        let key = self.id.to_string();
        let change = |slot: &mut Option<Project>| slot.as_mut().map_or(Ok(()), change);
        self.app.ledger(move |ledger| ledger.revise(&key, change)).await?;
        self.refresh().await
    }

    pub(super) async fn reach(&mut self, stage: Stage) -> Reply<()> {
        let advance = move |project: &mut Project| {
            project.stage = project.stage.max(stage);
            Ok(())
        };
        self.revise(advance).await
    }

    pub(super) fn latest(&self, is_wanted: impl Fn(Role) -> bool) -> Option<&Run> {
        self.runs.iter().rfind(|run| is_wanted(run.link.role))
    }

    pub(super) fn planner(&self) -> Option<&Run> {
        self.latest(|role| role == Role::Planning)
    }

    /// What its planner has handed in, once that is final.
    pub(super) fn proposal(&self) -> Option<&Proposal> {
        let planner = self.planner().filter(|run| run.status() == RunStatus::Completed)?;
        planner.look.state().planning.as_ref()?.proposal.as_deref()
    }

    pub(super) fn has_plan(&self) -> bool {
        self.project.brief.plan.is_some() || self.proposal().is_some()
    }

    pub(super) fn status(&self) -> Status {
        let approved = self.project.approval.as_ref().map(|approval| approval.at);
        let work = self.latest(Role::is_work);
        match work.filter(|run| Some(run.look.state().started) >= approved).map(Run::status) {
            Some(RunStatus::Running) => Status::Executing,
            Some(RunStatus::Paused) => Status::Paused,
            Some(RunStatus::Completed) => Status::Completed,
            Some(RunStatus::NeedsReview) => Status::NeedsReview,
            Some(RunStatus::Failed) => Status::Failed,
            Some(RunStatus::Terminated) => Status::Terminated,
            None => match self.project.stage {
                Stage::Ideation if self.planner().is_none() => Status::Ideation,
                Stage::Ideation | Stage::Clarifying => Status::Clarifying,
                Stage::Planning => Status::Planning,
                Stage::Estimating => Status::Estimating,
                Stage::Approved => Status::Approved,
            },
        }
    }

    pub(super) fn charged(&self) -> impl DoubleEndedIterator<Item = &Run> {
        self.runs.iter().filter(|run| run.link.is_charged)
    }

    /// What counts against its budget, with the money set aside for calls in flight.
    pub(super) fn spent(&self) -> Usd {
        self.charged().map(Run::spent).sum()
    }

    /// Its budget. That follows the cap of its latest run, which a person may have raised.
    pub(super) fn budget(&self) -> Option<Usd> {
        let latest = self.charged().next_back();
        let cap =
            latest.and_then(|run| Some(self.spent() - run.spent() + run.look.state().spend.cap?));
        cap.or(self.project.budget_usd)
    }

    /// The cap of its next run.
    pub(super) fn left(&self) -> Option<Usd> {
        self.budget().map(|budget| budget - self.spent())
    }

    /// What its next run is held to. The runs since its approval share the approved tokens.
    fn conditions(&self) -> Conditions {
        let approved = self.project.approval.as_ref().map(|approval| approval.at);
        let states = self.runs.iter().map(|run| run.look.state());
        let used = states
            .filter(|run| Some(run.started) >= approved)
            .flat_map(|run| [run.spend.tokens_in, run.spend.tokens_out]);
        let whole = self.project.conditions.clone();
        let most_tokens = whole.most_tokens.map(|most| used.fold(most, u64::saturating_sub));
        Conditions { most_tokens, ..whole }
    }

    /// Refuses while one of its runs has not ended.
    pub(super) fn check_idle(&self) -> Reply<()> {
        let Some(Run { link, .. }) = self.runs.iter().find(|run| !run.look.has_ended()) else {
            return Ok(());
        };
        let (id, run) = (self.id, &link.run);
        Err(Problem::conflict(format!("run {run} of project {id} has not ended"))
            .hint(format!("wait for it, or POST /api/runs/{run}/stop")))
    }

    /// Gives it the run that `begin` starts, with a new `budget` if one is given. The caller holds
    /// the project's turn.
    pub(super) async fn launch(
        &mut self,
        writer: &Writer,
        (role, budget): (Role, Option<Usd>),
        estimate: Option<Itemized>,
        begin: impl AsyncFnOnce(Engine) -> Result<Driver> + Send + 'static,
    ) -> Reply<Arc<Look>> {
        self.check_room(budget)?;
        let (app, ticket) = (Arc::clone(&self.app), writer.ticket_for(role));
        let link = Link { run: ticket.run_id(), role, is_charged: true };
        let key = link.run.to_string();
        let store = |slot: &mut Option<Itemized>| {
            *slot = estimate;
            Ok(())
        };
        app.ledger(move |ledger| ledger.revise(&key, store)).await?;

        // The run is listed first, so that no crash leaves one whose spend counts nowhere.
        let before = self.project.clone();
        let seen = before.runs.clone();
        let recorded: Vec<_> = self.runs.iter().map(|run| run.link.clone()).collect();
        self.revise(move |project| {
            if project.runs != seen {
                return Err(Error::work("another server is starting a run of this project"));
            }
            project.runs = recorded;
            budget.into_iter().for_each(|budget| project.fund(budget));
            project.runs.push(link);
            Ok(())
        })
        .await?;
        let conditions = self.conditions();
        let begin = async move |engine: Engine| begin(engine.holding_to(conditions)).await;
        let outcome = app.launch(&writer.caller, &ticket, begin).await;
        self.refresh().await?;
        if outcome.is_err() && self.run(&ticket.run_id()).is_none() {
            self.revise(move |project| {
                (project.runs, project.budget_usd) = (before.runs, before.budget_usd);
                Ok(())
            })
            .await?;
        }
        Ok(app.look(&outcome.map_err(in_a_requests_words)?).await?)
    }

    pub(super) fn run(&self, id: &RunId) -> Option<&Run> {
        self.runs.iter().find(|run| run.link.run == *id)
    }

    fn check_room(&self, new_budget: Option<Usd>) -> Reply<()> {
        self.check_idle()?;
        let (id, spent) = (self.id, self.spent());
        if self.runs.len() >= MOST_RUNS {
            return Err(Problem::conflict(format!("project {id} has had its {MOST_RUNS} runs"))
                .hint("create another project"));
        }
        if new_budget.is_none() && spent > Usd::ZERO && self.left() == Some(Usd::ZERO) {
            return Err(Problem::conflict(format!("project {id} has spent its budget of {spent}"))
                .hint("send a new one as `budget_usd`"));
        }
        Ok(())
    }

    /// Waits until `run` has ended, has a question or has paused. One that a fault or a crash has
    /// paused is first tried again.
    pub(super) async fn rest(&mut self, writer: &Writer, run: &RunId) -> Reply<Arc<Look>> {
        let reason = self.app.look(run).await?.summary().pause_reason;
        if matches!(reason, Some(PauseReason::Fault | PauseReason::Crashed)) {
            // Another request may have resumed it, and the wait then serves both.
            let resumed = self.app.resume(&writer.caller, run, Changes::default()).await;
            if !self.app.look(run).await?.is_live() {
                resumed?;
            }
        }
        let mut watch = self.app.watch(run).await?;
        let mut look = watch.now();
        while look.summary().status == RunStatus::Running && look.summary().question.is_none() {
            look = watch.changed().await.ok_or_else(|| {
                Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the server is closing")
                    .hint(format!("send the request again: run {run} goes on when it is back"))
            })?;
        }
        self.refresh().await.map(|()| look)
    }
}

impl Run {
    pub(super) fn status(&self) -> RunStatus {
        self.look.summary().status
    }

    pub(super) fn spent(&self) -> Usd {
        let spend = &self.look.state().spend;
        spend.settled + spend.reserved()
    }
}

/// Why the run of `who` has come to rest without its result, and what to do about that.
pub(super) fn held_up(who: &str, look: &Look) -> Problem {
    let run = look.summary();
    let (id, status) = (&run.run_id, run.status);
    if let Some(question) = &run.question {
        return Problem::conflict(format!("{who} asks: {}", question.text))
            .hint(format!("POST /api/runs/{id}/answer, and then send this request again"));
    }
    let error = run.error.as_ref();
    let why = error.map(|error| &error.message).or(run.stop_reason.as_ref());
    let why = why.map(|why| format!(": {why}")).unwrap_or_default();
    let usual = match look.has_ended() || error.is_some() {
        true => "send the request again for another try".to_owned(),
        false => format!("POST /api/runs/{id}/resume, and then send this request again"),
    };
    Problem::conflict(format!("the status of {who}, run {id}, is {status}{why}"))
        .hint(error.and_then(|error| error.hint.clone()).unwrap_or(usual))
}

/// The engine's hint on a missing budget names a flag.
fn in_a_requests_words(problem: Problem) -> Problem {
    match problem.hint.as_ref().is_some_and(|hint| hint.contains("`budget_usd`")) {
        true => problem.hint("send the most that it may spend, in US dollars: {\"budget_usd\": 2}"),
        false => problem,
    }
}
