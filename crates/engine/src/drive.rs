//! The driver's loop: ask `core` what comes next, record that, start it, and wait for a change.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use provost_core::decide::Effect;
use provost_core::event::Event;
use provost_core::id::{QuestionId, RunId};
use provost_core::mask::Masker;
use provost_core::state::TaskState;
use provost_core::status::PauseReason;
use provost_core::{Doing, Error, Result};
use provost_gateway::Gateway;
use provost_workspace::Store;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::journal::{Journal, Scribe};
use crate::run::{Run, Stock, blocking};
use crate::slots::Slots;
use crate::steps::{self, Step};
use crate::turn::{Seat, Turn, overtime};
use crate::wind_down::WindDown;
use crate::{Engine, RunLock, limit, notify};

/// How soon the driver sees what another process has appended.
const GLANCE: Duration = Duration::from_millis(100);

/// A run that this process has the right to drive.
pub struct Driver {
    pub(crate) engine: Engine,
    pub(crate) id: RunId,
    pub(crate) lock: RunLock,
    pub(crate) store: Store,
    pub(crate) gateway: Gateway,
    pub(crate) masker: Arc<Masker>,
    pub(crate) notify: Option<String>,
    /// Whether its record says that it is meant for a fleet, or is on one.
    pub(crate) is_for_fleet: bool,
}

/// A run that came to rest with these warnings, or one that is still to be driven.
type Driven = ControlFlow<Vec<String>, Driver>;

/// How far a run is driven.
#[derive(Clone, Copy)]
enum Goal {
    Plan,
    Rest,
}

impl Driver {
    /// The run's id.
    pub fn id(&self) -> &RunId {
        &self.id
    }

    /// Gives up driving, and returns the lock for another process to take over with.
    pub fn into_lock(self) -> RunLock {
        self.lock
    }

    /// All that the run's steps share.
    pub(crate) async fn open(&self, attended: watch::Receiver<bool>) -> Result<Arc<Run>> {
        let Self { engine, id, store, gateway, masker, .. } = self;
        let journal = Journal::open(engine.ledger()?, id, Arc::clone(masker))?;
        let (spec, slots) = journal
            .read(|state| {
                (
                    state.spec.for_planner().map_or_else(|| Arc::clone(&state.spec), Arc::new),
                    Slots::holding(state.active().filter_map(|task| task.workspace)),
                )
            })
            .await?;
        let stock = Stock { engine, id, store, gateway, masker };
        stock.into_run(journal, spec, slots, attended).map(Arc::new)
    }

    /// Drives the run until it ends or pauses, and returns any warnings. While `attended` is true,
    /// a question holds its work until the answer comes.
    pub async fn drive(self, attended: watch::Receiver<bool>) -> Result<Vec<String>> {
        Ok(self.drive_until(Goal::Rest, attended).await?.break_value().unwrap_or_default())
    }

    /// Drives the run only for as long as it has no plan, since a person approves and edits that
    /// on this machine. It breaks, with any warnings, if the run comes to rest before.
    pub async fn plan_here(self, attended: watch::Receiver<bool>) -> Result<Driven> {
        let (engine, id) = (self.engine.clone(), self.id.clone());
        match blocking(move || engine.follow(&id)).await?.state().spec.planning {
            Some(_) => self.drive_until(Goal::Plan, attended).await,
            None => Ok(ControlFlow::Continue(self)),
        }
    }

    async fn drive_until(self, goal: Goal, attended: watch::Receiver<bool>) -> Result<Driven> {
        let (engine, id) = (self.engine.clone(), self.id.clone());
        let driving = Box::pin(self.drive_here(goal, attended));
        engine.projecting(&id, engine.visibly(&id, driving)).await
    }

