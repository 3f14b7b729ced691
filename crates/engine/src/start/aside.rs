//! Runs that are off the record: `doctor --repo` and `shell`.
//!
//! They take the steps of any run and share its caches. Their ledger is a scratch one, in a folder
//! that goes when they end, or else with the next `gc`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use provost_core::id::{RunId, TaskId};
use provost_core::money::Usd;
use provost_core::needs::{Needs, OnBlocked};
use provost_core::scope::Scope;
use provost_core::spec::{OnViolation, RunSpec};
use provost_core::state::{RunState, TaskState};
use provost_core::{Doing, Error, Result};
use provost_formats::settings::Settings;
use provost_gateway::Gateway;
use provost_workspace::Repository;
use tokio::sync::watch;

use super::{Job, Request, Unrecorded};
use crate::run::Run;
use crate::steps::{Shell, Step, Trial};
use crate::{Driver, Engine, RunLock};

/// An engine whose runs are forgotten when this is dropped.
pub(crate) struct Aside {
    engine: Engine,
    _folder: Unrecorded,
    _lock: RunLock,
}

impl Engine {
    /// Runs the tests of the last commit at `dir` as a run would, and keeps the result for one.
    pub(super) async fn try_tests(&self, dir: PathBuf, flags: Settings) -> Result<Trial> {
        let policy = self.blocked_policy(&dir)?;
        // What would stop a run is reported here, with the results.
        let needs = Needs { on_blocked: Some(OnBlocked::Warn), ..Needs::default() };
        let flags = Settings { budget: Some(Usd::ZERO), needs, ..flags };
        let aside = self.aside()?;
        let request = Request {
            dir,
            job: Job::Task("Try the tests".to_owned()),
            flags,
            command: Some("true".to_owned()),
            agent_flags: Vec::new(),
            scope: Scope::default(),
            base: None,
            include_dirty: false,
            branch: None,
        };
        let driver = aside.engine.start(request).await?;
        let task = aside.engine.follow(driver.id())?.state().tasks.first().cloned();
        let task = task.ok_or_else(|| Error::machine("the trial has no task"))?;
        step(&driver, task).await?.try_tests(policy).await
    }

    /// Opens the sandbox that the agent of `run` had, with the work of `task`, or else all of it.
    pub async fn shell(&self, run: &RunId, task: Option<&TaskId>) -> Result<Shell> {
        let follower = self.follow(run)?;
        let state = follower.state();
        if state.spec.agent.is_watched() {
            return Err(Error::input("this run is a watch, whose work is in your own folder")
                .hint("`provost watch -- bash` opens such a sandbox"));
        }
        let task = work_of(state, task)?;
        let aside = self.aside()?;
        let draft = aside.engine.draft(Repository::discover(&state.spec.repository)?)?;
        let ledger = follower.ledger();
        match self.is_foreign(run) {
            true => draft.store.receive(&state.fleet.shipments, &|blob| ledger.blob(blob))?,
            false => drop(self.store_of(state)?),
        }
        let [from, to] = [self.home.run_dir(run), aside.engine.home.run_dir(&draft.id)];
        copy_missing(&from.join("git/objects"), &to.join("git/objects"))
            .doing(format_args!("read the work of run {run}"))?;
        let spec = RunSpec {
            on_violation: OnViolation::Refuse,
            replay_of: Some(run.clone()),
            ..RunSpec::clone(&state.spec)
        };
        let gateway = aside.engine.gateway_of_run(&self.users_settings().unwrap_or_default())?;
        let driver =
            aside.engine.launch(draft, spec, state.passport.clone(), gateway, None).await?;
        step(&driver, task).await?.open_shell(run, aside).await
    }

    /// The gateway of a new run. One that is off the record calls no model, and needs no key.
    pub(super) fn gateway_of_run(&self, settings: &Settings) -> Result<Gateway> {
        if !self.home.is_aside() {
            return self.gateway(settings);
        }
        let tables = Settings { providers: settings.providers.clone(), ..Settings::default() };
        self.gateway(&tables).or_else(|_| self.gateway(&Settings::default()))
    }

    fn aside(&self) -> Result<Aside> {
        let (id, lock) = self.new_run()?;
        let folder = self.home.run_dir(&id);
        let mut engine = self.clone();
        engine.home = self.home.recording_in(folder.clone());
        Ok(Aside { engine, _folder: Unrecorded(Some(folder)), _lock: lock })
    }

    fn blocked_policy(&self, dir: &Path) -> Result<Option<OnBlocked>> {
        let repository = Repository::discover(dir)?;
        let head = repository.resolve("HEAD")?;
        Ok(self
            .settings(&repository, &head, Settings::default(), &mut Vec::new())?
            .needs
            .on_blocked)
    }
}

impl Run {
    /// Waits for the events that nobody else waits for. Written later, they would bring the folder
    /// of an [`Aside`] back.
    pub(crate) async fn settle_record(&self) {
        let _ = self.journal.read(|_| ()).await;
    }
}

async fn step(driver: &Driver, task: TaskState) -> Result<Step> {
    let (_, unattended) = watch::channel(false);
    Ok(Step { run: driver.open(unattended).await?, task })
}

/// The task `named`, or else the first with the work of all, as it would stand before an attempt.
fn work_of(state: &RunState, named: Option<&TaskId>) -> Result<TaskState> {
    let mut task = match (named, state.tasks.as_slice()) {
        (Some(id), _) => crate::steer::find_task(state, id)?.clone(),
        (None, [only]) => only.clone(),
        (None, [first, ..]) => {
            let all = state.result.as_ref().map_or(&state.tip, |result| &result.revision);
            TaskState { base: state.spec.base.clone(), tree: all.tree.clone(), ..first.clone() }
        }
        (None, []) => return Err(Error::input(format!("run {} has no task", state.id))),
    };
    task.workspace = None;
    Ok(task)
}

/// A run that is under way may remove a temporary file meanwhile.
fn copy_missing(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        let copied = match entry.file_type()?.is_dir() {
            true => copy_missing(&from, &to),
            false if to.exists() => Ok(()),
            false => fs::copy(from, to).map(drop),
        };
        copied.or_else(|error| {
            (error.kind() == io::ErrorKind::NotFound).then_some(()).ok_or(error)
        })?;
    }
    Ok(())
}
