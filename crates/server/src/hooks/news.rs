//! Finds in the ledger what a subscriber is to hear of, and words it.
//!
//! It reads only the ledger, so it makes no difference which process drives a run.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use provost_core::Result;
use provost_core::event::{Entry, Event};
use provost_core::id::{Digest, QuestionId, RunId};
use provost_core::status::PauseReason;
use provost_core::summary::{OpenQuestion, Summary};
use provost_core::words::{inert, run::why};
use provost_formats::serve::{Scheme, Topic};
use provost_ledger::{Filter, Ledger, Record};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::threads::thread_of;
use super::{Subscriber, slack};
use crate::app::Shared;

/// What happened while no server ran is told, unless it is older than this.
const STALE: SignedDuration = SignedDuration::from_hours(24);

/// How many characters of a question a message's text holds.
const LONGEST_QUESTION: usize = 2000;

/// Since when a subscriber has heard of a repository. What is older is no news.
#[derive(Serialize, Deserialize)]
struct Subscription {
    since: Timestamp,
}

impl Record for Subscription {
    const KIND: &str = "subscription";
    const MOST: Option<u32> = Some(10_000);
}

/// One thing to tell.
pub(super) struct News {
    /// The same whoever finds it, and however often.
    pub(super) id: String,
    pub(super) body: String,
}

/// How far one subscriber has got with each run.
pub(super) struct Reader {
    began: Timestamp,
    since: HashMap<Box<Path>, Timestamp>,
    read: HashMap<RunId, u64>,
}

/// A run that has events which have not been read.
pub(super) struct Unread {
    pub(super) run: RunId,
    after: u64,
    last: u64,
    since: Timestamp,
}

struct Happening {
    topic: Topic,
    seq: u64,
    time: Timestamp,
    question: Option<QuestionId>,
}

impl Reader {
    pub(super) async fn new(app: &Shared, subscriber: &Subscriber) -> Result<Self> {
        let (began, mut since) = (Timestamp::now(), HashMap::new());
        for root in &subscriber.roots {
            let key = format!("{}/{}", subscriber.name, root.display());
            let first = move |slot: &mut Option<Subscription>| {
                Ok(slot.get_or_insert(Subscription { since: began }).since)
            };
            let first = app.ledger(move |ledger| ledger.revise(&key, first)).await?;
            since.insert(root.as_path().into(), first.max(began - STALE));
        }
        Ok(Self { began, since, read: HashMap::new() })
    }

    /// The runs that have grown, oldest first. It takes one query.
    pub(super) async fn unread(&self, app: &Shared) -> Result<Vec<Unread>> {
        let heads = app.ledger(|ledger| ledger.heads()).await?.into_iter().rev();
        let unread = heads.filter_map(|(row, last)| {
            let since = *self.since.get(row.repository.as_path())?;
            let after = self.read.get(&row.id).copied().unwrap_or_default();
            (last > after).then_some(Unread { run: row.id, after, last, since })
        });
        Ok(unread.collect())
    }

    pub(super) fn mark_read(&mut self, unread: Unread) {
        self.read.insert(unread.run, unread.last);
    }

    pub(super) async fn news(
        &self,
        app: &Shared,
        subscriber: &Subscriber,
        unread: &Unread,
    ) -> Result<Vec<News>> {
        let (run, after, last, since) =
            (unread.run.clone(), unread.after, unread.last, unread.since);
        let mut found = app.ledger(move |it| happenings(it, &run, (after, last), since)).await?;
        found.retain(|it| subscriber.wants(it.topic));
        if found.is_empty() {
            return Ok(Vec::new());
        }
        let (run, look) = (unread.run.clone(), app.look(&unread.run).await?);
        let thread = app.ledger(move |ledger| thread_of(ledger, &run)).await?;
        let (state, run) = (look.state(), look.summary());
        let served = app.repositories.iter().find(|it| it.root == state.spec.repository);
        let repository = served.map(|it| it.name.as_str()).unwrap_or_default();
        let url = format!("{}/runs/{}", app.url, run.run_id);

        // Of what happened before this server began, only what still holds is worth a message.
        found.retain(|it| match it.topic {
            Topic::QuestionOpened => {
                it.time >= self.began || it.question.is_some_and(|id| state.questions.is_open(id))
            }
            Topic::RunPaused => run.pause_reason.is_some(),
            Topic::RunEnded => true,
        });
        let word = |Happening { topic, seq, time, question }| {
            let asked = state.questions.all().find(|asked| Some(asked.id) == question);
            let question = asked.map(OpenQuestion::from);
            let said = said(topic, run, question.as_ref());
            let text = inert(format_args!("Run {} in {repository} {said}\n{url}", run.run_id));
            let body = match subscriber.scheme {
                Scheme::Slack => {
                    json!({ "text": slack::escape(&text), "mrkdwn": false, "unfurl_links": false })
                }
                Scheme::Standard | Scheme::Github => json!({
                    "type": topic,
                    "timestamp": time,
                    "text": text,
                    "data": {
                        "run_id": run.run_id,
                        "thread_id": thread,
                        "repository": repository,
                        "kind": state.spec.kind,
                        "status": run.status,
                        "branch": run.branch,
                        "commit": run.commit,
                        "spend_usd": run.spend_usd,
                        "cap_usd": run.cap_usd,
                        "question": question,
                        "url": url,
                    },
                }),
            };
            let id = Digest::of(format!("{}\n{}\n{seq}", subscriber.name, run.run_id));
            News { id: format!("msg_{id:.32}"), body: body.to_string() }
        };
        Ok(found.into_iter().map(word).collect())
    }
}

fn happenings(
    ledger: &Ledger,
    run: &RunId,
    (after, last): (u64, u64),
    since: Timestamp,
) -> Result<Vec<Happening>> {
    let mut found = Vec::new();
    if after == 0 && ledger.entry(run, last)?.time < since {
        return Ok(found);
    }
    ledger.read(
        run,
        &Filter { after, ..Filter::default() },
        |Entry { seq, time, event, .. }| {
            let (topic, question) = match event {
                _ if time < since || seq > last => return,
                Event::QuestionOpened { id, .. } => (Topic::QuestionOpened, Some(id)),
                Event::RunPaused { reason: PauseReason::Fault | PauseReason::UsageLimit } => {
                    (Topic::RunPaused, None)
                }
                Event::RunEnded { .. } => (Topic::RunEnded, None),
                _ => return,
            };
            found.push(Happening { topic, seq, time, question });
        },
    )?;
    Ok(found)
}

fn said(topic: Topic, run: &Summary, question: Option<&OpenQuestion>) -> String {
    if let Some(OpenQuestion { text, options, .. }) = question {
        let options = options.iter().map(|it| format!("\n{}: {}", it.key, clip(&it.label, 200)));
        return format!("asks: {}{}", clip(text, LONGEST_QUESTION), options.collect::<String>());
    }
    match (topic, &run.usage_limit) {
        (Topic::RunPaused, Some(limit)) => {
            format!("is paused: {}", provost_engine::narrate::at_limit(limit))
        }
        (Topic::RunPaused, None) => format!("is paused {}", why(run, clip)),
        _ => {
            let cost = run.spend_usd.usd().map(|usd| format!(", for {usd}")).unwrap_or_default();
            format!("ended as {}{cost}: {}", run.status, why(run, clip))
        }
    }
}

fn clip(text: &dyn Display, most: usize) -> String {
    let text = text.to_string();
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
