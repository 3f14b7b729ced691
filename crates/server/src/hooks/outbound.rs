//! Sends each subscriber its news, at least once.
//!
//! A message is in the ledger before it is sent, and is claimed there for each try. So it outlives
//! the server, and two servers on one ledger do not both send it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use provost_core::Result;
use provost_gateway::{Receiver, Undelivered};
use provost_ledger::Record;
use serde::{Deserialize, Serialize};

use super::Subscriber;
use super::news::{News, Reader};
use super::signature::STANDARD_ID;
use crate::app::{App, Shared};
use crate::metrics::Metric;

/// How often the ledger is asked for news.
const GLANCE: Duration = Duration::from_millis(500);

/// The wait after the ledger has failed.
const SETBACK: Duration = Duration::from_secs(30);

/// The seconds between tries: about 18 hours in all.
const WAITS: [u64; 7] = [5, 30, 300, 1800, 7200, 18_000, 36_000];

/// The longest wait that a receiver may ask for.
const LONGEST_REST: Duration = Duration::from_secs(3600);

/// A message, under its subscriber's name and its id.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
enum Letter {
    Waiting { body: String, tries: usize, due: Timestamp },
    Delivered,
    GivenUp,
}

/// It is kept for longer than its event counts as news, so that it is not written again.
impl Record for Letter {
    const KIND: &str = "letter";
    const LIFE: Option<SignedDuration> = Some(SignedDuration::from_hours(3 * 24));
    const MOST: Option<u32> = Some(100_000);
}

/// Works for one subscriber, so that a slow one holds up no other.
struct Courier {
    app: Shared,
    subscriber: Arc<Subscriber>,
    reader: Reader,
    /// The ids of the waiting letters, by when each is due.
    queue: BTreeSet<(Timestamp, String)>,
    /// The receiver has asked for nothing to be sent before this.
    rests_until: Timestamp,
    is_gone: bool,
}

impl App {
    /// Tells the subscribers of all that happens from now on, until the server closes.
    pub(crate) async fn tell_subscribers(self: &Arc<Self>) -> Result<()> {
        for subscriber in &self.hooks.subscribers {
            let courier = Courier::new(self, subscriber).await?;
            tokio::spawn(self.closing.clone().run_until_cancelled_owned(courier.work()));
        }
        Ok(())
    }
}

impl Courier {
    async fn new(app: &Shared, subscriber: &Arc<Subscriber>) -> Result<Self> {
        let prefix = format!("{}/", subscriber.name);
        let letters = app.ledger(move |ledger| ledger.records::<Letter>(&prefix)).await?;
        let waiting = letters.into_iter().filter_map(|(key, letter)| match letter {
            Letter::Waiting { due, .. } => Some((due, key.split_once('/')?.1.to_owned())),
            _ => None,
        });
        Ok(Self {
            queue: waiting.collect(),
            reader: Reader::new(app, subscriber).await?,
            app: Arc::clone(app),
            subscriber: Arc::clone(subscriber),
            rests_until: Timestamp::UNIX_EPOCH,
            is_gone: false,
        })
    }

    async fn work(mut self) {
        while !self.is_gone {
            let round = async {
                self.collect().await?;
                self.deliver().await
            };
            let wait = match round.await {
                Ok(()) => GLANCE,
                Err(error) => {
                    self.warn(error);
                    SETBACK
                }
            };
            tokio::time::sleep(wait).await;
        }
    }

    async fn collect(&mut self) -> Result<()> {
        for unread in self.reader.unread(&self.app).await? {
            let news = match self.reader.news(&self.app, &self.subscriber, &unread).await {
                Ok(news) => news,
                // A damaged run must not hold up the others. If it is the ledger, this fails too.
                Err(error) => {
                    self.reader.unread(&self.app).await?;
                    self.warn(format_args!("run {}: {error}", unread.run));
                    Vec::new()
                }
            };
            for News { id, body } in news {
                let due = Timestamp::now();
                let post = move |slot: &mut Option<Letter>| {
                    let is_new = slot.is_none();
                    slot.get_or_insert(Letter::Waiting { body, tries: 0, due });
                    is_new
                };
                if self.revise(&id, post).await? {
                    self.queue.insert((due, id));
                }
            }
            self.reader.mark_read(unread);
        }
        Ok(())
    }

