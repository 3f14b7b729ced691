//! Runs the tests of a base once for all tasks, and beside their first attempts if they are slow.
//!
//! Such a baseline belongs to no step. The driver ends it before the run comes to rest, and the
//! next step that wants it starts it again.

mod head_start;

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use provost_core::event::Event;
use provost_core::id::{TaskId, TreeId};
use provost_core::needs::OnBlocked;
use provost_core::spec::Revision;
use provost_core::state::RunState;
use provost_core::suite::describe;
use provost_core::workflow::{self, outcome};
use provost_core::{Doing, Error, Result};
use provost_gates::{LONGEST_BASELINE, TestRun, Tested, time_limit};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub(super) use self::head_start::Progress;
use super::site::GateSite;
use super::tests::Extent;
use super::{Cut, Findings, Step};
use crate::run::{Run, blocking};

const PENDING: &str = "The tests are slow, and their run on the unchanged code has not ended. \
    So it is not yet known whether any fail already. Run those near your change, and not all.";

/// The baselines that are running, by tree.
pub(crate) type Underway = Mutex<HashMap<TreeId, Baseline>>;

/// A handle on one.
#[derive(Clone)]
pub(crate) struct Baseline {
    line: String,
    stage: watch::Receiver<Stage>,
    stop: CancellationToken,
}

enum Stage {
    /// No attempt may begin.
    Ahead,
    Beside,
    /// Its sandbox is gone, and what it found is on record.
    Ended(Result<Box<TestRun>>),
}

impl Step {
    pub(super) async fn baseline(&self) -> Result<&'static str, Cut> {
        if self.only_reports() {
            return Ok(outcome::SUCCESS);
        }
        let base = &self.task.base;
        let Some(line) = self.line_ahead(base).await? else { return Ok(outcome::SUCCESS) };
        if self.run.report_of(&base.tree, &line).await?.is_none() {
            let mut baseline = self.start_baseline(base, &line, self.may_go_beside());
            self.await_stage(&mut baseline, |stage| !matches!(stage, Stage::Ahead)).await?;
        }
        Ok(outcome::SUCCESS)
    }

    /// Starts the baseline again before an attempt, if a pause or a crash has cut it off.
    pub(super) async fn resume_baseline(&self) -> Result<(), Cut> {
        let workflow = &self.run.spec.workflows[&self.lane().workflow];
        let has_one = workflow.nodes.iter().any(|it| it.steps.contains(&workflow::Step::Baseline));
        let tree = self.task.base.tree.clone();
        let is_missing = move |state: &RunState| !state.reports.contains_key(&tree);
        if has_one && self.run.journal.read(is_missing).await? {
            self.baseline().await?;
        }
        Ok(())
    }

    /// How the tests stand on an accepted revision. They run only if no record says.
    pub(super) async fn tests_of(&self, base: &Revision) -> Result<Option<TestRun>, Cut> {
        let Some(line) = &self.run.spec.test else { return Ok(None) };
        self.tests_with(base, line).await.map(Some)
    }

    /// The same, for the tests of `line`.
    pub(super) async fn tests_with(&self, base: &Revision, line: &str) -> Result<TestRun, Cut> {
        loop {
            if let Some(results) = self.run.report_of(&base.tree, line).await? {
                return Ok(results);
            }
            let mut baseline = self.start_baseline(base, line, false);
            let results = self.await_stage(&mut baseline, Stage::is_last).await?;
            if let Some(results) = results.filter(|_| baseline.line == line) {
                return Ok(results);
            }
        }
    }

    /// Waits for a baseline of `tree` that is running, so that a task has one gate at a time.
    pub(super) async fn await_baseline(&self, tree: &TreeId) -> Result<(), Cut> {
        let baseline = self.run.underway().get(tree).cloned();
        if let Some(mut baseline) = baseline {
            self.await_stage(&mut baseline, Stage::is_last).await?;
        }
        Ok(())
    }

    /// How the tests stand on the task's base, or else what an agent is told of that.
    pub(super) async fn tests_before(&self) -> Result<(Option<TestRun>, Option<String>)> {
        // In this order, one that ends in between is not missed by both.
        let is_running = self.run.underway().contains_key(&self.task.base.tree);
        let results = self.recorded_tests(&self.task.base.tree).await?;
        let note = (is_running && results.is_none()).then(|| PENDING.to_owned());
        Ok((results, note))
    }

    /// A service of the user's would be shared by the two sandboxes, and so would its data. And
    /// only the whole baseline can tell that no test is blocked. On a worker, nothing outlives its step.
    fn may_go_beside(&self) -> bool {
        let (agent, needs) = (&self.run.spec.agent, &self.run.spec.needs);
        agent.commits().is_none()
            && !self.run.is_errand()
            && needs.forward.is_empty()
            && needs.on_blocked != Some(OnBlocked::Stop)
    }

    fn start_baseline(&self, base: &Revision, line: &str, may_go_beside: bool) -> Baseline {
        let start = || {
            let (announce, stage) = watch::channel(Stage::Ahead);
            let stop = self.run.winding_down.child_token();
            let baseline = Baseline { line: line.to_owned(), stage, stop };
            let (step, base, own) = (self.clone(), base.clone(), baseline.clone());
            tokio::spawn(async move {
                let results = step.see_through(&base, &own, may_go_beside, &announce).await;
                step.run.underway().remove(&base.tree);
                announce.send_replace(Stage::Ended(results.map(Box::new)));
            });
            baseline
        };
        self.run.underway().entry(base.tree.clone()).or_insert_with(start).clone()
    }

    /// Returns the results too, if it has ended by then.
    async fn await_stage(
        &self,
        baseline: &mut Baseline,
        is_reached: impl FnMut(&Stage) -> bool,
    ) -> Result<Option<TestRun>, Cut> {
        match &*baseline.stage.wait_for(is_reached).await.doing("finish the baseline")? {
            Stage::Ahead | Stage::Beside => Ok(None),
            Stage::Ended(Ok(results)) => Ok(Some(TestRun::clone(results))),
            Stage::Ended(Err(_)) if self.run.winding_down.is_cancelled() => {
                Err(Cut::Suspended(None))
            }
            Stage::Ended(Err(error)) => Err(error.clone().into()),
        }
    }

    async fn see_through(
        &self,
        base: &Revision,
        Baseline { line, stop, .. }: &Baseline,
        may_go_beside: bool,
        announce: &watch::Sender<Stage>,
    ) -> Result<TestRun> {
        // Another may have ended since the caller looked.
        if let Some(results) = self.run.report_of(&base.tree, line).await? {
            return Ok(results);
        }
        let progress = Arc::new(Progress::default());
        let site = GateSite::new(self, base).watched(Arc::clone(&progress), stop.clone());
        let command = line.clone();
        let mut testing =
            pin!(blocking(move || site.work(&site.base.tree, &[]).baseline(&command)));
        let output = tokio::select! {
            biased;
            tested = &mut testing => return self.record_baseline(base, line, tested?, None).await,
            output = progress.head_start(self.lane().gates.slow()), if may_go_beside => output,
        };
        let noticed = self.defer(&base.tree, &output).await;
        match noticed {
            Ok(_) => drop(announce.send_replace(Stage::Beside)),
            Err(_) => stop.cancel(),
        }
        let (tested, noticed) = (testing.await, noticed?);
        let results = async { self.record_baseline(base, line, tested?, noticed).await }.await;
        // No step may be there to fail, and the agent's work could not be judged.
        if let Some(error) = results.as_ref().err().filter(|_| !stop.is_cancelled()).cloned() {
            self.run.journal.record(None, vec![Event::Faulted { error }], Vec::new()).await?;
        }
        results
    }

    /// Lets attempts begin, unless the `output` so far forbids. Returns the notice that it gave.
    async fn defer(&self, tree: &TreeId, output: &str) -> Result<Option<String>> {
        let notice = self.blocked(&self.run.masker.mask(output), None)?;
        let mut events = Vec::from_iter(notice.clone().map(|text| Event::Notice { text }));
        events.push(Event::BaselineDeferred { tree: tree.clone() });
        self.run.journal.record(Some(self.task.card.id.clone()), events, Vec::new()).await?;
        Ok(notice)
    }

    async fn record_baseline(
        &self,
        base: &Revision,
        line: &str,
        tested: Tested,
        noticed: Option<String>,
    ) -> Result<TestRun> {
        let blocked = self.blocked(&tested.output, Some(&tested.results))?;
        let line = describe(line);
        if let Some(why) = tested.results.cannot_start() {
            let error = Error::machine(format!(
                "the tests cannot start, before any change: `{line}`: {why}"
            ));
            return Err(error.hint("install what they need or grant its host with --allow-host, or name another command with --test"));
        }
        let untested = (tested.results.has_no_tests() && *base == self.run.spec.base).then(|| {
            format!("`{line}` finds no tests, so the work is untested unless the agent adds some")
        });
        let notices = blocked.filter(|text| noticed.as_ref() != Some(text)).into_iter();
        let mut findings = Findings::default();
        self.note_tests(&base.tree, &tested, Extent::Whole, &mut findings)?;
        findings.events.extend(notices.chain(untested).map(|text| Event::Notice { text }));
        let (Findings { events, blobs, .. }, task) = (findings, self.task.card.id.clone());
        let record = self.run.journal.update(move |scribe| {
            scribe.write(None, [], &blobs)?;
            events.into_iter().try_for_each(|event| scribe.push_as(Some(&task), None, event))
        });
        record.await?;
        Ok(tested.results)
    }
}

