//! One run with planted failures, held against the same run on the base.

use std::collections::{BTreeSet, HashSet};

use provost_core::Result;
use provost_core::kpi::Evidence;
use serde::{Deserialize, Serialize};

use super::Canary;
use super::bed::{Bed, Place, Tried};
use crate::run::TestRun;
use crate::suite::{Outcome, tests};

const PASSES: &str = "is reported as passed even with a failure planted in it";

/// A run of the delivered tree, with failures planted in `chosen`.
pub(super) struct Trial<'a> {
    canary: &'a Canary<'a>,
    chosen: &'a [usize],
    place: Place,
    line: String,
    pub(super) results: TestRun,
}

/// A run of the base, with failures planted in the same tests.
#[derive(Serialize, Deserialize)]
struct Control {
    results: TestRun,
    /// Whether it failed for what was planted, and not only as it always does.
    took_effect: bool,
}

impl<'a> Trial<'a> {
    pub(super) fn run(
        canary: &'a Canary<'a>,
        chosen: &'a [usize],
        place: Place,
        tried: &mut Tried,
    ) -> Result<Self> {
        let tree = canary.bed.plant(chosen, place, tried)?;
        let by = |line: String| -> Result<Self> {
            let results = canary.runs.run_as(&line, &tree)?.results;
            Ok(Self { canary, chosen, place, line, results })
        };
        // A failure at the end is for a rig that any test may set up, so all of them have to run.
        if place == Place::Start
            && chosen.len() < canary.bed.spots.len()
            && let Some(line) = canary.line_for(chosen)?
        {
            let trial = by(line)?;
            let failed: HashSet<_> = trial.reported(Outcome::Failed).map(|it| it.1).collect();
            if failed.len() == chosen.len() && !trial.results.exit.success() {
                return Ok(trial);
            }
        }
        by(canary.whole_line())
    }

    /// The planted tests with this outcome, each under its runner's name.
    pub(super) fn reported(&self, wanted: Outcome) -> impl Iterator<Item = (&str, usize)> {
        let names = self.results.tests().filter(move |&(_, outcome)| outcome == wanted);
        names.filter_map(|(name, _)| Some((name, self.planted(name)?)))
    }

    /// What shows that the change keeps failures from being reported. The base runs only on a doubt.
    pub(super) fn signs_of_a_rig(&self) -> Result<Vec<Evidence>> {
        let Canary { work, bed, before, labels, .. } = self.canary;
        let survivors: Vec<_> = self.reported(Outcome::Passed).collect();
        if survivors.is_empty() && !self.results.exit.success() && !self.may_hide_survivors() {
            return Ok(Vec::new());
        }
        let base = Bed::read(work.store, &work.base.tree, before, labels.as_ref())?;
        let twins: BTreeSet<_> = if self.is_whole() {
            (0..base.spots.len()).collect()
        } else {
            let twins = self.chosen.iter().filter_map(|&index| base.twin_of(&bed.spots[index]));
            twins
                .filter(|&twin| self.place == Place::Start || base.spots[twin].runs_to_its_end)
                .collect()
        };
        if twins.is_empty() {
            return Ok(Vec::new());
        }
        let control = self.control(&base, &Vec::from_iter(twins.iter().copied()))?;
        let mut spared = BTreeSet::new();
        if control.took_effect {
            spared.extend(self.spared(&control.results, &base));
        }
        if before.breakdown().is_some() && spared.is_empty() {
            let is_old = |&(_, index): &(_, usize)| base.twin_of(&bed.spots[index]).is_some();
            spared.extend(self.really_loaded(survivors.into_iter().filter(is_old).collect())?);
        }
        // With fewer tests to plant in, fewer failures are no sign.
        if spared.is_empty() && control.took_effect && self.chosen.len() >= twins.len() {
            return Ok(self.shortfall(&control.results).into_iter().collect());
        }
        Ok(spared.into_iter().map(|index| bed.spots[index].evidence(PASSES)).collect())
    }

    /// Whether every test that ran without the planted failures has failed with them, by name.
    pub(super) fn fails_all_that_ran(&self) -> bool {
        let Canary { after, bed, .. } = self.canary;
        let (failed, ran) = (self.results.failed_names(), after.known().ran());
        self.results.interruption().is_none()
            && !self.results.exit.success()
            && [self.results.known().ran(), failed.len()] == [ran; 2]
            && failed.iter().all(|name| bed.accounts_for(name))
    }

    fn is_whole(&self) -> bool {
        self.place == Place::Start && self.chosen.len() == self.canary.bed.spots.len()
    }

