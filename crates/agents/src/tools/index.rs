//! The code index as tools reach it.

mod verbs;
mod words;

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use provost_core::activity::Activity;
use provost_core::{Error, Result, freshness};
use provost_index::vectors::Vectors;
use provost_index::view::View;

pub(super) use self::verbs::{ImpactSet, NnSnippet, Snapshot, WhereDefined, WhoCalls};
use super::{Context, Failure};

const DO_WITHOUT: &str = "Search and read the files instead.";

/// The index of one workspace. The engine keeps it fresh, and builds nothing until it is asked.
#[async_trait]
pub trait CodeIndex: Send + Sync {
    /// The workspace as it stands, less the files that the agent may not read.
    async fn sight(&self) -> Result<Seen>;

    /// Keeps the index of the commit that the work started from, and says what was kept.
    async fn snapshot(&self) -> Result<String>;
}

/// What asking for the index brought.
pub struct Seen {
    /// None if its first build is still going on.
    pub view: Option<View>,
    /// None without a model.
    pub vectors: Option<Vectors>,
    /// How far it is behind, if the task went on without waiting for it.
    pub stale: Option<Duration>,
}

/// An index that can answer.
pub struct Sight {
    /// The files.
    pub view: View,
    /// None without a model.
    pub vectors: Option<Vectors>,
    /// How far it is behind, if the task went on without waiting for it.
    pub stale: Option<Duration>,
}

impl fmt::Debug for dyn CodeIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CodeIndex")
    }
}

impl Context<'_> {
    /// The index, brought up to date. A stale one is noted in the record. No fault of the index
    /// stops the agent.
    pub async fn index(&self) -> Result<Sight, Failure> {
        let Seen { view, vectors, stale } =
            self.code_index()?.sight().await.map_err(unavailable)?;
        if let Some(behind) = stale {
            let activity = Activity::IndexStale { seconds: behind.as_secs() };
            self.bench.authority.observe(activity, Vec::new()).await?;
        }
        let view =
            view.ok_or_else(|| format!("The code index is still being built. {DO_WITHOUT}"))?;
        Ok(Sight { view, vectors, stale })
    }

    fn code_index(&self) -> Result<&dyn CodeIndex, String> {
        self.bench.index.as_deref().ok_or_else(|| format!("There is no code index. {DO_WITHOUT}"))
    }
}

impl Sight {
    /// Works out an answer, off the async threads.
    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        question: impl Fn(&View) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T, Failure> {
        let view = self.view.clone();
        let answer = tokio::task::spawn_blocking(move || view.ask(&question)).await;
        let answer = answer.map_err(|lost| Error::machine(lost.to_string())).flatten();
        Ok(answer.map_err(unavailable)?.map_err(explained)?)
    }

    /// `answer`, under a warning if it may be out of date.
    fn dated(&self, answer: String) -> String {
        match self.stale {
            Some(behind) => format!("[{}]\n{answer}", freshness::warning(behind.as_secs())),
            None => answer,
        }
    }
}

fn unavailable(error: Error) -> String {
    format!("The code index failed: {}. {DO_WITHOUT}", error.message)
}

fn explained(Error { message, hint, .. }: Error) -> String {
    [message].into_iter().chain(hint).collect::<Vec<_>>().join("; ")
}
