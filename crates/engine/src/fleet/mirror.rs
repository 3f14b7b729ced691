//! A worker's own repository and store for a run, made of what was shipped.

use std::path::Path;

use provost_core::fleet::Shipment;
use provost_core::id::RunId;
use provost_core::{Error, Result};
use provost_workspace::{Repository, Store};

use crate::Engine;

/// Makes them in `dir`.
pub(crate) fn open(
    engine: &Engine,
    id: &RunId,
    shipments: &[Shipment],
    dir: &Path,
) -> Result<Store> {
    let base = shipments.first().ok_or_else(|| Error::machine(format!("run {id} has no code")))?;
    let bundle = engine.ledger()?.blob(&base.bundle)?;
    Store::open(&Repository::from_bundle(&dir.join("repository"), &bundle)?, dir)
}