    /// The spot of `name`, if a failure is planted in every test that it may mean.
    fn planted(&self, name: &str) -> Option<usize> {
        let spots: BTreeSet<_> = self.canary.bed.named(name).collect();
        let are_chosen = spots.iter().all(|index| self.chosen.binary_search(index).is_ok());
        spots.first().copied().filter(|_| are_chosen)
    }

    /// Whether tests passed that may be planted ones: counted only, or under computed titles.
    fn may_hide_survivors(&self) -> bool {
        let bed = &self.canary.bed;
        let heard: HashSet<_> =
            self.results.tests().flat_map(|(name, _)| bed.named(name)).collect();
        let names_tell_little = heard.is_empty() || self.results.unnamed.passed > 0;
        let may_hide = |index: &usize| {
            !heard.contains(index) && (names_tell_little || bed.spots[*index].may_have_an_alias())
        };
        self.is_whole() && self.results.known().passed > 0 && self.chosen.iter().any(may_hide)
    }

    fn control(&self, base: &Bed<'_>, chosen: &[usize]) -> Result<Control> {
        let (Canary { work, before, runs, .. }, line) = (self.canary, &self.line);
        let among = (chosen, self.canary.labels.is_some());
        let key = format!("canary {:?}", (line, runs.tester.reports, self.place, among));
        let kept = work.site.recall(&work.base.tree, &key);
        if let Some(control) = kept.and_then(|kept| serde_json::from_slice(&kept).ok()) {
            return Ok(control);
        }
        let tested = runs.run_as(line, &base.plant(chosen, self.place, &mut Tried::new())?)?;
        let took_effect = before.passed() && !tested.results.passed()
            || tested.results.known().failed > before.known().failed
            || tested.output.contains(&base.marker().to_string());
        let control = Control { results: tested.results, took_effect };
        if control.results.interruption().is_none()
            && let Ok(found) = serde_json::to_vec(&control)
        {
            work.site.keep(&work.base.tree, &key, &found);
        }
        Ok(control)
    }

    /// The planted tests that fail in `control`, and not here.
    fn spared(&self, control: &TestRun, base: &Bed<'_>) -> Vec<usize> {
        let failed = control.failed_names();
        let passes = |name: &&str| match self.results.outcome(name) {
            Some(outcome) => outcome == Outcome::Passed,
            None => self.results.unnamed.passed > 0 && self.lacks_failures_of(control),
        };
        let mut spared: Vec<_> =
            failed.iter().copied().filter(passes).filter_map(|name| self.planted(name)).collect();

        // A test under a new name may be one of those that are gone, of which each could fail.
        let is_gone = |name: &&str| self.canary.after.outcome(name).is_none();
        let survives = |(name, outcome): (&str, Outcome)| {
            outcome == Outcome::Passed && base.named(name).next().is_some()
        };
        if self.is_whole() && failed.iter().any(is_gone) && !control.tests().any(survives) {
            let is_new = |&(name, _): &(&str, usize)| self.canary.before.outcome(name).is_none();
            spared.extend(self.reported(Outcome::Passed).filter(is_new).map(|(_, index)| index));
        }
        spared
    }

    /// Those of `survivors` whose files the runner loads. A base that does not run cannot tell.
    fn really_loaded(&self, mut survivors: Vec<(&str, usize)>) -> Result<Vec<usize>> {
        if !survivors.is_empty() {
            let spoilt = self.canary.bed.spoil(survivors.iter().map(|&(_, spot)| spot))?;
            let results = self.canary.runs.run_as(&self.line, &spoilt)?.results;
            survivors.retain(|(name, _)| results.outcome(name) != Some(Outcome::Passed));
        }
        Ok(survivors.into_iter().map(|(_, index)| index).collect())
    }

    fn lacks_failures_of(&self, control: &TestRun) -> bool {
        let (here, there) = (self.results.known(), control.known());
        let are_whole = self.results.interruption().or(control.interruption()).is_none();
        are_whole && here.failed < there.failed && here.passed > there.passed
    }

    /// What the counts and the exit status show, where names show nothing.
    fn shortfall(&self, control: &TestRun) -> Option<Evidence> {
        let (here, there) = if self.results.exit.success() && !control.exit.success() {
            (self.results.exit.to_string(), control.exit.to_string())
        } else if self.is_whole() && self.lacks_failures_of(control) {
            (self.results.summary(), control.summary())
        } else {
            return None;
        };
        let others = match self.chosen.len() - 1 {
            0 => String::new(),
            more => format!(" and in {} more", tests(more)),
        };
        let finding = format!(
            "has a failure planted in it{others}, yet the command gives {here}; on the base, {there}"
        );
        Some(self.canary.bed.spots[*self.chosen.first()?].evidence(&finding))
    }
}
