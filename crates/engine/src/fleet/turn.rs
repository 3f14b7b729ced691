//! Decides what comes next in a fleet's run, and records each effect as due.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use provost_core::Result;
use provost_core::decide::{Effect, Work};
use provost_core::event::Event;
use provost_core::fleet::{Round, Stage};
use provost_core::id::{LaneName, RunId, TaskId};
use provost_core::state::{RunState, TaskState};
use provost_gateway::Gateway;

use super::Dispatcher;
use super::post::Post;
use super::presence::Driven;
use super::tidings::Tidings;
use crate::journal::Scribe;
use crate::limit;
use crate::run::blocking;
use crate::turn::{Seat, Turn, overtime};

/// How soon a turn sees what a worker or a person has appended.
const GLANCE: Duration = Duration::from_millis(40);

/// How soon it sees what no event tells: a time limit, a reset, that nobody attends any more.
const TICK: Duration = Duration::from_millis(500);

/// What deciding takes, beyond the record.
pub(super) struct Decider {
    gateway: Gateway,
    attended: bool,
}

/// An errand whose step has just ended, and whose worker would go on.
pub(super) struct Onward {
    pub(super) errand: u64,
    pub(super) task: TaskId,
    /// The lane that it was sent to its worker for.
    pub(super) lane: LaneName,
}

impl Dispatcher {
    /// Waits up to `patience` for a round with an errand that `known` lacks, or for the run's rest.
    /// It is safe to repeat, to run twice at once, and to drop at any point.
    pub async fn turn(&self, run: &RunId, known: &[u64], patience: Duration) -> Result<Round> {
        let Some(post) = self.post(run).await? else {
            return Ok(Round { errands: Vec::new(), seq: 0, is_at_rest: true });
        };
        let (began, worker) = (Instant::now(), &post.worker);
        let mut tidings = Tidings::new(&worker.engine, worker.notify.clone());
        loop {
            let (decider, decided) = (Decider::at(&post), Instant::now());
            let decide = move |scribe: &mut Scribe<'_>| {
                decider.decide(scribe, None)?;
                Ok(scribe.state().round(scribe.seq()))
            };
            let round = post.journal.update(decide).await?;
            if tidings.is_wanted() {
                post.look(|fold| tidings.gather(fold)).await?;
            }
            if round.is_at_rest {
                conclude(&post).await?;
                // A worker has nobody to tell of a command that failed.
                drop(tidings.finish().await);
                return Ok(round);
            }
            if post.is_due_to_signal() {
                worker.engine.signal::<Driven>(run.as_str(), true).await;
            }
            let is_news = round.errands.iter().any(|errand| !known.contains(&errand.number));
            if is_news || began.elapsed() >= patience {
                return Ok(round);
            }
            let tick = TICK.min(patience.saturating_sub(began.elapsed()));
            while decided.elapsed() < tick {
                tokio::time::sleep(GLANCE).await;
                if post.glance(|fold| fold.seq > round.seq).await? {
                    break;
                }
            }
        }
    }
}

/// Keeps what later runs can learn from one at rest. Doing that again adds nothing.
async fn conclude(post: &Post) -> Result<()> {
    let state = post.look(|fold| fold.state.clone()).await?;
    let worker = Arc::clone(&post.worker);
    worker.engine.signal::<Driven>(post.id.as_str(), false).await;
    blocking(move || {
        worker.engine.keep_lessons(&state)?;
        worker.engine.remember(&state.id, &state.spec).map(drop)
    })
    .await
}

impl Decider {
    pub(super) fn at(post: &Post) -> Self {
        Self { gateway: post.gateway.clone(), attended: *post.attended.borrow() }
    }

    /// Records all that follows from the state, and says whether `onward` has a next step.
    pub(super) fn decide(&self, scribe: &mut Scribe<'_>, onward: Option<&Onward>) -> Result<bool> {
        limit::goes_on(scribe)?;
        let state = scribe.state();
        let alarm = overtime(&state.spec, state.worked_at(Timestamp::now()));
        let (gateway, attended) = (&self.gateway, self.attended);
        let mut seat = Seat { gateway, alarm, attended, notify_from: None, run: None };
        let mut goes_on = false;
        loop {
            let effects = Turn::take(scribe, &seat)?.effects;
            let chosen =
                onward.and_then(|it| Some((it.choose(scribe.state(), &effects)?, it.errand)));
            goes_on |= chosen.is_some();
            for (at, (task, effect)) in effects.into_iter().enumerate() {
                let continues =
                    chosen.filter(|(chosen, _)| *chosen == at).map(|(_, errand)| errand);
                let due = Event::Fleet(Stage::Due { effect, continues });
                scribe.push(task.as_ref().map(|task| &task.card.id), due)?;
            }
            seat.alarm = None;
            if !call_back(scribe)? {
                return Ok(goes_on);
            }
        }
    }
}

impl Onward {
    /// Which of the new `effects` it goes on with: its task's next step, or rather any delivery.
    /// Those come one at a time, so one that queued behind attempts would hold up all the others.
    fn choose(&self, state: &RunState, effects: &[(Option<TaskState>, Effect)]) -> Option<usize> {
        let first = |is_wanted: &dyn Fn(&TaskId, &Work) -> bool| {
            effects.iter().position(|effect| match effect {
                (Some(TaskState { card, .. }), Effect::Step(work, _)) => {
                    card.lane == self.lane && is_wanted(&card.id, work)
                }
                _ => false,
            })
        };
        let is_free = state.task(self.task.as_str())?.workspace.is_none();
        let delivery = first(&|_, work| is_free && *work == Work::Deliver);
        delivery.or_else(|| first(&|task, _| *task == self.task))
    }
}

/// A run that winds down does not wait for workers to begin its steps. Says if there were any.
fn call_back(scribe: &mut Scribe<'_>) -> Result<bool> {
    let state = scribe.state();
    let waiting = state.fleet.duties().filter(|it| state.halt.is_some() && it.taker.is_none());
    let tasks: Vec<_> = waiting.filter_map(|duty| duty.task.clone()).collect();
    for task in &tasks {
        scribe.push(Some(task), Event::StepSuspended { question: None })?;
    }
    Ok(!tasks.is_empty())
}
