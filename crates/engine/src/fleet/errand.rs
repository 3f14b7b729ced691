//! Takes an errand: claims it, takes its steps behind the fence, and records how each ended.
//!
//! A task stays with its worker for as long as its next step follows at once, and a delivery that
//! had to wait goes to whoever made way for it. That saves trips through the dispatcher, and finds
//! the code and the workspaces warm.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use provost_core::decide::{Effect, Work};
use provost_core::error::Blame;
use provost_core::event::Event;
use provost_core::fleet::Errand;
use provost_core::state::TaskState;
use provost_core::status::{PauseReason, RunStatus};
use provost_core::{Error, Result};
use tokio_util::sync::CancellationToken;

use super::bench::{Bay, Bench};
use super::claim::{self, Claim};
use super::post::Post;
use super::turn::{Decider, Onward};
use super::{Dispatcher, Fence, cargo};
use crate::journal::Scribe;
use crate::run::{Run, blocking};
use crate::slots::Slots;
use crate::steps::{self, Findings, Step};
use crate::wind_down::WindDown;

/// How soon a step sees a halt, or that it has gone to another worker.
const GLANCE: Duration = Duration::from_millis(200);

/// One errand, in the hands of this worker.
struct Taking<'a> {
    post: &'a Post,
    bench: &'a Bench,
    errand: u64,
    drain: &'a CancellationToken,
    abort: &'a CancellationToken,
}

impl Dispatcher {
    /// Takes `errand`, and returns once that is no longer due. After an error it may still be, and
    /// is to be tried again, on any worker.
    ///
    /// At `drain` it stops at the next clean place, and ships its work for another to go on with.
    /// At `abort` it stops at once, and records nothing more.
    pub async fn take(
        &self,
        errand: &Errand,
        drain: CancellationToken,
        abort: CancellationToken,
    ) -> Result<()> {
        let Some(post) = self.post(&errand.run).await? else { return Ok(()) };
        let (post, errand) = (&*post, errand.number);
        if post.look(|fold| fold.state.fleet.duty(errand).is_none()).await? {
            return Ok(());
        }
        let bench = match get_ready(post, errand).await {
            Ok(bench) => bench,
            Err(error) if post.worker.engine.blames_ledger(&error) => return Err(error),
            Err(error) => return claim::decline(post, errand, error).await,
        };
        if drain.is_cancelled() || abort.is_cancelled() {
            return Err(Error::machine("this worker takes no more work"));
        }
        let worker = Arc::clone(&post.worker);
        match post.journal.update(move |scribe| claim::take(scribe, &worker, errand)).await? {
            Some(claim) => {
                Taking { post, bench, errand, drain: &drain, abort: &abort }.go(claim).await
            }
            None => Ok(()),
        }
    }
}

/// Checks what this machine needs for an errand, while that can still be left to another.
async fn get_ready(post: &Post, errand: u64) -> Result<&Bench> {
    let agent = post.look(|fold| {
        let task = fold.state.fleet.duty(errand)?.task.as_ref()?;
        let task = fold.state.task(task.as_str()).filter(|_| !fold.state.needs_no_agent())?;
        Some(fold.state.agent_of(task).clone())
    });
    let (agent, engine, gateway) = (agent.await?, post.worker.engine.clone(), post.gateway.clone());
    blocking(move || {
        engine.home.check_room()?;
        agent.map_or(Ok(()), |agent| engine.check_can_run(&agent, &gateway))
    })
    .await?;
    post.bench().await
}

