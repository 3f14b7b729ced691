//! What the steps of one run share while a process drives it.

use std::sync::{Arc, Mutex, PoisonError};

use provost_core::id::{Digest, RunId};
use provost_core::mask::Masker;
use provost_core::spec::RunSpec;
use provost_core::{Doing, Result};
use provost_gateway::Gateway;
use provost_ledger::Ledger;
use provost_sandbox::Host;
use provost_workspace::Store;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::Engine;
use crate::fresh::SharedIndex;
use crate::journal::Journal;
use crate::registries::Fronts;
use crate::setup;
use crate::slots::Slots;

/// A run in the process that drives it, or that takes one of its steps for a fleet.
#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) id: RunId,
    pub(crate) spec: Arc<RunSpec>,
    pub(crate) journal: Journal,
    pub(crate) store: Store,
    pub(crate) engine: Engine,
    pub(crate) host: Host,
    pub(crate) gateway: Gateway,
    pub(crate) fronts: Fronts,
    pub(crate) setups: Arc<setup::Memory>,
    pub(crate) masker: Arc<Masker>,
    pub(crate) slots: Slots,
    pub(crate) index: SharedIndex,
    /// Whether someone is at a terminal to answer questions.
    pub(crate) attended: watch::Receiver<bool>,
    /// Fires when the run is to wind down. Agents stop at their next clean place.
    pub(crate) winding_down: CancellationToken,
    /// Fires when agents are to stop at once.
    pub(crate) aborting: CancellationToken,
    pub(crate) reader: Arc<Mutex<Ledger>>,
    pub(crate) baselines: Arc<crate::steps::Underway>,
}

/// What a run is opened with.
pub(crate) struct Stock<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) id: &'a RunId,
    pub(crate) store: &'a Store,
    pub(crate) gateway: &'a Gateway,
    pub(crate) masker: &'a Arc<Masker>,
}

impl Stock<'_> {
    pub(crate) fn into_run(
        self,
        journal: Journal,
        spec: Arc<RunSpec>,
        slots: Slots,
        attended: watch::Receiver<bool>,
    ) -> Result<Run> {
        let Self { engine, id, store, gateway, masker } = self;
        let fronts = Fronts::of(&spec, &engine.env)?;
        let agents = spec.routing.agents().chain([&spec.agent]);
        let litter: Vec<_> = agents.flat_map(|agent| agent.litter()).cloned().collect();
        Ok(Run {
            engine: engine.clone(),
            host: fronts.on(engine.host(&spec.repository)),
            fronts,
            setups: Arc::default(),
            store: store.clone().with_litter(&litter).with_litter(crate::needs::litter(&spec)),
            reader: Arc::new(Mutex::new(engine.ledger()?)),
            winding_down: CancellationToken::new(),
            aborting: CancellationToken::new(),
            baselines: Arc::default(),
            index: SharedIndex::mirrored(engine, &spec.repository, store.repository().root())?,
            id: id.clone(),
            spec,
            journal,
            gateway: gateway.clone(),
            masker: Arc::clone(masker),
            slots,
            attended,
        })
    }
}

impl Run {
    /// Whether this is a worker, which has the run for one step and may not have the next.
    pub(crate) fn is_errand(&self) -> bool {
        self.journal.is_fenced()
    }

    /// Has its models' keys masked, since a step may come upon one before it calls the model.
    pub(crate) async fn learn_keys(&self) {
        let agents = self.spec.routing.agents().chain([&self.spec.agent]);
        for model in agents.filter_map(|agent| agent.model()).collect::<Vec<_>>() {
            self.gateway.learn_key(model, &self.masker).await;
        }
    }

    /// Whether it was opened for a planner, whose plan the run has since taken on.
    pub(crate) async fn has_been_planned(&self) -> Result<bool> {
        Ok(self.spec.planning.is_some()
            && self.journal.read(|state| state.spec.planning.is_none()).await?)
    }

    /// Does some work with git, off the async threads.
    pub(crate) async fn git<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.store.clone();
        blocking(move || work(&store)).await
    }

    /// Reads from the ledger, off the async threads.
    pub(crate) async fn ledger<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Ledger) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let reader = Arc::clone(&self.reader);
        blocking(move || read(&reader.lock().unwrap_or_else(PoisonError::into_inner))).await
    }

    pub(crate) async fn blob(&self, digest: Digest) -> Result<Vec<u8>> {
        self.ledger(move |ledger| ledger.blob(&digest)).await
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.doing("finish a piece of work")?
}
