//! Keeps the cards of a run that has not started, and hands cards to one that has.

use std::sync::Arc;

use jiff::SignedDuration;
use provost_core::cards::{Card, requests};
use provost_core::error::Blame;
use provost_core::id::{RunId, TaskId};
use provost_core::plan::Plan;
use provost_core::{Doing, Error, Result};
use provost_ledger::Record;
use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::door::caller::Caller;

/// The bytes of all the cards that wait for one run.
const MOST_BYTES: usize = 2 << 20;

/// The cards that wait for the run with this key, in the order in which they came.
#[derive(Default, Serialize, Deserialize)]
struct Waiting {
    cards: Vec<Card>,
}

impl Record for Waiting {
    const KIND: &str = "job cards";
    const LIFE: Option<SignedDuration> = Some(SignedDuration::from_hours(7 * 24));
    const MOST: Option<u32> = Some(1000);
}

/// The plan that these cards make. Each waits only for earlier ones.
pub(super) fn plan_of(cards: &[Card]) -> Plan {
    let mut plan = Plan::default();
    cards.iter().for_each(|card| plan.push(card.task.clone()));
    plan
}

impl App {
    pub(super) async fn waiting_cards(self: &Arc<Self>, run: &RunId) -> Result<Vec<Card>> {
        let run = run.clone();
        let waiting = self.ledger(move |ledger| ledger.record::<Waiting>(run.as_str())).await?;
        Ok(waiting.unwrap_or_default().cards)
    }

    /// Keeps `card` until `run` starts, with no secret in it, and returns what it waits for.
    pub(super) async fn keep_waiting(
        self: &Arc<Self>,
        run: &RunId,
        card: Card,
    ) -> Result<Vec<TaskId>> {
        // Only its start says which repository the run is for.
        let prepare = move |app: &Self| {
            let (mut lanes, mut card) = (Vec::new(), card);
            for served in app.repositories.iter() {
                lanes.extend(app.engine.lane_names(&served.root)?);
                card = app.engine.mask_card(&served.root, card);
            }
            Ok((lanes, card))
        };
        let (lanes, card) = self.blocking(prepare).await?;
        let keep = move |slot: &mut Option<Waiting>| {
            let cards = &mut slot.get_or_insert_default().cards;
            if let Some(posted) = cards.iter().find(|posted| posted.task.id == card.task.id) {
                requests::check_same(&posted.task, &card.task)?;
                return Ok(posted.task.deps.clone());
            }
            let lanes: Vec<_> = lanes.iter().map(String::as_str).collect();
            let task = requests::place(&card.task, &plan_of(cards), &lanes)?;
            let deps = task.deps.clone();
            cards.push(Card { task, ..card });
            if serde_json::to_vec(cards).doing("encode a card")?.len() > MOST_BYTES {
                let message = format!("at most {} MiB of cards wait for a run", MOST_BYTES >> 20);
                return Err(Error::work(message).hint("start the run, and post the rest to it"));
            }
            Ok(deps)
        };
        let run = run.clone();
        self.ledger(move |ledger| ledger.revise(run.as_str(), keep)).await
    }

    /// Posts the cards that wait for `run`, which has started. One that it has is not posted twice.
    pub(super) async fn hand_over_waiting(
        self: &Arc<Self>,
        caller: &Caller,
        run: &RunId,
    ) -> Result<()> {
        let cards = self.waiting_cards(run).await?;
        if cards.is_empty() {
            return Ok(());
        }
        let (look, mut refusal) = (self.look(run).await?, None);
        for card in cards.iter().filter(|it| look.state().task(it.task.id.as_str()).is_none()) {
            match self.post_card(caller, run, card.clone()).await {
                Err(error) if error.blame == Blame::Machine => return Err(error),
                outcome => refusal = refusal.or(outcome.err()),
            }
        }
        let forget = move |slot: &mut Option<Waiting>| {
            let is_new = |card: &Card| cards.iter().all(|it| it.task.id != card.task.id);
            slot.iter_mut().for_each(|waiting| waiting.cards.retain(is_new));
            slot.take_if(|waiting| waiting.cards.is_empty());
            Ok(())
        };
        let run = run.clone();
        self.ledger(move |ledger| ledger.revise(run.as_str(), forget)).await?;
        refusal.map_or(Ok(()), Err)
    }

    /// Adds `card` to a run that has started, and returns what it waits for.
    pub(super) async fn post_card(
        self: &Arc<Self>,
        caller: &Caller,
        run: &RunId,
        card: Card,
    ) -> Result<Vec<TaskId>> {
        let (run, by) = (run.clone(), caller.name.clone());
        self.blocking(move |app| {
            app.engine.ask_of_cards(
                &run,
                |state| requests::post(state, &card, &by),
                |_, state| {
                    let task = state.task(card.task.id.as_str());
                    task.map(|task| task.card.deps.clone()).unwrap_or_default()
                },
            )
        })
        .await
    }
}
