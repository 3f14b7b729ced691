//! Sums up a rehearsal at its end, and finds its work again for a later run.

use std::collections::BTreeMap;
use std::sync::Arc;

use provost_core::Result;
use provost_core::estimate::{Level, Sample, System, Workload};
use provost_core::event::Event;
use provost_core::id::{RunId, TaskId};
use provost_core::money::Usd;
use provost_core::reuse::{Offer, Reused, Taker};
use provost_core::spec::RunKind;
use provost_core::state::{Phase, Progress, RunState};
use provost_ledger::{Ledger, Problem, PublicKey, Verified};
use provost_workspace::Repository;

use crate::Engine;
use crate::follow::Fold;
use crate::run::{Run, blocking};
use crate::start::few_of;

/// Among how many of a repository's latest runs a rehearsal is looked for.
const MOST_RUNS: u32 = 200;

/// What earlier rehearsals have for a run.
#[derive(Default)]
pub(crate) struct Salvage {
    offer: Option<Offer>,
    /// What the offered tasks took.
    samples: BTreeMap<TaskId, Sample>,
    /// What cannot be taken over, and why.
    notices: Vec<String>,
}

/// Records what the whole plan is now likely to take, if `run` is a rehearsal.
pub(crate) async fn conclude(run: &Run) -> Result<()> {
    let Some(whole) = run.spec.rehearsal.clone() else { return Ok(()) };
    let (engine, id) = (run.engine.clone(), run.id.clone());
    // A person may have changed its model or its cap on the way.
    let terms = run.journal.read(|state| {
        state.rehearsed.is_none().then(|| (Arc::clone(&state.spec), state.spend.cap))
    });
    let Some((spec, cap)) = terms.await? else { return Ok(()) };
    let estimate = blocking(move || {
        let samples = engine.samples(&id)?;
        let work = Workload::planned(&whole.plan, &spec.lanes, spec.jobs).capped(cap);
        Ok(engine.estimator(&spec)?.estimate(&work.after(&samples), Level::default()))
    });
    let rehearsed = Event::Rehearsed { estimate: Arc::new(estimate.await?) };
    run.journal.record(None, vec![rehearsed], Vec::new()).await
}

/// Before the first task of `run` begins, records what it can take over from a rehearsal.
pub(crate) async fn look_back(run: &Run) -> Result<()> {
    let spec = Arc::clone(&run.spec);
    let is_new_work = spec.kind == RunKind::Baseline
        && spec.planning.is_none()
        && spec.replay_of.is_none()
        && spec.sequel().is_none()
        && spec.agent.commits().is_none();
    let said = run.journal.read(|state| {
        let is_untouched = state.tasks.iter().all(|task| task.progress == Progress::Queued);
        (is_untouched && state.offer.is_none()).then(|| state.notices.clone())
    });
    let Some(said) = said.await?.filter(|_| is_new_work) else { return Ok(()) };
    let (engine, repository) = (run.engine.clone(), run.store.repository().clone());
    let salvage = blocking(move || engine.salvage(&repository, Taker::of(&spec))).await?;

    let (spec, mut events) = (&run.spec, Vec::new());
    let samples = salvage.samples_of(&System::of_run(spec));
    if let Some(offer) = salvage.offer {
        let cost = |task: &TaskId| samples.get(task)?.cost_usd.map(f64::from);
        let costs = spec.plan.tasks().iter().filter_map(|task| Some((task, cost(&task.id)?)));
        let expected = spec.expected.as_ref().map(|expected| expected.given(costs));
        let tasks: Vec<_> = offer.pieces.iter().map(|piece| piece.task.to_string()).collect();
        let text = format!(
            "taking over from rehearsal {}, to be gated again and not bought again: {}",
            offer.rehearsal,
            few_of(&tasks)
        );
        events.extend([
            Event::ReuseOffered { offer: offer.into(), expected },
            Event::Notice { text },
        ]);
    }
    let news = salvage.notices.into_iter().filter(|notice| !said.contains(notice));
    events.extend(news.map(|text| Event::Notice { text }));
    if events.is_empty() { Ok(()) } else { run.journal.record(None, events, Vec::new()).await }
}

impl Salvage {
    /// What the offered tasks took, if that was on `system`. Another's say little about it.
    fn samples_of(&self, system: &System) -> BTreeMap<TaskId, Sample> {
        let mut samples = self.samples.clone();
        samples.retain(|_, sample| sample.system.is(system));
        samples
    }

