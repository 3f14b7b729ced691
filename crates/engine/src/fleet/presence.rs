//! Signs of life in a shared ledger, for what a lock on a file tells within one machine.
//!
//! They give no right to anything. One that is missing or stale only changes what a status says,
//! and whether a run waits or pauses.

use std::convert::Infallible;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use provost_core::Result;
use provost_core::id::RunId;
use provost_ledger::{Ledger, Record};
use serde::{Deserialize, Serialize};

use crate::Engine;
use crate::run::blocking;

pub(super) const RENEWAL: Duration = Duration::from_secs(5);

/// Leaves room for a slow write, and for clocks that differ by some seconds.
const LIFE: Option<SignedDuration> = Some(SignedDuration::from_secs(20));

/// A record that lapses unless it is renewed.
pub(crate) trait Sign: Record + From<Timestamp> + 'static {}

/// Some process drives the run whose id is its key.
#[derive(Serialize, Deserialize)]
pub(crate) struct Driven(Timestamp);

/// Someone is there to answer questions. Its key is the run's id, a slash, and a random number.
#[derive(Serialize, Deserialize)]
pub(super) struct Attended(Timestamp);

macro_rules! signs {
    ($($sign:ident: $kind:literal),*) => {$(
        impl Record for $sign {
            const KIND: &str = $kind;
            const LIFE: Option<SignedDuration> = LIFE;
        }

        impl From<Timestamp> for $sign {
            fn from(time: Timestamp) -> Self {
                Self(time)
            }
        }

        impl Sign for $sign {}
    )*};
}

signs!(Driven: "driven", Attended: "attended");

impl Attended {
    pub(super) fn new_key(run: &RunId) -> String {
        format!("{run}/{:x}", getrandom::u64().unwrap_or_default())
    }

    pub(super) fn is_given(ledger: &Ledger, run: &RunId) -> Result<bool> {
        Ok(!ledger.records::<Self>(&format!("{run}/"))?.is_empty())
    }
}

impl Engine {
    /// Gives or renews the sign under `key`, or withdraws it. A failure only lets it lapse.
    pub(crate) async fn signal<S: Sign>(&self, key: &str, is_given: bool) {
        let (engine, key) = (self.clone(), key.to_owned());
        let set = move |sign: &mut Option<S>| {
            *sign = is_given.then(|| Timestamp::now().into());
            Ok(())
        };
        drop(blocking(move || engine.ledger()?.revise(&key, set)).await);
    }

    /// Awaits `driving`, and meanwhile lets other machines see that `run` is driven.
    pub(crate) async fn visibly<T>(&self, run: &RunId, driving: impl Future<Output = T>) -> T {
        if self.database().is_none() {
            return driving.await;
        }
        self.signal::<Driven>(run.as_str(), true).await;
        let done = tokio::select! {
            done = driving => done,
            never = self.renew(run) => match never {},
        };
        self.signal::<Driven>(run.as_str(), false).await;
        done
    }

    async fn renew(&self, run: &RunId) -> Infallible {
        loop {
            tokio::time::sleep(RENEWAL).await;
            self.signal::<Driven>(run.as_str(), true).await;
        }
    }

    /// Whether `run` began on another machine that shares this one's ledger.
    pub(crate) fn is_foreign(&self, run: &RunId) -> bool {
        self.database().is_some() && !self.home.recorded_mark(run).exists()
    }

    /// Whether such a machine is driving it.
    pub(crate) fn is_driven_elsewhere(&self, run: &RunId) -> bool {
        let sign = || self.ledger()?.record::<Driven>(run.as_str());
        self.is_foreign(run) && sign().is_ok_and(|sign| sign.is_some())
    }
}
