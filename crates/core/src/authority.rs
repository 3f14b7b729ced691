//! The one trait through which the doors reach policy, budget and ledger.

use async_trait::async_trait;

use crate::activity::{Activity, Exec};
use crate::budget::{Quote, Reservation, Settlement};
use crate::mask::{Blob, Masker};
use crate::policy::Request;
use crate::provider::UsageLimit;

/// The attempt may not go on: it was paused or stopped, a question has nobody to answer it, or
/// the ledger cannot be written. The engine knows which, so a door only has to wind down.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the attempt was halted")]
pub struct Halted;

/// How far the programs that a process starts are held against the lane's allowlist.
///
/// A process keeps its standing across `fork`, and gets a new one with each program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Standing {
    /// Each one is judged.
    Judged,
    /// They inherit an allowance, and only deny rules apply.
    Allowed,
}

/// The answer to a request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict<T = ()> {
    /// Go ahead.
    Allow(T),
    /// Do not; the text tells the agent why.
    Deny(String),
}

/// Policy, budget and ledger as one attempt sees them.
///
/// A method that decides may wait for a person, for as long as that takes. One that stands outside
/// any run has no money and nobody to ask, so by default those methods refuse.
#[async_trait]
pub trait Authority: Send + Sync {
    /// The secrets of this run.
    fn masker(&self) -> &Masker;

    /// Stores an activity with the blobs that it names, and returns once that is durable.
    async fn record(&self, activity: Activity, blobs: Vec<Blob>) -> Result<(), Halted>;

    /// Like [`record`](Self::record), in the same order, but waits only for room in the queue.
    async fn observe(&self, activity: Activity, blobs: Vec<Blob>) -> Result<(), Halted>;

    /// Judges and records a program that a process with `standing` is about to run.
    async fn admit(&self, exec: Exec, standing: Standing) -> Result<Verdict<Standing>, Halted>;

    /// Judges a tool call, a path, a host or a model, and records the decision.
    async fn permit(&self, request: Request) -> Result<Verdict, Halted>;

    /// Whether the rules allow `request` outright. Nobody is asked and nothing is recorded, so it
    /// suits what Provost offers unbidden and can do without.
    fn allows(&self, _request: &Request) -> bool {
        true
    }

    /// Asks whether text may go to a model now that the secret `name` in it is masked.
    async fn release_masked(&self, name: &str) -> Result<(), Halted>;

    /// Whether the caps leave `amount` free at this moment. It only guides how closely a call is
    /// quoted.
    async fn has_room(&self, _amount: crate::money::Usd) -> bool {
        true
    }

    /// Durably sets money aside for a request, waiting for its turn if need be.
    async fn reserve(&self, _quote: Quote, _request: Blob) -> Result<Reservation, Halted> {
        Err(Halted)
    }

    /// Why [`reserve`](Self::reserve) failed, if the agent lives on and should be told.
    fn why_unreserved(&self) -> Option<crate::Error> {
        None
    }

    /// Replaces a reservation with a receipt, which outlives this process and is synced with the
    /// next event. This works on a halted attempt too.
    async fn settle(&self, _reservation: Reservation, _how: Settlement) -> Result<(), Halted> {
        Err(Halted)
    }

    /// Hears of a provider's usage limit. It halts the attempt, unless the agent is to be told.
    async fn limit_reached(&self, _limit: UsageLimit) -> Result<(), Halted> {
        Ok(())
    }

    /// Hears that the provider of `model` failed a call. It halts the attempt to go on with another.
    async fn outage(&self, _model: &crate::id::ModelName, _reason: &str) -> Result<(), Halted> {
        Ok(())
    }

    /// Sees the agent's latest tool calls, and halts the attempt if they are a loop.
    async fn review(&self, _latest: &[crate::loops::Exchange]) -> Result<(), Halted> {
        Ok(())
    }

    /// Puts a question to the user and returns the chosen option, with any words of theirs.
    /// Asking again under the same `key` returns the same answer.
    async fn ask(&self, _key: &str, _text: &str, _options: Vec<String>) -> Result<String, Halted> {
        Err(Halted)
    }

    /// Asks the user to move the task to the class `lane`, and returns what the agent is told.
    /// On a yes the attempt is halted, and asks again under the same `key` in its new lane.
    async fn change_class(&self, _key: &str, _lane: &str, _why: &str) -> Result<String, Halted> {
        Ok("This task cannot change its class.".to_owned())
    }

    /// How long a run of the project's tests may take, if their baseline says.
    async fn test_limit(&self) -> Option<std::time::Duration> {
        None
    }

    /// All that the user has told this task so far, oldest first. An agent calls it between
    /// steps, and it fails as soon as a pause is wanted, so that the agent stops at a clean place.
    async fn told(&self) -> Result<Vec<String>, Halted> {
        Ok(Vec::new())
    }
}
