//! Lends the gates sandboxes and a memory. Gates are plain blocking code, on a thread of their own.

use std::sync::Arc;
use std::time::Duration;

use cap_std::fs::Dir;
use provost_agents::plugin::{Answer, Runner};
use provost_core::activity::Recording;
use provost_core::change::Change;
use provost_core::id::{Digest, TreeId};
use provost_core::plugin::{Plugin, Role};
use provost_core::spec::Revision;
use provost_core::{Doing, Error, Result};
use provost_gates::{Ran, Shell, Site, Work};
use provost_index::store::Index;
use provost_index::vectors::Model;
use provost_sandbox::{Command, Finished, Limit, Sandbox, Spec};
use tokio::runtime::Handle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::baseline::Progress;
use super::{Cut, Step};
use crate::baselines::{Baselines, installations};
use crate::egress;
use crate::run::blocking;
use crate::slots::Lease;
use crate::warden::Warden;

/// The site of one step's gates, for trees that are changes to `base`.
pub(super) struct GateSite {
    pub(super) step: Step,
    pub(super) base: Revision,
    runtime: Handle,
    /// Cuts its commands short.
    stop: CancellationToken,
    progress: Option<Arc<Progress>>,
}

struct GateShell<'a> {
    site: &'a GateSite,
    sandbox: Arc<Sandbox>,
    files: Dir,
    _proxying: Option<DropGuard>,
    _lease: Lease,
}

impl Step {
    /// Does `work` off the async threads. A pause cuts it short, and it is done again later.
    pub(super) async fn on_site<T: Send + 'static>(
        &self,
        base: &Revision,
        work: impl FnOnce(&GateSite) -> Result<T> + Send + 'static,
    ) -> Result<T, Cut> {
        let site = GateSite::new(self, base);
        match blocking(move || work(&site)).await {
            Err(_) if self.run.winding_down.is_cancelled() => Err(Cut::Suspended(None)),
            done => Ok(done?),
        }
    }
}

impl GateSite {
    pub(super) fn new(step: &Step, base: &Revision) -> Self {
        let (runtime, stop) = (Handle::current(), step.run.winding_down.clone());
        let mut step = step.clone();
        step.task.card.tests.extend(step.task.todo.tests().cloned());
        Self { step, base: base.clone(), runtime, stop, progress: None }
    }

    /// The same site, whose commands tell their `progress` and end at `stop`.
    pub(super) fn watched(self, progress: Arc<Progress>, stop: CancellationToken) -> Self {
        Self { progress: Some(progress), stop, ..self }
    }

    /// `tree`, as the gates see it.
    pub(super) fn work<'a>(&'a self, tree: &'a TreeId, changes: &'a [Change]) -> Work<'a> {
        let (store, task, lane) = (&self.step.run.store, &self.step.task.card, self.step.lane());
        Work { store, base: &self.base, tree, changes, task, lane, site: self }
    }

    /// Runs `line` on `tree`, without the variables that gates set.
    pub(super) fn run_as_written(&self, tree: &TreeId, line: &str) -> Result<Finished> {
        self.runtime.block_on(self.start(tree, Vec::new()))?.finish(line, &[], None)
    }

    /// Asks a plugin about `tree`, likewise.
    pub(super) fn ask(&self, tree: &TreeId, plugin: (&str, &Plugin), role: Role) -> Result<Answer> {
        self.runtime.block_on(self.start(tree, Vec::new()))?.answer(plugin, role)
    }

    async fn start(&self, tree: &TreeId, env: Vec<(String, String)>) -> Result<GateShell<'_>> {
        let (step, run) = (&self.step, &self.step.run);
        let lease = run.slots.lease(None);
        let workspace = step.check_out(&lease, &self.base, tree).await?;
        let installed = self.stop.run_until_cancelled(step.install_for_gate(&workspace, tree));
        installed.await.ok_or_else(|| Error::machine("the run is winding down"))??;
        let mut spec = Spec {
            layout: workspace.layout(),
            scratch: workspace.scratch().to_owned(),
            limits: step.lane().limits,
            recording: Recording::GATE,
            env,
            listen: egress::is_granted(&run.spec, step.lane()),
        };
        run.fronts.fit(&mut spec)?;
        let warden = Warden::new(run, &step.task, None);
        let mut sandbox = step.open_for_gate(spec, warden.clone(), *tree != self.base.tree).await?;
        let rules = (&*run.spec, step.lane());
        let proxy = egress::proxy(&mut sandbox, rules, warden, &run.gateway, &run.engine.env);
        let proxying = egress::serve_alone(&sandbox, run.fronts.attach(proxy, &sandbox)?)?;
        let files = sandbox.workspace().try_clone_to_owned().doing("open the workspace")?.into();
        Ok(GateShell {
            site: self,
            sandbox: sandbox.into(),
            files,
            _proxying: proxying,
            _lease: lease,
        })
    }

    /// Stands for all that a finding on `tree` depends on.
    fn digest(&self, tree: &TreeId, key: &str) -> Option<Digest> {
        let (run, lane) = (&self.step.run, self.step.lane());
        let env = run.host.env();
        let key = (key, self.step.needs_digest()?, &lane.setup);
        let tools = (run.engine.snapshot(), env, env.get("PATH").map(|path| installations(path)));
        let files = (&run.spec.repository, tree, run.store.ignored_fingerprint().ok()?);
        Some(Digest::of(format!("{:?}", (key, files, tools, lane.limits, &lane.hosts))))
    }
}

