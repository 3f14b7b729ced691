//! The code of a fleet's run, on a machine that may never have seen its repository.

use std::path::Path;

use provost_core::fleet::Shipment;
use provost_core::id::RunId;
use provost_core::state::RunState;
use provost_core::{Error, Result};
use provost_workspace::{Repository, Store};

use crate::Engine;

/// A store in `dir` with all of `shipments`, on a repository that is made of the first of them.
pub(crate) fn open(
    engine: &Engine,
    id: &RunId,
    shipments: &[Shipment],
    dir: &Path,
) -> Result<Store> {
    let ledger = engine.ledger()?;
    let store = Store::mirror(dir, shipments, &|blob| ledger.blob(blob)).map_err(|error| {
        Error { message: format!("cannot unpack the code of run {id}: {}", error.message), ..error }
    })?;
    // This machine may lack git-lfs, where the submitter's has it.
    store.check_base(&store.repository().resolve("HEAD")?).map(|_| store)
}

impl Engine {
    /// A store with all the code that `state` names, wherever that was made.
    pub(crate) fn store_of(&self, state: &RunState) -> Result<Store> {
        let (dir, shipments) = (self.home.run_dir(&state.id), &state.fleet.shipments);
        let own = Repository::discover(&state.spec.repository);
        if !state.is_on_fleet() {
            return Store::open(&own?, &dir);
        }
        let Some(repository) = own.ok().filter(|_| !self.is_foreign(&state.id)) else {
            return open(
                self,
                &state.id,
                shipments,
                &self.home.scratch_dir(&state.id).join("away"),
            );
        };
        let (store, ledger) = (Store::open(&repository, &dir)?, self.ledger()?);
        store.receive(shipments, &|blob| ledger.blob(blob)).map(|()| store)
    }
}