    async fn drive_here(self, goal: Goal, attended: watch::Receiver<bool>) -> Result<Driven> {
        let mut notices = JoinSet::new();
        let run = loop {
            let run = self.open(attended.clone()).await?;
            if run.journal.read(|state| state.is_on_fleet()).await? {
                return Err(Error::input(format!("run {} is a fleet's to drive", self.id))
                    .hint(format!("`provost resume {}` submits it again", self.id)));
            }
            run.learn_keys().await;
            let mut driving = Driving {
                engine: &self.engine,
                run: &run,
                notify: self.notify.clone(),
                steps: JoinSet::new(),
                notices: &mut notices,
            };
            let goes_on = match driving.until_rest().await {
                Ok(()) if run.has_been_planned().await? => match goal {
                    Goal::Rest => true,
                    Goal::Plan => {
                        notices.detach_all();
                        return Ok(ControlFlow::Continue(self));
                    }
                },
                Ok(()) => limit::outwait(&run, self.notify.as_deref(), &mut notices).await?,
                Err(error) => driving.give_up(error).await.map(|()| false)?,
            };
            if !goes_on {
                break run;
            }
        };
        let Self { engine, lock, notify, .. } = self;
        let kept;
        let (summary, holds_workspaces) = {
            let follower = engine.follow(&run.id)?;
            kept = engine.keep_lessons(follower.state());
            (follower.summary(), follower.state().active().any(|task| task.workspace.is_some()))
        };
        let remembered = engine.remember(&run.id, &run.spec);
        let mut warnings = Vec::from_iter(remembered.unwrap_or_else(|error| Some(error.message)));
        warnings.extend(kept.err().map(|error| error.message));
        if !holds_workspaces {
            let dir = engine.home.run_dir(&run.id);
            warnings
                .extend(blocking(move || Store::free(&dir)).await.err().map(|error| error.message));
        }
        // Released first, so that the notify command can answer and resume.
        drop(lock);
        let is_news = matches!(
            summary.pause_reason,
            None | Some(PauseReason::Fault | PauseReason::UsageLimit)
        );
        if let Some(line) = notify.filter(|_| is_news) {
            notices.spawn(notify::notify(line, summary, None));
        }
        warnings.extend(notices.join_all().await.into_iter().filter_map(Result::err));
        Ok(ControlFlow::Break(warnings))
    }
}

struct Driving<'a> {
    engine: &'a Engine,
    run: &'a Arc<Run>,
    notify: Option<String>,
    steps: JoinSet<Result<()>>,
    notices: &'a mut JoinSet<Result<(), String>>,
}

impl Driving<'_> {
    async fn until_rest(&mut self) -> Result<()> {
        let run = self.run;
        self.engine.home.take_ballast();
        steps::recover(run).await?;
        crate::rehearsal::look_back(run).await?;
        let (worked, mut unseen) =
            run.journal.read(|state| (state.worked, state.questions.next_id())).await?;
        let began = Instant::now();
        let mut wind_down = WindDown::default();
        loop {
            let mut changes = run.journal.changes();
            let alarm = self.alarm(worked + began.elapsed());
            let (attended, notify_from) =
                (*run.attended.borrow(), self.notify.is_some().then_some(unseen));
            let shared = Arc::clone(run);
            let take = move |scribe: &mut Scribe<'_>| {
                let (gateway, run) = (&shared.gateway, Some(&*shared));
                Turn::take(scribe, &Seat { gateway, alarm, attended, notify_from, run })
            };
            let turn = run.journal.update(take).await?;
            for (task, effect) in turn.effects {
                self.start(task, effect);
            }
            for (summary, question) in turn.news {
                unseen = QuestionId(question.id.0 + 1);
                self.notices.spawn(notify::notify(
                    self.notify.clone().unwrap_or_default(),
                    summary,
                    Some(question),
                ));
            }
            if turn.halt.is_some() {
                wind_down.press(run, turn.halt.as_ref(), turn.calls_in_flight);
            }
            if turn.awaits_baselines {
                run.end_baselines().await;
                continue;
            }
            if turn.at_rest {
                while self.steps.join_next().await.is_some() {}
                return Ok(());
            }
            tokio::select! {
                Some(ended) = self.steps.join_next() => ended.doing("finish a step")??,
                _ = changes.changed() => {}
                () = tokio::time::sleep(GLANCE) => {}
            }
        }
    }

    /// What the clock or the disk has to say, if anything.
    fn alarm(&self, worked: Duration) -> Option<Event> {
        if let Err(error) = self.engine.home.check_room() {
            self.engine.home.halve_ballast();
            return Some(Event::Faulted { error });
        }
        overtime(&self.run.spec, worked)
    }

    fn start(&mut self, task: Option<TaskState>, effect: Effect) {
        let run = Arc::clone(self.run);
        match (task, effect) {
            (Some(task), Effect::Step(work, delay)) => {
                drop(self.steps.spawn(Step { run, task }.take(work, delay)));
            }
            (_, Effect::Publish(status)) => {
                drop(self.steps.spawn(async move { steps::publish(&run, status).await }));
            }
            (None, Effect::Step(..)) => {}
        }
    }

    /// Ends all work after a failure that the journal could not take, and records a pause if the
    /// ledger allows. If it does not, the run stands as after a crash, and resumes all the same.
    async fn give_up(&mut self, error: Error) -> Result<()> {
        self.run.winding_down.cancel();
        self.run.aborting.cancel();
        while self.steps.join_next().await.is_some() {}
        self.run.end_baselines().await;
        self.engine.home.drop_ballast();
        let pause = [
            Event::Faulted { error: error.clone() },
            Event::RunPaused { reason: PauseReason::Fault },
        ];
        self.engine.steer(&self.run.id, |scribe| scribe.write(None, pause, &[])).map_err(|_| error)
    }
}
