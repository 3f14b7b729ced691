//! Does what a message asks. A conversation has one run at a time, and steers that while it lasts.

use std::sync::Arc;

use jiff::SignedDuration;
use provost_core::Result;
use provost_core::id::RunId;
use provost_core::policy::thread::thread_id;
use provost_ledger::{Ledger, Record};
use serde::{Deserialize, Serialize};

use super::Sender;
use super::message::{Message, ThreadId};
use crate::api::runs::Order;
use crate::app::App;
use crate::door::caller::Caller;
use crate::door::once::Ticket;
use crate::problem::Reply;
use crate::watching::Look;

const LIFE: Option<SignedDuration> = Some(SignedDuration::from_hours(90 * 24));
const MOST: Option<u32> = Some(100_000);

/// What was done about a message.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Dealt {
    pub(super) deed: Deed,
    pub(super) run: RunId,
    pub(super) thread: ThreadId,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Deed {
    Started,
    Answered,
    Told,
    Nothing,
}

/// The latest run of a thread, under the names of its webhook and its thread.
#[derive(Serialize, Deserialize)]
struct Latest {
    run: RunId,
}

impl Record for Latest {
    const KIND: &str = "thread";
    const LIFE: Option<SignedDuration> = LIFE;
    const MOST: Option<u32> = MOST;
}

/// The thread that a run came from, under the run's id.
#[derive(Serialize, Deserialize)]
struct Origin {
    thread: ThreadId,
}

impl Record for Origin {
    const KIND: &str = "origin";
    const LIFE: Option<SignedDuration> = LIFE;
    const MOST: Option<u32> = MOST;
}

/// The thread that started `run`, or else the run's own, as its packets have it.
pub(super) fn thread_of(ledger: &Ledger, run: &RunId) -> Result<ThreadId> {
    let origin = ledger.record::<Origin>(run.as_str())?;
    Ok(origin.map_or_else(|| ThreadId(thread_id(run, None).to_string()), |it| it.thread))
}

impl App {
    pub(super) async fn deal_with(
        self: &Arc<Self>,
        sender: &Sender,
        ticket: &Ticket,
        message: Message,
    ) -> Reply<Dealt> {
        let name = match &message.author {
            Some(author) => format!("{author} (webhook {})", sender.name),
            None => format!("webhook {}", sender.name),
        };
        let caller = Caller { name, read_only: false };
        let (thread, run) = (message.thread.clone(), ticket.run_id());
        let key = format!("{}/{}", sender.name, thread.0);
        if message.author.is_some()
            && let Some(look) = self.under_way(key.clone()).await?
            && look.state().id != run
        {
            let deed = self.pass_on(&caller, ticket, &look, message.words).await?;
            return Ok(Dealt { deed, run: look.state().id.clone(), thread });
        }

        let request = sender.order(&message).request(self)?;
        // These come first, so that no news of the run lacks its thread.
        let (latest, origin) = (Latest { run: run.clone() }, Origin { thread: thread.clone() });
        self.ledger(move |ledger| {
            ledger.revise(latest.run.as_str(), |slot| Ok(slot.replace(origin)))?;
            ledger.revise(&key, |slot| Ok(slot.replace(latest)))
        })
        .await?;
        let begin = async move |engine: provost_engine::Engine| {
            let driver = engine.start(request).await?;
            message.issue.map_or(Ok(()), |issue| engine.note_issue(driver.id(), issue))?;
            Ok(driver)
        };
        Ok(Dealt { deed: Deed::Started, run: self.launch(&caller, ticket, begin).await?, thread })
    }

    /// The latest run of a thread, unless it has ended, or never began.
    async fn under_way(self: &Arc<Self>, key: String) -> Result<Option<Arc<Look>>> {
        let latest = self.ledger(move |ledger| ledger.record(&key)).await?;
        let Some(Latest { run }) = latest else { return Ok(None) };
        if !self.runs().await?.iter().any(|row| row.id == run) {
            return Ok(None);
        }
        Ok(Some(self.look(&run).await?).filter(|look| !look.has_ended()))
    }

    /// The key of an option, alone, answers the oldest question. Other words go to the agents.
    async fn pass_on(
        self: &Arc<Self>,
        caller: &Caller,
        ticket: &Ticket,
        look: &Look,
        words: String,
    ) -> Reply<Deed> {
        let run = &look.state().id;
        let is_key = |key: char| words.eq_ignore_ascii_case(&key.to_string());
        match &look.summary().question {
            _ if words.is_empty() => Ok(Deed::Nothing),
            Some(question) if question.options.iter().any(|option| is_key(option.key)) => {
                self.answer(caller, run, Some(question.id), words, None).await?;
                Ok(Deed::Answered)
            }
            _ => self.tell(caller, ticket, run, None, words).await.map(|()| Deed::Told),
        }
    }
}

impl Sender {
    fn order(&self, message: &Message) -> Order {
        let settings = self.settings.clone();
        let asked = match &message.issue {
            Some(issue) => issue.task_with(&message.words),
            None => message.words.clone(),
        };
        Order {
            task: Some(match settings.task {
                Some(standing) => format!("{standing}\n\n{asked}"),
                None => asked,
            }),
            repository: settings.repository,
            budget_usd: settings.budget,
            model: settings.model,
            agent: settings.agent,
            command: settings.command,
            lane: settings.lane,
            ..Order::default()
        }
    }
}
