//! A worker's code and workspaces for one run. They go from the disk when it closes the run.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use provost_core::id::{TaskId, TreeId};
use provost_core::state::TaskState;
use provost_core::{Doing, Result};

use super::mirror;
use super::post::Post;
use crate::run::{Run, Stock, blocking};
use crate::slots::{Lease, Slots};

/// How many workspace numbers one errand has to itself. It uses two or three at most.
const BAY: u32 = 10;

pub(super) struct Bench {
    /// What each step's own is a copy of.
    pub(super) run: Run,
    bays: Slots,
    /// The bays of attempts that were cut off here, and may come back.
    parked: Mutex<HashMap<TaskId, (Bay, Attempt)>>,
    baselines: Mutex<HashMap<TreeId, Arc<tokio::sync::Mutex<()>>>>,
    _folder: Folder,
}

/// The workspaces of one errand. A taker that was given up on may still be winding down in its own.
pub(super) struct Bay(Lease);

/// The number of an attempt, and the files that it has come to.
type Attempt = (u32, TreeId);

struct Folder(PathBuf);

impl Bench {
    pub(super) async fn set_up(post: &Post) -> Result<Self> {
        let look =
            |fold: &crate::Fold| (fold.state.spec.clone(), fold.state.fleet.shipments.clone());
        let (spec, shipments) = post.look(look).await?;
        let (worker, id) = (Arc::clone(&post.worker), post.id.clone());
        let (journal, attended) = (post.journal.clone(), post.attended.subscribe());
        let (gateway, masker) = (post.gateway.clone(), Arc::clone(&post.masker));
        let open = move || {
            // The run may be open here twice, while errands of an earlier submission go on.
            let mut name = tempfile::Builder::new();
            let folder = name.prefix(&format!("{id}-")).tempdir_in(&worker.dir);
            let folder = Folder(folder.doing("make a folder for a run")?.keep());
            let store = mirror::open(&worker.engine, &id, &shipments, &folder.0)?;
            let (engine, id, store) = (&worker.engine, &id, &store);
            let stock = Stock { engine, id, store, gateway: &gateway, masker: &masker };
            Ok((stock.into_run(journal, spec, Slots::default(), attended)?, folder))
        };
        let (run, folder) = blocking(open).await?;
        run.learn_keys().await;
        let (bays, parked, baselines) = Default::default();
        Ok(Self { run, bays, parked, baselines, _folder: folder })
    }

    /// The bay in which the attempt of `task` was cut off, if that holds its latest checkpoint.
    pub(super) fn parked(&self, task: &TaskState) -> Option<Bay> {
        let (bay, (attempt, tree)) = lock(&self.parked).remove(&task.card.id)?;
        let is_open = task.workspace.is_some() && task.checkpointed;
        (is_open && attempt == task.attempts && tree == task.tree).then_some(bay)
    }

    pub(super) fn free_bay(&self) -> Bay {
        Bay(self.bays.lease(None))
    }

    /// Keeps `bay` for `task`, if its attempt there is unfinished.
    pub(super) fn park(&self, bay: Bay, task: &TaskState) {
        if task.workspace == Some(bay.first()) && task.checkpointed {
            let attempt = (task.attempts, task.tree.clone());
            lock(&self.parked).insert(task.card.id.clone(), (bay, attempt));
        }
    }

    /// Whoever holds this runs the baseline of `tree`. The others then find it on record.
    pub(super) fn baseline_of(&self, tree: &TreeId) -> Arc<tokio::sync::Mutex<()>> {
        Arc::clone(lock(&self.baselines).entry(tree.clone()).or_default())
    }
}

impl Bay {
    /// The number of the workspace that an attempt gets.
    pub(super) fn first(&self) -> u32 {
        self.0.number * BAY
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // What this leaves, the next worker with this folder clears.
        let folder = std::mem::take(&mut self.0);
        drop(std::thread::Builder::new().spawn(move || provost_sandbox::remove_scratch(&folder)));
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
