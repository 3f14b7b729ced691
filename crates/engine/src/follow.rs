//! Reads a run as it goes on, from any process.

use std::path::Path;
use std::sync::Arc;

use provost_core::event::Entry;
use provost_core::id::{RunId, TaskId};
use provost_core::state::RunState;
use provost_core::summary::Summary;
use provost_core::{Error, Result};
use provost_ledger::{Filter, Ledger, RunRow};

use crate::Engine;

/// A run's state, and how far into its events that reaches.
#[derive(Clone)]
pub struct Fold {
    /// The state.
    pub state: RunState,
    /// The number of the last event in it.
    pub seq: u64,
}

impl Fold {
    /// Folds all of `run` so far.
    pub fn load(ledger: &Ledger, run: &RunId) -> Result<Self> {
        let mut fold: Option<Self> = None;
        ledger.read(run, &Filter::default(), |entry| match &mut fold {
            Some(fold) => fold.apply(&entry),
            None => fold = Self::first(&entry),
        })?;
        fold.ok_or_else(|| damaged(run))
    }

    /// The same with what is new. A fold that others share is copied only if there is any.
    pub fn caught_up(mut self: Arc<Self>, ledger: &Ledger) -> Result<Arc<Self>> {
        let (run, rest) = (self.state.id.clone(), self.rest());
        ledger.read(&run, &rest, |entry| Arc::make_mut(&mut self).apply(&entry))?;
        Ok(self)
    }

    /// Folds in what is new.
    pub(crate) fn catch_up(&mut self, ledger: &Ledger) -> Result<()> {
        let (run, rest) = (self.state.id.clone(), self.rest());
        ledger.read(&run, &rest, |entry| self.apply(&entry))
    }

    fn first(entry: &Entry) -> Option<Self> {
        Some(Self { state: RunState::new(entry)?, seq: entry.seq })
    }

    pub(crate) fn apply(&mut self, entry: &Entry) {
        self.state.apply(entry);
        self.seq = entry.seq;
    }

    /// The events that it has yet to see.
    pub(crate) fn rest(&self) -> Filter {
        Filter { after: self.seq, ..Filter::default() }
    }
}

fn damaged(run: &RunId) -> Error {
    Error::machine(format!("the record of run {run} has no beginning"))
        .hint(format!("`provost verify {run}` names the damage"))
}

/// A reader of one run.
pub struct Follower {
    ledger: Ledger,
    engine: Engine,
    fold: Fold,
    live: bool,
}

impl Engine {
    /// The runs of the repository around `dir`, newest first; all runs when there is none.
    pub fn runs(&self, dir: Option<&Path>) -> Result<Vec<RunRow>> {
        runs(&self.ledger()?, dir)
    }

    /// The run that `name` stands for: an id, a unique prefix of one, or `last` as seen from `dir`.
    pub fn find(&self, name: &str, dir: &Path) -> Result<RunId> {
        find(&self.ledger()?, name, dir)
    }

    /// Whether a process is driving `run`, here or on a machine that shares the ledger. Whether the
    /// run lives is then for [`RunState::is_live`] to say.
    pub fn is_driven(&self, run: &RunId) -> bool {
        self.home.is_driven(run) || self.is_driven_elsewhere(run)
    }

    /// A reader that has seen all of `run` so far.
    pub fn follow(&self, run: &RunId) -> Result<Follower> {
        self.follower(self.ledger()?, run, Fold::load)
    }

    /// The same for the run that [`find`](Self::find) gives, with one connection for both.
    pub fn follow_named(&self, name: &str, dir: &Path) -> Result<Follower> {
        let ledger = self.ledger()?;
        let run = find(&ledger, name, dir)?;
        self.follower(ledger, &run, Fold::load)
    }

    /// The same by way of [`recall`](Self::recall), so only for showing how the run stands.
    pub fn glance(&self, name: &str, dir: &Path) -> Result<Follower> {
        let ledger = self.ledger()?;
        let run = find(&ledger, name, dir)?;
        self.follower(ledger, &run, |ledger, run| self.recall(ledger, run))
    }

    /// How the newest of the [`runs`](Self::runs) stand, up to `most`. Each may fail alone.
    pub fn summaries(&self, dir: Option<&Path>, most: usize) -> Result<Vec<Result<Summary>>> {
        let ledger = self.ledger()?;
        let summary = |run: &RunRow| {
            let (fold, live) =
                self.look(&ledger, &run.id, |ledger, run| self.recall(ledger, run))?;
            Ok(Summary::of(&fold.state, live))
        };
        Ok(runs(&ledger, dir)?.iter().take(most).map(summary).collect())
    }

