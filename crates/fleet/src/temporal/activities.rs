//! What the workflows have a worker do. Each only calls the engine, and beats while it waits.

#![allow(unreachable_pub, reason = "the SDK's macros want their items public")]

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use provost_core::fleet::Errand;
use provost_core::id::RunId;
use provost_core::{Doing, Result};
use provost_engine::Dispatcher;
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::Temporal;
use super::workflows::{Course, Routed, Turn};
use crate::{News, Offer};

/// How long a worker may miss its heartbeats before Temporal gives up on it.
pub(super) const SILENCE: Duration = Duration::from_secs(20);

pub(super) const BEAT: Duration = Duration::from_secs(3);

/// How long one turn waits for something new.
const TURN: Duration = Duration::from_secs(60);

/// The errands that one turn starts. Temporal allows a workflow 2,000 children at a time, and a
/// history this long continues as new, which has none.
const MOST_NEW: usize = 500;

#[derive(Clone)]
pub struct Activities {
    pub(super) temporal: Temporal,
    pub(super) dispatcher: Dispatcher,
    pub(super) offer: Offer,
    /// Temporal counts the slots of each queue alone, and a worker may serve several.
    pub(super) slots: Arc<Semaphore>,
    pub(super) drain: CancellationToken,
}

#[activities]
impl Activities {
    #[activity(name = "provost-turn")]
    pub async fn turn(
        self: Arc<Self>,
        context: ActivityContext,
        course: Course,
    ) -> Result<Turn, ActivityError> {
        let abort = self.drain.child_token();
        let turn = abort.run_until_cancelled(self.take_turn(&course));
        let nothing_new =
            || Ok(Turn { new: Vec::new(), due: course.sent.clone(), is_at_rest: false });
        self.reply(&course.run, beating(&context, &abort, turn).await.unwrap_or_else(nothing_new))
    }

    #[activity(name = "provost-route")]
    pub async fn route(
        self: Arc<Self>,
        _context: ActivityContext,
        errand: Errand,
    ) -> Result<Routed, ActivityError> {
        let queue = self.reply(&errand.run, self.temporal.queue_for(errand.lane.as_ref()).await)?;
        Ok(Routed { errand, queue })
    }

    #[activity(name = "provost-take")]
    pub async fn take(
        self: Arc<Self>,
        context: ActivityContext,
        errand: Errand,
    ) -> Result<(), ActivityError> {
        let abort = CancellationToken::new();
        let take = async {
            let slots = self.slots.acquire_many(errand.lane.is_some().into());
            let _slot = self.drain.run_until_cancelled(slots).await?.doing("wait for a slot");
            (self.offer.tell)(News::Taking(&errand));
            Some(Box::pin(self.dispatcher.take(&errand, self.drain.clone(), abort.clone())).await)
        };
        let taken = beating(&context, &abort, take).await;
        self.reply(&errand.run, taken.ok_or_else(|| failure("the worker is draining"))?)
    }
}

impl Activities {
    async fn take_turn(&self, Course { run, sent }: &Course) -> Result<Turn> {
        let round = self.dispatcher.turn(run, sent, TURN).await?;
        let (due, unsent) = portion(round.errands, |errand| errand.number, sent);
        let (mut new, mut queues) = (Vec::new(), BTreeMap::new());
        for errand in unsent {
            let queue = match queues.get(&errand.lane) {
                Some(queue) => String::clone(queue),
                None => self.temporal.queue_for(errand.lane.as_ref()).await?,
            };
            queues.insert(errand.lane.clone(), queue.clone());
            new.push(Routed { errand, queue });
        }
        Ok(Turn { new, due, is_at_rest: round.is_at_rest })
    }

    /// An error's words may come from a repository, and so stay out of the history.
    fn reply<T>(&self, run: &RunId, result: Result<T>) -> Result<T, ActivityError> {
        result.map_err(|error| {
            (self.offer.tell)(News::Failed(run, &error));
            failure("it failed; the worker's output says why")
        })
    }
}

/// The numbers of the `errands` that have a workflow after this turn, and those that get one in it.
fn portion<T>(errands: Vec<T>, number: fn(&T) -> u64, sent: &[u64]) -> (Vec<u64>, Vec<T>) {
    let (old, mut new): (Vec<_>, Vec<_>) =
        errands.into_iter().partition(|errand| sent.contains(&number(errand)));
    new.truncate(MOST_NEW);
    (old.iter().chain(&new).map(number).collect(), new)
}

/// Awaits `work` with heartbeats, and fires `abort` if Temporal has given up on it.
async fn beating<T>(
    context: &ActivityContext,
    abort: &CancellationToken,
    work: impl Future<Output = T>,
) -> T {
    let mut work = std::pin::pin!(work);
    loop {
        tokio::select! {
            done = &mut work => return done,
            () = context.cancelled(), if !abort.is_cancelled() => abort.cancel(),
            // Nothing cannot fail to be encoded.
            () = tokio::time::sleep(BEAT) => drop(context.record_heartbeat(()).await),
        }
    }
}

fn failure(words: &'static str) -> ActivityError {
    ActivityError::Application(ApplicationFailure::new(words).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_plan_is_sent_out_over_several_turns() {
        let (mut sent, mut sizes) = (vec![9_999], Vec::new());
        for _ in 0..4 {
            let (due, new) = portion((0..1_200).collect(), |number| *number, &sent);
            sizes.push(new.len());
            sent = due;
        }
        assert_eq!((sizes, sent), (vec![500, 500, 200, 0], (0..1_200).collect()));
    }
}
