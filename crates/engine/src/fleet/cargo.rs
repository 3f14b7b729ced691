//! Carries a run's code between machines, as git bundles among the ledger's blobs.

use std::sync::Arc;

use provost_core::Result;
use provost_core::event::Event;
use provost_core::fleet::{Shipment, Stage};
use provost_core::mask::{Blob, Masker};
use provost_core::state::TaskState;

use crate::run::Run;

/// Ships what a run starts from.
pub(super) async fn send_base(run: &Arc<Run>) -> Result<()> {
    let (event, blob) = ship(run, vec![run.spec.base.commit.to_string()], Vec::new()).await?;
    run.journal.record(None, vec![event], vec![blob]).await
}

/// Brings in the shipments that the run's store lacks.
pub(super) async fn fetch(run: &Arc<Run>) -> Result<()> {
    let shipments = run.journal.read(|state| state.fleet.shipments.clone()).await?;
    // The first is the base, which the store's repository was made of.
    for Shipment { bundle, .. } in shipments.into_iter().skip(1) {
        let mark = run.store.repository().root().join(".git").join(bundle.as_str());
        if !mark.exists() {
            let bytes = run.blob(bundle).await?;
            run.git(move |store| store.unbundle(&bytes)).await?;
            // Without its mark it is only fetched again.
            drop(std::fs::write(mark, ""));
        }
    }
    Ok(())
}

/// What ships the trees and commits that a step of `task` names in `events`.
pub(super) async fn pack(
    run: &Arc<Run>,
    task: &TaskState,
    events: &[Event],
) -> Result<(Vec<Event>, Vec<Blob>)> {
    let made = events.iter().filter_map(|event| match event {
        Event::Checkpoint { tree }
        | Event::AttemptEnded { tree, .. }
        | Event::Rebased { tree, .. }
        | Event::OwnSideKept { tree } => Some(tree.to_string()),
        Event::Delivered { result } => Some(result.commit.to_string()),
        _ => None,
    });
    let made: Vec<_> = made.collect();
    if made.is_empty() {
        return Ok(Default::default());
    }
    let known = vec![task.base.commit.to_string(), task.base.tree.to_string()];
    ship(run, made, known).await.map(|(event, blob)| (vec![event], vec![blob]))
}

/// What ships `tips` to those who have the `known`.
pub(crate) async fn ship(
    run: &Run,
    tips: Vec<String>,
    known: Vec<String>,
) -> Result<(Event, Blob)> {
    let bundle = run.git(move |store| {
        let [tips, known] = [&tips, &known].map(|ids| Vec::from_iter(ids.iter().map(|it| &**it)));
        store.bundle(&tips, &known)
    });
    let blob = Masker::new([]).blob(bundle.await?);
    let shipment = Shipment { bundle: blob.digest().clone(), bytes: blob.bytes().len() as u64 };
    Ok((Event::Fleet(Stage::Shipped(shipment)), blob))
}
