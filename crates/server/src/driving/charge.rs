//! Notes which runs the server is in charge of, and takes them up again when it comes back.

use std::sync::Arc;

use provost_core::Result;
use provost_core::event::Event;
use provost_core::id::RunId;
use provost_core::state::{Halt, Phase, RunState};
use provost_core::status::PauseReason;
use provost_ledger::{Filter, Ledger, Record};
use serde::{Deserialize, Serialize};

use super::SERVER;
use crate::app::App;

/// A run that a server on this machine has started or resumed, and that has not ended.
#[derive(Serialize, Deserialize)]
struct Charge {
    run: RunId,
}

impl Record for Charge {
    const KIND: &str = "charge";
    const MOST: Option<u32> = Some(100_000);
}

impl App {
    /// It is durable before the run is, so that no crash leaves a run that nobody takes up.
    pub(super) async fn take_charge(self: &Arc<Self>, run: &RunId) -> Result<()> {
        self.set_charge(run, Some(Charge { run: run.clone() })).await
    }

    pub(super) async fn drop_charge(self: &Arc<Self>, run: &RunId) -> Result<()> {
        self.set_charge(run, None).await
    }

    pub(super) async fn is_in_charge(self: &Arc<Self>, run: &RunId) -> Result<bool> {
        let run = run.clone();
        let charge = self.ledger(move |ledger| ledger.record(&key(ledger, run.as_str()))).await?;
        Ok(matches!(charge, Some(Charge { .. })))
    }

    async fn set_charge(self: &Arc<Self>, run: &RunId, charge: Option<Charge>) -> Result<()> {
        let run = run.clone();
        let set = move |slot: &mut Option<Charge>| {
            *slot = charge;
            Ok(())
        };
        self.ledger(move |ledger| ledger.revise(&key(ledger, run.as_str()), set)).await
    }

    /// Goes on with the runs that an earlier server left. One that cannot go on stays paused.
    pub(crate) async fn take_up_runs(self: &Arc<Self>) -> Result<()> {
        let charges = self.ledger(|ledger| ledger.records::<Charge>(&key(ledger, ""))).await?;
        let served = self.runs().await?;
        for (_, Charge { run }) in charges {
            if served.iter().any(|row| row.id == run) {
                self.warn_of(&run, self.take_up(&run).await).await;
            } else if !self.engine.is_driven(&run) && !self.is_recorded(&run).await? {
                self.drop_charge(&run).await?;
            }
        }
        Ok(())
    }

    async fn take_up(self: &Arc<Self>, run: &RunId) -> Result<()> {
        let look = self.look(run).await?;
        if look.has_ended() {
            return self.wind_up(run).await;
        }
        match self.ledger(move |ledger| goes_on(ledger, look.state())).await? {
            true => self.go_on(SERVER, run).await,
            false => self.drop_charge(run).await,
        }
    }
}

/// A run's workspaces are on one machine, so in a shared ledger the key names that too.
fn key(ledger: &Ledger, run: &str) -> String {
    match ledger.is_shared() {
        true => format!("{}/{run}", provost_engine::host_name()),
        false => run.to_owned(),
    }
}

/// Whether only the end of the server kept a run from going on.
fn goes_on(ledger: &Ledger, state: &RunState) -> Result<bool> {
    let mut is_held_by_a_person = false;
    ledger.read(&state.id, &Filter::default(), |entry| match entry.event {
        Event::RunResumed { .. } => is_held_by_a_person = false,
        Event::PauseRequested { by } => is_held_by_a_person |= by != SERVER,
        _ => {}
    })?;
    Ok(match &state.halt {
        Some(Halt::Stop(_)) => true,
        _ if is_held_by_a_person => false,
        Some(Halt::Fault(_)) => false,
        Some(Halt::Limit(limit)) => limit.resets.is_some(),
        Some(Halt::Pause) | None => state.phase != Phase::Paused(PauseReason::Question),
    })
}
