//! Sets money aside for a task's model calls, each in its turn, and records what they cost.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};
use provost_core::Result;
use provost_core::activity::Activity;
use provost_core::budget::{Quote, Reservation, Settlement};
use provost_core::cap::{Fit, Pot};
use provost_core::event::Event;
use provost_core::id::{LaneName, TaskId};
use provost_core::mask::Blob;
use provost_core::money::Usd;
use provost_ledger::{Applicant, Ticket};

use crate::Home;
use crate::fleet::presence::Driven;
use crate::journal::{Journal, Scribe};

/// How soon a waiting call sees that another process has settled or died, or that a day is over.
pub(crate) const GLANCE: Duration = Duration::from_millis(250);

/// One task's access to money.
#[derive(Clone)]
pub(crate) struct Purse {
    pub(crate) journal: Journal,
    pub(crate) home: Home,
    pub(crate) task: TaskId,
    pub(crate) lane: LaneName,
}

/// A call that asks for money. Dropping it gives up its place in the line.
pub(crate) struct Bid {
    purse: Purse,
    pub(crate) quote: Quote,
    request: Blob,
    ticket: Mutex<Option<Ticket>>,
    runtime: tokio::runtime::Handle,
}

/// What came of asking once.
pub(crate) enum Outcome {
    Reserved(Reservation),
    /// Other calls may give money back.
    Later,
    /// No valid form of the call fits in this pot.
    UsedUp(Pot),
}

impl Purse {
    pub(crate) fn bid(&self, quote: Quote, request: Blob) -> Arc<Bid> {
        let runtime = tokio::runtime::Handle::current();
        Arc::new(Bid { purse: self.clone(), quote, request, ticket: Mutex::default(), runtime })
    }

    /// Whether `amount` is free under every cap.
    pub(crate) async fn has_room(&self, amount: Usd) -> bool {
        let purse = self.clone();
        let pots = self.journal.update(move |scribe| {
            purse.as_applicant(scribe, None, |call| scribe.ledger().pots(call))
        });
        pots.await.unwrap_or_default().iter().all(|pot| pot.free() >= amount)
    }

    /// Records what a call cost. If a power cut takes that back, the call stands at its
    /// reservation, as one in flight does.
    pub(crate) async fn settle(&self, reservation: Reservation, how: Settlement) -> Result<()> {
        let (task, lane) = (self.task.clone(), self.lane.clone());
        self.journal
            .update_unsynced(move |scribe| settle(scribe, &task, lane, reservation, how, false))
            .await
    }

    /// The same for a call that is no turn of the agent's, whose reply is recorded as an output.
    pub(crate) async fn settle_aside(
        &self,
        reservation: Reservation,
        how: Settlement,
    ) -> Result<()> {
        let (task, lane) = (self.task.clone(), self.lane.clone());
        self.journal.update(move |scribe| settle(scribe, &task, lane, reservation, how, true)).await
    }

    fn as_applicant<T>(
        &self,
        scribe: &Scribe<'_>,
        ticket: Option<Ticket>,
        ask: impl FnOnce(&Applicant<'_>) -> T,
    ) -> T {
        ask(&Applicant {
            spend: &scribe.state().spend,
            lane: &self.lane,
            now: ZonedDateTime::now(),
            ticket,
            is_driven: &|run| {
                let sign = || scribe.ledger().record::<Driven>(run.as_str());
                self.home.is_driven(run) || sign().is_ok_and(|sign| sign.is_some())
            },
        })
    }
}

impl Bid {
    /// Records the call as about to go out, if it is its turn and it fits.
    pub(crate) fn place(&self, scribe: &mut Scribe<'_>) -> Result<Outcome> {
        let Self { purse, quote, request, .. } = self;
        let mut ticket = self.ticket();
        let fit;
        (fit, *ticket) =
            purse.as_applicant(scribe, *ticket, |call| scribe.ledger().fit(call, quote))?;
        let output_limit = match fit {
            Fit::Now { output_limit } => output_limit,
            Fit::Later { .. } => return Ok(Outcome::Later),
            Fit::Never(pot) => return Ok(Outcome::UsedUp(pot)),
        };
        let (call, amount) = (scribe.state().spend.next_call(), quote.worst(output_limit));
        let event = Event::ModelCall {
            call,
            model: quote.model.clone(),
            reserved_usd: amount,
            output_limit,
            request: request.digest().clone(),
        };
        scribe.write(Some(&purse.task), [event], std::slice::from_ref(request))?;
        Ok(Outcome::Reserved(Reservation { call, output_limit, amount }))
    }

    /// Whether it has a place in the line for money.
    pub(crate) fn is_in_line(&self) -> bool {
        self.ticket().is_some()
    }

    fn ticket(&self) -> MutexGuard<'_, Option<Ticket>> {
        self.ticket.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Bid {
    fn drop(&mut self) {
        let Some(ticket) = self.ticket().take() else { return };
        let journal = self.purse.journal.unfenced();
        self.runtime.spawn(async move {
            journal.update(move |scribe| scribe.ledger().leave_line(ticket)).await
        });
    }
}

fn settle(
    scribe: &mut Scribe<'_>,
    task: &TaskId,
    lane: LaneName,
    reservation: Reservation,
    how: Settlement,
    is_aside: bool,
) -> Result<()> {
    let Some(call) = scribe.state().spend.open.get(&reservation.call) else {
        return Ok(());
    };
    let receipt = call.receipt(lane, &how, Some(Timestamp::now()));
    if receipt.cost_usd > call.reserved {
        let text = format!(
            "{} billed more than its request allowed for, so spend can pass a cap by that much",
            call.model
        );
        if !scribe.state().notices.contains(&text) {
            scribe.push(None, Event::Notice { text })?;
        }
    }
    let receipt = Event::Receipt(receipt);
    match how {
        Settlement::Replied { reply, .. } => {
            let text = reply.digest().clone();
            let replied = match is_aside {
                true => Activity::Output { text, bytes: reply.bytes().len() as u64 },
                false => Activity::ModelReply { call: reservation.call, reply: text },
            };
            scribe.write(Some(task), [replied.into(), receipt], &[reply])
        }
        _ => scribe.push(Some(task), receipt),
    }
}