impl Taking<'_> {
    async fn go(&self, mut claim: Claim) -> Result<()> {
        let parked = claim.task.as_ref().and_then(|task| self.bench.parked(task));
        let mut holds_attempt = parked.is_some();
        let bay = parked.unwrap_or_else(|| self.bench.free_bay());
        loop {
            let (fence, run) = self.run_for(&claim, &bay);
            let (mut task, work, delay) = match (claim.task, claim.effect) {
                (Some(task), Effect::Step(work, delay)) => (task, work, delay),
                (_, Effect::Publish(status)) => return self.publish(&run, status).await,
                (None, Effect::Step(..)) => return Ok(()),
            };
            // An attempt that began elsewhere goes on in a new checkout of its last checkpoint.
            task.workspace = task.workspace.map(|_| bay.first());
            task.checkpointed &= holds_attempt;
            let step = Step { run, task };
            let findings = tokio::select! {
                findings = self.find(&step, work, delay) => findings?,
                never = self.watch(&step.run, &fence) => match never {},
            };
            holds_attempt |=
                findings.events.iter().any(|it| matches!(it, Event::Checkpoint { .. }));
            match self.record(&step, findings).await? {
                (_, Some(next)) => claim = next,
                (Some(task), None) if holds_attempt => {
                    self.bench.park(bay, &task);
                    return Ok(());
                }
                (_, None) => return Ok(()),
            }
        }
    }

    /// The run as one step sees it: behind its own fence, in its own workspaces.
    fn run_for(&self, claim: &Claim, bay: &Bay) -> (Fence, Arc<Run>) {
        let task = claim.task.as_ref().map(|task| task.card.id.clone());
        let fence = Fence { task, number: claim.fence, lost: self.abort.child_token() };
        let slots = Slots::starting_at(bay.first());
        if claim.task.as_ref().is_some_and(|task| task.workspace.is_some()) {
            // No gate may check out over an attempt that is unfinished.
            slots.lease(Some(bay.first())).hold();
        }
        let run = Run {
            spec: Arc::clone(&claim.spec),
            journal: self.post.journal.behind(fence.clone()),
            slots,
            winding_down: fence.lost.child_token(),
            aborting: fence.lost.child_token(),
            baselines: Arc::default(),
            ..self.bench.run.clone()
        };
        (fence, Arc::new(run))
    }

    /// Ends the run. A fault pauses it, unless that is the ledger's and another try is the cure.
    async fn publish(&self, run: &Arc<Run>, status: RunStatus) -> Result<()> {
        let error = match cargo::fetch(run).await {
            Ok(()) => return steps::publish(run, status).await,
            Err(error) if run.engine.blames_ledger(&error) => return Err(error),
            Err(error) => self.post.worker.own(error),
        };
        let pause = vec![Event::Faulted { error }, Event::RunPaused { reason: PauseReason::Fault }];
        run.journal.record(None, pause, Vec::new()).await
    }

    /// Takes a step, and packs the code that it made. It fails where another try is the cure.
    async fn find(&self, step: &Step, work: Work, delay: Duration) -> Result<Findings> {
        let (run, worker) = (&step.run, &self.post.worker);
        let found = async {
            let baseline = self.bench.baseline_of(&step.task.base.tree);
            let _alone = match work {
                Work::Baseline => run.winding_down.run_until_cancelled(baseline.lock()).await,
                _ => None,
            };
            cargo::fetch(run).await?;
            let mut findings = step.find(work, delay).await;
            run.end_baselines().await;
            let (events, blobs) = cargo::pack(run, &step.task, &findings.events).await?;
            findings.events.splice(..0, events);
            findings.blobs.extend(blobs);
            Ok(findings)
        };
        let mut findings = found.await.unwrap_or_else(|error| Findings {
            events: vec![Event::StepFailed { error }],
            ..Findings::default()
        });
        if let Some(Event::StepFailed { error }) = findings.events.last_mut() {
            if run.engine.blames_ledger(error) {
                return Err(error.clone());
            }
            if error.blame != Blame::Work {
                *error = worker.own(error.clone());
            }
        }
        Ok(findings)
    }

    /// Winds a step down at a halt or a drain, and ends it once nothing of it could be recorded.
    async fn watch(&self, run: &Run, fence: &Fence) -> Infallible {
        let mut wind_down = WindDown::default();
        loop {
            tokio::select! {
                () = tokio::time::sleep(GLANCE) => {}
                () = self.drain.cancelled(), if !run.winding_down.is_cancelled() => {
                    run.winding_down.cancel();
                }
            }
            let seen = self.post.glance(|fold| {
                let mut calls = fold.state.spend.open.values();
                let is_lost = fold.seq >= fence.number && !fence.holds(&fold.state);
                (is_lost, fold.state.halt.clone(), calls.any(|call| call.task == fence.task))
            });
            match seen.await {
                Ok((false, halt, is_calling)) if !self.post.journal.has_failed() => {
                    if halt.is_some() || self.drain.is_cancelled() {
                        wind_down.press(run, halt.as_ref(), is_calling);
                    }
                }
                _ => fence.lost.cancel(),
            }
        }
    }

    /// Records a step's end and all that follows from it. Returns the task as it then stands, and
    /// its next step if this worker goes on with that.
    async fn record(
        &self,
        Step { run, task }: &Step,
        findings: Findings,
    ) -> Result<(Option<TaskState>, Option<Claim>)> {
        let Findings { events, blobs, lease: _held } = findings;
        let (id, errand) = (task.card.id.clone(), self.errand);
        let onward = Onward { errand, task: id.clone(), lane: task.card.lane.clone() };
        // A step that failed may have more luck on another machine.
        let has_failed = matches!(events.last(), Some(Event::StepFailed { .. }));
        let onward = Some(onward).filter(|_| !has_failed && !self.drain.is_cancelled());
        let (decider, worker) = (Decider::at(self.post), Arc::clone(&self.post.worker));
        let record = move |scribe: &mut Scribe<'_>| {
            scribe.write(Some(&id), events, &blobs)?;
            let next = match decider.decide(scribe, onward.as_ref())? {
                true => claim::take(scribe, &worker, errand)?,
                false => None,
            };
            Ok((scribe.state().task(id.as_str()).cloned(), next))
        };
        run.journal.update(record).await
    }
}
