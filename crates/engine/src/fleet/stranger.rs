//! A run that a worker is asked about, and that its ledger lacks.
//!
//! Either the run was forgotten, or the worker has the wrong ledger. If such a worker said that
//! nothing is due, no other would be asked, and the run would wait for ever.

use jiff::SignedDuration;
use provost_core::id::RunId;
use provost_core::{Error, Result};
use provost_ledger::{Ledger, Record};
use serde::{Deserialize, Serialize};

/// The fleet's run whose id is its key was removed on purpose.
#[derive(Serialize, Deserialize)]
struct Forgotten {}

impl Record for Forgotten {
    const KIND: &str = "forgotten";
    const LIFE: Option<SignedDuration> = Some(SignedDuration::from_hours(30 * 24));
}

/// Lets workers drop what is left of `run` in their queues.
pub(crate) fn mark_forgotten(ledger: &mut Ledger, run: &RunId) -> Result<()> {
    ledger.revise(run.as_str(), |mark| Ok(mark.replace(Forgotten {}))).map(drop)
}

/// Fails unless `run` was forgotten.
pub(super) fn check_forgotten(ledger: &Ledger, run: &RunId) -> Result<()> {
    ledger.record::<Forgotten>(run.as_str())?.map(drop).ok_or_else(|| {
        Error::machine(format!("this worker's ledger has no run {run}")).hint(format!(
            "give all workers of a Temporal namespace one PROVOST_DATABASE_URL; if the run is \
             lost, terminate the workflows whose ids begin with provost/{run}"
        ))
    })
}
