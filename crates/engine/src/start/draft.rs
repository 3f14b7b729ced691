//! A run from the making of its folder to its first event.

use std::path::PathBuf;
use std::sync::Arc;

use provost_core::event::Event;
use provost_core::id::{CommitId, RunId};
use provost_core::spec::{Passport, Revision, RunSpec};
use provost_core::{Doing, Error, Result};
use provost_gateway::Gateway;
use provost_workspace::{Repository, Store};

use super::rehearsal::Purpose;
use super::sequel::Legacy;
use super::{few_of, knowledge};
use crate::{Driver, Engine, RunLock};

/// A run that has a folder and is not yet in the ledger. If it never gets there, the folder goes.
pub(super) struct Draft {
    pub(super) id: RunId,
    pub(super) lock: RunLock,
    pub(super) folder: Unrecorded,
    pub(super) repository: Repository,
    pub(super) store: Store,
    pub(super) notices: Vec<String>,
    /// What it takes over from an earlier run.
    pub(super) legacy: Option<Legacy>,
    pub(super) purpose: Purpose,
}

pub(super) struct Unrecorded(pub(super) Option<PathBuf>);

impl Drop for Unrecorded {
    fn drop(&mut self) {
        if let Some(folder) = &self.0 {
            let _ = provost_sandbox::remove_scratch(folder);
        }
    }
}

impl Engine {
    /// The same, giving `id` to the run that it starts. So a start can be tried again after a
    /// crash, and makes one run at most.
    #[must_use]
    pub fn naming(&self, id: RunId) -> Self {
        Self { named: Some(id), ..self.clone() }
    }

    pub(super) fn new_run(&self) -> Result<(RunId, RunLock)> {
        let id = RunId::new(format!("{:012x}", getrandom::u64().doing("get random bytes")? >> 16));
        self.lock_new(&id).map(|lock| (id, lock))
    }

    fn lock_new(&self, id: &RunId) -> Result<RunLock> {
        self.home.data()?;
        self.home.check_room()?;
        self.home.lock(id)?.ok_or_else(|| exists(id))
    }

    /// Takes a name that an earlier start may have had, and clears what a crash left of that.
    fn named_run(&self, id: &RunId) -> Result<(RunId, RunLock)> {
        let lock = self.lock_new(id)?;
        if self.ledger()?.last_seq(id)? > 0 || self.home.recorded_mark(id).exists() {
            return Err(exists(id));
        }
        let clearing = "clear the folder of a start that was cut off";
        crate::home::clear_folders(&self.home.run_dir(id), clearing)?;
        Ok((id.clone(), lock))
    }

    pub(super) fn draft(&self, repository: Repository) -> Result<Draft> {
        let (id, lock) = match &self.named {
            Some(id) => self.named_run(id)?,
            None => self.new_run()?,
        };
        let folder = Unrecorded(Some(self.home.run_dir(&id)));
        let store = Store::open(&repository, &self.home.run_dir(&id))?;
        let (notices, purpose) = (Vec::new(), Purpose::Work);
        Ok(Draft { id, lock, folder, repository, store, notices, legacy: None, purpose })
    }

    pub(super) async fn launch(
        &self,
        draft: Draft,
        mut spec: RunSpec,
        passport: Passport,
        gateway: Gateway,
        notify: Option<String>,
    ) -> Result<Driver> {
        let Draft { id, lock, mut folder, repository, store, mut notices, .. } = draft;
        if !self.conditions.is_empty() {
            self.conditions.impose_on(&mut spec);
        }
        notices.extend(self.check_needs(&spec, &store, &gateway).await?);
        crate::home::try_sandbox(&self.home.run_dir(&id)).await?;
        notices.extend(provost_sandbox::caveat().map(str::to_owned));
        notices.extend(crate::login::notice(&spec));
        notices.extend(self.hand_trust_to(&id)?.into_iter().chain(self.key.notice()));

        let masker = Arc::new(self.masker(Some(&repository), &spec));
        self.check_masks(&spec, &masker)?;
        let is_for_fleet = spec.is_for_fleet;
        if is_for_fleet {
            crate::fleet::customs::check_base(&store, &masker, &spec)?;
        }
        knowledge::check_patterns(&spec.knowledge, &masker)?;
        let mut ledger = self.ledger()?;
        let mut append = ledger.create(&id, repository.root())?;
        let started = Event::RunStarted { spec: Arc::new(spec), passport };
        for event in
            std::iter::once(started).chain(notices.into_iter().map(|text| Event::Notice { text }))
        {
            append.push(None, None, event, &masker)?;
        }
        append.commit()?;
        folder.0 = None;
        std::fs::write(self.home.recorded_mark(&id), "").doing("mark the run's folder")?;
        let engine = Self { named: None, ..self.clone() };
        Ok(Driver { engine, id, lock, store, gateway, masker, notify, is_for_fleet })
    }
}

fn exists(id: &RunId) -> Error {
    Error::machine(format!("run {id} exists")).hint("try again")
}

impl Draft {
    /// Where the work starts. Uncommitted work is named, whether it comes along or not.
    pub(super) fn base(
        &mut self,
        start: CommitId,
        include_dirty: bool,
        is_head: bool,
    ) -> Result<Revision> {
        self.notices.extend(self.store.check_base(&start)?);
        let identity = self.repository.identity();
        if identity.is_fallback() {
            self.notices.push(format!(
                "git has no user.name and user.email, so the commits are by {identity}"
            ));
        }
        let dirty = if is_head { self.repository.dirty()? } else { Vec::new() };
        let names = few_of(&dirty);
        let commit = match (dirty.is_empty(), include_dirty) {
            (true, _) => start,
            (false, true) => {
                self.notices.push(format!("starting from your uncommitted work: {names}"));
                self.store.commit_dirty(&start)?
            }
            (false, false) => {
                self.notices.push(format!(
                    "uncommitted work is left out: {names} (--include-dirty starts from it)"
                ));
                start
            }
        };
        Ok(Revision { tree: self.store.tree_of(&commit)?, commit })
    }
}
