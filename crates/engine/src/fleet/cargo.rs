//! Carries a run's code between machines, as git bundles among the ledger's blobs.
//!
//! A tree or commit is shipped no later than the event that names it. So whoever sees a state can
//! fetch all the code of that state.

use std::sync::{Arc, PoisonError};

use provost_core::Result;
use provost_core::event::Event;
use provost_core::fleet::Stage;
use provost_core::id::{Digest, TaskId, TreeId};
use provost_core::mask::Blob;
use provost_core::spec::Revision;
use provost_core::state::{RunState, TaskState};
use provost_workspace::{Freight, Store, Tips};

use super::customs;
use crate::run::{Run, blocking};

/// Events, and the blobs that they name.
type Load = (Vec<Event>, Vec<Blob>);

/// Ships what a run starts from, and says what will be different on the workers.
pub(super) async fn send_base(run: &Arc<Run>) -> Result<()> {
    let (tips, tasks) = run.journal.read(|state| (all_tips(state), state.tasks.clone())).await?;
    let shared = Arc::clone(run);
    let pack = move |store: &Store| {
        customs::check(&shared, &tasks)?;
        let (freight, commits) = store.bundle_base(&shared.spec.base.commit, &tips)?;
        Ok((freight, customs::differences(&shared, commits)?))
    };
    let (freight, differences) = run.git(pack).await?;
    let (mut events, blobs) = send_ahead(run, None, freight).await?;
    events.extend(differences.into_iter().map(|text| Event::Notice { text }));
    run.journal.record(None, events, blobs).await?;
    let dir = run.engine.home.run_dir(&run.id);
    blocking(move || Store::free(&dir).map(drop)).await
}

/// Brings in the shipments that the run's store lacks.
pub(super) async fn fetch(run: &Arc<Run>) -> Result<()> {
    let shipments = run.journal.read(|state| state.fleet.shipments.clone()).await?;
    let run = Arc::clone(run);
    let read = |run: &Run, blob: &Digest| {
        run.reader.lock().unwrap_or_else(PoisonError::into_inner).blob(blob)
    };
    blocking(move || run.store.receive(&shipments, &|blob| read(&run, blob))).await
}

/// What ships the trees and commits that a step of `task` names in `events`.
pub(super) async fn pack(run: &Arc<Run>, task: &TaskState, events: &[Event]) -> Result<Load> {
    let (mut made, mut known) = (Tips::default(), tips_of(task));
    for event in events {
        match event {
            Event::Checkpoint { tree }
            | Event::AttemptEnded { tree, .. }
            | Event::Reused { tree, .. }
            | Event::OwnSideKept { tree } => made.trees.extend([tree.clone()]),
            Event::Rebased { onto, tree, .. } => {
                add(&mut known, onto);
                made.trees.insert(tree.clone());
            }
            Event::Delivered { result } => made.commits.extend([result.commit.clone()]),
            _ => {}
        }
    }
    if !made.commits.is_empty() {
        // A task that only reports delivers the tip as it is.
        add(&mut known, &run.journal.read(|state| state.tip.clone()).await?);
    }
    load(run, Some(&task.card.id), made, known).await
}

/// On a worker, ships a `tree` that an event in the midst of a step of `task` is about to name.
pub(crate) async fn send_tree(run: &Run, task: &TaskState, tree: &TreeId) -> Result<()> {
    if !run.is_errand() {
        return Ok(());
    }
    let made = Tips { trees: [tree.clone()].into(), ..Tips::default() };
    let (events, blobs) = load(run, Some(&task.card.id), made, tips_of(task)).await?;
    run.journal.record(Some(task.card.id.clone()), events, blobs).await
}

/// On a worker, what ships the commit that is to become the branch.
pub(crate) async fn pack_result(run: &Run, result: &Revision) -> Result<Load> {
    if !run.is_errand() {
        return Ok(Load::default());
    }
    let made = Tips { commits: [result.commit.clone()].into(), ..Tips::default() };
    load(run, None, made, run.journal.read(all_tips).await?).await
}

async fn load(run: &Run, task: Option<&TaskId>, made: Tips, known: Tips) -> Result<Load> {
    if made == Tips::default() {
        return Ok(Load::default());
    }
    send_ahead(run, task, run.git(move |store| store.bundle(&made, &known)).await?).await
}

/// Records shipments one at a time, until the rest is light enough to go with other events.
async fn send_ahead(run: &Run, task: Option<&TaskId>, mut freight: Freight) -> Result<Load> {
    loop {
        let is_rest = freight.is_light();
        let cut = move || {
            let next = freight.by_ref().take(if is_rest { usize::MAX } else { 1 });
            let shipped = |(shipment, blob)| (Event::Fleet(Stage::Shipped(shipment)), blob);
            Ok((next.map(|it| it.map(shipped)).collect::<Result<Load>>()?, freight))
        };
        let ((events, blobs), rest) = blocking(cut).await?;
        if is_rest {
            return Ok((events, blobs));
        }
        run.journal.record(task.cloned(), events, blobs).await?;
        freight = rest;
    }
}

/// All the code that later steps of a run in this state may ask for.
fn all_tips(state: &RunState) -> Tips {
    let mut tips = Tips::default();
    add(&mut tips, &state.spec.base);
    add(&mut tips, &state.tip);
    tips.commits.extend(state.result.iter().map(|result| result.revision.commit.clone()));
    if let Some(sequel) = state.spec.sequel() {
        add(&mut tips, &sequel.head);
        tips.trees.insert(sequel.start.clone());
        tips.commits.extend(sequel.rebase.iter().map(|rebase| rebase.fork.clone()));
    }
    for piece in state.offer.iter().flat_map(|offer| &offer.pieces) {
        tips.commits.insert(piece.base.clone());
        tips.trees.insert(piece.tree.clone());
    }
    for Tips { commits, trees } in state.tasks.iter().map(tips_of) {
        tips.commits.extend(commits);
        tips.trees.extend(trees);
    }
    tips
}

fn tips_of(task: &TaskState) -> Tips {
    let mut tips = Tips::default();
    add(&mut tips, &task.base);
    add(&mut tips, task.head());
    tips.trees.insert(task.tree.clone());
    if let Some(conflict) = &task.conflict {
        tips.commits.insert(conflict.old_base.clone());
        tips.trees.extend([conflict.old_tree.clone(), conflict.marked.clone()]);
    }
    tips
}

fn add(tips: &mut Tips, Revision { commit, tree }: &Revision) {
    tips.commits.insert(commit.clone());
    tips.trees.insert(tree.clone());
}