    async fn deliver(&mut self) -> Result<()> {
        let began = Timestamp::now();
        while let Some(first) = self.queue.first().filter(|(due, _)| *due <= began).cloned()
            && self.rests_until <= Timestamp::now()
            && !self.is_gone
        {
            let again = self.try_once(&first.1).await?;
            self.queue.remove(&first);
            self.queue.extend(again.map(|due| (due, first.1)));
        }
        Ok(())
    }

    /// Returns when the letter is due again.
    async fn try_once(&mut self, id: &str) -> Result<Option<Timestamp>> {
        let now = Timestamp::now();
        let claim = move |slot: &mut Option<Letter>| match slot {
            Some(Letter::Waiting { due, .. }) if *due > now => Err(Some(*due)),
            Some(Letter::Waiting { body, tries, due }) => {
                (*tries, *due) = (*tries + 1, now + 2 * Receiver::PATIENCE);
                Ok((body.clone(), *tries))
            }
            _ => Err(None),
        };
        let (body, tries) = match self.revise(id, claim).await? {
            Ok(claimed) => claimed,
            Err(again) => return Ok(again),
        };
        let Subscriber { name, scheme, secret, receiver, .. } = &*self.subscriber;
        let headers = match secret {
            Some(secret) => secret.sign(*scheme, id, now, body.as_bytes()),
            None => vec![(STANDARD_ID, id.to_owned())],
        };
        let (name, sent) = (name.to_string(), receiver.post(&headers, body.clone()).await);
        let (letter, outcome, again) = match sent.map_err(|it| self.after_failure(id, tries, it)) {
            Ok(()) => (Letter::Delivered, "delivered", None),
            Err(Some(due)) => (Letter::Waiting { body, tries, due }, "failed", Some(due)),
            Err(None) => (Letter::GivenUp, "given_up", None),
        };
        self.revise(id, |slot| *slot = Some(letter)).await?;
        self.app.metrics.count(Metric::Messages, [name, outcome.to_owned()]);
        Ok(again)
    }

    /// Returns when to try again, if at all.
    fn after_failure(&mut self, id: &str, tries: usize, failure: Undelivered) -> Option<Timestamp> {
        let Undelivered { why, is_gone, retry_after } = failure;
        let now = Timestamp::now();
        self.rests_until = now + retry_after.unwrap_or_default().min(LONGEST_REST);
        self.is_gone = is_gone;
        let wait = WAITS.get(tries.saturating_sub(1)).filter(|_| !is_gone);
        match wait {
            None if is_gone => self.warn(format_args!("{why}, and gets no more from this server")),
            None => self.warn(format_args!("{id} is given up after {tries} tries: {why}")),
            Some(_) if tries == 1 => self.warn(format_args!("{id} will be sent again: {why}")),
            Some(_) => {}
        }
        // Up to a tenth more, so that letters that failed together do not come back together.
        let spread = 1000 + u64::from(getrandom::u32().unwrap_or_default() % 100);
        wait.map(|seconds| (now + Duration::from_millis(seconds * spread)).max(self.rests_until))
    }

    async fn revise<T: Send + 'static>(
        &self,
        id: &str,
        change: impl FnOnce(&mut Option<Letter>) -> T + Send + 'static,
    ) -> Result<T> {
        let key = format!("{}/{id}", self.subscriber.name);
        self.app.ledger(move |ledger| ledger.revise(&key, |slot| Ok(change(slot)))).await
    }

    fn warn(&self, text: impl std::fmt::Display) {
        self.app.warn(format_args!("webhook {}: {text}", self.subscriber.name));
    }
}
