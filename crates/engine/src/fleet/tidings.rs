//! Runs a `notify` command for a fleet's run: once for each piece of news, however many machines
//! have that command and see the news.

use std::collections::HashSet;

use jiff::SignedDuration;
use provost_core::id::Digest;
use provost_core::state::Phase;
use provost_core::status::PauseReason;
use provost_core::summary::{OpenQuestion, Summary};
use provost_ledger::Record;
use serde::{Deserialize, Serialize};
use tokio::task::JoinHandle;

use crate::notify::notify;
use crate::run::blocking;
use crate::{Engine, Fold};

/// A command has been run for some news. Its key is the hash of both.
#[derive(Serialize, Deserialize)]
struct Announced {}

impl Record for Announced {
    const KIND: &str = "announced";
    const LIFE: Option<SignedDuration> = Some(SignedDuration::from_hours(30 * 24));
}

/// The news that one follower has seen. Commands that have begun go on if it is dropped.
pub(super) struct Tidings {
    engine: Engine,
    line: Option<String>,
    seen: HashSet<String>,
    commands: Vec<JoinHandle<Result<(), String>>>,
}

impl Tidings {
    pub(super) fn new(engine: &Engine, line: Option<String>) -> Self {
        Self { engine: engine.clone(), line, seen: HashSet::new(), commands: Vec::new() }
    }

    pub(super) fn is_wanted(&self) -> bool {
        self.line.is_some()
    }

    /// Starts the command for each open question, and for a rest that the user did not ask for.
    pub(super) fn gather(&mut self, Fold { state, .. }: &Fold) {
        let Some(line) = &self.line else { return };
        let questions = state.questions.unanswered().map(|it| (it.id.to_string(), Some(it)));
        // Its clock stands still while it rests, which tells one rest from the next.
        let rest = match state.phase {
            Phase::Ended(_) => Some("ended".to_owned()),
            Phase::Paused(PauseReason::Fault | PauseReason::UsageLimit) => {
                Some(format!("paused after {:?}", state.worked))
            }
            _ => None,
        };
        for (news, asked) in questions.chain(rest.map(|rest| (rest, None))) {
            if self.seen.insert(news.clone()) {
                let key = Digest::of(format!("{} {news} {line}", state.id));
                let (summary, question) = (Summary::of(state, false), asked.map(Into::into));
                let announcing =
                    announce(self.engine.clone(), key, line.clone(), summary, question);
                self.commands.push(tokio::spawn(announcing));
            }
        }
    }

    /// Waits for the commands, and says which failed.
    pub(super) async fn finish(self) -> Vec<String> {
        let ended = futures::future::join_all(self.commands).await;
        ended.into_iter().flatten().filter_map(Result::err).collect()
    }
}

async fn announce(
    engine: Engine,
    key: Digest,
    line: String,
    summary: Summary,
    question: Option<OpenQuestion>,
) -> Result<(), String> {
    let is_first = |old: &mut Option<Announced>| Ok(old.replace(Announced {}).is_none());
    match blocking(move || engine.ledger()?.revise(key.as_str(), is_first)).await {
        Ok(true) => notify(line, summary, question).await,
        Ok(false) => Ok(()),
        Err(error) => Err(format!("the notify command was not run: {error}")),
    }
}