impl Stage {
    fn is_last(&self) -> bool {
        matches!(self, Self::Ended(_))
    }
}

impl Run {
    /// Whether a baseline is running, and so may still add to the record.
    pub(crate) fn has_baselines(&self) -> bool {
        !self.underway().is_empty()
    }

    /// Cuts the running baselines off, and returns once their sandboxes are gone.
    pub(crate) async fn end_baselines(&self) {
        let all: Vec<_> = self.underway().values().cloned().collect();
        for mut baseline in all {
            baseline.stop.cancel();
            drop(baseline.stage.wait_for(Stage::is_last).await);
        }
        self.underway().clear();
    }

    /// How long the agent of `task` may run the whole test command, unless as long as any other.
    pub(crate) async fn test_limit(&self, task: &TaskId) -> Option<Duration> {
        let id = task.clone();
        let look = move |state: &RunState| {
            let task = state.task(id.as_str())?;
            Some((task.base.tree.clone(), state.lane(task).limits))
        };
        let (tree, limits) = self.journal.read(look).await.ok()??;
        if limits.chosen_time().is_some() {
            return None;
        }
        if self.underway().contains_key(&tree) {
            return Some(LONGEST_BASELINE);
        }
        Some(time_limit(&self.report_of(&tree, self.spec.test.as_ref()?).await.ok()??))
    }

    async fn report_of(&self, tree: &TreeId, line: &str) -> Result<Option<TestRun>> {
        let tree = tree.clone();
        let report = self.report(move |state| state.reports.get(&tree).cloned()).await?;
        Ok(report.filter(|results| results.is_of(line)))
    }

    fn underway(&self) -> MutexGuard<'_, HashMap<TreeId, Baseline>> {
        self.baselines.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
