//! Writes the branch of a fleet's run into the repository that it was submitted from.

use provost_core::Result;
use provost_core::id::RunId;
use provost_core::state::Phase;
use provost_workspace::{Repository, Store};

use crate::{Engine, Fold};

impl Engine {
    /// Writes the branch and the note of `run`, if it has ended on a fleet and began here.
    pub fn land(&self, run: &RunId) -> Result<()> {
        let ledger = self.ledger()?;
        let state = Fold::load(&ledger, run)?.state;
        let is_due = state.is_on_fleet() && matches!(state.phase, Phase::Ended(_));
        let Some(result) = state.result.as_ref().filter(|_| is_due && !self.is_foreign(run)) else {
            return Ok(());
        };
        let repository = Repository::discover(&state.spec.repository)?;
        let store = Store::open(&repository, &self.home.run_dir(run))?;
        for shipment in state.fleet.shipments.iter().skip(1) {
            store.unbundle(&ledger.blob(&shipment.bundle)?)?;
        }
        let commit = &result.revision.commit;
        store.publish(commit, state.branch())?;
        ledger.attestation(run)?.map_or(Ok(()), |note| store.publish_note(commit, &note))
    }
}