    /// The same, with a word on them for an estimate's `notices`.
    pub(crate) fn for_estimate(
        self,
        system: &System,
        notices: &mut Vec<String>,
    ) -> BTreeMap<TaskId, Sample> {
        let samples = self.samples_of(system);
        if let Some(Offer { rehearsal, .. }) = self.offer.filter(|_| !samples.is_empty()) {
            let paid: Usd = samples.values().filter_map(|sample| sample.cost_usd).sum();
            notices.push(format!(
                "the figures include the {paid} of work in rehearsal {rehearsal}, which a run reuses"
            ));
        }
        notices.extend(self.notices);
        samples
    }

    fn nothing(notice: impl Into<Option<String>>) -> Self {
        Self { notices: Vec::from_iter(notice.into()), ..Self::default() }
    }
}

impl Engine {
    /// The work of the newest rehearsal that has any for `taker`, or else why the newest has none.
    pub(crate) fn salvage(&self, repository: &Repository, taker: Taker<'_>) -> Result<Salvage> {
        let (ledger, mut newest) = (self.ledger()?, None);
        for run in ledger.rehearsals(repository.root(), MOST_RUNS)? {
            if !ledger.spec(&run)?.is_some_and(|spec| taker.was_rehearsed_by(&spec)) {
                continue;
            }
            // A rehearsal that cannot be read must not keep the run from doing the work itself.
            let salvage =
                self.salvage_of(&ledger, &run, repository, taker).unwrap_or_else(|error| {
                    Salvage::nothing(format!("rehearsal {run} is not reused: {}", error.message))
                });
            if salvage.offer.is_some() {
                return Ok(salvage);
            }
            newest.get_or_insert(salvage);
        }
        Ok(newest.unwrap_or_default())
    }

    fn salvage_of(
        &self,
        ledger: &Ledger,
        run: &RunId,
        repository: &Repository,
        taker: Taker<'_>,
    ) -> Result<Salvage> {
        let record = ledger.verify(run, None)?;
        let refusal = |why: String| format!("rehearsal {run} is not reused: {why}");
        if let Some(Problem { message, .. }) = record.problems.first() {
            return Ok(Salvage::nothing(refusal(format!("its record is damaged: {message}"))));
        }
        let state = Fold::load(ledger, run)?.state;
        self.land_if_due(ledger, &state);
        if let Some(why) = self.why_withdrawn(&state, repository)? {
            // Once the repository has moved on, an abandoned rehearsal is no news.
            let is_news = state.spec.base.tree == *taker.base;
            return Ok(Salvage::nothing(is_news.then(|| refusal(why))));
        }
        let (pieces, misfits) = taker.sort(&state);
        let notices = misfits.into_iter().map(|(why, tasks)| {
            let tasks = few_of(&Vec::from_iter(tasks.iter().map(TaskId::to_string)));
            format!("not reused from rehearsal {run}, as {why}: {tasks}")
        });
        let offer = Offer::new(&state, record.ending.settled.hash, pieces);
        let mut samples = self.samples(run)?;
        samples.retain(|task, _| offer.piece(task).is_some());
        let offer = Some(offer).filter(|offer| !offer.pieces.is_empty());
        Ok(Salvage { offer, samples, notices: notices.collect() })
    }

    /// Deleting a rehearsal's branch is how a user turns its work down.
    fn why_withdrawn(&self, run: &RunState, repository: &Repository) -> Result<Option<String>> {
        if !matches!(run.phase, Phase::Ended(_)) {
            return Ok(Some("it has not ended".to_owned()));
        }
        if run.tip == run.spec.base {
            return Ok(None);
        }
        let branch = self.masker(Some(repository), &run.spec).restore(run.branch());
        Ok(match repository.branch(&branch)? {
            Some(tip) if repository.holds(&tip, &run.tip.commit)? => None,
            Some(_) => Some(format!("its branch {branch} no longer has its commits")),
            None => Some(format!("its branch {branch} is gone")),
        })
    }
}

/// Holds the record of the rehearsal that `run` took work from against what `run` says of it.
pub(crate) fn check_source(
    ledger: &Ledger,
    run: &RunState,
    trusted: Option<&PublicKey>,
    found: &mut Verified,
) -> Result<()> {
    let Some(Reused { rehearsal, record, .. }) = Reused::of(run) else { return Ok(()) };
    if ledger.runs(rehearsal.as_str())?.is_empty() {
        found.warnings.push(format!("the record of rehearsal {rehearsal} is gone"));
        return Ok(());
    }
    let Verified { problems, ending, .. } = ledger.verify(&rehearsal, trusted)?;
    let mut ends = std::iter::once(ending.settled).chain(ending.before_override);
    let fault = match problems.first() {
        Some(problem) => problem.message.as_str(),
        None if ends.any(|link| link.hash == record) => return Ok(()),
        None => "it is not the record that this run names",
    };
    found.problems.push(Problem::new(format!("its rehearsal {rehearsal} is damaged: {fault}")));
    Ok(())
}