    fn follower(
        &self,
        ledger: Ledger,
        run: &RunId,
        load: impl FnOnce(&Ledger, &RunId) -> Result<Fold>,
    ) -> Result<Follower> {
        let (fold, live) = self.look(&ledger, run, load)?;
        Ok(Follower { fold, ledger, engine: self.clone(), live })
    }

    /// A run's state, and whether it is being driven.
    fn look(
        &self,
        ledger: &Ledger,
        run: &RunId,
        load: impl FnOnce(&Ledger, &RunId) -> Result<Fold>,
    ) -> Result<(Fold, bool)> {
        let live = self.is_driven(run);
        let mut fold = load(ledger, run)?;
        if self.land_if_due(ledger, &fold.state) {
            fold.catch_up(ledger)?;
        }
        Ok((fold, live))
    }
}

fn runs(ledger: &Ledger, dir: Option<&Path>) -> Result<Vec<RunRow>> {
    let dir = dir.and_then(|dir| dir.canonicalize().ok());
    let root = dir.as_deref().and_then(|dir| dir.ancestors().find(|dir| dir.join(".git").exists()));
    let mut runs = ledger.runs("")?;
    runs.retain(|run| root.is_none_or(|root| run.repository == root));
    Ok(runs)
}

fn find(ledger: &Ledger, name: &str, dir: &Path) -> Result<RunId> {
    if name == "last" {
        let none = || {
            Error::input("there is no run here yet")
                .hint("start one with `provost run`, or see others with `provost runs --all`")
        };
        return runs(ledger, Some(dir))?.into_iter().next().map(|run| run.id).ok_or_else(none);
    }
    let named = provost_core::cards::run_id(name);
    if !ledger.runs(named.as_str())?.is_empty() {
        return Ok(named);
    }
    let prefix = name.strip_prefix("provost/").unwrap_or(name).to_ascii_lowercase();
    match ledger.runs(&prefix)?.as_slice() {
        [run] if !prefix.is_empty() => Ok(run.id.clone()),
        [first, second, ..] => Err(Error::input(format!("`{name}` fits more than one run"))
            .hint(format!("give more of the id, such as {} or {}", first.id, second.id))),
        _ => Err(Error::input(format!("there is no run `{name}`"))
            .hint("`provost runs --all` lists them")),
    }
}

impl Follower {
    /// Reads what is new, and shows each entry with the state after it. With `trace`, that
    /// includes the system-call trace.
    pub fn poll(&mut self, trace: bool, mut show: impl FnMut(&Entry, &RunState)) -> Result<()> {
        let run = self.fold.state.id.clone();
        // The lock comes first: once it is free, all that its holder wrote is there to read.
        self.live = self.engine.is_driven(&run);
        let seen = self.fold.seq;
        let mut read = |fold: &mut Fold| {
            self.ledger.read(&run, &Filter { trace, ..fold.rest() }, |entry| {
                fold.apply(&entry);
                show(&entry, &fold.state);
            })
        };
        read(&mut self.fold)?;
        if self.fold.seq > seen && self.engine.land_if_due(&self.ledger, &self.fold.state) {
            read(&mut self.fold)?;
        }
        Ok(())
    }

    /// The state as of the last look.
    pub fn state(&self) -> &RunState {
        &self.fold.state
    }

    /// Whether a process or a fleet was driving the run at the last look.
    pub fn is_live(&self) -> bool {
        self.state().is_live(self.live)
    }

    /// The run as `--json` shows it.
    pub fn summary(&self) -> Summary {
        let mut summary = Summary::of(&self.fold.state, self.live);
        if let Some(fleet) = &mut summary.fleet {
            fleet.is_foreign = self.engine.is_foreign(&summary.run_id);
        }
        summary
    }

    /// The ledger that it reads.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// The run's work as a unified diff, or that of one task.
    pub fn diff(&self, task: Option<&TaskId>) -> Result<Vec<u8>> {
        self.engine.diff(&self.ledger, self.state(), task)
    }
}

impl Engine {
    /// The work of the run that has come to `state` as a unified diff, or that of one task.
    pub fn diff(
        &self,
        ledger: &Ledger,
        state: &RunState,
        task: Option<&TaskId>,
    ) -> Result<Vec<u8>> {
        let (from, to) = match (task, &state.result, state.tasks.as_slice()) {
            (None, Some(result), _) => return ledger.blob(&result.diff),
            (None, None, [only]) => (&only.base.tree, &only.tree),
            (None, None, _) => (&state.spec.base.tree, &state.tip.tree),
            (Some(id), ..) => {
                crate::steer::find_task(state, id).map(|task| (&task.base.tree, &task.tree))?
            }
        };
        if from == to {
            return Ok(Vec::new());
        }
        let store = self.store_of(state)?;
        let masker = self.masker(Some(store.repository()), &state.spec);
        Ok(masker.mask_bytes(&store.diff(from, to)?).into_owned())
    }
}
