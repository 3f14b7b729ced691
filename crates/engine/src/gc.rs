//! Frees the disk that runs no longer need.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use provost_core::id::RunId;
use provost_core::state::{Phase, RunState};
use provost_core::{Doing, Error, Result};
use provost_workspace::Store;
use serde::Serialize;

use crate::baselines::{self, Baselines};
use crate::fleet::land::{Landed, is_afloat};
use crate::fleet::stranger::mark_forgotten;
use crate::setup::Shelf;
use crate::{Engine, Follower, home};

/// What `gc` did.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Freed {
    /// The bytes of workspaces and caches that it freed.
    pub bytes: u64,
    /// The bytes of code indexes that it freed.
    pub index_bytes: u64,
    /// The runs whose workspaces it freed.
    pub runs: Vec<RunId>,
    /// The runs whose workspaces are in use, or hold work that no checkpoint has.
    pub kept: Vec<RunId>,
    /// The runs whose record it removed.
    pub forgotten: Vec<RunId>,
}

impl Engine {
    /// Frees the workspaces of runs at rest, and removes the record of the ended runs in `forget`.
    pub fn gc(&self, forget: &[RunId]) -> Result<Freed> {
        let mut freed = Freed::default();
        for run in forget {
            let _lock = self.lock(run)?;
            let follower = self.follow(run)?;
            self.check_forgettable(&follower)?;
            if follower.state().is_on_fleet() {
                mark_forgotten(&mut self.ledger()?, run)?;
            }
            drop(follower);
            let _ = fs::remove_file(self.home.recorded_mark(run));
            self.learn()?.forget(run)?;
            self.ledger()?.revise(run.as_str(), |it: &mut Option<Landed>| Ok(it.take()))?;
            freed.forgotten.push(run.clone());
        }
        let known: HashSet<RunId> =
            self.ledger()?.runs("")?.into_iter().map(|run| run.id).collect();
        for folder in fs::read_dir(self.home.runs_dir()).into_iter().flatten().flatten() {
            let (run, dir) = (RunId::new(folder.file_name().to_string_lossy()), folder.path());
            if known.contains(&run) && !Store::can_free(&dir) {
                continue;
            }
            let Some(_lock) = self.home.lock(&run)? else {
                freed.kept.push(run);
                continue;
            };
            // Asked again under the lock, since a run may have begun after the first look.
            let recorded = !self.ledger()?.runs(run.as_str())?.is_empty();
            let needed = match recorded {
                true => !is_checkpointed(self.follow(&run)?.state()),
                false => self.home.recorded_mark(&run).exists(),
            };
            if needed {
                freed.kept.push(run);
                continue;
            }
            freed.bytes += Store::free(&dir)?;
            if recorded {
                freed.runs.push(run);
            } else {
                provost_sandbox::remove_scratch(&dir)
                    .doing(format_args!("remove {}", dir.display()))?;
            }
        }
        // A baseline holds what a run's tests printed, and does not say which run's.
        let room = if forget.is_empty() { baselines::MOST_BYTES } else { 0 };
        freed.bytes += Baselines::of(&self.home).collect(room);
        freed.bytes += Shelf::shared(&self.home).collect(Shelf::MOST_BYTES);
        freed.bytes += self.free_dead_workers()?;
        freed.index_bytes = self.collect_indexes()?;
        self.ledger()?.expire_notes(jiff::Timestamp::now())?;
        self.ledger()?.recount()?;
        Ok(freed)
    }

    fn check_forgettable(&self, follower: &Follower) -> Result<()> {
        let (state, run) = (follower.state(), &follower.state().id);
        if !matches!(state.phase, Phase::Ended(_)) {
            return Err(Error::input(format!("run {run} has not ended"))
                .hint(format!("`provost stop {run}` ends it")));
        }
        let has_no_home = !self.is_foreign(run) && !state.spec.repository.exists();
        if is_afloat(follower.ledger(), state)? && !has_no_home {
            return Err(Error::input(format!("only the ledger has the work of run {run}")).hint(
                format!("`provost land {run}` in a clone of its repository writes the branch"),
            ));
        }
        Ok(())
    }

    /// Removes the code that workers left when they were killed, and returns the bytes freed.
    fn free_dead_workers(&self) -> Result<u64> {
        let folders = |dir: &Path| {
            let all = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
            all.filter(|path| path.is_dir())
        };
        let mut bytes = 0;
        for worker in folders(&self.home.data()?.join("workers")) {
            let Some(_lock) = home::lock_folder(&worker)? else { continue };
            for run in folders(&worker) {
                bytes += Store::free(&run)?;
                provost_sandbox::remove_scratch(&run)
                    .doing(format_args!("remove {}", run.display()))?;
            }
        }
        Ok(bytes)
    }
}

/// Whether the record has all that the run's workspaces do.
fn is_checkpointed(state: &RunState) -> bool {
    state.is_on_fleet() || state.active().all(|task| task.workspace.is_none() || task.checkpointed)
}