impl Site for GateSite {
    fn open(&self, tree: &TreeId) -> Result<Box<dyn Shell + '_>> {
        Ok(Box::new(self.runtime.block_on(self.start(tree, provost_gates::environment()))?))
    }

    fn recall(&self, tree: &TreeId, key: &str) -> Option<Vec<u8>> {
        Baselines::of(&self.step.run.engine.home).recall(&self.digest(tree, key)?)
    }

    fn keep(&self, tree: &TreeId, key: &str, found: &[u8]) {
        if let Some(digest) = self.digest(tree, key) {
            Baselines::of(&self.step.run.engine.home).keep(&digest, found);
        }
    }

    fn index(&self) -> Result<Index> {
        self.step.run.engine.index_of(&self.step.run.spec.repository)
    }

    fn embedding_model(&self) -> Option<Model> {
        self.step.run.engine.embedding_model().ok().flatten()
    }
}

impl GateShell<'_> {
    fn finish(
        &self,
        line: &str,
        env: &[(String, String)],
        limit: Option<Duration>,
    ) -> Result<Finished> {
        let (step, run) = (&self.site.step, &self.site.step.run);
        let timeout = limit.unwrap_or(Duration::from_secs(step.lane().limits.command_seconds));
        let command = Command::shell(run.masker.restore(line)).timeout(timeout);
        let command = env.iter().fold(command, |command, (name, value)| command.env(name, value));
        let progress = self.site.progress.as_deref();
        progress.into_iter().for_each(Progress::begin);
        let hear = |output: &[u8]| progress.into_iter().for_each(|it| it.hear(output));
        let running = self.site.stop.run_until_cancelled(self.sandbox.run_watched(command, hear));
        let finished = self.site.runtime.block_on(running);
        let finished = finished.ok_or_else(|| Error::machine("the run is winding down"))??;
        // A failure on a full disk says nothing of the work, and must not stand as its verdict.
        if !finished.exit.success() {
            run.engine.home.check_room()?;
        }
        Ok(finished)
    }

    fn answer(&self, (name, plugin): (&str, &Plugin), role: Role) -> Result<Answer> {
        let run = &self.site.step.run;
        let asking = async {
            Runner::new(name, plugin, Arc::clone(&self.sandbox), &run.masker).check(role).await
        };
        let answer = self.site.runtime.block_on(self.site.stop.run_until_cancelled(asking));
        let answer = answer.ok_or_else(|| Error::machine("the run is winding down"))??;
        if answer.fault.is_some() {
            run.engine.home.check_room()?;
        }
        Ok(answer)
    }

    fn told(&self, finished: &Finished) -> Ran {
        Ran {
            output: self.mask(&finished.output.text()),
            exit: finished.exit,
            limit: finished.limit.map(|limit| limit.to_string()),
        }
    }
}

impl Shell for GateShell<'_> {
    fn run(&self, line: &str, env: &[(String, String)]) -> Result<Ran> {
        Ok(self.told(&self.finish(line, env, None)?))
    }

    fn run_within(&self, line: &str, limit: Duration) -> Result<Ran> {
        if self.site.step.lane().limits.chosen_time().is_some() {
            return self.run(line, &[]);
        }
        let finished = self.finish(line, &[], Some(limit))?;
        let mut ran = self.told(&finished);
        if finished.limit == Some(Limit::Time) {
            let minutes = limit.as_secs() / 60;
            ran.limit =
                Some(format!("time limit of {minutes} min; `limits.command_seconds` sets another"));
        }
        Ok(ran)
    }

    fn ask(&self, name: &str, plugin: &Plugin) -> Result<(String, Option<String>)> {
        let Answer { text, fault } = self.answer((name, plugin), Role::Gate)?;
        Ok((self.mask(&text), fault.map(|fault| self.mask(&fault))))
    }

    fn files(&self) -> &Dir {
        &self.files
    }

    fn mask(&self, text: &str) -> String {
        self.site.step.run.masker.mask(text).into_owned()
    }
}

impl Drop for GateShell<'_> {
    fn drop(&mut self) {
        self.site.runtime.block_on(self.sandbox.close());
    }
}
